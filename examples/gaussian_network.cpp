// Learns a density with two modes, y = ±x plus noise, with and without a hidden Gaussian layer.
#include <ATen/ATen.h>
#include <bndbm/bndbm.h>

#include <iostream>

namespace {

std::pair<at::Tensor, at::Tensor> two_branches(int64_t count) {
  const at::Tensor x = 1 + at::rand({count, 1});
  return {x, x * at::randn({count, 1}).sign() + 0.1 * at::randn({count, 1})};
}

double held_out_likelihood(const std::vector<int64_t>& sizes, bndbm::Estimator estimator) {
  at::manual_seed(0);
  const auto [x, y] = two_branches(5000);
  const auto [new_x, new_y] = two_branches(2000);
  bndbm::GaussianNetwork network(bndbm::GaussianOptions(/*inputs=*/1, sizes));
  bndbm::fit(network, x, y, bndbm::TrainOptions().estimator(estimator));
  const bndbm::Estimate found = network->log_likelihood(new_x, new_y);
  return found.value.mean().item<double>();
}

}  // namespace

int main() try {
  const double one = held_out_likelihood({1}, bndbm::Estimator::Reparameterization);
  const double two = held_out_likelihood({2, 1}, bndbm::Estimator::Reparameterization);
  std::cout << "held-out log-likelihood: one layer " << one << ", two layers " << two << '\n';
  return two > one + 1 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
