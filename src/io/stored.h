// A model as files hold it: a description and named tensors.
#pragma once

#include <bndbm/nn/dbm.h>

#include <map>
#include <nlohmann/json.hpp>

namespace bndbm {

/// Raised whenever a release writes something that the one before it could not read.
constexpr int kFormatVersion = 1;

struct StoredModel {
  std::string description;  ///< JSON: `format_version`, `type` and the options.
  std::map<std::string, at::Tensor> tensors;
};

nlohmann::ordered_json describe(const DBMImpl& model);

StoredModel store(const DBMImpl& model);

DBM restore_dbm(const StoredModel& stored);

}  // namespace bndbm
