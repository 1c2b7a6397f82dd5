#pragma once

#include "src/cli/inputs.h"

namespace bndbm::cli {

struct DirectedEvaluation {
  std::string data;
  std::optional<std::string> targets;
  ReadOptions reading;
  Method method;
  int64_t samples;
};

Json evaluate_directed(const SBN& model, const DirectedEvaluation& request);
Json evaluate_directed(const GaussianNetwork& model, const DirectedEvaluation& request);

/// A generative network's examples have inputs of no columns.
Examples read_generative(const std::string& path, const ReadOptions& options, const Schema& schema);

}  // namespace bndbm::cli
