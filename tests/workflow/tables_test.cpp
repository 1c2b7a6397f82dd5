// What a model of a typed table learns, and writes.
#include <torch/script.h>

#include "tests/support/pets.h"

namespace bndbm::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::MatchesRegex;
using ::testing::Not;

class Tables : public Pets {
 protected:
  // The share of samples whose kind, weight and walks go together. By chance it is about 0.19.
  [[nodiscard]] double share_of_true_pets(const DBM& model) const {
    write_samples(model, folder.path("rows.csv"), SampleOptions().count(400).steps(200));
    return static_cast<double>(std::ranges::count_if(
               split(folder.read("rows.csv")),
               [](const std::string& line) {
                 return ::testing::Matches(MatchesRegex(
                     R"(bird,[1-5]\..,2,no|cat,1[1-5]\..,[34],no|dog,2[1-5]\..,[34],yes)"))(line);
               })) /
           400;
  }
};

TEST_F(Tables, GapsAreFilledInTheFilesOwnFormAndNoGivenCellChanges) {
  const DBM model = trained_on(clean);
  const std::string path = file({"note;walks;kind;weight;legs", "=1+1;YES;;23,50;4",
                                 "\"a;b\";?;Cat;NA;4", ";;fish;2,25;", "-;NO;cat;+12;4"});
  const Completed done = complete_file(model, path, folder.path("out.csv"));
  EXPECT_EQ(std::tuple(done.rows, done.filled_cells), std::tuple(4, 5));
  EXPECT_THAT(split(folder.read("out.csv")),
              ElementsAre("note;walks;kind;weight;legs", "'=1+1;YES;dog;23,50;4",
                          MatchesRegex("\"a;b\";NO;Cat;1[2-4],[0-9];4"), ";NO;fish;2,25;2",
                          "-;NO;cat;+12;4"));
  EXPECT_THAT(error_of([&] { complete_file(model, path, folder.path("out.npy")); }),
              HasSubstr("end --out in .csv"));
}

TEST_F(Tables, EachRowIsDrawnSeveralTimes) {
  complete_file(trained_on(clean), file({lines()[0], ",,4,no", "bird,3.50,2,no"}),
                folder.path("out.csv"), {}, CompleteOptions().draws(50).steps(200));
  const Lines text = split(folder.read("out.csv"));
  ASSERT_EQ(text.size(), 101);
  // About 35 of the 50 are such cats, with a standard error of 3. By chance, 6 would be.
  EXPECT_GT(std::count_if(text.begin(), text.end(),
                          ::testing::Matches(MatchesRegex(R"(cat,1.\..,4,no)"))),
            20);
  EXPECT_GT(std::set(text.begin() + 1, text.begin() + 51).size(), 15);
  EXPECT_EQ(std::count(text.begin() + 51, text.end(), "bird,3.50,2,no"), 50);

  const DBM plain = trained_model(DBMOptions({9, 5}));
  complete_file(plain, file({"id,a,b,c,d,e,f,g,h,i", "x,1,1,1,0,0,0,1,1,"}), folder.path("out.csv"),
                {}, CompleteOptions().draws(3));
  EXPECT_THAT(folder.read("out.csv"), MatchesRegex("id,[a-i,]*\n(x,1,1,1,0,0,0,1,1,[01]\n){3}"));
}

TEST_F(Tables, AreLearnedWithAThirdOfTheirCellsMissingTooAndAtAnyDepth) {
  EXPECT_GT(share_of_true_pets(trained_on(clean)), 0.6);
  EXPECT_LT(share_of_true_pets(trained_on(clean, 0)), 0.3);
  Dataset holed = clean;
  holed.rows =
      Rows::of_states(clean.rows.stored() * torch::rand({300, 4}).gt(0.3), clean.rows.groups());
  EXPECT_GT(share_of_true_pets(trained_on(holed)), 0.5);
  const DBM deep(dbm_options_for(holed, {16, 4}));
  Trainer(deep, train_options_for(holed).epochs(200)).fit(holed.rows);
  EXPECT_GT(share_of_true_pets(deep), 0.4);
}

TEST_F(Tables, GivenColumnsAreHeldAndTheOthersFollow) {
  const DBM model =
      trained_on(read(with_column("id", [](int row) { return std::to_string(row); })));
  const auto draw = [&](const SampleOptions::Cells& given) {
    write_samples(model, folder.path("rows.csv"), SampleOptions().steps(200).given(given));
    return split(folder.read("rows.csv"));
  };
  const Lines heavy = draw({{"Weight", "23.45"}, {"legs", "4"}});
  EXPECT_EQ(heavy[0], "kind,weight,legs,walks");
  // About 82 of the 100 are such dogs, with a standard error of 4. Of free samples, a third are.
  EXPECT_GT(std::ranges::count(heavy, "dog,23.45,4,yes"), 60);
  EXPECT_THAT(error_of([&] { draw({{"kind", "fish"}}); }),
              HasSubstr("one of bird, cat, dog, got 'fish'"));
  EXPECT_THAT(error_of([&] { draw({{"colour", "red"}}); }), HasSubstr("no column 'colour'"));
  EXPECT_THAT(error_of([&] { draw({{"id", "3"}}); }), HasSubstr("ignores it"));

  write_samples(trained_model(DBMOptions({9, 5})), folder.path("rows.npy"),
                SampleOptions().steps(10).given({{"2", "1"}}));
  EXPECT_TRUE(
      read_data(folder.path("rows.npy")).rows.tensor().select(1, 1).eq(1).all().item<bool>());
}

TEST_F(Tables, OddRowsScoreLow) {
  const DBM model = trained_on(clean);
  const std::string path = file({"id,kind,weight,legs,walks", "usual,dog,25.9,4,yes",
                                 "mixed,bird,25.9,4,yes", "huge,dog,900,4,yes", "blank,,,,"});
  write_scores(model, read_examples_for(model, path), folder.path("scores.csv"));
  const Dataset found = read_data(folder.path("scores.csv"));
  EXPECT_THAT(found.columns, ElementsAre("score"));
  EXPECT_THAT(found.row_names, ElementsAre("usual", "mixed", "huge", "blank"));
  const Tensor scores = found.rows.tensor().flatten();
  EXPECT_TRUE(scores.slice(0, 1, 3).lt(scores[0] - 1).all().item<bool>()) << scores;
  EXPECT_TRUE(is_close(scores.slice(0, 0, 3).to(torch::kDouble),
                       likelihood(model, read_inputs(model, path).rows).rows.slice(0, 0, 3), 1e-5));
}

TEST_F(Tables, RowsCountByTheirWeights) {
  const Dataset data = read(with_column("share", [](int row) { return row % 3 == 0 ? "8" : "1"; }),
                            ReadOptions().weights("share"));
  const DBM model = trained_on(data, 20);
  // The 30 rows that are held out move the largest share by a standard error of 0.007.
  EXPECT_TRUE(
      is_close(model->layers[0]->mean.slice(0, 0, 3), torch::tensor({0.1F, 0.1F, 0.8F}), 0.035));
  EXPECT_GT(model->sample(1000, 200).select(1, 2).mean().item<double>(), 0.6);
}

TEST_F(Tables, AClassifierNeverSeesTheColumnOfItsLabels) {
  const DBM model = trained_on(clean, 50);
  const auto options = ReadOptions().label_column("walks");
  const Dataset data = read_inputs(model, file(lines()), options);
  const auto classifier = std::get<Classifier>(classifier_for(model, data, data.labels));
  finetune(classifier, data.rows, class_numbers(data.labels, classifier->options.classes()),
           FinetuneOptions().epochs(100).learning_rate(0.02).validation(0));
  save(classifier, folder.path("classifier.pt"));
  const Classifier saved = load_classifier(folder.path("classifier.pt"));
  const Dataset lying = read_inputs(saved, file({lines()[0], "dog,23.0,4,no", "bird,2.0,2,yes"}));
  EXPECT_TRUE(lying.rows.tensor().select(1, -1).isnan().all().item<bool>());
  EXPECT_TRUE(write_predictions(saved, lying, folder.path("out.csv")).equal(torch::tensor({1, 0})));
}

TEST_F(Tables, TheSavedModelKeepsItsSchemaAndEncodesCellsWithoutUs) {
  const DBM model = trained_on(read(with_column("town", [](int) { return "Ulm"; })), 1);
  for (const char* name : {"model.pt", "model.safetensors"}) {
    save(model, folder.path(name));
    EXPECT_EQ(load(folder.path(name))->options.schema(), model->options.schema());
  }
  const Tensor rows =
      read_inputs(model, file({"kind,weight,legs,walks,town", "dog,23.1,4,yes,Ulm", ",1e9,,no,"}))
          .rows.tensor();
  const Tensor cells = torch::tensor(
      {{2.0, 23.1, 4.0, 1.0, 0.0}, {std::nan(""), 1e9, std::nan(""), 0.0, 0.0}}, torch::kDouble);
  const Tensor encoded =
      torch::jit::load(folder.path("model.pt")).run_method("encode", cells).toTensor();
  EXPECT_TRUE(encoded.nan_to_num(7).equal(rows.nan_to_num(7)));
}

TEST_F(Tables, TheReportSetsRealBesideSyntheticColumns) {
  const Dataset data =
      read(with_column("<b>", [](int row) { return row % 2 == 0 ? "<script>" : "&"; }));
  Journal(trained_on(data, 1), {{}, data}, JournalOptions().report(folder.path("report.html")))
      .finish("Pets");
  const std::string page = folder.read("report.html");
  EXPECT_THAT(page,
              ContainsRegex("real.*synthetic.*>kind<.*>33%<|real.*synthetic.*>kind<.*>3[4-9]%<"));
  EXPECT_THAT(page, HasSubstr("&#60;script&#62;"));
  EXPECT_THAT(page, Not(ContainsRegex("<script>|<b>|nan")));
}

}  // namespace
}  // namespace bndbm::testing
