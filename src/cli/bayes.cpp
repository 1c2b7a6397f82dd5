#include <fmt/format.h>

#include <chrono>

#include "src/cli/command.h"

namespace bndbm::cli {
namespace {

constexpr const char* kStatesHelp = "A CSV file of state names, under the variables' names";
const Names<bool> kWeightingNames{{"exact", false}, {"weighting", true}};

class BayesCommand : public Command {
 public:
  void declare(Arguments& arguments) final {
    arguments.required("NETWORK", path, "A Bayesian network in a BIF file");
    declare_more(arguments);
  }

  Json run(at::Device device) final {
    require_usage(device.is_cpu(), "Bayesian networks run on the CPU; leave out --device");
    return run_on(read_bif(path));
  }

 protected:
  virtual void declare_more(Arguments& arguments) = 0;
  virtual Json run_on(const BayesianNetwork& network) = 0;

  std::string path;
};

class BayesQuery : public BayesCommand {
  void declare_more(Arguments& arguments) override {
    arguments.required("--target", target_, "The variable to ask about");
    arguments.texts("--evidence", evidence_, "VARIABLE=STATE, as often as needed");
    arguments.choice("--method", weighs_, kWeightingNames,
                     "Variable elimination, or likelihood weighting");
    arguments.number("--samples", samples_, 1, 1e8, "For likelihood weighting");
    arguments.number("--memory-limit", mebibytes_, 0, 1e9,
                     "MiB that variable elimination may take");
  }

  [[nodiscard]] Evidence evidence() const {
    Evidence all;
    for (const std::string& item : evidence_) {
      const size_t sign = item.find('=');
      require_usage(sign != std::string::npos, "--evidence: expected VARIABLE=STATE, got " + item);
      const std::string state = item.substr(sign + 1);
      const auto& [name, known] = *all.emplace(item.substr(0, sign), state).first;
      TORCH_CHECK(known == state, "the evidence gives '", name, "' two states");
    }
    return all;
  }

  Json run_on(const BayesianNetwork& network) override {
    const Variable& target = network.variables()[network.index_of(target_)];
    Json result{{"target", target.name}, {"method", name_of(kWeightingNames, weighs_)}};
    const WeightedPosterior found =
        weighs_ ? network.likelihood_weighting({target_}, evidence(), samples_)
                : WeightedPosterior{
                      network.posterior({target_}, evidence(), std::llround(mebibytes_ * 0x1p20))};
    // Appended, since a look-up for each of many states would take quadratic time.
    Json::object_t posterior;
    posterior.reserve(target.states.size());
    for (const std::string& state : target.states) {
      posterior.emplace_back(state, found.probabilities.const_data_ptr<double>()[posterior.size()]);
    }
    result["posterior"] = std::move(posterior);
    if (weighs_) {
      result["effective_samples"] = found.effective_samples;
      if (found.effective_samples < 100) {
        warn(fmt::format("only {:.0f} samples are effective; raise --samples",
                         found.effective_samples));
      }
    }
    return result;
  }

  std::string target_;
  std::vector<std::string> evidence_;
  bool weighs_ = false;
  int64_t samples_ = 1'000'000;
  double mebibytes_ = 1024;
};

class BayesSample : public BayesCommand {
  void declare_more(Arguments& arguments) override {
    arguments.output(out_, {".csv"}, "Where to write the rows of state names");
    arguments.number("--count", count_, 1, 1e9, "Rows to draw");
  }

  Json run_on(const BayesianNetwork& network) override {
    check_output(out_, {path});
    const auto start = std::chrono::steady_clock::now();
    const at::Tensor states = network.sample(count_);
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    write_states(network, states, out_);
    return {{"out", out_}, {"count", count_}, {"sampling_seconds", taken.count()}};
  }

  std::string out_;
  int64_t count_ = 100;
};

at::Tensor announced_states(const BayesianNetwork& network, const std::string& path) {
  ReadReport report;
  at::Tensor states = read_states(network, path, &report);
  announce(report);
  return states;
}

// JSON has no infinity, so an impossible row makes the means null.
Json scores_of(const at::Tensor& states, const at::Tensor& logs) {
  const at::Tensor impossible = logs.isinf().nonzero();
  if (impossible.numel() > 0) {
    warn(fmt::format("the network gives probability 0 to {} rows, first to row {}",
                     impossible.numel(), impossible[0].item<int64_t>() + 1));
  }
  return {{"rows", logs.size(0)},
          {"missing_cells", states.eq(kMissing).sum().item<int64_t>()},
          {"log_likelihood", logs.mean().item<double>()},
          {"total_log_likelihood", logs.sum().item<double>()},
          {"impossible_rows", impossible.numel()}};
}

class BayesScore : public BayesCommand {
  void declare_more(Arguments& arguments) override {
    arguments.required("DATA", data_, kStatesHelp);
    arguments.text("--out", out_, "Write each row's log-probability to this .npy or .csv file");
  }

  Json run_on(const BayesianNetwork& network) override {
    if (out_) {
      check_output(*out_, {path, data_});
    }
    const at::Tensor states = announced_states(network, data_);
    const at::Tensor logs = network.log_joint(states);
    if (out_) {
      write_data(logs.unsqueeze(1), *out_);
    }
    return scores_of(states, logs);
  }

  std::string data_;
  std::optional<std::string> out_;
};

class BayesFitting : public BayesCommand {
  void declare_more(Arguments& arguments) override {
    arguments.required("DATA", data_, kStatesHelp);
    arguments.output(out_, {".bif"}, "Where to write the graph with its new tables");
    arguments.number("--prior", prior_, 0, 1e12,
                     "Counts that the Dirichlet prior adds to each cell");
  }

  Json run_on(const BayesianNetwork& network) override {
    check_output(out_, {path, data_});
    const at::Tensor states = announced_states(network, data_);
    BayesianNetwork fitted = network;
    const BayesFit fit = fitted.fit(states, prior_);
    if (!fit.converged) {
      warn("EM was still gaining at its last step; fit the new network again to go on");
    }
    write_bif(fitted, out_);
    Json result{{"out", out_}};
    result.update(scores_of(states, fitted.log_joint(states)));
    result["em_steps"] = fit.objectives.size() - 1;
    return result;
  }

  std::string data_;
  std::string out_;
  double prior_ = 1;
};

class BayesIndependent : public BayesCommand {
  void declare_more(Arguments& arguments) override {
    arguments.required("FIRST", first_, "A variable, or several with commas between them");
    arguments.required("SECOND", second_, "The same for the other side");
    arguments.texts("--given", given_, "The variables that are known");
  }

  Json run_on(const BayesianNetwork& network) override {
    return {
        {"independent", network.d_separated(split_at_commas({first_}), split_at_commas({second_}),
                                            split_at_commas(given_))}};
  }

  std::string first_;
  std::string second_;
  std::vector<std::string> given_;
};

}  // namespace

std::unique_ptr<Command> bayes_query_command() { return std::make_unique<BayesQuery>(); }
std::unique_ptr<Command> bayes_sample_command() { return std::make_unique<BayesSample>(); }
std::unique_ptr<Command> bayes_score_command() { return std::make_unique<BayesScore>(); }
std::unique_ptr<Command> bayes_fit_command() { return std::make_unique<BayesFitting>(); }
std::unique_ptr<Command> bayes_independent_command() {
  return std::make_unique<BayesIndependent>();
}

}  // namespace bndbm::cli
