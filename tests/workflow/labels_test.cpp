// Each label stays with its row.
#include "tests/support/survey.h"

namespace bndbm::testing {
namespace {

using ::testing::ElementsAre;

class SurveyLabels : public Survey {
 protected:
  // A header, and "fit" for each row that walks.
  static Lines label_lines() {
    return lines([](const std::string& line, int number) {
      return number == 0 ? "shape" : line[0] == '1' ? "fit" : "idle";
    });
  }

  [[nodiscard]] Labels read(const Lines& text, const ReadOptions& options = {}) const {
    return labels_for(data, file(text, "labels.csv"), options);
  }

  Dataset data = read_inputs(model, file(with_ids()));
  Tensor truth = 1 - answers.select(1, 0).to(torch::kLong);
};

TEST_F(SurveyLabels, AMissingOneShiftsNoOtherAndIsNoClass) {
  for (const char* gap : {"\"\"", "", "NA", "n/a", "NaN", "?"}) {
    for (const int row : {1, 4}) {
      Lines text = label_lines();
      text[row] = gap;
      const Labels labels = read(text);
      EXPECT_THAT(classes_of(labels.names), ElementsAre("fit", "idle")) << gap;
      EXPECT_TRUE(class_numbers(labels.names, {"fit", "idle"})
                      .equal(truth.clone().index_put_({row - 1}, kMissing)));
      EXPECT_THAT(labels.report.messages(), ElementsAre(HasSubstr("skipped 1 unlabelled row")));
    }
  }
}

TEST_F(SurveyLabels, AHeaderIsNeverTakenToMakeUpTheCount) {
  Lines text = label_lines();
  text.pop_back();
  EXPECT_THAT(error_of([&] { return read(text); }), HasSubstr("line 1, 'shape', may be a header"));
  EXPECT_THAT(error_of([&] { return read(text, ReadOptions().label_header(true)); }),
              HasSubstr("15 labels for 16 rows"));
  EXPECT_EQ(read(text, ReadOptions().label_header(false)).names, text);
  text = label_lines();
  text[1] = "rare";
  EXPECT_EQ(read(text).names.at(0), "rare");
  text = label_lines();
  text[0] = "fit";
  EXPECT_THAT(error_of([&] { return read(text); }), HasSubstr("--label-header"));
  EXPECT_EQ(read(text, ReadOptions().label_header(true)).names,
            Lines(text.begin() + 1, text.end()));
}

TEST_F(SurveyLabels, TwoSpellingsAreNamedAndSettledByAnOption) {
  Lines text = label_lines();
  text[4] = "FIT";
  EXPECT_THAT(error_of([&] { return read(text); }), HasSubstr("the labels 'fit' and 'FIT'"));
  EXPECT_THAT(classes_of(read(text, ReadOptions().merge_label_case(true)).names),
              ElementsAre("fit", "idle"));
  EXPECT_THAT(classes_of(read(text, ReadOptions().merge_label_case(false)).names),
              ElementsAre("FIT", "fit", "idle"));
  EXPECT_TRUE(class_numbers({"IDLE", "1.0"}, {"1", "idle"}).equal(torch::tensor({1, 0})));
}

TEST_F(SurveyLabels, AreJoinedByIdsAndFoundBesideOtherColumns) {
  const Lines plain = label_lines();
  const Lines names(plain.begin() + 1, plain.end());
  Lines reversed{"id,shape"};
  Lines noted{"label,note"};
  for (int row = 1; row <= 16; ++row) {
    reversed.insert(reversed.begin() + 1, fmt::format("p{},{}", row, plain[row]));
    noted.push_back(plain[row] + ",seen");
  }
  EXPECT_EQ(read(reversed).names, names);
  EXPECT_EQ(read(noted).names, names);
  EXPECT_THAT(read(noted).report.ignored_columns, ElementsAre("note"));
  noted[0] = "shape,note";
  EXPECT_THAT(error_of([&] { return read(noted); }), HasSubstr("name the right one 'label'"));
}

TEST_F(SurveyLabels, RowsWithNoneTakeNoPartInTrainingOrScores) {
  const Tensor labels = torch::cat({truth, torch::full({3}, kMissing)});
  const auto tuned = [&](const Tensor& others) {
    const Classifier classifier(model, 2);
    classifier->head->weight.detach().fill_(0.1);
    classifier->head->bias.detach().zero_();
    const FinetuneResult result =
        finetune(classifier, torch::cat({answers, others}), labels, FinetuneOptions().epochs(2),
                 at::detail::createCPUGenerator(test_seed()));
    EXPECT_EQ(result.unlabelled_rows, 3);
    return classifier;
  };
  EXPECT_TRUE(same_tensors(*tuned(torch::zeros({3, 4})), *tuned(torch::ones({3, 4}))));
  const Tensor rows = torch::cat({answers, torch::rand({3, 4})});
  EXPECT_EQ(probe(rows, labels, rows, labels), 100);
  EXPECT_TRUE(
      confusion_matrix(labels, labels.clamp_min(0), 2).equal(8 * torch::eye(2, torch::kLong)));
}

}  // namespace
}  // namespace bndbm::testing
