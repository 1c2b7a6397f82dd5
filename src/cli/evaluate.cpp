#include "src/cli/command.h"

namespace bndbm::cli {
namespace {

Json likelihood_json(const Likelihood& found) {
  const bool exact = found.method == Method::Exact && found.hidden_sum_is_exact;
  Json result{
      {"method", name_of(kMethodNames, found.method)},
      {"log_z", found.log_z.value},
      {"log_z_error", found.log_z.error},
      {"bound", found.bound},
      {"log_likelihood", found.log_likelihood},
      {"log_likelihood_kind", exact ? "exact"
                              : found.hidden_sum_is_exact
                                  ? found.method == Method::Ais ? "estimate: AIS for log Z"
                                                                : "estimate: the ladder for log Z"
                                  : "estimate: importance sampling over hidden states"},
      {"independent_log_likelihood", found.independent}};
  if (const auto& reverse = found.reverse_log_z) {
    result.update({{"effective_samples", found.log_z.effective_samples},
                   {"reverse_log_z", reverse->value},
                   {"reverse_log_z_error", reverse->error},
                   {"reverse_effective_samples", reverse->effective_samples},
                   {"reverse_bound", found.bound + found.log_z.value - reverse->value}});
  }
  for (const auto& [name, log_z] :
       {std::pair("trajectory_log_z", found.trajectory_log_z), {"ais_log_z", found.ais_log_z}}) {
    if (log_z) {
      result.update({{name, log_z->value}, {std::string(name) + "_error", log_z->error}});
    }
  }
  result["warnings"] = found.warnings();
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
    const AnyModel model = load_any(model_, device, binarize_);
    TORCH_CHECK(!std::holds_alternative<Classifier>(model), model_,
                ": a classifier has no likelihood; score it with `bndbm predict --labels`");
    const Examples data =
        announced(read_examples_for(model, data_, targets_named(targets_), reading_));
    if (const auto* dbm = std::get_if<DBM>(&model)) {
      return evaluate_dbm(*dbm, data.outputs.rows);
    }
    const auto* sbn = std::get_if<SBN>(&model);
    return sbn != nullptr ? evaluate_directed(*sbn, data)
                          : evaluate_directed(std::get<GaussianNetwork>(model), data);
  }

 private:
  template <typename Model>
  [[nodiscard]] Json evaluate_directed(const Model& model, const Examples& data) const {
    const int64_t samples = samples_.value_or(1000);
    const DirectedLikelihood found =
        directed_likelihood(model, data.inputs.rows, data.outputs.rows, options_.method(), samples);
    Json result{{"rows", data.outputs.rows.size()},
                {"method", found.exact ? "exact" : "importance"},
                {"log_likelihood", found.log_likelihood},
                {"log_likelihood_error", found.error},
                {"log_likelihood_kind",
                 found.exact ? "exact" : "estimate: importance sampling, too low on average"},
                {"independent_log_likelihood", found.independent}};
    if (!found.exact) {
      result["samples"] = samples;
    }
    return result;
  }

  Json evaluate_dbm(const DBM& model, const Rows& rows) {
    options_.samples(samples_.value_or(options_.samples()));
    Json result{{"rows", rows.size()},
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
    if (std::ranges::count(model->options.schema().types, ColumnKind::Number, &ColumnType::kind) >
        0) {
      result["numbers"] = "count by the probability of their bins, and not by a density";
    }
    for (const Json& warning : result["warnings"]) {
      warn(warning.get<std::string>());
    }
    result["reconstruction_error"] = reconstruction_error(model, rows);
    result["layers"] = Json::parse(health_json(layer_health(model, rows)));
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
