#pragma once

#include <bndbm/measures/health.h>

namespace bndbm {

/// `layer_health` of `rows` that have been checked.
std::vector<LayerHealth> health_of(const DBMImpl& model, const at::Tensor& rows);

}  // namespace bndbm
