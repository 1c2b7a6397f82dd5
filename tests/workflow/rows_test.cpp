// Every row and column of a file is used, or counted.
#include <regex>

#include "tests/support/survey.h"

namespace bndbm::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::StartsWith;

TEST_F(Survey, ARowOfGapsIsARowWhereTheTableHasOthers) {
  Lines text = lines();
  text[1] = text[7] = ",,,";
  text.insert(text.begin() + 10, "");
  text.emplace_back(",,,");
  const Completed without_gaps = complete_file(model, file(text), folder.path("out.csv"));
  EXPECT_EQ(without_gaps.rows, 14);
  EXPECT_THAT(without_gaps.report.messages(),
              ElementsAre(HasSubstr("skipped 1 blank line, 3 empty rows")));

  text[3] = "0,,0,0";
  const Completed done = complete_file(model, file(text), folder.path("out.csv"));
  EXPECT_EQ(
      std::tuple(done.rows, done.filled_cells, done.report.empty_rows, done.report.blank_lines),
      std::tuple(16, 9, 1, 1));
  const Tensor changed = read_data(folder.path("out.csv")).rows.tensor().ne(answers).any(1);
  EXPECT_TRUE(changed.nonzero().flatten().equal(torch::tensor({0, 2, 6})));
}

TEST_F(Survey, ARowOfGapsWithAnIdIsARowAnywhere) {
  Lines text = with_ids();
  text[1] = "p1,,,,";
  text[16] = "p16,,,,";
  const Completed done = complete_file(model, file(text), folder.path("out.csv"));
  EXPECT_EQ(std::tuple(done.rows, done.filled_cells), std::tuple(16, 8));
  EXPECT_FALSE(done.report.skipped_any());
  EXPECT_EQ(read_data(folder.path("out.csv")).row_names, read_data(file(with_ids())).row_names);
}

TEST_F(Survey, IdsThatLookLikeCommentsAreRows) {
  for (const char* prefix : {"# ", "#"}) {
    const Dataset data = read_inputs(model, file(with_ids(prefix)));
    EXPECT_TRUE(data.rows.tensor().equal(answers));
    EXPECT_EQ(data.row_names.at(0), prefix + std::string("1"));
  }
}

TEST_F(Survey, ARowOfTotalsIsPointedOutAndABadCellNamed) {
  Lines text = with_ids();
  text.emplace_back("Total,8,8,8,8");
  EXPECT_THAT(read_data(file(text)).report.warnings,
              ::testing::Contains(HasSubstr("'Total', is taken as data")));
  EXPECT_THAT(error_of([&] { read_inputs(model, file(text)); }),
              HasSubstr("row 17, column 1 ('walks') is 8"));
}

TEST_F(Survey, TargetsAreJoinedToTheirInputsByIds) {
  Lines targets = with_ids();
  std::reverse(targets.begin() + 1, targets.end());
  const Examples data = read_examples(file(with_ids()), {file(targets, "targets.csv")});
  EXPECT_TRUE(data.outputs.rows.tensor().equal(answers));
}

TEST_F(Survey, AVectorIsAColumnOfTargetsButNoData) {
  const std::string vector = folder.write("y.npy", npy_of_bytes(answers.select(1, 2)));
  const Examples data = read_examples(file(lines()), {vector});
  EXPECT_TRUE(data.outputs.rows.tensor().equal(answers.slice(1, 2, 3)));
  EXPECT_THAT(error_of([&] { read_examples(vector); }), HasSubstr("a file of labels"));
}

TEST_F(Survey, TitlesAndFootersAreCountedAndChooseNoSeparator) {
  for (const std::string separator : {",", ";", "\t"}) {
    Lines text = lines([&](const std::string& line, int) {
      return std::regex_replace(line, std::regex(","), separator);
    });
    text.insert(text.begin(), {"Sport; a survey", "Year" + separator + "2026", ""});
    text.insert(text.end(), {"", "Saved on Friday, by hand", "End" + std::string(3, separator[0])});
    const Dataset data = read_data(file(text));
    EXPECT_TRUE(data.rows.tensor().equal(answers));
    EXPECT_EQ(data.columns, model->options.columns());
    EXPECT_EQ(
        std::tuple(data.report.title_lines, data.report.footer_lines, data.report.blank_lines),
        std::tuple(2, 2, 2));
  }
  Lines text = lines();
  text.insert(text.begin() + 5, "Second wave");
  EXPECT_THAT(error_of([&] { read_data(file(text)); }),
              HasSubstr("line 6, 'Second wave', is no row"));
}

TEST_F(Survey, YesAndNoAreOneAndZeroAndAreWrittenBack) {
  for (const auto& [no, yes] : {std::pair("no", "yes"), {"N", "Y"}, {"F", "T"}}) {
    Lines text = lines([&](const std::string& line, int) {
      return std::regex_replace(std::regex_replace(line, std::regex("0"), no), std::regex("1"),
                                yes);
    });
    EXPECT_TRUE(read_inputs(model, file(text)).rows.tensor().equal(answers));
    write_samples(model_of(file(text)), folder.path("samples.csv"), SampleOptions().steps(1));
    EXPECT_THAT(
        folder.read("samples.csv"),
        ::testing::MatchesRegex(fmt::format("walks,runs,swims,rides\n(({}|{})[,\n])+", no, yes)));
    text.erase(text.begin());
    EXPECT_TRUE(read_data(file(text)).rows.tensor().equal(answers));
  }
  EXPECT_THAT(read_data(file({"t,y", "0,1"})).columns, ElementsAre("t", "y"));
  EXPECT_THAT(read_data(file({"No,answer", "0,yes"})).columns, ElementsAre("No", "answer"));
}

TEST_F(Survey, AHeaderOfNumbersNeedsItsFlagOnce) {
  Lines text = lines();
  text[0] = "1990,2000,2010,2020";
  EXPECT_THAT(error_of([&] { read_examples(file(text)); }), HasSubstr("pass --header"));
  const DBM yearly = model_of(file(text), ReadOptions().header(true));
  EXPECT_THAT(yearly->options.columns(), ElementsAre("1990", "2000", "2010", "2020"));
  EXPECT_TRUE(read_inputs(yearly, file(text)).rows.tensor().equal(answers));

  text[0] = "0,1,2,3";
  const auto scaled = ReadOptions().scale(3);
  EXPECT_THAT(read_examples(file(text), {}, scaled).outputs.report.warnings,
              ElementsAre(HasSubstr("--no-header")));
  EXPECT_EQ(read_examples(file(text), {}, ReadOptions(scaled).header(false)).outputs.rows.size(),
            17);
}

TEST_F(Survey, UnknownColumnsAreNamedAndIgnored) {
  const Lines text = lines([](const std::string& line, int number) {
    return number == 0 ? "note," + line + ",ID" : fmt::format("\"a, b\",{},p{}", line, number);
  });
  const Dataset data = read_inputs(model, file(text));
  EXPECT_TRUE(data.rows.tensor().equal(answers));
  EXPECT_THAT(data.report.messages(), ElementsAre(HasSubstr("skipped 1 column ('note')")));
  EXPECT_EQ(data.row_names.at(15), "p16");
  EXPECT_THAT(error_of([&] { read_examples(file(text)); }),
              HasSubstr("line 2, column 1 holds 'a, b'"));
}

TEST_F(Survey, CompletionLeavesEveryColumnInItsPlace) {
  const std::string path =
      file({"rides,note,runs,kind,id,walks,swims", "yes,=x,,cat,p1,0,1", "no,,1,,p2,1,0"});
  complete_file(model, path, folder.path("out.csv"), ReadOptions().label_column("KIND"));
  EXPECT_THAT(
      folder.read("out.csv"),
      ::testing::MatchesRegex(
          "rides,note,runs,kind,id,walks,swims\nyes,'=x,0\\.[0-9]+,cat,p1,0,1\nno,,1,,p2,1,0\n"));
}

TEST_F(Survey, FeaturesAndPredictionsCarryIdsWhenAsked) {
  const Dataset data = read_inputs(model, file(with_ids()));
  write_features(model, data, folder.path("plain.csv"));
  EXPECT_TRUE(read_data(folder.path("plain.csv")).columns.empty());
  write_features(model, data, folder.path("out.csv"), "top", /*ids=*/true);
  EXPECT_THAT(folder.read("out.csv"), StartsWith("id,feature_1,feature_2,feature_3\np1,"));
  EXPECT_TRUE(read_data(folder.path("out.csv")).rows.tensor().equal(model(answers)));
  write_predictions(Classifier(model, 2), read_inputs(model, file(lines())), folder.path("out.csv"),
                    /*ids=*/true);
  EXPECT_THAT(folder.read("out.csv"), StartsWith("id,label,p_0,p_1\n1,"));
  EXPECT_THAT(error_of([&] { write_features(model, data, folder.path("out.npy"), "top", true); }),
              HasSubstr("only CSV"));
}

TEST_F(Survey, AnArchiveSaysWhatItIs) {
  const auto complaint = [&](const std::string& entry) {
    return error_of(
        [&] { read_data(folder.write("data", "PK\3\4" + std::string(26, '\0') + entry)); });
  };
  EXPECT_THAT(complaint("images.npy"), ::testing::ContainsRegex("NPZ archive.*numpy.save"));
  EXPECT_THAT(complaint("[Content_Types].xml"), HasSubstr("spreadsheet"));
}

TEST_F(Survey, FeaturesOfAnyRowsAreThoseRowsOfTheFeatures) {
  const Tensor levels = torch::randint(3, {40, 1}) * 127 + 1;
  const Tensor bytes = (torch::rand({40, 4}) * (levels + 1)).floor();
  bytes[0].fill_(255);
  const auto write = [&](const Tensor& values, bool as_bytes) {
    write_data(values, folder.path("some.csv"));
    return as_bytes ? folder.write("some.npy", npy_of_bytes(values)) : folder.path("some.csv");
  };
  for (const bool as_bytes : {true, false}) {
    const DBM trained =
        model_of(write(bytes, as_bytes),
                 ReadOptions().scale(as_bytes ? std::nullopt : std::optional(255.0)));
    const Tensor all = trained.ptr()->forward(bytes / 255);
    for (int round = 0; round < 100; ++round) {
      const Tensor some = torch::randperm(40).slice(0, 0, 1 + round % 5);
      const Dataset data =
          read_inputs(trained, write(bytes.index({some}), as_bytes), ReadOptions().header(false));
      ASSERT_TRUE(is_close(features(trained, data.rows), all.index({some}), 1e-6));
    }
  }
}

}  // namespace
}  // namespace bndbm::testing
