// torch_ops/cuda/runtime.h on the host.
#include "torch_ops/cuda/runtime.h"

#include <c10/util/Exception.h>
#include <c10/util/Type.h>

#include <algorithm>
#include <array>
#include <utility>

#include "tests/stand_in/stand_in.h"

namespace bndbm::ops::cuda {
namespace {

// Odd blocks take their items backwards, so that a job which leans on their order goes wrong.
template <int kCount>
class HostBlock {
 public:
  static constexpr int kThreads = kCount;
  template <typename T>
  using Own = std::array<T, kCount>;

  explicit HostBlock(size_t bytes) : shared_(bytes / sizeof(Quad)) {}

  // Shared memory starts as NaN.
  void start(int64_t number) {
    index = number;
    taken_ = 0;
    std::ranges::fill(shared_, Quad{NAN, NAN, NAN, NAN});
  }

  template <typename T>
  T* take(int count) {
    Quad* first = shared_.data() + std::exchange(taken_, taken_ + room<T>(count) / sizeof(Quad));
    TORCH_CHECK(taken_ <= shared_.size(), "stand-in: a job takes more shared memory than it said");
    return reinterpret_cast<T*>(first);
  }

  template <typename Body>
  void each(int count, const Body& body) const {
    for (int item = 0; item < count; ++item) {
      body(index % 2 == 0 ? item : count - 1 - item);
    }
  }

  template <typename Value>
  int list(int count, const Value& value, Entry* entries) const {
    int listed = 0;
    for (int item = 0; item < count; ++item) {
      if (const float own = value(item); own != 0) {
        entries[listed++] = {item, own};
      }
    }
    return listed;
  }

  static void lower(int64_t* place, int64_t value) { *place = std::min(*place, value); }

  int64_t index = 0;

 private:
  std::vector<Quad> shared_;
  size_t taken_ = 0;
};

template <typename One>
std::string run_blocks(const One& job) {
  TORCH_CHECK(job.blocks() >= 1 && job.shared_bytes() <= most_shared_bytes(),
              "stand-in: a GPU would refuse this launch");
  HostBlock<One::kThreads> block(job.shared_bytes());
  for (int64_t index = 0; index < job.blocks(); ++index) {
    block.start(index);
    job.run(block);
  }
  return c10::demangle_type<One>();
}

std::string run(const Job& job) {
  return std::visit([](const auto& one) { return run_blocks(one); }, job);
}

}  // namespace

void launch(const Job& job, void* /*stream*/) { stand_in::log().launches.push_back(run(job)); }

std::function<void(void*)> record(const std::vector<Job>& jobs) {
  return [jobs](void* /*stream*/) {
    std::ranges::for_each(jobs, run);
    stand_in::log().launches.emplace_back("a graph");
  };
}

// Those of an A100.
size_t most_shared_bytes() { return size_t{163} * 1024; }
int count_multiprocessors() { return 108; }

void* address_for_jobs(const void* data) { return stand_in::revealed(data); }

}  // namespace bndbm::ops::cuda
