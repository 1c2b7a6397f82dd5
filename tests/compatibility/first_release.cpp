// A program that was written against release 0.1 and uses each of its public headers. It must build
// and pass, unchanged, with every later release. It writes files into the working folder.
#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>
#include <bndbm/bndbm.h>
#include <bndbm/directed/bayes.h>
#include <bndbm/directed/estimate.h>
#include <bndbm/directed/gaussian.h>
#include <bndbm/directed/sbn.h>
#include <bndbm/inference/clamped.h>
#include <bndbm/inference/energy.h>
#include <bndbm/inference/partition.h>
#include <bndbm/io/bayes.h>
#include <bndbm/io/data.h>
#include <bndbm/io/model.h>
#include <bndbm/measures/health.h>
#include <bndbm/measures/likelihood.h>
#include <bndbm/measures/probe.h>
#include <bndbm/nn/classifier.h>
#include <bndbm/nn/complete.h>
#include <bndbm/nn/dbm.h>
#include <bndbm/nn/layer.h>
#include <bndbm/nn/rows.h>
#include <bndbm/ops.h>
#include <bndbm/training/finetune.h>
#include <bndbm/training/gradients.h>
#include <bndbm/training/options.h>
#include <bndbm/training/trainer.h>

#include <fstream>
#include <iostream>

using namespace bndbm;

#define EXPECT(condition) TORCH_CHECK(condition, "line ", __LINE__, ": " #condition)

namespace {

const std::vector<std::string> kNames{"a", "b", "c", "d"};

bool close(const at::Tensor& first, const at::Tensor& second) {
  return first.to(at::kDouble).allclose(second.to(at::kDouble), 0, 1e-4);
}

// Each row is all off or all on, as its label says.
at::Tensor labels() { return at::arange(40) % 2; }
at::Tensor rows() { return labels().unsqueeze(1).repeat({1, 4}).to(at::kFloat); }

void use_ops() {
  const RandomKey key = RandomKey::from(at::detail::createCPUGenerator(1)).fork(2);
  const at::Tensor weight = at::randn({4, 3});
  const at::Tensor signal = ops::product(rows(), weight, at::zeros({3}));
  EXPECT(close(signal, rows().mm(weight)));
  EXPECT(ops::draw(rows(), {key.seed, key.first_row}).equal(rows()));
  EXPECT(ops::sigmoid_draw(200 * rows() - 100, key).equal(rows()));
  EXPECT(close(ops::softplus_sum(signal), at::softplus(signal).sum(1)));
  EXPECT(close(std::get<0>(ops::margins(weight, at::ones({4}), at::ones({3}))), weight.sum(1)));
  const auto [pairs, sums] =
      ops::moments(rows(), signal, at::ones({40}), at::zeros({4}), at::zeros({3}));
  EXPECT(close(pairs / 40, rows().t().mm(signal) / 40) && close(sums / 40, signal.mean(0)));
  EXPECT(close(ops::mean_field(signal, {}, {}, {}, 1)[0], signal.sigmoid()));
  const auto [states, odd] = ops::gibbs({rows(), at::zeros({40, 3})}, {weight},
                                        {at::zeros({4}), at::zeros({3})}, 2, false, key);
  EXPECT(close(odd[0], states[0].mm(weight).sigmoid()));
  const ops::ReferenceGuard guard;
  ops::ascend_(weight, -weight, {}, 1, 0, 0);
  EXPECT(ops::ReferenceGuard::active() && close(weight, at::zeros({})));
}

void use_layers() {
  Layer layer(LayerOptions(4, 3).weight_std(1).initial_bias(0).normalization(
      NormalizationOptions(3).initial_scale(2).epsilon(3).learn_scale(true).learn_shift(true)));
  EXPECT(close(layer(rows()), rows().mm(layer->weight).sigmoid()));
  EXPECT(close(layer->mean, layer->bias.sigmoid()) && close(layer->norm->gain(), at::ones({})));
  Normalization norm(NormalizationOptions(4).stepwise(true));
  norm->eval();
  EXPECT(close(norm(rows()), norm->at_step(rows(), 5)));
  EXPECT(close(norm->apply_statistics(rows(), norm->running_mean, norm->running_var),
               rows() * norm->scale + norm->shift));
}

DBM use_training() {
  DBMOptions options = DBMOptions({4, 3, 2})
                           .kind(Kind::BatchNormalized)
                           .recipe(Recipe::Stable)
                           .binarize(Binarize::Sample)
                           .mean_field_steps(5)
                           .normalized(std::vector<int64_t>{2})
                           .learn_scale(true)
                           .learn_shift(false)
                           .epsilon(1)
                           .weight_std(0.3)
                           .image_shape({2, 2})
                           .columns({"a", "b", "c"});
  options.columns().emplace_back("d");
  DBM model(options);
  EXPECT(model->options.columns() == kNames && model->is_centered() && model->has_energy());
  Progress last;
  Trainer trainer(
      model, TrainOptions()
                 .epochs(100)
                 .batch_size(20)
                 .learning_rate(0.2)
                 .schedule(Schedule::Cosine)
                 .weight_decay(0)
                 .checkpoint(CheckpointOptions("run").seconds(9).resume(false).tags({{"by", "me"}}))
                 .group(Group{0, 1, {}})
                 .on_progress([&](const Progress& progress) { last = progress; })
                 .should_stop([] { return false; })
                 .chains(20)
                 .momentum(0)
                 .orthogonalize(true)
                 .mean_field_steps(3)
                 .gibbs_steps(2)
                 .negative_phase(NegativePhase::Contrastive)
                 .temperatures(2)
                 .pretrain_epochs(0)
                 .narrow(true));
  EXPECT(trainer.fit(rows()) && last.ends_epoch && last.step == last.steps && last.epoch == 100);
  trainer.step(rows(), 0.1);
  trainer.backward(rows());
  trainer.finish(rows());
  EXPECT(model->initialized.item<bool>() && model->layers[1]->weight.grad().defined());
  return std::dynamic_pointer_cast<DBMImpl>(model->clone());
}

void use_inference(const DBM& model) {
  const EnergyParameters folded = model->energy_parameters().to(at::kFloat);
  const auto& [weights, biases, means] = folded;
  const Tensors values = mean_field({weights, biases, means}, rows(), 5);
  const Tensors states = gibbs(folded, initial_states(folded, 40, {7}), 3);
  const double log_z = exact_log_partition(folded);
  EXPECT(close(values[1], model->mean_field(rows())[0]) && enumerated_units(folded) == 3);
  EXPECT(close(log_joint(folded, states, log_z), -energy(folded, states) - log_z));
  EXPECT(close(conditional(folded, states, 1), log_odds(folded, states, 1).sigmoid()));
  EXPECT(unnormalized_marginal(folded, states, 1).lt(log_z).all().item<bool>());
  const UnnormalizedLikelihood sums = unnormalized_likelihood(folded, rows(), 10);
  EXPECT(sums.exact && unnormalized_bound(folded, values).le(sums.rows + 1e-4).all().item<bool>());
  const Tensors known{at::ones({4}, at::kBool)};
  EXPECT(clamped_mean_field(folded, values, known, 2)[0].equal(rows()));
  EXPECT(clamped_gibbs(folded, values, known, 2)[0].equal(rows()));
  const AisOptions annealing = AisOptions().chains(200).temperatures(200);
  const auto [value, error, effective_samples] = ais(folded, annealing);
  EXPECT(std::abs(value - log_z) < 0.5 && error > 0 && effective_samples > 1);
  EXPECT(std::abs(reverse_ais(folded, rows(), annealing).value - log_z) < 0.5);
  const std::vector<Gradient> found = gradients(model, values, values);
  EXPECT(found[0].parameter.is_same(model->layers[0]->bias) &&
         close(found[0].ascent, at::zeros({})));
}

void use_measures(DBM model) {
  const Likelihood found = likelihood(
      model, rows(), LikelihoodOptions().method(Method::Auto).ais({}).reverse(false).samples(5));
  EXPECT(found.method == Method::Exact && found.hidden_sum_is_exact && !found.reverse_log_z);
  EXPECT(found.log_likelihood > found.independent && found.bound <= found.log_likelihood);
  EXPECT(!found.directions_disagree() && found.log_z.error == 0);
  EXPECT(std::abs(reconstruction_error(model, rows()) -
                  (model->reconstruct(rows()) - rows()).square().mean().item<double>()) < 1e-5);
  const LayerHealth health = layer_health(model, rows()).at(0);
  EXPECT(health.dead + health.saturated + health.duplicate < 3 && health.signal_variance > 0);
  EXPECT(probe(rows(), labels(), rows(), labels()) == 100);
  EXPECT(untrained_control(model, rows())(rows()).sizes() == model(rows()).sizes());
  EXPECT(model->sample(5, 3).sizes() == model->sample_probabilities(5, 3).sizes());
  const at::Tensor gaps = rows().index_fill(1, at::arange(1), NAN);
  EXPECT(complete(model, gaps, CompleteOptions().method(Completion::MeanField).steps(9))
             .round()
             .equal(rows()));
}

void use_classifier(const DBM& source) {
  Classifier model(source, std::vector<std::string>{"off", "on"});
  model->freeze(1);
  const FinetuneResult result = finetune(model, rows(), labels(),
                                         FinetuneOptions()
                                             .epochs(100)
                                             .batch_size(8)
                                             .learning_rate(0.05)
                                             .weight_decay(0)
                                             .dropout(0)
                                             .input_dropout(0)
                                             .label_smoothing(0)
                                             .validation(0.2)
                                             .patience(100));
  EXPECT(result.finished && result.valid_accuracy == 100 && result.valid_rows.numel() == 8);
  EXPECT(close(model->forward_with_dropout(rows(), 0), model->head(model->mean_field(rows())[1])));
  save(model, "classifier.pt");
  const at::Tensor guesses = load_classifier("classifier.pt")(rows()).argmax(1);
  EXPECT(confusion_matrix(labels(), guesses, 2).equal(20 * at::eye(2, at::kLong)));
  EXPECT(Classifier(source, 3)->options.classes().size() == 3);
  EXPECT(Classifier(ClassifierOptions(model->options.body(), kNames))->hidden.size() == 2);
}

void use_files(DBM model) {
  save(model, "model.safetensors");
  EXPECT(load("model.safetensors")(rows()).equal(model(rows())));
  write_data(4 * rows(), "rows.csv", kNames);
  const Dataset data = read_data("rows.csv", ReadOptions().scale(4).label_column("d").width(3));
  EXPECT(data.rows.tensor().equal(rows().slice(1, 0, 3)) && data.columns.size() == 3);
  EXPECT(data.labels[1] == "4" && data.image_shape.empty() && data.row_names.empty());
  EXPECT(data.index_name.empty());
  std::ofstream("labels.csv") << "kind\nx\ny\n";
  EXPECT(read_labels("labels.csv", 2).at(1) == "y");
  write_image_grid(rows(), "rows.png", {2, 2});
  const Rows bytes((2 * rows()).to(at::kByte), 2);
  EXPECT(bytes.size() == 40 && bytes.width() == 4 && bytes.stored().nbytes() == 160);
  EXPECT(bytes.take(at::arange(2)).equal(bytes.slice(0, 2)));
  EXPECT(bytes.with_columns({3, 2, 1, 0}).map(model).equal(model(rows())));
  struct Batch {
    at::Tensor data;
  };
  std::vector<Batch> loader{{rows()}};
  EXPECT(Rows::from_loader(loader).tensor().equal(rows()));
}

void use_bayes() {
  BayesianNetwork network({Variable{"a", {"x", "y"}}, {"b", {"x", "y"}, {"a"}, at::eye(2)}}, "net");
  const Evidence evidence{{"b", "y"}};
  const WeightedPosterior weighted = network.likelihood_weighting({"a"}, evidence, 100);
  EXPECT(close(network.posterior({"a"}, evidence, 1 << 20), weighted.probabilities));
  EXPECT(!network.d_separated({"a"}, {"b"}) && network.parents_of(network.index_of("b"))[0] == 0);
  const at::Tensor states = network.sample(20);
  network.fit(states, 0);
  write_bif(network, "net.bif");
  write_states(network, states, "states.csv");
  const BayesianNetwork again = read_bif("net.bif");
  EXPECT(again.name() == "net" && again.variables().size() == 2);
  EXPECT(close(again.log_joint(read_states(again, "states.csv")), network.log_joint(states)));
}

void use_sbn() {
  const at::Tensor none = at::empty({40, 0});
  SBN model(SBNOptions(0, {2, 4})
                .bias(true)
                .binarize(Binarize::None)
                .image_shape({2, 2})
                .input_columns({})
                .output_columns(kNames));
  EXPECT(fit(model, rows(), TrainOptions().epochs(2).samples(2)));
  EXPECT(model->is_generative() && model->width() == 4 && model->recognition.size() == 1);
  const Estimate found = model->log_likelihood(none, rows(), 4000);
  EXPECT(found.value.allclose(model->exact_log_likelihood(none, rows()), 0, 0.5));
  EXPECT(model->log_joint(model->sample_states(none)).lt(0).all().item<bool>());
  EXPECT(gradients(model, none, rows(), 2).size() == model->parameters().size());
  EXPECT(model->sample(3).size(0) == 3 && model->to_bayesian_network().variables().size() == 6);
  save(model, "sbn.pt");
  EXPECT(load_sbn("sbn.pt")(rows()).equal(model->activities(rows()).back()));
  const SBN conditional(SBNOptions(4, {4}));
  EXPECT(fit(conditional, rows(), rows(), TrainOptions().epochs(1)));
  EXPECT(conditional->sample(rows()).sizes() == rows().sizes());
  SigmoidLayer layer(SigmoidLayerOptions(4, 2).bias(false));
  EXPECT(close(layer(rows()), rows().mm(layer->weight)));
}

void use_gaussian() {
  GaussianNetwork model(
      GaussianOptions(4, {2, 4}).width(3).input_columns(kNames).output_columns(kNames));
  EXPECT(fit(model, rows(), rows(), TrainOptions().epochs(2).estimator(Estimator::BonnetPrice)));
  EXPECT(close(model->input_mean, model->output_mean) && model->options->input_columns() == kNames);
  EXPECT(model->log_joint(model->sample_states(rows())).size(0) == model->sample(rows()).size(0));
  EXPECT(model->log_likelihood(rows(), rows(), 5).error.size(0) == 40);
  const RowFunction one = [](const at::Tensor& z) { return 1 + 0 * z.sum(1); };
  const Normal normal = model->conditional(0, rows());
  EXPECT(close(expectation(one, normal, 2, Estimator::Reparameterization),
               model->expectation(one, rows(), 2, Estimator::Reparameterization)));
  save(model, "gaussian.pt");
  EXPECT(load_gaussian("gaussian.pt")(rows()).equal(model(rows())));
  GaussianLayer layer(torch::nn::Sequential(torch::nn::Linear(4, 2)),
                      torch::nn::Sequential(torch::nn::Linear(4, 2)));
  EXPECT(GaussianNetwork(std::vector{layer})(rows()).equal(layer(rows()).mean));
  static_assert(GaussianOptions::kLogVarianceLimit == 14);
}

}  // namespace

int main() try {
  at::manual_seed(0);
  use_ops();
  use_layers();
  const DBM model = use_training();
  use_inference(model);
  use_measures(model);
  use_classifier(model);
  use_files(model);
  use_bayes();
  use_sbn();
  use_gaussian();
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
