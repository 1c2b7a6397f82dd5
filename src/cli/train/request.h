// `bndbm train`: what it is asked for any model, and its two families of models.
#pragma once

#include "src/cli/train/supervisor.h"

namespace bndbm::cli {

struct TrainRequest {
  std::string data;
  std::string out;
  std::optional<std::string> valid;
  std::vector<int64_t> layers;  ///< Empty for the model's default.
  std::optional<Binarize> binarize;
  TrainOptions training;
  ReadOptions reading;
  Supervisor supervisor;
};

/// About so many rows of the data and of the held-out data are measured after an epoch.
constexpr int64_t kRowsMeasured = 1000;

class DbmTraining {
 public:
  void declare(Arguments& arguments, TrainOptions& training);
  Json run(TrainRequest& request, Kind kind, at::Device device);

 private:
  DBM new_model(const TrainRequest& request, const Dataset& data);
  void write_extras(const TrainRequest& request, const DBM& model, const Rows& rows,
                    const Json& result) const;

  DBMOptions model_{std::vector<int64_t>()};
  std::vector<int64_t> normalized_;
  std::optional<bool> learn_scale_;
  std::optional<std::string> pictures_;
};

struct DirectedTraining {
  Json run_sbn(TrainRequest& request, at::Device device) const;
  Json run_gaussian(TrainRequest& request, at::Device device) const;

  std::optional<std::string> targets;
  std::optional<std::string> valid_targets;
  int64_t width = GaussianOptions(0, {}).width();
};

}  // namespace bndbm::cli
