// Data and results in memory, against those of the same data in files.
#include "tests/support/pets.h"

namespace bndbm::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

class Frames : public Pets {
 protected:
  // The pets, with their weights and legs as numbers.
  static Frame pets() {
    const std::vector<Lines> rows =
        c10::fmap(lines(), [](const std::string& line) { return split(line, ','); });
    Frame frame;
    for (size_t place = 0; place < rows[0].size(); ++place) {
      Column& column = frame.emplace_back(rows[0][place]);
      column.texts =
          c10::fmap(c10::ArrayRef(rows).slice(1), [&](const Lines& row) { return row[place]; });
      if (place == 1 || place == 2) {
        const auto number = [](const std::string& cell) { return std::stod(cell); };
        column.numbers = torch::tensor(c10::fmap(std::exchange(column.texts, {}), number));
      }
    }
    return frame;
  }
};

TEST_F(Frames, AreReadAsTheirFiles) {
  const Dataset data = read_training_data(pets());
  EXPECT_TRUE(data.rows.tensor().equal(clean.rows.tensor()));
  EXPECT_EQ(data.schema.types[1].edges, clean.schema.types[1].edges);

  const Frame values{{"id", {}, {"x", "y"}},
                     {"a", torch::tensor({0.25, 1.0})},
                     {"b", {}, {"Yes", "No"}},
                     {"share", torch::tensor({3, 1})}};
  const auto options = ReadOptions().weights("share");
  const Dataset own = read_training_data(values, options);
  const Dataset from_file = read({"id,a,b,share", "x,0.25,Yes,3", "y,1,No,1"}, options);
  EXPECT_EQ(own.schema, from_file.schema);
  EXPECT_EQ(own.row_names, from_file.row_names);
  EXPECT_TRUE(own.rows.tensor().equal(from_file.rows.tensor()));
  EXPECT_TRUE(own.weights.equal(from_file.weights));
}

TEST_F(Frames, KeepRowsAndWordsThatAFileWouldLose) {
  const Dataset data =
      read_training_data(Frame{{"land", {}, {"NA", "US", "NA", "", "Total"}},
                               {"size", torch::tensor({2.0F, 3.0F, 4.0F, NAN, NAN})}});
  EXPECT_EQ(data.rows.size(), 5);
  EXPECT_THAT(data.schema.types[0].states, ElementsAre("NA", "Total", "US"));
}

TEST_F(Frames, ThatAreAmissAreRefusedByTheirCause) {
  const DBM model(dbm_options_for(clean, {4}));
  const auto error = [&](const Source& source) {
    return error_of([&] { read_inputs(model, source); });
  };
  EXPECT_THAT(error(Frame()), HasSubstr("no rows"));
  EXPECT_THAT(error(Frame{{"kind", {}, {"cat"}}, {"legs", torch::ones({2})}}),
              HasSubstr("'legs' has 2"));
  EXPECT_THAT(error(Frame{{"legs", torch::ones({2, 2})}}), HasSubstr("a list of real numbers"));
  EXPECT_THAT(error(Frame{{"weight", {}, {"3", "heavy"}}}),
              HasSubstr("row 2, column 1 holds 'heavy'"));
  EXPECT_THAT(error(Sequences{"ACD", "A\n>b\nD"}), HasSubstr("text 2"));
  EXPECT_THAT(error(torch::ones({0, 3})), HasSubstr("it has none"));
}

TEST_F(Frames, AreFilledAndDrawn) {
  const DBM model = trained_on(clean);
  const Frame given{{"note", {}, {"", "kept"}},
                    {"WEIGHT", torch::tensor({23.5F, NAN})},
                    {"kind", {}, {"", "bird"}},
                    {"walks", torch::full({2}, NAN)},
                    {"legs", torch::tensor({4, 2})}};
  std::vector<int64_t> heard;
  const auto options =
      CompleteOptions().on_rows([&](int64_t done, int64_t all) { heard = {done, all}; });
  const Filled result = complete_data(model, given, {}, options);
  const auto& filled = std::get<Frame>(result.data);
  EXPECT_THAT(result.report.ignored_columns, ElementsAre("note"));
  EXPECT_THAT(filled[0].texts, ElementsAre("", "kept"));
  EXPECT_EQ(filled[1].numbers[0].item<double>(), 23.5);
  EXPECT_NEAR(filled[1].numbers[1].item<double>(), 3.5, 2.5);
  EXPECT_THAT(filled[2].texts, ElementsAre("dog", "bird"));
  EXPECT_THAT(filled[3].texts, ElementsAre("yes", "no"));
  EXPECT_TRUE(filled[4].numbers.equal(given[4].numbers));
  EXPECT_THAT(heard, ElementsAre(2, 2));

  const auto drawing = SampleOptions().count(5).steps(20).given({{"kind", "cat"}});
  torch::manual_seed(test_seed());
  const auto drawn = std::get<Frame>(draw_samples(model, drawing));
  torch::manual_seed(test_seed());
  write_samples(model, folder.path("drawn.csv"), drawing);
  EXPECT_THAT(drawn[0].texts, Each("cat"));
  for (int64_t row = 0; row < 5; ++row) {
    EXPECT_EQ(drawn[1].numbers[row].item<double>(), std::stod(cells_of("drawn.csv")[row + 1][1]));
  }
}

TEST(InMemory, ATensorIsReadAsItsArrayAndIsNotCopied) {
  const Tensor pixels = torch::randint(256, {50, 4, 3}, torch::kByte);
  const Dataset data = read_training_data(pixels);
  EXPECT_EQ(data.rows.stored().data_ptr(), pixels.data_ptr());
  EXPECT_THAT(data.schema.image_shape, ElementsAre(4, 3));
  DBM model(dbm_options_for(data, {5}));
  EXPECT_TRUE(is_close(features(model, data), model(pixels / 255), 1e-6));
  const Classifier classifier(model, 3);
  EXPECT_TRUE(is_close(class_probabilities(classifier, data),
                       classifier.ptr()->forward(pixels / 255).softmax(1), 1e-6));
  EXPECT_TRUE(same_tensors(*std::get<DBM>(from_bytes(to_bytes(model))), *model));
}

TEST(InMemory, OnlySubfoldersMayNameOtherThingsThanClasses) {
  const Classifier classifier(DBM(DBMOptions({2, 2})), std::vector<std::string>{"cat", "dog"});
  const Folder folder;
  Dataset others;
  others.labels = {"cat", "2026"};
  EXPECT_FALSE(has_labels_for(classifier, folder.path(""), others));
  EXPECT_TRUE(has_labels_for(classifier, folder.write("table.csv", "a,b\n"), others));
}

}  // namespace
}  // namespace bndbm::testing
