// All that the back end asks of a device. runtime.cu has it for a GPU, and the tests have it for a
// stand-in that runs each job on the host. Each call is for the current device.
#pragma once

#include <functional>
#include <variant>
#include <vector>

#include "torch_ops/cuda/jobs/ascent.h"
#include "torch_ops/cuda/jobs/chains.h"
#include "torch_ops/cuda/jobs/mean_field.h"
#include "torch_ops/cuda/jobs/normalization.h"
#include "torch_ops/cuda/jobs/products.h"

namespace bndbm::ops::cuda {

using Job = std::variant<Ascend, Chains, ColumnSums, Contrast, Draw, Fold, KeepInput,
                         LogNormalizers, MeanField, NoteStrays, OverNorm, Product, Pull,
                         ScaleAscent, Track, Transpose, Uniform>;

/// Queues a job on a CUDA stream, without waiting.
void launch(const Job& job, void* stream);

/// A function that queues all `jobs` on a stream, in order, as one CUDA graph.
std::function<void(void* stream)> record(const std::vector<Job>& jobs);

/// The most shared memory that a block can have.
size_t most_shared_bytes();

/// How many of the largest blocks run at one time.
int count_multiprocessors();

/// Where jobs find the data of a tensor.
void* address_for_jobs(const void* data);

}  // namespace bndbm::ops::cuda
