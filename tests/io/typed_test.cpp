// How a table's columns get their types, and its cells their states.
#include <regex>

#include "src/io/typed/bins.h"
#include "tests/support/pets.h"

namespace bndbm::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;

class Typed : public Pets {
 protected:
  [[nodiscard]] ColumnType type_of(const std::string& name,
                                   const std::function<std::string(int)>& cell,
                                   const ReadOptions& options = {}) const {
    return read(with_column(name, cell), options).schema.types.back();
  }

  void expect_clean(const Dataset& data) const {
    EXPECT_EQ(data.schema.types, clean.schema.types);
    EXPECT_TRUE(data.rows.stored().equal(clean.rows.stored()));
  }

  DBM model{dbm_options_for(clean, {2})};
};

TEST_F(Typed, ColumnsAreInferredAndDescribed) {
  EXPECT_THAT(describe_columns(clean.schema),
              ElementsAre("kind    category  bird, cat, dog", "weight  number    1.0 to 25.9",
                          "legs    number    2 to 4", "walks   binary    no, yes"));
  EXPECT_TRUE(clean.report.messages().empty());
  EXPECT_EQ(clean.rows.stored().nbytes(), 300 * 4);
  EXPECT_TRUE(clean.rows.slice(0, 3).slice(1, 0, 3).equal(torch::eye(3)));
  EXPECT_TRUE(clean.rows.slice(0, 3).select(1, -1).equal(torch::tensor({0.0F, 0.0F, 1.0F})));
}

TEST_F(Typed, WhatTheFirstReleaseTookKeepsItsMeaning) {
  const Dataset grey = read({"id,a,b", "x,0.25,yes", "y,1,no"});
  EXPECT_TRUE(grey.schema.types.empty());
  EXPECT_TRUE(grey.rows.tensor().equal(torch::tensor({{0.25F, 1.0F}, {1.0F, 0.0F}})));
  EXPECT_THAT(dbm_options_for(grey).sizes(), ElementsAre(2, 500, 100));
  EXPECT_EQ(train_options_for(grey).negative_phase(), NegativePhase::Persistent);
  const Dataset scaled = read({"a,b", "4,", "2,0"}, ReadOptions().scale(4));
  EXPECT_TRUE(scaled.schema.types.empty() && scaled.schema.gaps);
  EXPECT_THAT(error_of([&] { (void)read({"a,label", "0,1", "1,0"}); }),
              HasSubstr("looks like labels"));
  const std::string pixels = fmt::format("{}", fmt::join(Lines(60, "0,255"), ","));
  EXPECT_THAT(error_of([&] { (void)read({pixels, pixels}); }), HasSubstr("--scale 255"));
}

TEST_F(Typed, ColumnsThatTeachNothingAreLeftOutWithTheirReason) {
  using Cell = std::function<std::string(int)>;
  for (const auto& [name, cell, reason] : std::vector<std::tuple<std::string, Cell, std::string>>{
           {"row", [](int row) { return std::to_string(row * 7 % 300); }, "ids"},
           {"ChipId", [](int row) { return std::to_string(9000 + 17 * row); }, "ids"},
           {"tag", [](int row) { return fmt::format("x{:x}", row); }, "ids"},
           {"note", [](int row) { return fmt::format("seen {} times", row % 200); }, "free text"},
           {"price", [](int row) { return fmt::format("${}", row % 40); },
            "unknown form: line 2, column 5 holds '$1'"},
           {"spare", [](int) { return "NA"; }, "empty"}}) {
    const Dataset data = read(with_column(name, cell));
    EXPECT_TRUE(data.rows.stored().equal(clean.rows.stored())) << name;
    EXPECT_THAT(data.report.ignored_columns, ElementsAre(name));
    EXPECT_THAT(data.report.warnings, ElementsAre(HasSubstr(reason)));
  }
  Lines many{"shop,open"};
  for (int row = 0; row < 6000; ++row) {
    many.push_back(fmt::format("s{},{}", row % 2000, row % 2));
  }
  EXPECT_THAT(read(many).report.warnings, ElementsAre(HasSubstr("more than 1000")));
  const Dataset forced = read(many, ReadOptions().types({{"shop", ColumnKind::Category}}));
  EXPECT_TRUE(forced.rows.slice(0, 2000).slice(1, 0, 2000).sum(0).eq(1).all().item<bool>());
}

TEST_F(Typed, CodesDatesAndConstantsGetKindsThatSuitThem) {
  EXPECT_THAT(type_of("zip", [](int row) { return fmt::format("{:05}", row % 3); }).states,
              ElementsAre("00000", "00001", "00002"));
  EXPECT_EQ(type_of("vet_id", [](int row) { return std::to_string(row % 5); }).kind,
            ColumnKind::Category);
  EXPECT_EQ(type_of("paid", [](int row) { return std::to_string(1000 + row); }).kind,
            ColumnKind::Number);
  EXPECT_THAT(
      type_of("young", [](int row) { return row % 4 == 3 ? "3+" : std::to_string(row % 4); })
          .states,
      ElementsAre("0", "1", "2", "3+"));
  const ColumnType constant = type_of("town", [](int) { return "Ulm"; });
  EXPECT_EQ(std::tuple(constant.states.at(0), constant.count_units()), std::tuple("Ulm", 0));
  const ColumnType born =
      type_of("born", [](int row) { return fmt::format("1970-01-{:02}", 1 + row % 30); });
  EXPECT_EQ(std::tuple(born.date_format, born.bins.back().quantiles.back()),
            std::tuple("%Y-%m-%d", 29 * 86400));
}

TEST_F(Typed, TheUsersKindsAndOmissionsWin) {
  const Dataset data =
      read(lines(), ReadOptions().types({{"LEGS", ColumnKind::Category}}).ignore({"weight"}));
  EXPECT_THAT(data.rows.groups(), ElementsAre(3, 3, 1));
  EXPECT_THAT(data.report.ignored_columns, ElementsAre("weight"));
  const auto complaint = [&](const std::string& name, ColumnKind kind) {
    return error_of([&] { (void)read(lines(), ReadOptions().types({{name, kind}})); });
  };
  EXPECT_THAT(complaint("kind", ColumnKind::Number), HasSubstr("line 2, column 1 holds 'bird'"));
  EXPECT_THAT(complaint("kind", ColumnKind::Binary), HasSubstr("has 3 states"));
  EXPECT_THAT(complaint("colour", ColumnKind::Binary), HasSubstr("no column 'colour'"));
  const Dataset plain = read({"a,note,b", "0,x,1", "1,y,1"}, ReadOptions().ignore({"note"}));
  EXPECT_THAT(plain.schema.columns, ElementsAre("a", "b"));
}

TEST_F(Typed, ASlipAmongNumbersIsNamed) {
  for (const auto& [cell, cause] :
       {std::pair("unknown", "line 8, column 2 holds 'unknown', among numbers"),
        {"inf", "among numbers"},
        {"\"1,250\"", "thousands separator"}}) {
    Lines text = lines();
    text[7] = fmt::format("cat,{},4,no", cell);
    EXPECT_THAT(error_of([&] { (void)read(text); }), HasSubstr(cause));
    EXPECT_THAT(error_of([&] { read_inputs(model, file(text)); }), HasSubstr("line 8, column 2"));
  }
}

TEST_F(Typed, AnyWayOfSavingGivesTheSameRows) {
  const auto replaced = [](const std::string& from, const std::string& to,
                           const std::string& line) {
    return std::regex_replace(line, std::regex(from), to);
  };
  Lines spreadsheet = lines([&](const std::string& line, int) {
    return replaced("\\.", ",", replaced(",", ";", line)) + ";\r";
  });
  spreadsheet.insert(spreadsheet.begin() + 9, ";;;;\r");
  spreadsheet.insert(spreadsheet.begin(), {"\uFEFFOur pets;;;;", "Year;2026;;;", ""});
  spreadsheet.insert(spreadsheet.end(), {";;;;", "Source: the vet;;;;", "Printed on Friday"});
  const Lines quoted = lines([&](const std::string& line, int) {
    return replaced("([a-z]+)", "\"$1\"", replaced(",", ", ", line));
  });
  const Lines shouted = lines([&](const std::string& line, int number) {
    return number % 10 == 5 ? replaced("dog", "DOG", line) : line;
  });
  for (const Lines& text : {spreadsheet, quoted, shouted}) {
    expect_clean(read(text));
    expect_clean(read_inputs(model, file(text)));
    EXPECT_EQ(read(text).schema.columns, clean.schema.columns);
  }
  const ReadReport report = read(spreadsheet).report;
  EXPECT_EQ(std::tuple(report.title_lines, report.footer_lines, report.empty_rows),
            std::tuple(2, 2, 2));
  EXPECT_THAT(read(shouted).report.warnings, ElementsAre(HasSubstr("'DOG' is taken as 'dog'")));
  EXPECT_THAT(
      type_of("gene", [](int row) { return std::array{"AA", "Aa", "aa"}.at(row % 3); }).states,
      ElementsAre("AA", "Aa", "aa"));
}

TEST_F(Typed, AHeaderIsToldFromARowOrAskedAbout) {
  Lines text = lines();
  text.erase(text.begin());
  const Dataset headless = read(text);
  expect_clean(headless);
  EXPECT_TRUE(headless.schema.columns.empty());
  expect_clean(read_inputs(model, file(text)));

  const Lines words = lines(
      [](const std::string& line, int) { return split(line, ',')[0] + "," + split(line, ',')[3]; });
  EXPECT_THAT(read(words).schema.columns, ElementsAre("kind", "walks"));
  EXPECT_EQ(read({words.begin() + 1, words.end()}).rows.size(), 300);
  text.insert(text.begin(), "cat,heavy,4,no");
  EXPECT_THAT(error_of([&] { (void)read(text); }), HasSubstr("pass --header or --no-header"));
  EXPECT_EQ(read(text, ReadOptions().header(true)).rows.size(), 300);
}

TEST_F(Typed, NoRowWithGapsIsDropped) {
  Lines text = lines();
  text[1] = "fish,,,";
  text[2] = ",,,";
  text[3] = "?,NA,4,yes";
  text[300] = "dog,,,";
  const Dataset data = read(text);
  EXPECT_EQ(data.rows.size(), 300);
  EXPECT_EQ(data.rows.stored().eq(0).sum().item<int64_t>(), 12);
  EXPECT_FALSE(data.report.skipped_any());
}

TEST_F(Typed, LaterFilesAreReadByTheModelsColumns) {
  const Dataset data = read_inputs(
      model, file({"id,WALKS,legs,kind,owner", "p1,Y,4.0,fish,Ann", "p2,FALSE,2,Bird,Bo"}));
  const Tensor rows = clean.rows.stored()
                          .index({torch::tensor({2, 0})})
                          .index_fill(1, torch::tensor({1}), 0)
                          .index_put_({0, 0}, 0);
  EXPECT_TRUE(data.rows.stored().equal(rows));
  EXPECT_THAT(data.row_names, ElementsAre("p1", "p2"));
  EXPECT_THAT(data.report.messages(),
              ElementsAre(HasSubstr("1 column ('owner')"), HasSubstr("lacks the model's 'weight'"),
                          HasSubstr("'fish', which training did not see in 'kind'")));
  EXPECT_THAT(error_of([&] { read_inputs(model, file({"a,b", "1,2", "3,4"})); }),
              HasSubstr("none of the model's"));
  write_data(clean.rows.tensor(), folder.path("rows.npy"));
  EXPECT_THAT(error_of([&] { read_inputs(model, folder.path("rows.npy")); }),
              HasSubstr("takes a table as CSV"));
}

TEST_F(Typed, WeightsComeFromAColumnOrAFile) {
  const Tensor expected = torch::arange(1, 301).remainder(3).to(torch::kDouble);
  const Dataset data = read(with_column("share", [](int row) { return std::to_string(row % 3); }),
                            ReadOptions().weights("share"));
  EXPECT_TRUE(data.weights.equal(expected));
  EXPECT_TRUE(data.rows.stored().equal(clean.rows.stored()));
  EXPECT_THAT(data.report.warnings, Contains(HasSubstr("100 of its rows have a weight of 0")));
  write_data(expected.unsqueeze(1), folder.path("weights.csv"), {"weight"});
  EXPECT_TRUE(
      read(lines(), ReadOptions().weights(folder.path("weights.csv"))).weights.equal(expected));
  EXPECT_TRUE(read({"a,n", "0,5", "1,2"}, ReadOptions().weights("n"))
                  .weights.equal(torch::tensor({5.0, 2.0}, torch::kDouble)));
  for (const auto& [weights, cause] : {std::pair("kind", "'bird', which is no weight"),
                                       {"identity:0.8", "for alignments"},
                                       {"absent.txt", "no column 'absent.txt'"}}) {
    EXPECT_THAT(error_of([&] { (void)read(lines(), ReadOptions().weights(weights)); }),
                HasSubstr(cause));
  }
}

TEST(Bins, KeepSpikesBoundsAndRoundingButNoList) {
  const Tensor skewed = (torch::randn({20000}, torch::kDouble).exp() * 200).ceil() / 20 *
                        torch::rand({20000}).gt(0.3);
  const Tensor values = (skewed * 100).round() / 100;
  const ColumnType type =
      binned(c10::ArrayRef(values.const_data_ptr<double>(), values.numel()).vec());
  EXPECT_THAT(type.bins.at(bin_of(type, 0)).quantiles, ElementsAre(0));
  EXPECT_NE(bin_of(type, -1e6), bin_of(type, 0));
  EXPECT_LT(type.bins.size(), 70);
  std::vector<double> drawn;
  for (int64_t index = 0; index < values.numel(); ++index) {
    const int64_t bin = bin_of(type, values.const_data_ptr<double>()[index]);
    drawn.push_back(value_at(type.bins[bin], (static_cast<double>(index % 1000) + 0.5) / 1000));
    ASSERT_EQ(bin_of(type, drawn.back()), bin);
    ASSERT_EQ(drawn.back(), std::round(drawn.back() * 20) * 5 / 100);
  }
  // A bin holds about 0.02 of the values, and the draws must follow them inside it too.
  const Tensor marks = values.quantile(torch::linspace(0.05, 0.95, 19, torch::kDouble));
  const auto below = [&](const Tensor& some) {
    return some.unsqueeze(1).le(marks).mean(0, false, torch::kDouble);
  };
  EXPECT_TRUE(is_close(below(torch::tensor(drawn, torch::kDouble)), below(values), 0.006));
}

}  // namespace
}  // namespace bndbm::testing
