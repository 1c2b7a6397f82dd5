// The options of the undirected models as JSON, the way that files and `bndbm info` hold them.
#pragma once

#include <bndbm/names.h>
#include <bndbm/nn/classifier.h>

#include "src/storage/stored.h"

namespace bndbm {

Json describe(const DBMImpl& model);
Json describe(const ClassifierImpl& model);

DBMOptions dbm_options(const ParsedJson& description);
ClassifierOptions classifier_options(const ParsedJson& description);

/// A schema's names and image shape are keys of the description itself, and this is the rest.
Json describe(const Schema& schema);
Schema schema_described(const ParsedJson& description);

/// The choice that a description spells as `word`.
template <typename Enum>
Enum named(const Names<Enum>& names, const std::string& word) {
  TORCH_CHECK(names.contains(word), kDamaged, "it names an unknown choice, ", word);
  return names.at(word);
}

}  // namespace bndbm
