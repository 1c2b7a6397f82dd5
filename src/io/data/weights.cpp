#include "src/io/data/weights.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include <bit>
#include <cstring>

#include "src/io/data/cells.h"
#include "src/storage/file.h"

namespace bndbm {
namespace {

constexpr std::string_view kIdentity = "identity:";
constexpr int64_t kMostSequencesCompared = 200'000;

bool is_weight(std::optional<double> number) {
  return number && *number >= 0 && std::isfinite(*number);
}

// Compares eight places at a time, and stops once the two differ too much. States are below 128.
bool are_alike(const uint64_t* one, const uint64_t* other, int64_t words,
               int64_t most_differences) {
  constexpr uint64_t kEachByte = 0x0101010101010101;
  int64_t differences = 0;
  for (int64_t word = 0; word < words && differences <= most_differences; ++word) {
    const uint64_t unequal = (((one[word] ^ other[word]) + 127 * kEachByte) >> 7) & kEachByte;
    differences += static_cast<int64_t>((unequal * kEachByte) >> 56);
  }
  return differences <= most_differences;
}

// 1 over the count of sequences, itself included, that agree with each in that share of places.
at::Tensor identity_weights(const at::Tensor& states, double identity) {
  const int64_t count = states.size(0);
  const int64_t places = states.size(1);
  TORCH_CHECK(count <= kMostSequencesCompared, "weights by identity compare at most ",
              kMostSequencesCompared, " sequences, and it has ", count,
              "; give --weights a file, or none");
  const int64_t words = (places + 7) / 8;
  const at::Tensor padded = at::constant_pad_nd(states, {0, 8 * words - places});
  const auto* rows = static_cast<const uint64_t*>(padded.const_data_ptr());
  const auto most = static_cast<int64_t>((1 - identity) * static_cast<double>(places) + 1e-9);
  std::vector<double> alike(count);
  at::parallel_for(0, count, 64, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      for (int64_t other = 0; other < count; ++other) {
        alike[row] += are_alike(rows + row * words, rows + other * words, words, most) ? 1 : 0;
      }
    }
  });
  return at::tensor(alike).reciprocal();
}

at::Tensor weights_in(const std::filesystem::path& path, Dataset& data) {
  const Labels found = labels_for(data, path);
  std::ranges::copy(found.report.messages(), std::back_inserter(data.report.warnings));
  std::vector<double> weights;
  for (const std::string& cell : found.names) {
    const std::optional<double> number = number_of(cell);
    TORCH_CHECK(is_weight(number), path.string(), ": the weight of row ", weights.size() + 1,
                " is '", cell.substr(0, 40), "'; give each row a number of 0 or more");
    weights.push_back(*number);
  }
  return at::tensor(weights);
}

}  // namespace

std::optional<std::string> weight_column(const ReadOptions& options) {
  const auto& text = options.weights();
  const bool is_elsewhere =
      !text || text == "none" || text->starts_with(kIdentity) ||
      (std::filesystem::exists(*text) && !std::filesystem::is_directory(*text));
  return is_elsewhere ? std::nullopt : text;
}

double weight_of(const std::string& cell, int64_t line, size_t column) {
  const std::optional<double> number = number_of(cell);
  TORCH_CHECK(is_weight(number), cell_place(cell, line, column),
              ", which is no weight; give each row a number of 0 or more");
  return *number;
}

void add_weights(Dataset& data, const ReadOptions& options) {
  const bool is_alignment = !data.schema.alphabet.empty();
  const std::string text = options.weights().value_or(is_alignment ? "identity:0.8" : "none");
  if (text.starts_with(kIdentity)) {
    const double identity = finite_number(text.substr(kIdentity.size())).value_or(0);
    TORCH_CHECK_VALUE(identity > 0 && identity <= 1,
                      "--weights: expected an identity above 0 and up to 1, got ", text);
    TORCH_CHECK_VALUE(is_alignment, "--weights ", text,
                      " is for alignments; name a column or a file");
    data.weights = about_file(data.report.file,
                              [&] { return identity_weights(data.rows.stored(), identity); });
  } else if (text != "none" && !weight_column(options)) {
    data.weights = weights_in(text, data);
  }
  if (const int64_t zeros = data.weights.defined() ? data.weights.eq(0).sum().item<int64_t>() : 0) {
    TORCH_CHECK(zeros < data.rows.size(), "--weights: every row's weight is 0");
    data.report.warnings.push_back(
        c10::str(zeros, " of its rows have a weight of 0, and teach nothing"));
  }
}

}  // namespace bndbm
