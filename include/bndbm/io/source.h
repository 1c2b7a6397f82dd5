// Where data comes from: a file or a folder, or memory.
#pragma once

#include <ATen/core/Tensor.h>

#include <filesystem>
#include <string>
#include <variant>
#include <vector>

namespace bndbm {

/// One column of a table in memory. It has `numbers` or `texts`, and not both.
struct Column {
  std::string name;                     ///< Either all columns of a table have one, or none has.
  at::Tensor numbers = {};              ///< [rows], of any real dtype. NaN is a gap.
  std::vector<std::string> texts = {};  ///< An empty one is a gap, and "NA" is not.

  [[nodiscard]] int64_t size() const {
    return numbers.defined() ? numbers.numel() : std::ssize(texts);
  }
};

/// A table in memory. It is read as its CSV file would be, but no row is taken for a title.
using Frame = std::vector<Column>;

/// Aligned sequences, which are read as the lines of an A2M file would be.
using Sequences = std::vector<std::string>;

/// Data in memory. A tensor is read as its NPY file would be, and is not copied.
using Data = std::variant<at::Tensor, Frame, Sequences>;

/// What the readers take. A path and any kind of `Data` convert to it.
class Source {
 public:
  template <std::convertible_to<std::filesystem::path> Path>
  Source(const Path& path) : path_(path) {}
  template <std::convertible_to<Data> InMemory>
  Source(InMemory data) : data_(std::make_shared<const Data>(std::move(data))) {}

  /// Null if the data is in memory.
  [[nodiscard]] const std::filesystem::path* path() const { return data_ ? nullptr : &path_; }

  /// Null unless the data is in memory as this one of the kinds of `Data`.
  template <typename Form>
  [[nodiscard]] const Form* as() const {
    return std::get_if<Form>(data_.get());
  }

  /// What messages call it.
  [[nodiscard]] std::string name() const { return data_ ? "data" : path_.string(); }

 private:
  std::filesystem::path path_;
  std::shared_ptr<const Data> data_;
};

}  // namespace bndbm
