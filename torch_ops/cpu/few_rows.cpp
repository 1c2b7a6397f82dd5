// Mean-field for a few rows, for which folding and packing the weights would be most of the work.
// Each pass reads each matrix once, where it lies: a band of its rows first gathers the signals of
// its units from above, and then sends their new values up.
#include "torch_ops/cpu/vector_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "torch_ops/cpu/few_rows.cpp"
#include <hwy/foreach_target.h>

#include "torch_ops/cpu/margins-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bndbm::ops::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t kBandUnits = 64;
// Threads take parts of a layer. Each part sums what it sends up, and these are added in order.
constexpr int64_t kPartUnits = 256;
constexpr int64_t kLeastWeightsForAThread = 1 << 14;

class Row {
 public:
  Row(const FewRowsCall& call, int64_t row) : call_(call), row_(row) {
    for (const FewRowsCall::Layer& layer : call.layers) {
      const int64_t size = padded<float>(std::ssize(layer.gain));
      float* both = workspace_.take<float>(2 * size);
      std::fill_n(both, 2 * size, 0.0F);
      sent_.push_back(both);
      from_below_.push_back(both + size);
      const float* values = sent_.size() == 1 ? call.visible.row(row) : layer.start;
      for (int64_t unit = 0; unit < std::ssize(layer.gain); unit += kLanes) {
        send(sent_.size() - 1, unit, load(values + unit, std::ssize(layer.gain) - unit));
      }
    }
  }

  void run() {
    run_margins({call_.weights[0], sent_[0], nullptr, nullptr, from_below_[1]});
    for (int64_t step = 0; step < (call_.weights.size() == 1 ? 1 : call_.steps); ++step) {
      for (size_t layer = 1; layer < call_.layers.size(); ++layer) {
        update(layer);
      }
    }
  }

 private:
  HWY_INLINE void send(size_t index, int64_t unit, Floats value) const {
    const FewRowsCall::Layer& layer = call_.layers[index];
    const int64_t available = std::ssize(layer.gain) - unit;
    const Floats offset = layer.offset == nullptr ? all(0) : load(layer.offset + unit, available);
    hn::Store(hn::Mul(hn::Sub(value, offset), load(&layer.gain[unit], available)), kFloats,
              sent_[index] + unit);
  }

  void update(size_t index) const {
    const int64_t units = std::ssize(call_.layers[index].gain);
    if (index == call_.weights.size()) {
      update_part(index, 0, units, nullptr);
      return;
    }
    const int64_t above = call_.weights[index].columns;
    Workspace workspace;
    const Output sums = take_matrix<float>(workspace, divide_up(units, kPartUnits), above);
    // A pass is so short that it pays only if there is work for all threads that it wakes.
    const int64_t cost =
        units * above >= kLeastWeightsForAThread * thread_count() ? kPartUnits * above : 0;
    parallel(sums.rows, cost, [&](int64_t begin, int64_t end) HWY_ATTR {
      for (int64_t part = begin; part < end; ++part) {
        std::fill(sums.row(part), sums.row(part + 1), 0.0F);
        update_part(index, part * kPartUnits, std::min((part + 1) * kPartUnits, units),
                    sums.row(part));
      }
    });
    for (int64_t unit = 0; unit < above; unit += kLanes) {
      Floats total = all(0);
      for (int64_t part = 0; part < sums.rows; ++part) {
        total = hn::Add(total, hn::Load(kFloats, sums.row(part) + unit));
      }
      hn::Store(total, kFloats, from_below_[index + 1] + unit);
    }
  }

  void update_part(size_t index, int64_t begin, int64_t end, float* to_above) const {
    const FewRowsCall::Layer& layer = call_.layers[index];
    const int64_t units = std::ssize(layer.gain);
    const bool is_top = to_above == nullptr;
    for (int64_t first = begin; first < end; first += kBandUnits) {
      const int64_t count = std::min(kBandUnits, units - first);
      HWY_ALIGN float from_above[kBandUnits] = {};
      MarginsCall band{};
      if (!is_top) {
        const Input weight = call_.weights[index];
        band = {{weight.row(first), units - first, weight.columns},
                sent_[index] + first,
                sent_[index + 1],
                from_above,
                nullptr};
        add_band<Sums::Rows>(band, 0, count, nullptr);
      }
      for (int64_t unit = first; unit < first + count; unit += kLanes) {
        const Floats arriving = hn::Add(hn::Load(kFloats, from_below_[index] + unit),
                                        hn::Load(kFloats, from_above + unit - first));
        const Floats value = sigmoid(hn::MulAdd(arriving, load(&layer.gain[unit], units - unit),
                                                load(&layer.bias[unit], units - unit)));
        store(value, call_.values[index - 1].row(row_) + unit, units - unit);
        send(index, unit, value);
      }
      if (!is_top) {
        add_band<Sums::Columns>(band, 0, count, to_above);
      }
    }
  }

  const FewRowsCall& call_;
  int64_t row_;
  Workspace workspace_;
  std::vector<float*> sent_;
  std::vector<float*> from_below_;
};

void few_rows(const FewRowsCall& call) {
  const Input first = call.weights[0];
  parallel(call.visible.rows, first.rows * first.columns, [&](int64_t begin, int64_t end) HWY_ATTR {
    for (int64_t row = begin; row < end; ++row) {
      Row(call, row).run();
    }
  });
}

}  // namespace
}  // namespace bndbm::ops::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bndbm::ops::cpu {

HWY_EXPORT(few_rows);

void run_few_rows(const FewRowsCall& call) { HWY_DYNAMIC_DISPATCH(few_rows)(call); }

}  // namespace bndbm::ops::cpu
#endif
