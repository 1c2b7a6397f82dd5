#include "src/cli/train/trials.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace bndbm::cli {

Json shown(const Trial& trial, bool speaks) {
  const Verdict& found = trial.verdict;
  const std::string phase = name_of(kPhaseNames, trial.negative_phase);
  say(!speaks
          ? ""
          : fmt::format(
                "trial of layers {}, {}, {}rate {:.3g}, weight decay {:.2g}, l1 {:.2g}: {}\n",
                fmt::join(trial.hidden, ","), phase, trial.adam ? "Adam, " : "",
                found.learning_rate, found.weight_decay, found.l1,
                found.log_likelihood ? fmt::format("{:.2f}", *found.log_likelihood) : "diverged"));
  return {{"layers", trial.hidden},
          {"negative_phase", phase},
          {"adam", trial.adam},
          {"learning_rate", found.learning_rate},
          {"weight_decay", found.weight_decay},
          {"l1", found.l1},
          {"log_likelihood", found.log_likelihood ? Json(*found.log_likelihood) : Json()}};
}

}  // namespace bndbm::cli
