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

constexpr int64_t kBandUnits = 32;
// Threads take parts of a layer. Each part sums what it sends up, and these are added in order.
constexpr int64_t kMostUnitsInAPart = 256;
constexpr int64_t kFewestWeightsForThreads = 1 << 16;

// Each layer below the top is a round of work. The top is so little that every thread that needs
// its values finds them for itself.
class Row {
 public:
  Row(const FewRowsCall& call, int64_t row) : call_(call), row_(row), top_(call.weights.size()) {
    layers_.reserve(top_);
    for (const Input& weight : call.weights) {
      const int64_t parts = divide_up(weight.rows, kMostUnitsInAPart);
      layers_.push_back({parts, divide_up(weight.rows, parts * kLanes) * kLanes,
                         workspace_.take<float>(padded<float>(weight.rows)),
                         take_matrix<float>(workspace_, 2 * parts, weight.columns)});
    }
    for (size_t index = 2; index < top_; ++index) {
      send(index, call.layers[index].start, 0, units(index), layers_[index].sent);
    }
  }

  void run() const {
    int64_t weights = 0;
    for (const Input& weight : call_.weights) {
      weights += weight.rows * weight.columns;
    }
    const int64_t most_parts = std::ranges::max(layers_, {}, &Layer::parts).parts;
    const int64_t shares =
        weights < kFewestWeightsForThreads ? 1 : std::min<int64_t>(thread_count(), most_parts);
    const auto between = static_cast<int64_t>(top_) - 1;
    in_rounds(1 + between * call_.steps, shares, [=, this](int64_t round, int64_t share) HWY_ATTR {
      const int64_t index = round == 0 ? 0 : 1 + (round - 1) % between;
      const int64_t parts = layers_[index].parts;
      update(index, round == 0 ? 0 : (round - 1) / between, divide_up(parts * share, shares),
             divide_up(parts * (share + 1), shares));
    });
    activate(top_, call_.steps - 1, 0, units(top_), nullptr, call_.values.back().row(row_));
  }

 private:
  struct Layer {
    int64_t parts;
    int64_t part_units;
    float* sent;
    Output sums;  // What each part sends up, in even passes and then in odd ones.
  };

  [[nodiscard]] int64_t units(size_t index) const { return std::ssize(call_.layers[index].gain); }

  [[nodiscard]] float* sums(size_t index, int64_t pass, int64_t part) const {
    return layers_[index].sums.row((index == 0 ? 0 : pass % 2 * layers_[index].parts) + part);
  }

  // Sets units [begin, end) of `sent` to what these `values` send.
  HWY_INLINE void send(size_t index, const float* values, int64_t begin, int64_t end,
                       float* sent) const {
    const FewRowsCall::Layer& layer = call_.layers[index];
    for_each_vector(end - begin, [=, gain = layer.gain.data(), offset = layer.offset](
                                     int64_t at, int64_t available) HWY_ATTR {
      const int64_t unit = begin + at;
      const Floats centre = offset == nullptr ? all(0) : load(offset + unit, available);
      const Floats centered = hn::Sub(load(values + unit, available), centre);
      hn::Store(hn::Mul(centered, load(gain + unit, available)), kFloats, sent + unit);
    });
  }

  // Sets units [begin, end) of `values`. If there is a `from_above`, it starts at `begin`.
  HWY_INLINE void activate(size_t index, int64_t pass, int64_t begin, int64_t end,
                           const float* from_above, float* values) const {
    const FewRowsCall::Layer& layer = call_.layers[index];
    const Input below{sums(index - 1, pass, 0), layers_[index - 1].parts,
                      layers_[index - 1].sums.columns};
    for_each_vector(end - begin, [=, gain = layer.gain.data(), bias = layer.bias.data()](
                                     int64_t at, int64_t available) HWY_ATTR {
      const int64_t unit = begin + at;
      Floats arriving = from_above == nullptr ? all(0) : hn::Load(kFloats, from_above + at);
      for (int64_t part = 0; part < below.rows; ++part) {
        arriving = hn::Add(arriving, hn::Load(kFloats, below.row(part) + unit));
      }
      const Floats signal =
          hn::MulAdd(arriving, load(gain + unit, available), load(bias + unit, available));
      store(sigmoid(signal), values + unit, available);
    });
  }

  // What the layer above sends down in this pass.
  const float* sent_from_above(size_t index, int64_t pass, Workspace& workspace) const {
    if (index + 1 < top_) {
      return layers_[index + 1].sent;
    }
    auto* own = workspace.take<float>(padded<float>(units(top_)));
    if (pass > 0) {
      activate(top_, pass - 1, 0, units(top_), nullptr, own);
    }
    send(top_, pass > 0 ? own : call_.layers[top_].start, 0, units(top_), own);
    return own;
  }

  void update(size_t index, int64_t pass, int64_t first_part, int64_t last_part) const {
    const Layer& layer = layers_[index];
    const Input weight = call_.weights[index];
    Workspace workspace;
    const float* above = index > 0 ? sent_from_above(index, pass, workspace) : nullptr;
    for (int64_t part = first_part; part < last_part; ++part) {
      float* to_above = sums(index, pass, part);
      std::fill_n(to_above, layer.sums.columns, 0.0F);
      const int64_t last = std::min((part + 1) * layer.part_units, weight.rows);
      for (int64_t begin = part * layer.part_units; begin < last; begin += kBandUnits) {
        const int64_t end = std::min(begin + kBandUnits, last);
        HWY_ALIGN float from_above[kBandUnits] = {};
        const MarginsCall band{{weight.row(begin), weight.rows - begin, weight.columns},
                               layer.sent + begin,
                               above,
                               from_above,
                               nullptr};
        if (index > 0) {
          add_band<Sums::Rows>(band, 0, end - begin, nullptr);
          activate(index, pass, begin, end, from_above, call_.values[index - 1].row(row_));
        }
        send(index, index > 0 ? call_.values[index - 1].row(row_) : call_.visible.row(row_), begin,
             end, layer.sent);
        add_band<Sums::Columns>(band, 0, end - begin, to_above);
      }
    }
  }

  const FewRowsCall& call_;
  int64_t row_;
  size_t top_;
  Workspace workspace_;
  std::vector<Layer> layers_;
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
