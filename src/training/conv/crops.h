#pragma once

#include "src/nn/conv/intake.h"

namespace bndbm::conv {

/// Squares at random places of some images, as maps for a model.
class Crops {
 public:
  Crops(const ConvDBMImpl& model, const Images& images);

  /// So many `copies` from each image with these numbers. A square holds so many `places` of the
  /// first layer each way, or as many as a square image of the model's size does. It repeats the
  /// edge of an image that is narrower.
  [[nodiscard]] at::Tensor take(const at::Tensor& numbers, int64_t places, RandomKey key,
                                int64_t copies = 1) const;

  /// Calls `visit` on such squares of `count` images that are drawn at random, a few at a time.
  void survey(int64_t count, int64_t places, RandomKey key,
              const std::function<void(const at::Tensor&)>& visit) const;

  [[nodiscard]] int64_t size() const { return spool_.images.size(); }
  [[nodiscard]] const at::Tensor& checksums() const { return spool_.checksums; }

 private:
  ConvOptions options_;
  at::TensorOptions like_;
  Spool spool_;
};

}  // namespace bndbm::conv
