// The variance and the cost of the two gradient estimators of Gaussian layers, as a Markdown table.
#include <ATen/ATen.h>
#include <bndbm/directed/gaussian.h>
#include <fmt/format.h>

#include <chrono>
#include <iostream>

namespace {

struct Measured {
  double variance;
  double milliseconds;
};

// One-sample gradients by the variance, at mean 0.5 and variance 0.25 in each unit.
Measured measure(const bndbm::RowFunction& f, int64_t units, bndbm::Estimator estimator) {
  const at::Tensor variance = at::full({100000, units}, 0.25).requires_grad_();
  double best = INFINITY;
  for (int round = 0; round < 5; ++round) {
    variance.mutable_grad().reset();
    const auto start = std::chrono::steady_clock::now();
    bndbm::expectation(f, {at::full_like(variance, 0.5), variance}, 1, estimator).sum().backward();
    best = std::min(
        best, std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
                  .count());
  }
  return {variance.grad().var(0).mean().item<double>(), best};
}

}  // namespace

int main() try {
  const std::vector<std::pair<std::string, bndbm::RowFunction>> functions{
      {"Σ z²", [](const at::Tensor& z) { return z.square().sum(1); }},
      {"Σ z⁴", [](const at::Tensor& z) { return z.square().square().sum(1); }},
      {"Σ cos z", [](const at::Tensor& z) { return z.cos().sum(1); }},
      {"Σ cos 10z", [](const at::Tensor& z) { return (10 * z).cos().sum(1); }},
      {"cos Σ z", [](const at::Tensor& z) { return z.sum(1).cos(); }}};
  at::manual_seed(0);
  fmt::print(
      "\n| f | variance: Price | reparameterization | time ratio, 2 units | 16 units |\n| --- | "
      "---: | ---: | ---: | ---: |\n");
  for (const auto& [name, f] : functions) {
    for (const int64_t units : {2, 16}) {
      const Measured price = measure(f, units, bndbm::Estimator::BonnetPrice);
      const Measured plain = measure(f, units, bndbm::Estimator::Reparameterization);
      if (units == 2) {
        fmt::print("| {} | {:.3g} | {:.3g} |", name, price.variance, plain.variance);
      }
      fmt::print(" {:.1f} |", price.milliseconds / plain.milliseconds);
    }
    fmt::print("\n");
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
