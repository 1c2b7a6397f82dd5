#pragma once

#include <bndbm/nn/dbm.h>
#include <bndbm/nn/rows.h>

namespace bndbm {

/// The shares of one typed column's states, or of equal stretches of its numbers.
struct Histogram {
  std::string name;
  std::vector<std::string> labels = {};  ///< One for each state, or the two ends of the numbers.
  std::vector<double> real = {};
  std::vector<double> synthetic = {};
};

/// The first 100 columns of some of `rows`, beside the model's samples.
std::vector<Histogram> column_histograms(const DBM& model, const Rows& rows);

}  // namespace bndbm
