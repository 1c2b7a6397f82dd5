#include "src/training/epochs.h"

#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>

#include <numbers>

namespace bndbm {
namespace {

double rate_factor(Schedule schedule, double share_done) {
  switch (schedule) {
    case Schedule::Linear:
      return 1 - share_done;
    case Schedule::Cosine:
      return (1 + std::cos(std::numbers::pi * share_done)) / 2;
    case Schedule::Constant:
      break;
  }
  return 1;
}

}  // namespace

int64_t epochs_for(const TrainOptions& options, int64_t rows) {
  constexpr int64_t kFewestEpochs = 10;
  constexpr int64_t kFewestSteps = 3000;
  const int64_t batches = (rows - 1) / options.batch_size() + 1;
  return options.epochs().value_or(std::max(kFewestEpochs, (kFewestSteps - 1) / batches + 1));
}

at::Tensor shuffled(const at::Tensor& data, RandomKey key) {
  return at::randperm(data.size(0), at::detail::createCPUGenerator(key.seed), at::kLong)
      .to(data.device());
}

void for_each_batch(const at::Tensor& data, const EpochPlan& plan, RandomKey key,
                    const std::function<void(const at::Tensor&, const Progress&)>& step) {
  const int64_t rows = data.size(0);
  Progress progress{.epochs = plan.epochs,
                    .steps = plan.epochs * ((rows - 1) / plan.batch_size + 1)};
  for (progress.epoch = 1; progress.epoch <= plan.epochs; ++progress.epoch) {
    const at::Tensor order = shuffled(data, key.fork(progress.epoch));
    for (int64_t first = 0; first < rows; first += plan.batch_size) {
      const double done =
          static_cast<double>(progress.step++) / static_cast<double>(progress.steps);
      progress.learning_rate = plan.learning_rate * rate_factor(plan.schedule, done);
      progress.ends_epoch = plan.batch_size >= rows - first;
      step(order.slice(0, first, first + plan.batch_size), progress);
    }
  }
}

}  // namespace bndbm
