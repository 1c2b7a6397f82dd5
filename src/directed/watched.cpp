#include "src/directed/watched.h"

#include "src/nn/input.h"
#include "src/training/verdict.h"

namespace bndbm {

bool decide_directed_tuning(Loop& loop, const Rows& inputs, const Rows& outputs) {
  if (const auto& valid = loop.options().valid()) {
    check_width(valid->width(), outputs.width());
    const auto& valid_inputs = loop.options().valid_inputs();
    TORCH_CHECK(valid_inputs || inputs.width() == 0,
                "a conditional model's valid rows need valid_inputs");
    if (valid_inputs) {
      check_width(valid_inputs->width(), inputs.width());
      check_pairs(valid_inputs->size(), valid->size());
    }
  }
  return loop.decide_tuning(/*by_default=*/true);
}

bool run_watched(Watch& watch, const Phase& phase, const DirectedRun& run, const Rows& inputs,
                 const Rows& outputs, const TrainOptions& options) {
  constexpr int64_t kSamplesOfALook = 20;
  constexpr int64_t kSamplesOfTheVerdict = 100;
  const at::Tensor held_outputs = watch.held_out(outputs, options.valid());
  const at::Tensor held_inputs =
      inputs.width() == 0
          ? at::empty({held_outputs.size(0), 0})
          : watch.held_out(inputs, options.valid() ? options.valid_inputs() : std::nullopt);
  const auto measure = [&](bool thorough) {
    return Figures{
        run.likelihood(held_inputs, held_outputs, thorough ? kSamplesOfTheVerdict : kSamplesOfALook)
            .value,
        run.likelihood(watch.learned(inputs), watch.learned(outputs), kSamplesOfALook)
            .value.mean()
            .item<double>()};
  };
  if (!watch.run(phase, {measure, run.check_at_end, run.is_new})) {
    return false;
  }
  if (watch.owes_verdict()) {
    Verdict verdict = watch.verdict();
    verdict.log_likelihood =
        watch.mean(run.likelihood(held_inputs, held_outputs, kSamplesOfTheVerdict).value);
    verdict.independent = watch.mean(run.independent(held_outputs));
    deliver(verdict, options);
  }
  return true;
}

}  // namespace bndbm
