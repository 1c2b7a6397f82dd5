// Kernels for a layer of softmax groups, whose states are nearly all 0.
#include <atomic>
#include <bit>
#include <cmath>
#include <utility>

#include "torch_ops/cpu/vector_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "torch_ops/cpu/groups.cpp"
#include <hwy/foreach_target.h>

#include "torch_ops/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bndbm::ops::cpu::HWY_NAMESPACE {
namespace {

struct Normalizer {
  float top;    // The largest signal.
  float total;  // Of exp(signal - top).
};

HWY_INLINE Normalizer softmax(const float* signal, int64_t size, float* means) {
  const auto used = [size](int64_t unit) HWY_ATTR { return hn::FirstN(kFloats, size - unit); };
  // A lone unit can also be off, with a signal of 0.
  Floats top = all(size == 1 ? 0 : signal[0]);
  for (int64_t unit = 0; unit < size; unit += kLanes) {
    top = hn::Max(top, hn::IfThenElse(used(unit), load(signal + unit, size - unit), top));
  }
  top = hn::MaxOfLanes(kFloats, top);
  const auto terms = [&](int64_t unit) HWY_ATTR {
    const Floats some = load(signal + unit, size - unit);
    return hn::IfThenElseZero(used(unit), keep_nan(some, exp_minus(hn::Sub(top, some))));
  };
  Floats totals = size == 1 ? hn::IfThenElseZero(used(0), exp_minus(top)) : all(0);
  for (int64_t unit = 0; unit < size; unit += kLanes) {
    totals = hn::Add(totals, terms(unit));
  }
  const float total = sum(totals);
  for (int64_t unit = 0; unit < size; unit += kLanes) {
    store(hn::Mul(terms(unit), all(1 / total)), means + unit, size - unit);
  }
  return {hn::GetLane(top), total};
}

void group_softmax(Input signal, Groups groups, Output means, double* log_normalizers) {
  parallel(signal.rows, 4 * signal.columns, [&](int64_t begin, int64_t end) HWY_ATTR {
    for (int64_t row = begin; row < end; ++row) {
      double logs = 0;
      double product = 1;  // Of the totals, so that few logarithms are taken.
      int64_t first = 0;
      for (const int64_t size : groups) {
        const Normalizer found = softmax(signal.row(row) + first, size, means.row(row) + first);
        first += size;
        logs += found.top;
        product *= found.total;
        if (product > 1e250) {
          logs += std::log(std::exchange(product, 1));
        }
      }
      log_normalizers[row] = logs + std::log(product);
    }
  });
}

void group_draw(const DrawCall& call, Groups groups) {
  const int64_t units = call.input.columns;
  parallel(call.input.rows, 4 * units, [&](int64_t begin, int64_t end) HWY_ATTR {
    Workspace workspace;
    auto* sums = workspace.take<float>(units);
    for (int64_t row = begin; row < end; ++row) {
      const element::Key key = element::row_key(call.seed, call.first_row + row);
      std::fill_n(call.states.row(row), units, 0.0F);
      int64_t first = 0;
      for (const int64_t size : groups) {
        float total = 0;
        for (int64_t unit = 0; unit < size; ++unit) {
          sums[unit] = total += call.input.row(row)[first + unit];
        }
        const float mark = element::uniform(key, first) * (size == 1 ? 1 : total);
        const int64_t passed =
            std::count_if(sums, sums + size, [mark](float sum) { return sum <= mark; });
        if (mark < total) {
          call.states.row(row)[first + passed] = 1;
        }
        first += size;
      }
    }
  });
}

bool rows_fit(Input rows, Groups groups, float least, float most, bool gaps) {
  std::atomic<bool> all_fit = true;
  parallel(rows.rows, rows.columns, [&](int64_t begin, int64_t end) HWY_ATTR {
    Flags outside = hn::FirstN(kFloats, 0);
    bool fit = true;
    for (const float* first = rows.row(begin); first < rows.row(end);) {
      for (const int64_t size : groups) {
        Floats totals = all(0);
        for_each_vector(size, [&](int64_t unit, int64_t available) HWY_ATTR {
          const Floats some = load(rows, first + unit, available);
          outside = hn::Or(outside, hn::Or(hn::Lt(some, all(least)), hn::Gt(some, all(most))));
          totals = hn::Add(totals, some);
        });
        const float total = sum(totals);
        fit &= std::isnan(total) ? gaps && std::all_of(first, first + size,
                                                       [](float one) { return std::isnan(one); })
                                 : size == 1 || std::abs(total - 1) < element::kRoundingOfAGroup;
        first += size;
      }
    }
    if (!fit || !hn::AllFalse(kFloats, outside)) {
      all_fit = false;
    }
  });
  return all_fit;
}

// Calls `visit(index, value)` for the values of [begin, end) that are not 0, in order.
template <typename Visit>
HWY_INLINE void for_each_nonzero(const float* values, int64_t begin, int64_t end,
                                 const Visit& visit) {
  for (int64_t first = begin; first < end; first += kLanes) {
    const Flags zeros = hn::Eq(load(values + first, end - first), all(0));
    for (uint32_t bits = bits_of(hn::Not(zeros)); bits != 0; bits &= bits - 1) {
      const int64_t index = first + std::countr_zero(bits);
      visit(index, values[index]);
    }
  }
}

HWY_INLINE void add_scaled(const float* from, float scale, float* to, int64_t size) {
  for (int64_t column = 0; column < size; column += kLanes) {
    const int64_t left = size - column;
    store(hn::MulAdd(load(from + column, left), all(scale), load(to + column, left)), to + column,
          left);
  }
}

// A thread owns rows of the result, and adds to each in the order of the weight's rows.
void sparse_product(const ProductCall& call) {
  const int64_t width = call.result.columns;
  parallel(call.result.rows, call.weight.rows + width, [&](int64_t begin, int64_t end) HWY_ATTR {
    for (int64_t row = begin; row < end; ++row) {
      call.bias != nullptr ? std::copy_n(call.bias, width, call.result.row(row))
                           : std::fill_n(call.result.row(row), width, 0.0F);
      if (!call.transposed) {
        for_each_nonzero(call.states.row(row), 0, call.weight.rows,
                         [&](int64_t inner, float value) HWY_ATTR {
                           add_scaled(call.weight.row(inner), value, call.result.row(row), width);
                         });
      }
    }
    for (int64_t inner = 0; call.transposed && inner < call.weight.rows; ++inner) {
      for_each_nonzero(call.states.row(inner), begin, end, [&](int64_t row, float value) HWY_ATTR {
        add_scaled(call.weight.row(inner), value, call.result.row(row), width);
      });
    }
  });
}

}  // namespace
}  // namespace bndbm::ops::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bndbm::ops::cpu {

HWY_EXPORT(group_softmax);
HWY_EXPORT(group_draw);
HWY_EXPORT(rows_fit);
HWY_EXPORT(sparse_product);

void run_group_softmax(Input signal, Groups groups, Output means, double* log_normalizers) {
  HWY_DYNAMIC_DISPATCH(group_softmax)(signal, groups, means, log_normalizers);
}

void run_group_draw(const DrawCall& call, Groups groups) {
  HWY_DYNAMIC_DISPATCH(group_draw)(call, groups);
}

bool run_rows_fit(Input rows, Groups groups, float least, float most, bool gaps) {
  return HWY_DYNAMIC_DISPATCH(rows_fit)(rows, groups, least, most, gaps);
}

void run_sparse_product(const ProductCall& call) { HWY_DYNAMIC_DISPATCH(sparse_product)(call); }

}  // namespace bndbm::ops::cpu
#endif
