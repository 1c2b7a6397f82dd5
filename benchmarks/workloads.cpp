// Times the library on trained models. run.py turns these times into ratios.
//
//   bndbm_benchmarks [--benchmark_...] IMAGES [DEVICE [ALIGNMENT]]
#include <benchmark/benchmark.h>
#include <bndbm/bndbm.h>
#include <torch/torch.h>

namespace {

using bndbm::Binarize;
using bndbm::DBMOptions;
using bndbm::TrainOptions;

// A model that is trained for one epoch when it is first used, and then goes on batch by batch.
class Subject {
 public:
  Subject(const DBMOptions& model, TrainOptions training, torch::Tensor rows)
      : model_(model),
        trainer_(model_, training.epochs(1)),
        rows_(std::move(rows)),
        batches_(rows_.split(training.batch_size())) {
    model_->to(rows_.device());
  }

  void prepare() {
    if (!std::exchange(trained_, true)) {
      trainer_.fit(rows_);
      for (size_t done = 0; done < further_epochs * batches_.size(); ++done) {
        step();
      }
    }
  }

  void step() { trainer_.step(batches_[next_++ % batches_.size()]); }

  void features(int64_t count, bool narrow) {
    model_->options.narrow(narrow);
    benchmark::DoNotOptimize(model_->forward(rows_.slice(0, 0, count)));
  }

  void anneal() {
    benchmark::DoNotOptimize(bndbm::ais(model_->energy_parameters(),
                                        bndbm::AisOptions().chains(100).temperatures(1000)));
  }

  void wait() const {
    if (rows_.is_cuda()) {
      torch::cuda::synchronize();
    }
  }

  size_t further_epochs = 0;  ///< Of steps at the full rate, which make the upper weights strong.

 private:
  bndbm::DBM model_;
  bndbm::Trainer trainer_;
  torch::Tensor rows_;
  std::vector<torch::Tensor> batches_;
  size_t next_ = 0;
  bool trained_ = false;
};

enum class Setting : uint8_t { Tuned, OneThread, Reference };

using Work = std::function<void(Subject&)>;

Work features_of(int64_t rows, bool narrow = false) {
  return [=](Subject& subject) { subject.features(rows, narrow); };
}

// Without other `work` it times steps: in tens, since the trainer does more at every tenth.
void add(const std::string& name, const std::shared_ptr<Subject>& subject,
         std::initializer_list<Setting> settings, const Work& work = {}) {
  for (const Setting setting : settings) {
    const char* suffix =
        std::array{"", "/one_thread", "/reference"}.at(static_cast<size_t>(setting));
    auto* timed =
        benchmark::RegisterBenchmark((name + suffix).c_str(), [=](benchmark::State& state) {
          at::set_num_threads(2);
          subject->prepare();
          at::set_num_threads(setting == Setting::OneThread ? 1 : 2);
          std::optional<bndbm::ops::ReferenceGuard> guard;
          if (setting == Setting::Reference) {
            guard.emplace();
          }
          const int calls = work ? 1 : 10;
          while (state.KeepRunningBatch(calls)) {
            for (int call = 0; call < calls; ++call) {
              work ? work(*subject) : subject->step();
            }
            subject->wait();
          }
        });
    timed->MinTime(0.15)->UseRealTime()->Unit(benchmark::kMillisecond);
    if (setting == Setting::Reference) {
      timed->Repetitions(3);
    }
  }
}

// Our dense product may beat the BLAS, and the floor is set by the fastest there is.
void add_dense_product() {
  benchmark::RegisterBenchmark("matmul_1024",
                               [](benchmark::State& state) {
                                 at::set_num_threads(2);
                                 const torch::Tensor matrix = torch::rand({1024, 1024});
                                 while (state.KeepRunning()) {
                                   benchmark::DoNotOptimize(bndbm::ops::product(matrix, matrix));
                                 }
                               })
      ->MinTime(0.15)
      ->UseRealTime()
      ->Unit(benchmark::kMillisecond);
}

// On 200 colour images of 32 x 32 pixels. The time does not depend on their values.
void add_filters(const std::string& name, const std::vector<int64_t>& filters,
                 torch::Device device) {
  benchmark::RegisterBenchmark(
      name.c_str(),
      [=](benchmark::State& state) {
        at::set_num_threads(2);
        bndbm::ConvDBM model(bndbm::ConvOptions(3, 6).filters(filters));
        model->to(device);
        const torch::Tensor images = torch::rand({200, 3, 32, 32}, device);
        while (state.KeepRunning()) {
          benchmark::DoNotOptimize(model->forward(images)[0][0].item<float>());
        }
      })
      ->MinTime(0.15)
      ->UseRealTime()
      ->Unit(benchmark::kMillisecond);
}

// The RBM that `bndbm train` makes for an alignment, with its L1 penalty and Adam.
void add_softmax(const char* path, torch::Device device) {
  const bndbm::Dataset data = bndbm::read_training_data(path);
  const int64_t rows = data.rows.size() / 100 * 100;
  const auto training = TrainOptions().gibbs_steps(1).l1(10 / static_cast<double>(rows));
  add("softmax_step",
      std::make_shared<Subject>(bndbm::dbm_options_for(data), training,
                                data.rows.slice(0, rows).to(device)),
      {Setting::Tuned, Setting::Reference});
}

void add_all(const torch::Tensor& grey) {
  const torch::Tensor binary = (grey > 0.5).to(torch::kFloat);
  const auto subject = [&](DBMOptions model, const TrainOptions& training = {},
                           const torch::Tensor& rows = {}) {
    return std::make_shared<Subject>(model.binarize(Binarize::None), training,
                                     rows.defined() ? rows : binary);
  };
  const auto both = {Setting::Tuned, Setting::Reference};
  const DBMOptions usual({784, 500, 100});

  add("step", subject(usual), {Setting::Tuned, Setting::OneThread, Setting::Reference});
  // The time of narrow features depends on the weights, so no steps are timed on these two.
  const auto main = subject(usual);
  const auto strong = subject(usual);
  strong->further_epochs = 3;
  add("features", main, both, features_of(10000));
  add("narrow_features", main, {Setting::Tuned}, features_of(10000, /*narrow=*/true));
  add("narrow_strong_features", strong, {Setting::Tuned}, features_of(10000, /*narrow=*/true));
  add("one_row", main, both, features_of(1));
  add("ais", main, both, &Subject::anneal);
  add("wide_step", subject(usual, TrainOptions().narrow(false)), {Setting::Tuned});
  add("plain_step", subject(DBMOptions(usual).kind(bndbm::Kind::Plain)), {Setting::Tuned});
  add("rbm_step", subject(DBMOptions({784, 500}), TrainOptions().gibbs_steps(1)), both);
  add("step_500_500", subject(DBMOptions({784, 500, 500})), both);
  add("step_batch_10", subject(usual, TrainOptions().batch_size(10).chains(10).learning_rate(0.01)),
      both);
  add("step_batch_1000", subject(usual, TrainOptions().batch_size(1000).chains(1000)), both);
  const auto on_grey = subject(usual, {}, grey);
  add("grey_step", on_grey, both);
  add("grey_features", on_grey, both, features_of(10000));
  add("narrow_grey_features", on_grey, {Setting::Tuned}, features_of(10000, /*narrow=*/true));
  const torch::Tensor large =
      at::upsample_bilinear2d(grey.slice(0, 0, 10000).view({-1, 1, 28, 28}), {64, 64}, false);
  add("step_4096_2048_1024",
      subject(DBMOptions({4096, 2048, 1024}), TrainOptions().learning_rate(0.02),
              (large.flatten(1) > 0.5).to(torch::kFloat)),
      both);
  add_filters("filters", {400}, grey.device());
  add_filters("two_layers_of_filters", {400, 400}, grey.device());
  add_dense_product();
}

}  // namespace

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  if (argc < 2) {
    std::cerr
        << "usage: bndbm_benchmarks IMAGES [DEVICE [ALIGNMENT]], with images of 28 x 28 pixels\n";
    return 2;
  }
  torch::manual_seed(0);
  const torch::Device device(argc > 2 ? argv[2] : "cpu");
  add_all(bndbm::read_data(argv[1]).rows.tensor().to(device));
  if (argc > 3) {
    add_softmax(argv[3], device);
  }
  benchmark::RunSpecifiedBenchmarks();
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
