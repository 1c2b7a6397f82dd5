// One small run of each kind of training, for the tests of what all of them share.
#pragma once

#include "tests/support/support.h"

namespace bndbm::testing {

struct Learner {
  std::string name;
  std::shared_ptr<torch::nn::Module> start;
  /// Trains `model`, a clone of `start`, from a fixed seed. Returns whether it finished.
  std::function<bool(const std::shared_ptr<torch::nn::Module>& model, const TrainOptions&)> fit;
  bool trains_in_groups = true;
};

/// They are float64, and train on 23 rows.
std::vector<Learner> learners();

}  // namespace bndbm::testing
