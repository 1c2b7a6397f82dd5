#pragma once

#include <bndbm/io/model.h>

namespace bndbm {

/// The convolutional machine that `model` is or holds, or else null.
const ConvDBMImpl* conv_body(const AnyModel& model);

}  // namespace bndbm
