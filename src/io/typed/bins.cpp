#include "src/io/typed/bins.h"

#include <ATen/core/functional.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <set>

#include "src/io/typed/notation.h"
#include "src/nn/schema.h"

namespace bndbm {
namespace {

using Sorted = c10::ArrayRef<double>;

double quantile(Sorted values, double share) {
  return values[std::lround(share * static_cast<double>(values.size() - 1))];
}

// The largest step that nine values in ten are multiples of.
double step_of(Sorted values) {
  std::vector<int64_t> decimals = c10::fmap(values, decimals_of);
  std::ranges::sort(decimals);
  const int64_t usual = decimals[decimals.size() * 9 / 10];
  if (usual > kMostDecimals) {
    return 0;
  }
  const double power = std::pow(10, usual);
  int64_t divisor = 0;
  for (const double value : values) {
    if (decimals_of(value) <= usual && std::abs(value) * power < 1e18) {
      divisor = std::gcd(divisor, std::llround(value * power));
    }
  }
  return static_cast<double>(divisor) / power;
}

Bin bin_for(Sorted values) {
  constexpr int kIntervals = 8;
  Bin bin{0, {values.front()}, step_of(values)};
  for (const double value : values) {
    bin.mean += value / static_cast<double>(values.size());
  }
  bin.mean = std::clamp(bin.mean, values.front(), values.back());
  for (int index = 1; index <= kIntervals && values.front() < values.back(); ++index) {
    bin.quantiles.push_back(quantile(values, static_cast<double>(index) / kIntervals));
  }
  return bin;
}

// Where in `values` the bins begin. Equal values share a bin, and have it alone if they would fill
// it.
std::set<size_t> starts_of(Sorted values) {
  const auto count = static_cast<double>(values.size());
  const double bins = std::round(std::clamp(2 * std::cbrt(count), 8.0, 64.0));
  std::set<size_t> runs;
  std::set<size_t> starts{0, values.size()};
  for (size_t first = 0, end = 0; first < values.size(); first = end) {
    end = std::ranges::upper_bound(values, values[first]) - values.begin();
    runs.insert({first, end});
    if (static_cast<double>(end - first) >= count / bins) {
      starts.insert({first, end});
    }
  }
  if (static_cast<double>(runs.size() - 1) <= bins) {
    return runs;
  }
  constexpr double kTailShare = 0.8;
  // Bins hold fewer values towards the tails, where values lie farther apart.
  for (int index = 1; index < static_cast<int>(std::ceil(bins)); ++index) {
    const double share =
        std::lerp(index / bins, (1 - std::cos(std::numbers::pi * index / bins)) / 2, kTailShare);
    starts.insert(*runs.lower_bound(std::lround(share * count)));
  }
  return starts;
}

double rounded(const Bin& bin, double value) {
  if (bin.step > 0) {
    // A whole number over a power of ten is the float nearest to that decimal.
    const double power = std::pow(10, decimals_of(bin.step));
    value = std::round(value / bin.step) * std::round(bin.step * power) / power;
  }
  return std::clamp(value, bin.quantiles.front(), bin.quantiles.back());
}

}  // namespace

ColumnType binned(std::vector<double> values) {
  std::ranges::sort(values);
  // Values beyond two fences get bins of their own, even if none lies there yet, so that they score
  // low.
  const double low = quantile(values, 0.01);
  const double high = quantile(values, 0.99);
  const double reach = high > low ? high - low : values.back() - values.front();
  const std::array fences{low - reach, high + reach};
  std::set<size_t> starts = starts_of(values);
  starts.insert(std::ranges::lower_bound(values, fences[0]) - values.begin());
  starts.insert(std::ranges::upper_bound(values, fences[1]) - values.begin());

  ColumnType type{ColumnKind::Number};
  const auto add = [&](double edge, Sorted own) {
    type.edges.insert(type.edges.end(), type.bins.empty() ? 0 : 1, edge);
    type.bins.push_back(bin_for(own));
  };
  if (fences[0] < values.front() && std::isfinite(fences[0])) {
    add(0, values.front());
  }
  for (auto start = starts.begin(); *start < values.size(); ++start) {
    const double before = values[std::max<size_t>(*start, 1) - 1];
    // Halfway between two neighbouring floats may be the lower one.
    const double edge =
        std::max(std::midpoint(before, values[*start]), std::nextafter(before, INFINITY));
    add(*start == 0 ? fences[0] : edge, Sorted(values).slice(*start, *std::next(start) - *start));
  }
  if (fences[1] > values.back() && std::isfinite(fences[1])) {
    add(fences[1], values.back());
  }
  return type;
}

int64_t bin_of(const ColumnType& type, double value) {
  return std::ranges::upper_bound(type.edges, value) - type.edges.begin();
}

double value_at(const Bin& bin, double share) {
  const double place = share * static_cast<double>(bin.quantiles.size() - 1);
  const auto index = static_cast<size_t>(place);
  const double next = bin.quantiles[std::min(index + 1, bin.quantiles.size() - 1)];
  return rounded(bin, std::lerp(bin.quantiles[index], next, place - std::floor(place)));
}

double expected_value(const ColumnType& type, c10::ArrayRef<float> probabilities) {
  const double total = std::accumulate(probabilities.begin(), probabilities.end(), 0.0);
  double mean = 0;
  for (size_t bin = 0; bin < probabilities.size(); ++bin) {
    mean += probabilities[bin] / total * type.bins[bin].mean;
  }
  return rounded(type.bins[bin_of(type, mean)], mean);
}

}  // namespace bndbm
