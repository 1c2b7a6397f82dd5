// Filters, their sigmoids and pooling in one pass. A thread takes a few rows of an image's patches
// through one panel of filters after another, so that the full maps never exist.
#include <cmath>

#include "torch_ops/cpu/vector_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "torch_ops/cpu/filters.cpp"
#include <hwy/foreach_target.h>

#include "torch_ops/cpu/dense-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bndbm::ops::cpu::HWY_NAMESPACE {
namespace {

// The columns of each row of a pooling matrix outside which it is 0.
std::vector<std::pair<int64_t, int64_t>> spans_of(Input matrix) {
  std::vector<std::pair<int64_t, int64_t>> spans(matrix.rows, {0, matrix.columns});
  for (int64_t row = 0; row < matrix.rows; ++row) {
    auto& [first, end] = spans[row];
    for (; first < end && matrix.row(row)[first] == 0; ++first) {
    }
    for (; first < end && matrix.row(row)[end - 1] == 0; --end) {
    }
  }
  return spans;
}

class Filtering {
 public:
  explicit Filtering(const FilterCall& call)
      : call_(call),
        depth_(call.weight.rows),
        across_(call.width - call.side + 1),
        stride_(padded<float>(depth_ + kLanes)),
        panels_(workspace_.take<float>((depth_ + 1) * padded<float>(call.weight.columns))),
        patches_(workspace_.take<float>(kTileRows * across_ * stride_)),
        values_(workspace_.take<float>(kTileRows * across_ * kTileWidth)) {
    for (const PoolingCall& pooling : call.poolings) {
      spans_.push_back(spans_of(pooling.across));
    }
    // The bias is the last row of each panel.
    for_each_panel(call.weight.columns, [&](int64_t left, int64_t width) HWY_ATTR {
      float* to = panel(left);
      for (int64_t row = 0; row <= depth_; ++row) {
        const float* from = row < depth_ ? call.weight.row(row) : call.bias;
        for (int64_t column = left; column < left + width; column += kLanes, to += kLanes) {
          hn::Store(load(from + column, call.weight.columns - column), kFloats, to);
        }
      }
    });
  }

  void run(int64_t image) const {
    for (const PoolingCall& pooling : call_.poolings) {
      std::fill_n(pooling.result.row(image), pooling.result.columns, 0.0F);
    }
    const int64_t down = call_.height - call_.side + 1;
    for (int64_t top = 0; top < down; top += kTileRows) {
      const int64_t rows = std::min<int64_t>(kTileRows, down - top);
      for (int64_t place = 0; place < rows * across_; ++place) {
        cut(image, top + place / across_, place % across_, patches_ + place * stride_);
      }
      for_each_panel(call_.weight.columns, [&](int64_t left, int64_t width) HWY_ATTR {
        filter(rows * across_, left, width);
        with_constant<kTileVectors>(width / kLanes, [&](auto vectors) HWY_ATTR {
          for (size_t index = 0; index < call_.poolings.size(); ++index) {
            for (int64_t row = 0; row < rows; ++row) {
              pool<vectors>(index, image, top + row, values_ + row * across_ * kTileWidth, left);
            }
          }
        });
      });
    }
  }

 private:
  [[nodiscard]] float* panel(int64_t left) const { return panels_ + left * (depth_ + 1); }

  void cut(int64_t image, int64_t top, int64_t left, float* patch) const {
    const int64_t length = call_.side * call_.channels;
    for (int64_t row = 0; row < call_.side; ++row) {
      std::copy_n(call_.maps.row(image) + ((top + row) * call_.width + left) * call_.channels,
                  length, patch + row * length);
    }
    if (call_.floor) {
      normalize(patch, static_cast<float>(*call_.floor));
    }
  }

  void normalize(float* patch, float floor) const {
    const float share = 1 / static_cast<float>(depth_);
    Floats sums = all(0);
    for (int64_t at = 0; at < depth_; at += kLanes) {
      sums = hn::Add(sums, load(patch + at, depth_ - at));
    }
    const float mean = sum(sums) * share;
    hn::StoreU(all(mean), kFloats, patch + depth_);
    Floats squares = all(0);
    for (int64_t at = 0; at < depth_; at += kLanes) {
      const Floats deviation = hn::Sub(hn::Load(kFloats, patch + at), all(mean));
      squares = hn::MulAdd(deviation, deviation, squares);
    }
    const Floats factor = all(1 / std::sqrt(sum(squares) * share + floor));
    for (int64_t at = 0; at < depth_; at += kLanes) {
      hn::Store(hn::Mul(hn::Sub(hn::Load(kFloats, patch + at), all(mean)), factor), kFloats,
                patch + at);
    }
  }

  // The sigmoids have a loop of their own, since a tile leaves them no registers.
  void filter(int64_t places, int64_t left, int64_t width) const {
    const Term term{patches_, stride_, 1, panel(left), width, depth_};
    multiply({&term, 1}, 0, places, width,
             [values = values_](int64_t place, int64_t offset, Floats signal)
                 HWY_ATTR { hn::Store(signal, kFloats, values + place * kTileWidth + offset); });
    for (int64_t offset = 0; offset < width; offset += kLanes) {
      const Floats bias = hn::Load(kFloats, panel(left) + depth_ * width + offset);
      float* value = values_ + offset;
      for (int64_t place = 0; place < places; ++place, value += kTileWidth) {
        hn::Store(sigmoid(hn::Add(hn::Load(kFloats, value), bias)), kFloats, value);
      }
    }
  }

  // Adds the `values` of one `row` of places to the cells that they count in.
  template <int kVectors>
  void pool(size_t index, int64_t image, int64_t row, const float* values, int64_t left) const {
    const auto& [down, across, result] = call_.poolings[index];
    const int64_t filters = call_.weight.columns;
    for (int64_t cell = 0; cell < across.rows; ++cell) {
      Floats sums[kVectors];
      for (int vector = 0; vector < kVectors; ++vector) {
        sums[vector] = all(0);
      }
      for (auto [place, end] = spans_[index][cell]; place < end; ++place) {
        for (int vector = 0; vector < kVectors; ++vector) {
          sums[vector] = hn::MulAdd(
              all(across.row(cell)[place]),
              hn::Load(kFloats, values + place * kTileWidth + vector * kLanes), sums[vector]);
        }
      }
      for (int64_t band = 0; band < down.rows; ++band) {
        const float share = down.row(band)[row];
        float* to = result.row(image) + (band * across.rows + cell) * filters;
        for (int vector = 0; share != 0 && vector < kVectors; ++vector) {
          const int64_t at = left + vector * kLanes;
          store(hn::MulAdd(all(share), sums[vector], load(to + at, filters - at)), to + at,
                filters - at);
        }
      }
    }
  }

  const FilterCall& call_;
  Workspace workspace_;
  int64_t depth_;
  int64_t across_;
  int64_t stride_;
  float* panels_;
  float* patches_;
  float* values_;
  std::vector<std::vector<std::pair<int64_t, int64_t>>> spans_;
};

void filter_and_pool(const FilterCall& call) {
  share_out(call.maps.rows, least_piece(call.weight.rows * call.weight.columns),
            [&](Pieces& pieces) HWY_ATTR {
              const Filtering filtering(call);
              do {
                for (int64_t image = pieces.begin; image < pieces.end; ++image) {
                  filtering.run(image);
                }
              } while (pieces.next());
            });
}

}  // namespace
}  // namespace bndbm::ops::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bndbm::ops::cpu {

HWY_EXPORT(filter_and_pool);

void run_filter_and_pool(const FilterCall& call) { HWY_DYNAMIC_DISPATCH(filter_and_pool)(call); }

}  // namespace bndbm::ops::cpu
#endif
