// Keeps the host program's settings out of our arithmetic, for one thread and one scope.
#pragma once

#include <ATen/Context.h>
#include <ATen/core/grad_mode.h>
#include <c10/core/impl/LocalDispatchKeySet.h>

namespace bndbm {

/// No autocast and no TF32: likelihoods need every bit of their dtype.
struct FullPrecision {
  c10::impl::ExcludeDispatchKeyGuard no_autocast{c10::autocast_dispatch_keyset};
  at::NoTF32Guard no_tf32;
};

/// That, and no graph. Public functions that autograd need not see through start with one.
struct PlainMath {
  FullPrecision precision;
  at::NoGradGuard no_grad;
};

}  // namespace bndbm
