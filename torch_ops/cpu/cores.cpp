#include "torch_ops/cpu/cores.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <fstream>
#include <string>

namespace bndbm::ops::cpu {
namespace {

using Clock = std::chrono::steady_clock;

std::atomic<Clock::time_point> crowded_until;

// Version 2 of control groups writes no limit as "max", and version 1 as -1.
double quota_in(const std::filesystem::path& group) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? quota / period : INFINITY;
}

}  // namespace

std::optional<int> cpu_quota(const std::filesystem::path& root) {
  double least = INFINITY;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, path);) {
    if (controllers.empty() || ("," + controllers + ",").find(",cpu,") != std::string::npos) {
      // Each group above ours limits it too. A container sees its own as the highest.
      std::filesystem::path group = root / "sys/fs/cgroup" / controllers;
      least = std::min(least, quota_in(group));
      for (const auto& name : std::filesystem::path(path).relative_path()) {
        least = std::min(least, quota_in(group /= name));
      }
    }
  }
  return std::isfinite(least) ? std::optional(static_cast<int>(std::ceil(least))) : std::nullopt;
}

void look_for_crowding() {
  constexpr std::chrono::milliseconds kInterval(40);
  // One crowded interval may be a passing program.
  constexpr int kIntervalsInARow = 2;
  constexpr std::chrono::seconds kMemory(3);
  thread_local Clock::time_point last_look;
  thread_local int64_t last_wait = 0;
  thread_local int streak = 0;
  const auto now = Clock::now();
  if (now - last_look < kInterval) {
    return;
  }
  int64_t ran = 0;
  int64_t waited = 0;
  std::ifstream("/proc/thread-self/schedstat") >> ran >> waited;
  streak = std::chrono::nanoseconds(waited - last_wait) > (now - last_look) / 5 ? streak + 1 : 0;
  if (streak >= kIntervalsInARow) {
    crowded_until = now + kMemory;
  }
  last_look = now;
  last_wait = waited;
}

bool is_crowded() { return Clock::now() < crowded_until.load(); }

#ifdef __linux__

int present_core() { return sched_getcpu(); }

void leave_core(int core) {
  thread_local const cpu_set_t allowed = [] {
    cpu_set_t cores{};
    sched_getaffinity(0, sizeof(cores), &cores);
    return cores;
  }();
  if (core >= 0 && core == present_core()) {
    cpu_set_t others = allowed;
    CPU_CLR(core, &others);
    // It refuses an empty set, and the thread then stays.
    sched_setaffinity(0, sizeof(others), &others);
  }
}

#else

int present_core() { return -1; }
void leave_core(int /*core*/) {}

#endif

}  // namespace bndbm::ops::cpu
