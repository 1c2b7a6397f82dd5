// The tiny runs whose files each format version keeps in tests/io/fixtures. They use only what the
// first release offered and name every option, so they mean the same in each later one.
#pragma once

#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>
#include <bndbm/bndbm.h>

#include <variant>

namespace bndbm::testing {

using PinnedModel = std::variant<DBM, Classifier, SBN, GaussianNetwork>;

/// 20 rows of 6 values in [0, 1] that no random generator has a part in.
inline at::Tensor pinned_rows() { return (at::arange(120).square() % 17).view({20, 6}) / 16; }

/// What a model gives for some of those rows: its output, and any layers below that.
inline at::Tensor pinned_outputs(PinnedModel model) {
  const at::NoGradGuard no_grad;
  const at::Tensor rows = pinned_rows().slice(0, 0, 3);
  return std::visit(
      [&](auto& one) {
        Tensors parts{one->forward(rows)};
        if constexpr (requires { one->mean_field(rows); }) {
          parts.push_back(one->mean_field(rows).front());
        }
        if constexpr (requires { one->reconstruct(rows); }) {
          parts.push_back(one->reconstruct(rows));
        }
        return at::cat(parts, 1);
      },
      model);
}

inline std::map<std::string, PinnedModel> pinned_models() {
  const std::vector<std::string> names{"a", "b", "c", "d", "e", "f"};
  std::map<std::string, PinnedModel> models;
  for (const auto& [kind_name, kind] : {std::pair("bndbm", Kind::BatchNormalized),
                                        {"centered", Kind::Centered},
                                        {"dbm", Kind::Plain}}) {
    for (const auto& [recipe_name, recipe] : {std::pair("stable", Recipe::Stable),
                                              {"exact", Recipe::Exact},
                                              {"paper", Recipe::Paper}}) {
      const DBM model(DBMOptions({6, 4, 3})
                          .kind(kind)
                          .recipe(recipe)
                          .weight_std(1)
                          .mean_field_steps(3)
                          .columns(names)
                          .image_shape({2, 3}));
      models.emplace(c10::str(kind_name, "-", recipe_name), model);
    }
  }
  models.emplace("rbm", DBM(DBMOptions({6, 4}).weight_std(1).binarize(Binarize::Threshold)));
  for (const std::string recipe : {"stable", "paper"}) {
    const auto source = std::get<DBM>(models.at("bndbm-" + recipe));
    models.emplace("classifier-" + recipe, Classifier(source, std::vector<std::string>{"x", "y"}));
  }
  models.emplace("sbn-generative", SBN(SBNOptions(0, {2, 3, 6}).output_columns(names)));
  models.emplace("sbn-conditional", SBN(SBNOptions(6, {3, 2}).input_columns(names)));
  models.emplace("gaussian", GaussianNetwork(GaussianOptions(6, {2, 2}).width(3)));
  return models;
}

/// Trains for 16 steps, unless it is told to stop after `steps`. Returns whether it finished.
inline bool train_pinned(const PinnedModel& model,
                         const std::optional<CheckpointOptions>& checkpoint = {}, int steps = 99) {
  const at::Tensor rows = pinned_rows();
  const at::Generator generator = at::detail::createCPUGenerator(1);
  const auto should_stop = [&steps] { return --steps <= 0; };
  const auto options = TrainOptions()
                           .epochs(4)
                           .batch_size(5)
                           .learning_rate(0.05)
                           .chains(4)
                           .gibbs_steps(2)
                           .samples(3)
                           .checkpoint(checkpoint)
                           .should_stop(should_stop);
  if (const auto* dbm = std::get_if<DBM>(&model)) {
    return Trainer(*dbm, options, generator).fit(rows);
  }
  if (const auto* sbn = std::get_if<SBN>(&model)) {
    return (*sbn)->is_generative() ? fit(*sbn, rows, options, generator)
                                   : fit(*sbn, rows, rows.slice(1, 4), options, generator);
  }
  if (const auto* gaussian = std::get_if<GaussianNetwork>(&model)) {
    return fit(*gaussian, rows, rows.slice(1, 4), options, generator);
  }
  const auto finetuning = FinetuneOptions()
                              .epochs(4)
                              .batch_size(4)
                              .validation(0.2)
                              .patience(4)
                              .checkpoint(checkpoint)
                              .should_stop(should_stop);
  return finetune(std::get<Classifier>(model), rows, at::arange(20) % 2, finetuning, generator)
      .finished;
}

/// The runs that also keep a half-done checkpoint. Those are float64, so that no processor's
/// rounding sends a chain another way.
inline const std::vector<std::string> kPinnedCheckpoints{
    "bndbm-stable", "bndbm-paper", "classifier-stable", "sbn-generative", "gaussian"};

inline PinnedModel pinned_wide_model(const std::string& name) {
  PinnedModel model = pinned_models().at(name);
  std::visit([](auto& one) { one->to(at::kDouble); }, model);
  return model;
}

}  // namespace bndbm::testing
