#pragma once

#include <bndbm/nn/dbm.h>
#include <c10/core/Event.h>

namespace bndbm {

/// Checks rows on a GPU without waiting for it, so a bad value is reported some calls later.
class LateCheck {
 public:
  /// Queues the check of `rows`. Throws if an earlier one has ended and failed.
  void add(const DBMOptions& model, const at::Tensor& rows);

  /// Waits for all checks, and throws if one has failed.
  void finish();

 private:
  void report();

  at::Tensor note_;  // On the GPU: the number of the first bad cell in all rows so far.
  at::Tensor copy_;
  std::optional<c10::Event> copied_;
  int64_t rows_ = 0;
  int64_t width_ = 0;
  ValueRange range_;
};

}  // namespace bndbm
