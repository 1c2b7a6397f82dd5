#include <barrier>
#include <thread>

#include "tests/support/learners.h"

namespace bndbm::testing {
namespace {

// Runs `work` on one thread for each rank. Returns the all-reduces that each made.
int64_t in_group(int64_t size, const std::function<void(const Group&)>& work) {
  std::barrier all_here(size);
  Tensors parts(size);
  std::atomic<int64_t> calls = 0;
  std::vector<std::jthread> ranks;
  ranks.reserve(size);
  for (int64_t rank = 0; rank < size; ++rank) {
    ranks.emplace_back(work, Group{rank, size, [&, rank](const Tensor& values) {
                                     parts[rank] = values;
                                     all_here.arrive_and_wait();
                                     const Tensor sum = torch::stack(parts).sum(0);
                                     all_here.arrive_and_wait();
                                     values.copy_(sum);
                                     ++calls;
                                   }});
  }
  ranks.clear();
  return calls / size;
}

Tensor all_values(const torch::nn::Module& model) {
  Tensors tensors = model.parameters();
  std::ranges::copy(model.buffers(), std::back_inserter(tensors));
  return torch::nn::utils::parameters_to_vector(tensors);
}

// Batches of 10, 10 and 3 rows, and 3 chains: with 4 ranks, some shards are empty.
TEST(Group, MatchesOneProcessAtAnySize) {
  const TrainOptions options = TrainOptions().epochs(4).batch_size(10);
  for (const Learner& learner : learners()) {
    const auto alone = learner.start->clone();
    learner.fit(alone, options);
    for (int64_t size = 2; size <= 4 && learner.trains_in_groups; size += 2) {
      in_group(size, [&](const Group& group) {
        const auto model = learner.start->clone();
        // Whatever the others start from, rank 0's model counts.
        model->parameters().back().detach().add_(group.rank);
        learner.fit(model, TrainOptions(options).group(group));
        EXPECT_TRUE(is_close(all_values(*model), all_values(*alone), 1e-8))
            << learner.name << ", " << size;
      });
    }
  }
}

TEST(Group, MakesOneAllReduceForEachStep) {
  const Learner learner = learners()[0];
  const auto calls = [&](int64_t epochs) {
    return in_group(2, [&](const Group& group) {
      learner.fit(learner.start->clone(), TrainOptions().tuning(false).epochs(epochs).group(group));
    });
  };
  EXPECT_EQ(calls(12) - calls(2), 10);
}

TEST(Group, StopsTogetherAndResumesAtAnotherSize) {
  const Folder folder;
  const Learner learner = learners()[0];
  TrainOptions options = TrainOptions().epochs(4).batch_size(10);
  const auto unbroken = learner.start->clone();
  learner.fit(unbroken, options);
  options.checkpoint(CheckpointOptions(folder.path("run")).resume(true));
  in_group(3, [&](const Group& group) {
    const auto last_rank_tires = [&, steps = 0]() mutable {
      return group.rank == 2 && ++steps == 5;
    };
    EXPECT_FALSE(learner.fit(learner.start->clone(),
                             TrainOptions(options).group(group).should_stop(last_rank_tires)));
  });
  in_group(2, [&](const Group& group) {
    const auto model = learner.start->clone();
    EXPECT_TRUE(learner.fit(model, TrainOptions(options).group(group)));
    EXPECT_TRUE(is_close(all_values(*model), all_values(*unbroken), 1e-8));
  });
}

}  // namespace
}  // namespace bndbm::testing
