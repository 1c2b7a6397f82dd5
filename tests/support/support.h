// Fixtures and assertions that all tests share.
#pragma once

#include <bndbm/bndbm.h>
#include <gmock/gmock.h>
#include <torch/torch.h>

#include <filesystem>

namespace bndbm::testing {

using ::testing::HasSubstr;
using torch::Tensor;

/// Where the op, distribution and training tests run: BNDBM_TEST_DEVICE, or else the CPU.
torch::Device test_device();

/// Where all of a test's randomness starts: BNDBM_TEST_SEED, or else 1.
int64_t test_seed();

/// Whether shapes match and no two elements differ by more than `tolerance`.
::testing::AssertionResult is_close(const Tensor& actual, const Tensor& expected, double tolerance);

/// Whether the frequencies of `count` independent draws lie within five standard errors.
::testing::AssertionResult has_frequencies(const Tensor& observed, const Tensor& expected,
                                           int64_t count);

/// Whether all parameters and buffers are equal, bit for bit.
::testing::AssertionResult same_tensors(const torch::nn::Module& actual,
                                        const torch::nn::Module& expected);

/// The message of the error that `work` throws, or "no error".
std::string error_of(const std::function<void()>& work);

/// Calls `check` with each instruction set that the build and the machine have.
void for_each_instruction_set(const std::function<void()>& check);

/// Joins what `run(some chains' states, key)` gives for shards of `states` that are few enough for
/// a GPU's fused kernel. The result is on the CPU.
Tensors in_shards(const Tensors& states, RandomKey key,
                  const std::function<Tensors(const Tensors&, RandomKey)>& run);

/// Calls `work` with LibTorch held to `threads`.
void with_threads(int threads, const std::function<void()>& work);

/// A float64 model with every tensor drawn at random. A batch-normalized one normalizes all layers
/// and learns both γ and β.
DBM random_model(const std::vector<int64_t>& sizes, Kind kind = Kind::BatchNormalized,
                 Recipe recipe = Recipe::Exact);

/// A model that has been fitted to `bars_and_stripes(3)`, briefly unless the options say otherwise.
DBM trained_model(const DBMOptions& options,
                  const TrainOptions& training = TrainOptions().epochs(30));

/// Each distinct side x side picture of whole rows or whole columns, `copies` times.
Tensor bars_and_stripes(int64_t side, int64_t copies = 1);

Tensor random_bits(at::IntArrayRef shape, double probability = 0.5);

/// Rows of `width` bits in three clusters with the `kClusterShares`. A row has its own third of the
/// columns on, and one bit in twenty flipped.
inline const std::vector<double> kClusterShares{0.6, 0.3, 0.1};
Tensor clustered_rows(int64_t count, int64_t width);
/// The share of such rows, or of samples like them, that is nearest to each cluster.
Tensor cluster_shares(const Tensor& rows);

std::string gzipped(const std::string& bytes);

/// A folder that is removed with its content at the end of a test.
class Folder {
 public:
  Folder();
  ~Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;

  [[nodiscard]] std::string path(const std::string& name) const { return root_ / name; }
  /// Returns the new file's path.
  [[nodiscard]] std::string write(const std::string& name, const std::string& bytes) const;
  [[nodiscard]] std::string read(const std::string& name) const;
  [[nodiscard]] std::vector<std::string> names() const;

 private:
  std::filesystem::path root_;
};

}  // namespace bndbm::testing
