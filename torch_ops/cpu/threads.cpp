#include "torch_ops/cpu/threads.h"

#include <ATen/Parallel.h>
#include <c10/util/ScopeExit.h>
#include <omp.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <span>
#include <thread>
#include <utility>
#include <vector>

#include "torch_ops/cpu/workspace.h"

namespace bndbm::ops::cpu {

class Pieces::Job {
 public:
  Job(int64_t count, int64_t size, int threads, c10::function_ref<void(Pieces&)> work)
      : count_(count), size_(size), stretches_(threads), work_(work) {
    const int64_t pieces = divide_up(count, size);
    for (int thread = 0; thread < threads; ++thread) {
      stretches_[thread].next = divide_up(pieces * thread, threads);
      stretches_[thread].end = divide_up(pieces * (thread + 1), threads);
    }
  }

  void join(int thread) noexcept {
    try {
      if (Pieces pieces(*this, thread); thread < std::ssize(stretches_) && pieces.next()) {
        work_(pieces);
      }
    } catch (...) {
      if (!failed_.exchange(true)) {
        failure_ = std::current_exception();
      }
    }
  }

  void rethrow() const {
    if (failure_) {
      std::rethrow_exception(failure_);
    }
  }

 private:
  friend class Pieces;

  struct alignas(kCacheLine) Stretch {
    std::atomic<int64_t> next;
    int64_t end;
  };

  int64_t count_;
  int64_t size_;
  std::vector<Stretch> stretches_;
  c10::function_ref<void(Pieces&)> work_;
  std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;
};

bool Pieces::next() {
  for (const auto count = static_cast<int>(job_.stretches_.size()); emptied_ < count; ++emptied_) {
    Job::Stretch& stretch = job_.stretches_[(stretch_ + emptied_) % count];
    if (const int64_t piece = stretch.next++; piece < stretch.end) {
      begin = piece * job_.size_;
      end = std::min(begin + job_.size_, job_.count_);
      return true;
    }
  }
  return false;
}

namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

// A waiting thread spins for so long before it sleeps.
constexpr auto kLongestSpin = 300us;
// A helper works for so long before it offers its core to others: less than the system's own turns.
constexpr auto kHelpersTurn = 2ms;
constexpr int64_t kPiecesForACrowdedThread = 3;

// Set while a thread works on a job, whose pieces are not split again.
thread_local bool is_in_a_job = false;

void join(Pieces::Job& job, int thread) {
  const bool was_in_one = std::exchange(is_in_a_job, true);
  job.join(thread);
  is_in_a_job = was_in_one;
}

// Threads that join a leader's jobs whenever they have a core. The leader waits for none that has
// not taken a piece.
class Helpers {
 public:
  Helpers() = default;
  Helpers(const Helpers&) = delete;
  Helpers& operator=(const Helpers&) = delete;

  ~Helpers() {
    dismissed_ = true;
    ++posted_;
    wake();
    for (std::thread& thread : threads_) {
      thread.join();
    }
  }

  void run(Pieces::Job& job, int threads) {
    while (std::ssize(threads_) + 1 < threads) {
      threads_.emplace_back(&Helpers::help, this, threads_.size() + 1);
    }
    leaders_core_ = present_core();
    job_ = &job;
    ++posted_;
    wake();
    join(job, 0);
    job_ = nullptr;
    wait([&] { return working_ == 0; });
  }

  const pid_t process = getpid();

 private:
  void help(int thread) {
    auto rested = Clock::now();
    for (int64_t seen = 0; !dismissed_;) {
      wait([&] { return posted_ != seen; });
      // Beside the leader it would only take turns with it.
      leave_core(leaders_core_);
      seen = posted_;
      ++working_;
      if (Pieces::Job* job = job_) {
        join(*job, thread);
      }
      --working_;
      wake();
      // It gives its core away between jobs, before the system takes it in the middle of one.
      if (Clock::now() - rested > kHelpersTurn) {
        std::this_thread::yield();
        rested = Clock::now();
      }
    }
  }

  // A thread that sleeps leaves its core to one that has lost its own.
  void wait(c10::function_ref<bool()> is_over) {
    for (const auto end = Clock::now() + kLongestSpin; !is_over();) {
      if (Clock::now() > end) {
        std::unique_lock lock(mutex_);
        ++sleepers_;
        changed_.wait(lock, is_over);
        --sleepers_;
      }
    }
  }

  void wake() {
    if (sleepers_ > 0) {
      std::unique_lock(mutex_).unlock();
      changed_.notify_all();
    }
  }

  std::atomic<Pieces::Job*> job_ = nullptr;
  std::atomic<int64_t> posted_ = 0;
  std::atomic<int> leaders_core_ = -1;
  std::atomic<int> working_ = 0;
  std::atomic<int> sleepers_ = 0;
  std::atomic<bool> dismissed_ = false;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::thread> threads_;
};

// A forked process has none of its parent's threads, and must neither wake them nor wait for them.
Helpers& own_helpers() {
  const auto dismiss = [](Helpers* helpers) {
    if (helpers->process == getpid()) {
      delete helpers;
    }
  };
  thread_local std::unique_ptr<Helpers, decltype(dismiss)> helpers;
  if (!helpers || helpers->process != getpid()) {
    helpers.reset(new Helpers);
  }
  return *helpers;
}

// Within a crowded `Steady`, the count of this thread and its helpers.
thread_local int with_helpers = 0;

}  // namespace

int thread_count() {
  static const std::optional<int> quota = cpu_quota();
  if (is_in_a_job || omp_in_parallel() != 0) {
    return 1;
  }
  return with_helpers > 0 ? with_helpers : std::min(at::get_num_threads(), quota.value_or(INT_MAX));
}

void share_out(int64_t count, int64_t size, c10::function_ref<void(Pieces&)> work) {
  const int threads = count > size ? thread_count() : 1;
  Pieces::Job job(count, size, threads, work);
  if (threads == 1) {
    job.join(0);
  } else if (with_helpers > 0) {
    own_helpers().run(job, threads);
  } else {
#pragma omp parallel num_threads(threads)
    {
      look_for_crowding();
      join(job, omp_get_thread_num());
    }
  }
  job.rethrow();
}

int64_t least_piece(int64_t cost) {
  constexpr int64_t kElementsWorthAThread = 8192;
  return divide_up(kElementsWorthAThread, std::max<int64_t>(cost, 1));
}

int64_t even_piece(int64_t count, int64_t most) {
  const int64_t threads = thread_count();
  const int64_t rounds = std::max(with_helpers > 0 && threads > 1 ? kPiecesForACrowdedThread : 1,
                                  divide_up(count, most * threads));
  return std::max<int64_t>(divide_up(count, rounds * threads), 1);
}

void parallel(int64_t count, int64_t cost, c10::function_ref<void(int64_t, int64_t)> work) {
  constexpr int64_t kMostElementsInAPiece = 1 << 20;
  const int64_t most = divide_up(kMostElementsInAPiece, std::max<int64_t>(cost, 1));
  const int64_t size = std::max(least_piece(cost), even_piece(count, most));
  share_out(count, size, [&](Pieces& pieces) {
    do {
      work(pieces.begin, pieces.end);
    } while (pieces.next());
  });
}

void in_rounds(int64_t rounds, int64_t shares, c10::function_ref<void(int64_t, int64_t)> work) {
  constexpr int kLooksBeforeYielding = 1 << 14;
  // Each share counts up when a round of it is claimed, and again when that is done.
  struct alignas(kCacheLine) Count : std::atomic<int64_t> {};
  std::vector<Count> counts(shares);
  share_out(shares, 1, [rounds, shares, work, counts = counts.data()](Pieces& own) {
    for (int64_t round = 0; round < rounds; ++round) {
      for (int64_t turn = 0; turn < shares; ++turn) {
        const int64_t share = (own.begin + turn) % shares;
        Count& count = counts[share];
        if (int64_t free = 2 * round;
            count == free && count.compare_exchange_strong(free, free + 1)) {
          const auto done =
              c10::make_scope_exit([&] { count.store(2 * round + 2, std::memory_order_release); });
          work(round, share);
        }
      }
      for (const Count& count : std::span(counts, shares)) {
        for (int64_t looks = 0; count < 2 * round + 2; ++looks) {
          if (looks > kLooksBeforeYielding) {
            std::this_thread::yield();
          }
        }
      }
    }
  });
}

Steady::Steady(bool crowded) : given_(at::get_num_threads()) {
  const int threads = thread_count();
  if (with_helpers == 0 && threads > 1 && crowded) {
    with_helpers = threads;
    has_helpers_ = true;
  }
  omp_set_num_threads(with_helpers > 0 ? 1 : threads);
}

Steady::~Steady() {
  omp_set_num_threads(given_);
  with_helpers = has_helpers_ ? 0 : with_helpers;
}

}  // namespace bndbm::ops::cpu
