// Sums that one block takes: for a strip of a few units, or over one short vector.
#pragma once

#include "torch_ops/cuda/jobs/job.h"

namespace bndbm::ops::cuda {

/// Eight floats fill one sector of memory, and narrow strips keep many blocks busy.
constexpr int kStrip = 8;

template <typename Block, typename T = float>
class Strip {
 public:
  /// The strip with this `number` among so many `units`. Its sums start at 0.
  BNDBM_DEVICE Strip(Block& block, int64_t number, int units)
      : first(static_cast<int>(number * kStrip)),
        size(lesser(units - first, kStrip)),
        block_(block),
        partial_(block.template take<T>(Block::kThreads)),
        totals_(block.template take<T>(kStrip)) {}

  /// Adds `term(unit, i)` for all i below `count`. Neighbouring threads take neighbouring units if
  /// those lie `side_by_side` in memory, and else neighbouring i.
  template <typename Term>
  BNDBM_DEVICE void add(int count, bool side_by_side, const Term& term) {
    constexpr int kLanes = Block::kThreads / kStrip;
    constexpr int kAtOnce = 4;
    const int lanes = lesser(kLanes, count);
    block_.each(lanes * kStrip, [&](int item) {
      const int unit = side_by_side ? item % kStrip : item / lanes;
      const int lane = side_by_side ? item / kStrip : item % lanes;
      T total = 0;
      for (int start = lane; start < count && unit < size; start += kAtOnce * kLanes) {
        T terms[kAtOnce];
        BNDBM_UNROLL
        for (int step = 0; step < kAtOnce; ++step) {
          const int index = start + step * kLanes;
          terms[step] = index < count ? term(first + unit, index) : 0;
        }
        total += (terms[0] + terms[1]) + (terms[2] + terms[3]);
      }
      partial_[lane * kStrip + unit] = total;
    });
    block_.each(size, [&](int unit) {
      T total = is_empty_ ? 0 : totals_[unit];
      for (int lane = 0; lane < lanes; ++lane) {
        total += partial_[lane * kStrip + unit];
      }
      totals_[unit] = total;
    });
    is_empty_ = false;
  }

  [[nodiscard]] BNDBM_DEVICE T total(int unit) const {
    return is_empty_ ? 0 : totals_[unit - first];
  }

  /// Calls `body(unit, its sum)`.
  template <typename Body>
  BNDBM_DEVICE void each(const Body& body) const {
    block_.each(size, [&](int item) { body(first + item, total(first + item)); });
  }

  int first;
  int size;

 private:
  Block& block_;
  T* partial_;
  T* totals_;
  bool is_empty_ = true;
};

/// What a `Strip` takes of a block of so many threads.
template <typename T = float>
size_t strip_bytes(int threads) {
  return room<T>(threads) + room<T>(kStrip);
}

constexpr int kReducingLanes = 64;

/// Joins `term(i)` for all i below `count`, which is at least 1, and gives every thread the result.
/// It takes `kReducingLanes` floats.
template <typename Block, typename Term, typename Join>
BNDBM_DEVICE float reduce(Block& block, int count, const Term& term, const Join& join) {
  auto* partial = block.template take<float>(kReducingLanes);
  const int lanes = lesser(count, kReducingLanes);
  block.each(lanes, [&](int lane) {
    float result = term(lane);
    for (int index = lane + lanes; index < count; index += lanes) {
      result = join(result, term(index));
    }
    partial[lane] = result;
  });
  float result = partial[0];
  for (int lane = 1; lane < lanes; ++lane) {
    result = join(result, partial[lane]);
  }
  return result;
}

template <typename Block, typename Term>
BNDBM_DEVICE float sum(Block& block, int count, const Term& term) {
  return reduce(block, count, term, [](float one, float other) { return one + other; });
}

}  // namespace bndbm::ops::cuda
