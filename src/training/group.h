// What the ranks of a group do together, each through its one all-reduce function.
#pragma once

#include <bndbm/ops.h>
#include <bndbm/training/options.h>

namespace bndbm {

/// One rank's run of consecutive rows among `total`. It may be empty.
struct Shard {
  Shard(const Group& group, int64_t total)
      : first(total * group.rank / group.size),
        end(total * (group.rank + 1) / group.size),
        total(total) {}

  [[nodiscard]] at::Tensor of(const at::Tensor& all) const { return all.slice(0, first, end); }

  /// The key that gives these rows the draws that they would have among all.
  [[nodiscard]] RandomKey key(RandomKey whole, int64_t draws_for_a_row = 1) const {
    return {whole.seed, first * draws_for_a_row};
  }

  int64_t first;
  int64_t end;
  int64_t total;
};

/// Replaces each tensor by its sum over the ranks, in one all-reduce.
void sum_over(const Group& group, const std::vector<at::Tensor*>& tensors);

/// All `total` rows, from each rank's `shard` of them.
at::Tensor gather(const Group& group, const at::Tensor& shard, int64_t total);

/// Rank 0's `bytes`, sent through tensors on `device`.
std::string broadcast(const Group& group, const std::string& bytes, at::Device device);

}  // namespace bndbm
