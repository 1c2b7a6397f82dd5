// A small table with a model of it, for the tests of how files are read.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tests/support/support.h"

namespace bndbm::testing {

/// An NPY file of these bytes, in their shape.
inline std::string npy_of_bytes(const Tensor& values) {
  const Tensor bytes = values.to(torch::kByte).contiguous();
  const std::string header =
      fmt::format("{{'descr': '|u1', 'fortran_order': False, 'shape': ({},), }}",
                  fmt::join(bytes.sizes(), ", "));
  return fmt::format("\x93NUMPY\x01{0}{1}{0}{2:<117}\n", '\0', char{118}, header) +
         std::string(static_cast<const char*>(bytes.const_data_ptr()), bytes.nbytes());
}

/// 16 rows of four answers: the bits of each row's number.
class Survey : public ::testing::Test {
 protected:
  using Lines = std::vector<std::string>;

  /// The table's lines, the header first, each changed by `edit(line, its number from 0)`.
  [[nodiscard]] static Lines lines(
      const std::function<std::string(const std::string&, int)>& edit = {}) {
    Lines all{"walks,runs,swims,rides"};
    for (int row = 0; row < 16; ++row) {
      all.push_back(fmt::format("{},{},{},{}", row % 2, row / 2 % 2, row / 4 % 2, row / 8));
    }
    for (int number = 0; edit && number < 17; ++number) {
      all[number] = edit(all[number], number);
    }
    return all;
  }

  [[nodiscard]] static Lines with_ids(const std::string& prefix = "p") {
    return lines([&](const std::string& line, int number) {
      return (number == 0 ? "id" : prefix + std::to_string(number)) + "," + line;
    });
  }

  [[nodiscard]] std::string file(const Lines& text, const std::string& name = "table.csv") const {
    return folder.write(name, fmt::format("{}\n", fmt::join(text, "\n")));
  }

  /// An untrained model that has gone through a file, with the schema of that data.
  [[nodiscard]] DBM model_of(const std::string& path, const ReadOptions& options = {}) const {
    save(DBM(dbm_options_for(read_examples(path, {}, options).outputs, {3}).weight_std(1)),
         folder.path("model.safetensors"));
    return load(folder.path("model.safetensors"));
  }

  Folder folder;
  Tensor answers =
      (torch::arange(16).unsqueeze(1).bitwise_right_shift(torch::arange(4)) % 2).to(torch::kFloat);
  DBM model = model_of(file(lines(), "clean.csv"));
};

}  // namespace bndbm::testing
