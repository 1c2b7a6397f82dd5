#include "tests/support/learners.h"

namespace bndbm::testing {
namespace {

TrainOptions stopping_after(int steps, const std::string& path) {
  return TrainOptions()
      .epochs(5)
      .batch_size(5)
      .checkpoint(CheckpointOptions(path).resume(true))
      .should_stop([steps]() mutable { return --steps <= 0; });
}

TEST(Checkpoint, GivesEveryKindOfRunTheTensorsOfAnUnbrokenOne) {
  for (const Learner& learner : learners()) {
    const auto unbroken = learner.start->clone();
    ASSERT_TRUE(learner.fit(unbroken, TrainOptions().epochs(5).batch_size(5)));
    for (const int steps : {1, 7}) {
      const Folder folder;
      auto model = learner.start->clone();
      int stops = 0;
      for (; !learner.fit(model, stopping_after(steps, folder.path("run"))); ++stops) {
        model = learner.start->clone();
        ASSERT_LT(stops, 100) << learner.name;
      }
      EXPECT_GE(stops, 2) << learner.name;
      EXPECT_TRUE(same_tensors(*model, *unbroken)) << learner.name << ", every " << steps;

      model = learner.start->clone();
      EXPECT_TRUE(learner.fit(model, stopping_after(steps, folder.path("run"))));
      EXPECT_TRUE(same_tensors(*model, *unbroken)) << learner.name << ", once finished";
      EXPECT_THAT(folder.names(), ::testing::ElementsAre("run"));
    }
  }
}

TEST(Checkpoint, OfAnotherRunIsRefusedAndKept) {
  const Folder folder;
  const Tensor rows = bars_and_stripes(3);
  const TrainOptions options = stopping_after(2, folder.path("run"));
  ASSERT_FALSE(Trainer(DBM(DBMOptions({9, 4})), options).fit(rows));
  const std::string bytes = folder.read("run");
  const auto complaint = [&](int64_t units, const TrainOptions& other, const Tensor& data) {
    return error_of([&] { Trainer(DBM(DBMOptions({9, units})), other).fit(data); });
  };
  EXPECT_THAT(complaint(5, options, rows), HasSubstr("sizes was [9,4] and is [9,5]"));
  EXPECT_THAT(complaint(4, TrainOptions(options).chains(7), rows),
              HasSubstr("chains was 100 and is 7"));
  EXPECT_THAT(complaint(4, options, 1 - rows), HasSubstr("the data was 14 x 9"));
  EXPECT_THAT(
      complaint(4, TrainOptions(options).checkpoint(CheckpointOptions(folder.path("run"))), rows),
      HasSubstr("unfinished run"));
  EXPECT_EQ(folder.read("run"), bytes);
  EXPECT_THAT(error_of([&] { load(folder.path("run")); }), HasSubstr("this is a checkpoint"));

  (void)folder.write("run",
                     bytes.substr(0, bytes.size() - 1) + static_cast<char>(bytes.back() ^ 1));
  EXPECT_THAT(complaint(4, options, rows), HasSubstr("checksum is wrong"));
  (void)folder.write("run", "my notes");
  EXPECT_THAT(complaint(4, options, rows), HasSubstr("not a checkpoint"));
  EXPECT_EQ(folder.read("run"), "my notes");
}

TEST(Checkpoint, IsRefusedWithAnOptionThatItsRunLacked) {
  const Folder folder;
  const TrainOptions options = stopping_after(2, folder.path("run"));
  const auto complaint = [&](const DBMOptions& model, const TrainOptions& training) {
    return error_of([&] { Trainer(DBM(model), training).fit(bars_and_stripes(3)); });
  };
  const DBMOptions model({9, 4});
  ASSERT_EQ(complaint(model, options), "no error");
  EXPECT_THAT(complaint(DBMOptions(model).weight_std(0.5), options),
              HasSubstr("weight_std was not set and is 0.5"));
  TrainOptions tagged = options;
  tagged.checkpoint()->tags({{"fold", "2"}});
  EXPECT_THAT(complaint(model, tagged), HasSubstr("fold was not set and is 2"));
}

TEST(Checkpoint, HasOneWriterAtATime) {
  const Folder folder;
  const TrainOptions options = stopping_after(2, folder.path("run"));
  const auto second_run = [&] {
    return error_of([&] { Trainer(DBM(DBMOptions({9, 4})), options).fit(bars_and_stripes(3)); });
  };
  std::string meanwhile;
  Trainer first(DBM(DBMOptions({9, 4})), TrainOptions(options).on_progress(
                                             [&](const Progress&) { meanwhile = second_run(); }));
  first.fit(bars_and_stripes(3));
  EXPECT_THAT(meanwhile, HasSubstr("another run is writing this checkpoint"));
  EXPECT_EQ(second_run(), "no error");
}

}  // namespace
}  // namespace bndbm::testing
