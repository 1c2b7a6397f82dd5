#include "tests/support/pets.h"

namespace bndbm::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::MatchesRegex;

class Alignments : public ::testing::Test {
 protected:
  [[nodiscard]] Dataset read(const std::string& text, const ReadOptions& options = {}) const {
    return read_training_data(folder.write("family.fasta", text), options);
  }

  // An RNA of 8 places, of which 2 pairs with 7. The others are independent.
  [[nodiscard]] Dataset hairpin() const {
    std::string text;
    for (const Tensor& bases : torch::randint(4, {600, 8}).unbind()) {
      text += ">s\n";
      for (int64_t place = 0; place < 8; ++place) {
        text +=
            place == 6 ? "UGCA"[bases[1].item<int64_t>()] : "ACGU"[bases[place].item<int64_t>()];
      }
      text += "\n";
    }
    return read(text);
  }

  Folder folder;
};

TEST_F(Alignments, EveryFormGivesTheSameStates) {
  const Dataset clean = read(">a first\nMK-W\n>b\nMEYW\n");
  EXPECT_EQ(clean.schema.alphabet, "-ACDEFGHIKLMNPQRSTVWY");
  EXPECT_TRUE(
      clean.rows.stored().equal(torch::tensor({{12, 10, 1, 20}, {12, 5, 21, 20}}, torch::kByte)));
  EXPECT_THAT(clean.row_names, ElementsAre("a", "b"));
  const DBM model(dbm_options_for(clean, {2}));
  for (const std::string text :
       {">a\nmk-w\n>b\nmeyw", "\uFEFFMy family\r\n>a\r\nMK\r\n-W \r\n\r\n>b\r\nME YW\r\n",
        ">a\nMK..-W\n>b\nMEggYW\n", "#A3M#\n>a\nMK-Wa\n>b\nMEggYW\n",
        ">a\nMK.W\n>b\nMEyW\n>c\nMEYW\n"}) {
    EXPECT_TRUE(read(text).rows.stored().slice(0, 0, 2).equal(clean.rows.stored())) << text;
    EXPECT_TRUE(read_inputs(model, folder.path("family.fasta"))
                    .rows.stored()
                    .slice(0, 0, 2)
                    .equal(clean.rows.stored()))
        << text;
  }
  EXPECT_THAT(read(">a\nMK..-W\n>b\nMEggYW\n").report.warnings,
              ElementsAre(HasSubstr("4 dots and letters")));
}

TEST_F(Alignments, UnknownLettersAreGapsAndBasesAreKnownAsSuch) {
  const Dataset rna = read(">a\nACGUN\n>b\nAC-TU\n");
  EXPECT_EQ(rna.schema.alphabet, "-ACGU");
  EXPECT_TRUE(
      rna.rows.stored().equal(torch::tensor({{2, 3, 4, 5, 0}, {2, 3, 1, 5, 5}}, torch::kByte)));
  EXPECT_THAT(rna.report.warnings, ElementsAre(HasSubstr("1 of its letters")));
  EXPECT_EQ(read(">a\nACGT\n").schema.alphabet, "-ACGT");
  EXPECT_EQ(read(">a\nNXBZE\n").rows.stored().eq(0).sum().item<int64_t>(), 3);
}

TEST_F(Alignments, FaultsAreNamed) {
  for (const auto& [text, cause] :
       {std::pair(">a\nMKW\n>b\nMK\n", "line 3, 'b', has 2 places where 3"),
        {">a\nMKW\n>b\nM1W\n", "line 4"},
        {">a\n>b\nMKW\n", "no letters"},
        {"# STOCKHOLM 1.0\na MKW\n//\n", "Stockholm"}}) {
    EXPECT_THAT(error_of([&] { (void)read(text); }), HasSubstr(cause));
  }
  EXPECT_THAT(error_of([&] { (void)read(">a\nMKW\n", ReadOptions().weights("identity:80")); }),
              HasSubstr("up to 1"));
}

TEST_F(Alignments, RelativesShareOneWeight) {
  const Tensor states = torch::rand({200, 10}).lt(0.15) * torch::randint(1, 4, {200, 10});
  std::string text;
  for (const Tensor& row : states.unbind()) {
    text += fmt::format(
        ">s\n{}\n",
        fmt::join(
            c10::fmap(row.unbind(), [](const Tensor& one) { return "ACG-"[one.item<int64_t>()]; }),
            ""));
  }
  const Tensor same = states.unsqueeze(1).eq(states).sum(2);
  EXPECT_TRUE(
      is_close(read(text).weights, same.ge(8).sum(1).to(torch::kDouble).reciprocal(), 1e-12));
  EXPECT_TRUE(is_close(read(text, ReadOptions().weights("identity:0.85")).weights,
                       same.ge(9).sum(1).to(torch::kDouble).reciprocal(), 1e-12));
  EXPECT_FALSE(read(text, ReadOptions().weights("none")).weights.defined());
}

TEST_F(Alignments, APairOfPlacesIsFoundScoredSampledAndFilled) {
  const Dataset data = hairpin();
  const DBM model(dbm_options_for(data, {12}));
  Trainer(model, train_options_for(data).epochs(150)).fit(data.rows);
  EXPECT_EQ(write_couplings(model, folder.path("pairs.csv")), 28);
  EXPECT_THAT(folder.read("pairs.csv"), ::testing::StartsWith("first,second,strength\n2,7,"));

  const Tensor scores =
      likelihood(
          model,
          read_inputs(model, folder.write("mutants.fa",
                                          ">wild\nAAAAAAUA\n>one\nAGAAAAUA\n>both\nAGAAAACA\n"))
              .rows)
          .rows;
  EXPECT_LT(scores[1].item<double>(),
            std::min(scores[0].item<double>(), scores[2].item<double>()) - 1);

  write_samples(model, folder.path("new.fasta"), SampleOptions().steps(100).given({{"2", "G"}}));
  const Lines lines = split(folder.read("new.fasta"));
  EXPECT_EQ(lines.at(198), ">sample_100");
  EXPECT_GT(std::ranges::count_if(lines, ::testing::Matches(MatchesRegex(".G....C."))), 70);

  complete_file(model, folder.write("holes.a2m", ">x kept\nACAgg.AAANA\n"),
                folder.path("whole.a2m"));
  EXPECT_EQ(folder.read("whole.a2m"), ">x kept\nACAgg.AAAGA\n");
  Journal(model, {{}, data}, JournalOptions().report(folder.path("report.html")))
      .finish("A hairpin");
  EXPECT_THAT(folder.read("report.html"), HasSubstr("Contact map"));
}

}  // namespace
}  // namespace bndbm::testing
