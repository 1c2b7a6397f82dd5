#include "src/io/histograms.h"

#include <ATen/CPUGeneratorImpl.h>

#include "src/io/typed/bins.h"
#include "src/io/typed/notation.h"
#include "src/nn/input.h"
#include "src/nn/schema.h"

namespace bndbm {
namespace {

std::vector<double> as_vector(const at::Tensor& values) {
  const at::Tensor dense = values.contiguous();
  return c10::ArrayRef(dense.const_data_ptr<double>(), dense.numel()).vec();
}

// `shares` is [2, states]: the real ones, and the synthetic. The rarest states share one bar.
Histogram of_states(const ColumnType& type, at::Tensor shares) {
  constexpr int64_t kMostBars = 8;
  shares = shares.size(1) == 1 ? at::cat({1 - shares, shares}, 1) : shares;
  const at::Tensor order = shares[0].argsort(/*stable=*/true, 0, /*descending=*/true);
  const int64_t shown = shares.size(1) > kMostBars ? kMostBars - 1 : shares.size(1);
  Histogram histogram;
  for (int64_t rank = 0; rank < shown; ++rank) {
    histogram.labels.push_back(type.states[order[rank].item<int64_t>()]);
  }
  at::Tensor bars = shares.index_select(1, order.slice(0, 0, shown));
  if (shown < shares.size(1)) {
    histogram.labels.emplace_back("all others");
    bars = at::cat({bars, 1 - bars.sum(1, true)}, 1);
  }
  return {"", histogram.labels, as_vector(bars[0]), as_vector(bars[1])};
}

// The outer half percent on each side counts towards the end bars.
Histogram of_numbers(const ColumnType& type, const at::Tensor& shares) {
  constexpr int64_t kBars = 24;
  constexpr int64_t kPointsInABin = 32;
  std::vector<double> values;
  for (const Bin& bin : type.bins) {
    for (int64_t point = 0; point < kPointsInABin; ++point) {
      values.push_back(value_at(bin, (static_cast<double>(point) + 0.5) / kPointsInABin));
    }
  }
  const at::Tensor masses = shares.repeat_interleave(kPointsInABin, 1) / kPointsInABin;
  const auto quantile = [&](double share) {
    return values[std::min<size_t>(masses[0].cumsum(0).lt(share).sum().item<int64_t>(),
                                   values.size() - 1)];
  };
  const double low = quantile(0.005);
  const double high = quantile(0.995);
  const at::Tensor places =
      ((at::tensor(values) - low) / (high - low) * kBars).nan_to_num().clamp(0, kBars - 1);
  const at::Tensor bars = shares.new_zeros({2, kBars}).index_add_(1, places.to(at::kLong), masses);
  return {"",
          {format_value(low, type), format_value(high, type)},
          as_vector(bars[0]),
          as_vector(bars[1])};
}

}  // namespace

std::vector<Histogram> column_histograms(const DBM& model, const Rows& rows) {
  constexpr size_t kMostColumns = 100;
  constexpr int64_t kRows = 3000;
  const Schema& schema = model->options.schema();
  const at::Tensor samples =
      model->sample_probabilities(kRows, 500, at::detail::createCPUGenerator(0));
  const at::Tensor shares =
      at::stack({spread_rows(rows, kRows).nanmean(0).nan_to_num().to(at::kDouble),
                 samples.mean(0).to(at::kCPU, at::kDouble)});
  std::vector<Histogram> histograms;
  int64_t first = 0;
  for (size_t column = 0; column < schema.types.size() && histograms.size() < kMostColumns;
       ++column) {
    const ColumnType& type = schema.types[column];
    if (type.count_units() > 0) {
      const at::Tensor own = shares.narrow(1, first, type.count_units());
      histograms.push_back(type.kind == ColumnKind::Number ? of_numbers(type, own)
                                                           : of_states(type, own));
      histograms.back().name = column_name(schema, column);
      first += type.count_units();
    }
  }
  return histograms;
}

}  // namespace bndbm
