// All that a run holds between two steps, and its form as a safetensors file.
#pragma once

#include <bndbm/nn/rows.h>
#include <bndbm/ops.h>

#include "src/storage/stored.h"

namespace bndbm {

constexpr const char* kNotACheckpoint =
    "this is not a checkpoint; give the checkpoint a name of its own";

/// What must be equal for one run to go on from another, by name.
using Settings = std::map<std::string, std::string>;

/// A run's state besides its model. Each draw follows from the key and the count of steps.
struct Memory {
  RandomKey key;
  int64_t steps = 0;      ///< Over every call, not counting pretraining.
  int64_t layer = 0;      ///< The layer being pretrained, or 0.
  int64_t done = 0;       ///< The steps done of that pretraining, or of this call of `fit`.
  bool finished = false;  ///< Whether that call has taken its last step.
  NamedTensors tensors;   ///< Velocities and the like, equal on all ranks.
  Tensors chains;         ///< Each layer's states in this rank's persistent chains.
};

/// The shape and a checksum of the values, however they are stored.
std::string fingerprint(const Rows& rows);

/// `memory` holds the chains of all ranks.
std::string format_checkpoint(const torch::nn::Module& model, const Memory& memory,
                              const Settings& settings);

/// Fills `model` and returns the memory. Throws, saying what differs, unless the settings are
/// equal.
Memory restore_checkpoint(std::string_view bytes, torch::nn::Module& model,
                          const Settings& settings);

/// Both throw unless `bytes` are a checkpoint.
Settings settings_in(std::string_view bytes);
bool is_of_finished_run(std::string_view bytes);

}  // namespace bndbm
