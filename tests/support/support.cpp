#include "tests/support/support.h"

#include <hwy/targets.h>
#include <zlib.h>

#include <fstream>

namespace bndbm::testing {

using ::testing::AssertionFailure;
using ::testing::AssertionResult;
using ::testing::AssertionSuccess;

torch::Device test_device() {
  const char* name = std::getenv("BNDBM_TEST_DEVICE");
  return {name == nullptr ? "cpu" : name};
}

int64_t test_seed() {
  const char* seed = std::getenv("BNDBM_TEST_SEED");
  return seed == nullptr ? 1 : std::stoll(seed);
}

AssertionResult is_close(const Tensor& actual, const Tensor& expected, double tolerance) {
  if (actual.sizes() != expected.sizes()) {
    return AssertionFailure() << "shape " << actual.sizes() << " is not " << expected.sizes();
  }
  const Tensor gap = (actual.cpu().to(torch::kDouble) - expected.cpu()).abs();
  return gap.le(tolerance).all().item<bool>()
             ? AssertionSuccess()
             : AssertionFailure() << "off by " << gap.max().item<double>();
}

AssertionResult has_frequencies(const Tensor& observed, const Tensor& expected, int64_t count) {
  // One stray draw is allowed for, since the normal law fails for very rare outcomes.
  const Tensor error =
      (expected * (1 - expected) / count).sqrt() + 1.0 / static_cast<double>(count);
  return is_close(observed.cpu() / error, expected / error, 5) << " standard errors";
}

AssertionResult same_tensors(const torch::nn::Module& actual, const torch::nn::Module& expected) {
  auto found = actual.named_parameters();
  found.update(actual.named_buffers());
  auto wanted = expected.named_parameters();
  wanted.update(expected.named_buffers());
  if (found.keys() != wanted.keys()) {
    return AssertionFailure() << "the names differ";
  }
  for (const auto& item : wanted) {
    if (found[item.key()].dtype() != item.value().dtype() ||
        !found[item.key()].equal(item.value())) {
      return AssertionFailure() << item.key() << " differs";
    }
  }
  return AssertionSuccess();
}

std::string error_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const c10::Error& error) {
    return error.what_without_backtrace();
  } catch (const std::exception& error) {
    return error.what();
  }
  return "no error";
}

void for_each_instruction_set(const std::function<void()>& check) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    check();
    hwy::SetSupportedTargetsForTest(0);
  }
}

Tensors in_shards(const Tensors& states, RandomKey key,
                  const std::function<Tensors(const Tensors&, RandomKey)>& run) {
  constexpr int64_t kChains = 1000;
  Tensors all = c10::fmap(states, [](const Tensor& layer) { return layer.cpu().clone(); });
  for (; key.first_row < states[0].size(0); key.first_row += kChains) {
    const auto shard = [&](const Tensor& layer) {
      return layer.slice(0, key.first_row, key.first_row + kChains);
    };
    const Tensors found = run(c10::fmap(states, shard), key);
    for (size_t layer = 0; layer < all.size(); ++layer) {
      shard(all[layer]).copy_(found[layer]);
    }
  }
  return all;
}

void with_threads(int threads, const std::function<void()>& work) {
  const int before = at::get_num_threads();
  at::set_num_threads(threads);
  work();
  at::set_num_threads(before);
}

DBM random_model(const std::vector<int64_t>& sizes, Kind kind, Recipe recipe) {
  auto options = DBMOptions(sizes).kind(kind).recipe(recipe).learn_shift(true);
  if (kind == Kind::BatchNormalized) {
    std::vector<int64_t> all(sizes.size() - 1);
    std::iota(all.begin(), all.end(), 1);
    options.normalized(all);
  }
  DBM model(options);
  model->to(torch::kDouble);
  const torch::NoGradGuard no_grad;
  for (const Layer& layer : model->layers) {
    for (const Tensor& parameter : layer->parameters()) {
      parameter.normal_(0, 0.8);
    }
    layer->mean.uniform_(0.2, 0.8);
    if (layer->norm) {
      layer->norm->scale.uniform_(0.6, 1.5);
      layer->norm->running_mean.normal_(0, 0.5);
      layer->norm->running_var.uniform_(0.5, 2);
    }
  }
  model->initialized.fill_(1);
  model->eval();
  return model;
}

DBM trained_model(const DBMOptions& options, const TrainOptions& training) {
  DBM model(options);
  Trainer(model, training).fit(bars_and_stripes(3, 7));
  return model;
}

Tensor bars_and_stripes(int64_t side, int64_t copies) {
  const Tensor lines =
      torch::arange(1 << side).unsqueeze(1).bitwise_right_shift(torch::arange(side)) % 2;
  const Tensor bars = lines.unsqueeze(1).expand({-1, side, side});
  const Tensor stripes = bars.transpose(1, 2).slice(0, 1, -1);
  return torch::cat({bars, stripes}).flatten(1).repeat({copies, 1}).to(torch::kFloat);
}

Tensor random_bits(at::IntArrayRef shape, double probability) {
  return (torch::rand(shape) < probability).to(torch::kFloat);
}

Tensor clustered_rows(int64_t count, int64_t width) {
  const Tensor clusters =
      torch::repeat_interleave((torch::tensor(kClusterShares) * count).round().to(torch::kLong));
  const Tensor centres = torch::eye(3).repeat_interleave(width / 3, 1);
  return (centres.index_select(0, clusters.index_select(0, torch::randperm(count))) -
          random_bits({count, width}, 0.05))
      .abs();
}

Tensor cluster_shares(const Tensor& rows) {
  return rows.view({rows.size(0), 3, -1}).sum(2).argmax(1).bincount({}, 3) / rows.size(0);
}

std::string gzipped(const std::string& bytes) {
  const Folder folder;
  gzFile file = gzopen(folder.path("packed").c_str(), "wb1");
  gzwrite(file, bytes.data(), bytes.size());
  gzclose(file);
  return folder.read("packed");
}

Folder::Folder() {
  std::string pattern = std::filesystem::temp_directory_path() / "bndbm-test-XXXXXX";
  root_ = mkdtemp(pattern.data());
}

Folder::~Folder() { std::filesystem::remove_all(root_); }

std::string Folder::write(const std::string& name, const std::string& bytes) const {
  std::ofstream(path(name), std::ios::binary) << bytes;
  return path(name);
}

std::string Folder::read(const std::string& name) const {
  std::ostringstream bytes;
  bytes << std::ifstream(path(name), std::ios::binary).rdbuf();
  return bytes.str();
}

std::vector<std::string> Folder::names() const {
  std::vector<std::string> found;
  for (const auto& entry : std::filesystem::directory_iterator(root_)) {
    found.push_back(entry.path().filename());
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace bndbm::testing
