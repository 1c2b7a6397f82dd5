// Kernels that visit each element once: draws, softplus sums and the parameter update.
#include "torch_ops/cpu/vector_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "torch_ops/cpu/elementwise.cpp"
#include <hwy/foreach_target.h>

#include "torch_ops/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bndbm::ops::cpu::HWY_NAMESPACE {
namespace {

void draw(const DrawCall& call) {
  const int64_t units = call.input.columns;
  parallel(call.input.rows, units, [&](int64_t begin, int64_t end) HWY_ATTR {
    for (int64_t row = begin; row < end; ++row) {
      Uniforms uniforms(call.seed, call.first_row + row);
      const float* inputs = call.input.row(row);
      float* states = call.states.row(row);
      for (int64_t unit = 0; unit < units; unit += kLanes) {
        const Floats input = load(inputs + unit, units - unit);
        const Flags on = call.is_signal
                             ? hn::And(uniforms.sigmoid_draw(input), hn::Eq(input, input))
                             : hn::Lt(uniforms.next(), input);
        store(ones_where(on), states + unit, units - unit);
      }
    }
  });
}

void fill_uniform(int64_t seed, int64_t first_row, Output numbers) {
  parallel(numbers.rows, numbers.columns, [&](int64_t begin, int64_t end) HWY_ATTR {
    for (int64_t row = begin; row < end; ++row) {
      Uniforms uniforms(seed, first_row + row);
      for (int64_t unit = 0; unit < numbers.columns; unit += kLanes) {
        store(uniforms.next(), numbers.row(row) + unit, numbers.columns - unit);
      }
    }
  });
}

// log(1 + e) = 2 atanh(z) with z = e / (2 + e). Here z <= 1/3, so seven terms reach float32.
HWY_INLINE Floats softplus(Floats signal) {
  const Floats small = exp_minus(hn::Abs(signal));
  const Floats z = hn::Div(small, hn::Add(small, all(2)));
  Floats series = all(2.0F / 13);
  for (const float coefficient : {2.0F / 11, 2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3, 2.0F}) {
    series = hn::MulAdd(series, hn::Mul(z, z), all(coefficient));
  }
  return keep_nan(signal, hn::MulAdd(series, z, hn::Max(all(0), signal)));
}

void softplus_sum(Input signal, double* sums) {
  parallel(signal.rows, signal.columns, [&](int64_t begin, int64_t end) HWY_ATTR {
    for (int64_t row = begin; row < end; ++row) {
      Floats total = all(0);
      for (int64_t unit = 0; unit < signal.columns; unit += kLanes) {
        const int64_t available = std::min(signal.columns - unit, kLanes);
        const Floats terms = softplus(load(signal.row(row) + unit, available));
        total = hn::Add(total, hn::IfThenElseZero(hn::FirstN(kFloats, available), terms));
      }
      HWY_ALIGN float lanes[kLanes];
      hn::Store(total, kFloats, lanes);
      sums[row] = 0;
      for (const float lane : lanes) {
        sums[row] += lane;
      }
    }
  });
}

// The compiler vectorizes these loops. Threads take whole blocks, so that an element meets the
// same instructions however the work is split.
void ascend(float* parameter, const float* gradient, float* velocity, int64_t size,
            element::Ascent ascent) {
  constexpr int64_t kElements = 1024;
  parallel(divide_up(size, kElements), kElements, [&](int64_t begin, int64_t end) HWY_ATTR {
    const int64_t last = std::min(end * kElements, size);
    if (velocity == nullptr) {
      for (int64_t i = begin * kElements; i < last; ++i) {
        element::ascend(parameter[i], gradient[i], nullptr, ascent);
      }
    } else {
      for (int64_t i = begin * kElements; i < last; ++i) {
        element::ascend(parameter[i], gradient[i], &velocity[i], ascent);
      }
    }
  });
}

}  // namespace
}  // namespace bndbm::ops::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bndbm::ops::cpu {

HWY_EXPORT(draw);
HWY_EXPORT(fill_uniform);
HWY_EXPORT(softplus_sum);
HWY_EXPORT(ascend);

void run_draw(const DrawCall& call) { HWY_DYNAMIC_DISPATCH(draw)(call); }

void run_uniform(int64_t seed, int64_t first_row, Output numbers) {
  HWY_DYNAMIC_DISPATCH(fill_uniform)(seed, first_row, numbers);
}

void run_softplus_sum(Input signal, double* sums) {
  HWY_DYNAMIC_DISPATCH(softplus_sum)(signal, sums);
}

void run_ascend(float* parameter, const float* gradient, float* velocity, int64_t size,
                element::Ascent ascent) {
  HWY_DYNAMIC_DISPATCH(ascend)(parameter, gradient, velocity, size, ascent);
}

}  // namespace bndbm::ops::cpu
#endif
