// How the kernels share out their work. On idle cores they use LibTorch's own OpenMP threads: those
// spin between their regions, so a second pool would have to fight them.
#pragma once

#include <c10/util/FunctionRef.h>

#include <cstdint>

#include "torch_ops/cpu/cores.h"

namespace bndbm::ops::cpu {

/// LibTorch's count of threads, within the container's quota.
int thread_count();

/// What one thread sees of a job: the pieces that it wins. It starts with its own stretch, whose
/// data is likely in its cache, and then takes what the others have left of theirs.
class Pieces {
 public:
  class Job;
  Pieces(Job& job, int thread) : job_(job), stretch_(thread) {}

  /// Moves on to the next piece, unless none is left.
  bool next();

  int64_t begin = 0;
  int64_t end = 0;

 private:
  Job& job_;
  int stretch_;
  int emptied_ = 0;
};

/// Cuts [0, count) into pieces of `size`. Each thread that wins one calls `work` once, at that
/// piece, and goes on while `next()` holds.
void share_out(int64_t count, int64_t size, c10::function_ref<void(Pieces&)> work);

/// How many items that each `cost` so many elements are worth a thread.
int64_t least_piece(int64_t cost);

/// The size of even pieces of `most` items or fewer. A piece that changes hands also changes
/// caches, so they are as large as they can be, unless the cores are crowded.
int64_t even_piece(int64_t count, int64_t most);

/// `share_out` for work that a thread need not prepare for.
void parallel(int64_t count, int64_t cost, c10::function_ref<void(int64_t, int64_t)> work);

/// Calls `work(round, share)` for all `shares` of one round after another, in one job. That suits
/// rounds of microseconds. A thread keeps to its own share, but also takes any that lies unclaimed.
void in_rounds(int64_t rounds, int64_t shares, c10::function_ref<void(int64_t, int64_t)> work);

/// Keeps a run of short kernels quick when other programs want the cores. An OpenMP region ends
/// only when every thread has come by, so each waits out the turn of whoever has taken a core. If
/// that has lately been so, then while one of these is alive this thread's kernels use helpers that
/// nobody waits for, and its ATen ops use one thread. It also holds those ops to the quota.
class Steady {
 public:
  explicit Steady(bool crowded = is_crowded());
  ~Steady();
  Steady(const Steady&) = delete;
  Steady& operator=(const Steady&) = delete;

 private:
  int given_;
  bool has_helpers_ = false;
};

}  // namespace bndbm::ops::cpu
