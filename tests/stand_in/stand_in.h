// Two GPUs in name only, for a LibTorch that has none. BNDBM_TEST_DEVICE=cuda turns them on, and
// cuda:N only that one.
//
// Their tensors fault when the host reads them. ATen's ops run on the CPU, and the library's own
// jobs block by block. That finds tensors on the wrong device, waits and errors in the jobs' logic.
// It says nothing of speed, nor of what only real threads can get wrong.
#pragma once

#include <string>
#include <vector>

namespace bndbm::stand_in {

bool is_on();

/// What this thread has asked of the GPUs, by the names of the ops and jobs.
struct Log {
  std::vector<std::string> launches;  ///< Kernels, copies and whole graphs.
  std::vector<std::string> waits;
};
Log& log();

/// The address by which the host may read memory of the current GPU. Throws for any other.
void* revealed(const void* address);

int current_device();

}  // namespace bndbm::stand_in
