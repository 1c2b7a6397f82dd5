// How much of the cores this process really gets. Linux tells, and elsewhere it seems to get all.
#pragma once

#include <filesystem>
#include <optional>

namespace bndbm::ops::cpu {

/// The cores' worth of time that the control groups under `root` allow, rounded up.
std::optional<int> cpu_quota(const std::filesystem::path& root = "/");

/// Now and then, looks at how long the calling thread has had to wait for a core.
void look_for_crowding();

/// Whether a thread has found that to be much of its time, in the last few seconds.
bool is_crowded();

/// The core that the calling thread is on, or -1.
int present_core();

/// If the calling thread is on `core`, bars it from there until it is next asked to leave one.
/// Only the library's own threads may call this.
void leave_core(int core);

}  // namespace bndbm::ops::cpu
