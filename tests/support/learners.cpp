#include "tests/support/learners.h"

#include "src/training/loop.h"
#include "tests/support/gratings.h"

namespace bndbm::testing {
namespace {

using ModulePointer = std::shared_ptr<torch::nn::Module>;

template <typename Model, typename Fit>
Learner learner(const std::string& name, Model start, const Fit& fit,
                bool trains_in_groups = true) {
  start->to(torch::kDouble);
  return {name, start.ptr(),
          [fit](const ModulePointer& model, const TrainOptions& options) {
            return fit(Model(std::dynamic_pointer_cast<typename Model::Impl>(model)), options,
                       generator_for({test_seed()}));
          },
          trains_in_groups};
}

Dataset weighted_table_with_gaps() {
  std::string text = "kind,size,tame,weight\n";
  for (int row = 0; row < 23; ++row) {
    text += c10::str("abc"[row % 3], ",", row % 5 == 0 ? "" : std::to_string(row * row), ",",
                     "yn?"[row % 7 % 3], ",", 1 + row % 4, "\n");
  }
  const Folder folder;
  return read_training_data(folder.write("table.csv", text), ReadOptions().weights("weight"));
}

auto finetuner(const Tensor& data) {
  return [data](const auto& one, const TrainOptions& options, const at::Generator& generator) {
    const auto own = FinetuneOptions()
                         .epochs(options.epochs())
                         .batch_size(options.batch_size())
                         .patience(100)
                         .validation(0.2)
                         .reshape(true)
                         .checkpoint(options.checkpoint())
                         .group(options.group())
                         .should_stop(options.should_stop());
    return finetune(one, data, torch::arange(23) % 2, own, generator).finished;
  };
}

}  // namespace

std::vector<Learner> learners() {
  const Tensor rows = torch::rand({23, 9});
  const Tensor targets = torch::rand({23, 2});
  const auto machine = [&](const std::string& name, const DBMOptions& model, NegativePhase phase,
                           int64_t pretraining = 0) {
    return learner(
        name, DBM(model),
        [=](const DBM& one, TrainOptions options, const at::Generator& generator) {
          options.negative_phase(phase)
              .pretrain_epochs(pretraining)
              .chains(3)
              .temperatures(3)
              .momentum(0.5)
              .gibbs_steps(2)
              .validation(0.2);
          return Trainer(one, options, generator).fit(rows);
        },
        model.recipe() != Recipe::Paper);
  };
  const auto conditional = [=](const auto& one, TrainOptions options,
                               const at::Generator& generator) {
    return fit(one, rows, targets,
               options.validation(0.2).samples(3).estimator(Estimator::BonnetPrice), generator);
  };
  const DBMOptions sizes({9, 6, 4});
  const Tensor images = gratings(23, 6, 6);
  const auto filters = ConvOptions(3, 2).filters({3, 2}).pool(2).pixels(36);
  const Dataset table = weighted_table_with_gaps();
  return {
      machine("pcd", sizes, NegativePhase::Persistent),
      machine("pretrained", sizes, NegativePhase::Persistent, 2),
      machine("exact cd", DBMOptions(sizes).recipe(Recipe::Exact), NegativePhase::Contrastive),
      machine("tempering", DBMOptions(sizes).kind(Kind::Centered), NegativePhase::Tempering),
      machine("trajectory", sizes, NegativePhase::Trajectory),
      machine("paper", DBMOptions(sizes).recipe(Recipe::Paper), NegativePhase::Persistent),
      machine("real", DBMOptions(sizes).gaussian(true), NegativePhase::Persistent),
      learner("typed", DBM(dbm_options_for(table, {5, 3})),
              [=](const DBM& one, TrainOptions options, const at::Generator& generator) {
                options.negative_phase(train_options_for(table).negative_phase())
                    .row_weights(table.weights)
                    .chains(3)
                    .gibbs_steps(2);
                return Trainer(one, options, generator).fit(table.rows);
              }),
      learner("generative", SBN(SBNOptions(0, {3, 5, 9})),
              [=](const SBN& one, const TrainOptions& options, const at::Generator& generator) {
                return fit(one, rows, options, generator);
              }),
      learner("conditional", SBN(SBNOptions(9, {4, 2})), conditional),
      learner("gaussian", GaussianNetwork(GaussianOptions(9, {3, 2}).width(4)), conditional),
      learner("classifier", Classifier(DBM(sizes), 2), finetuner(rows)),
      learner(
          "filters", ConvDBM(filters),
          [=](const ConvDBM& one, const TrainOptions& options, const at::Generator& generator) {
            return fit(one, images, options, generator);
          },
          /*trains_in_groups=*/false),
      learner("filter classifier", ConvClassifier(filters, grating_labels(2)), finetuner(images))};
}

}  // namespace bndbm::testing
