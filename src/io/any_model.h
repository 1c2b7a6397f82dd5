#pragma once

#include <bndbm/io/model.h>

#include <variant>

namespace bndbm {

using AnyModel = std::variant<DBM, Classifier, SBN, GaussianNetwork>;

AnyModel load_any(const std::filesystem::path& path);

/// Such as "a classifier".
const char* kind_of(const AnyModel& model);

/// Throws, naming the file that `model` came from, if it is of another kind.
template <typename Model>
Model model_as(const AnyModel& model, const std::filesystem::path& path) {
  TORCH_CHECK(std::holds_alternative<Model>(model), path.string(), ": expected ",
              kind_of(Model(nullptr)), ", but it holds ", kind_of(model));
  return std::get<Model>(model);
}

}  // namespace bndbm
