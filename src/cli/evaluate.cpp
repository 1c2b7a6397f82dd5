#include <fmt/format.h>

#include "src/cli/evaluate_directed.h"
#include "src/cli/layers.h"
#include "src/nn/fold.h"

namespace bndbm::cli {
namespace {

const Names<Method> kMethodNames{
    {"auto", Method::Auto}, {"exact", Method::Exact}, {"ais", Method::Ais}};

std::vector<std::string> warnings_about(const Likelihood& found) {
  std::vector<std::string> warnings;
  if (found.directions_disagree()) {
    warnings.push_back(fmt::format(
        "forward and reverse AIS disagree by {:.2f} nats, so the likelihood is uncertain by as "
        "much; raise --temperatures",
        std::abs(found.reverse_log_z.value().value - found.log_z.value)));
  }
  if (found.method == Method::Ais && found.log_z.effective_samples < 10) {
    warnings.push_back(fmt::format(
        "only {:.1f} AIS chains are effective, so log_z_error is too low; raise --temperatures",
        found.log_z.effective_samples));
  }
  return warnings;
}

Json likelihood_json(const Likelihood& found) {
  const bool exact = found.method == Method::Exact && found.hidden_sum_is_exact;
  Json result{{"method", name_of(kMethodNames, found.method)},
              {"log_z", found.log_z.value},
              {"log_z_error", found.log_z.error},
              {"bound", found.bound},
              {"log_likelihood", found.log_likelihood},
              {"log_likelihood_kind", exact ? "exact"
                                      : found.hidden_sum_is_exact
                                          ? "estimate: AIS for log Z"
                                          : "estimate: importance sampling over hidden states"},
              {"independent_log_likelihood", found.independent}};
  if (const auto& reverse = found.reverse_log_z) {
    result.update({{"effective_samples", found.log_z.effective_samples},
                   {"reverse_log_z", reverse->value},
                   {"reverse_log_z_error", reverse->error},
                   {"reverse_effective_samples", reverse->effective_samples},
                   {"reverse_bound", found.bound + found.log_z.value - reverse->value}});
  }
  result["warnings"] = warnings_about(found);
  return result;
}

class Evaluate : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("MODEL", model_, "A saved model");
    arguments.required("DATA", data_, "Held-out rows");
    arguments.choice("--method", options_.method(), kMethodNames, "How log Z is found");
    arguments.number("--chains", options_.ais().chains(), 2, 1e6,
                     "AIS chains (default: 100, or more for a small model)");
    arguments.number("--temperatures", options_.ais().temperatures(), 1, 1e7, "AIS steps");
    arguments.number(
        "--samples", samples_, 1, 1e5,
        "Importance samples for each row (default: 100, or 1,000 for a directed model)");
    arguments.text("--targets", targets_, kTargetsHelp);
    arguments.binarize(binarize_);
    arguments.reading(reading_);
  }

  Json run(at::Device device) override {
    const auto directed = [this](const auto& model) {
      require_usage(options_.method() != Method::Ais,
                    "a directed model has no log Z to anneal; leave out --method");
      return evaluate_directed(
          model, {data_, targets_, reading_, options_.method(), samples_.value_or(1000)});
    };
    const auto refuse = [this](const Classifier&) -> Json {
      TORCH_CHECK(false, model_,
                  ": a classifier has no likelihood; score it with `bndbm predict --labels`");
    };
    return std::visit(
        c10::overloaded([this](const DBM& model) { return evaluate_dbm(model); }, refuse, directed),
        load_model(model_, device, binarize_));
  }

 private:
  Json evaluate_dbm(const DBM& model) {
    require_usage(!targets_, "a Boltzmann machine has no --targets");
    options_.samples(samples_.value_or(options_.samples()));
    const at::Tensor rows = read_rows(data_, reading_, schema_of(model->options)).rows.tensor();
    Json result{{"rows", rows.size(0)},
                {"binarize", name_of(kBinarizeNames, model->options.binarize())}};
    if (model->has_energy() || options_.method() != Method::Auto) {
      result.update(likelihood_json(likelihood(model, rows, options_)));
    } else {
      result.update({{"method", "none"},
                     {"log_z", nullptr},
                     {"log_z_error", nullptr},
                     {"bound", nullptr},
                     {"log_likelihood", nullptr},
                     {"warnings", Json::array({kNoEnergy})}});
    }
    for (const Json& warning : result["warnings"]) {
      warn(warning.get<std::string>());
    }
    result["reconstruction_error"] = reconstruction_error(model, rows);
    result["layers"] = to_json(layer_health(model, rows));
    return result;
  }

  std::string model_;
  std::string data_;
  std::optional<std::string> targets_;
  std::optional<int64_t> samples_;
  LikelihoodOptions options_;
  std::optional<Binarize> binarize_;
  ReadOptions reading_;
};

}  // namespace

std::unique_ptr<Command> evaluate_command() { return std::make_unique<Evaluate>(); }

}  // namespace bndbm::cli
