// Trains a generative sigmoid belief network on pictures of bars, and draws new ones.
#include <ATen/ATen.h>
#include <bndbm/bndbm.h>

#include <iostream>

int main() try {
  at::manual_seed(0);
  const at::Tensor images = at::randint(2, {2000, 1, 6}, at::kFloat).expand({2000, 6, 6});
  const bndbm::SBN network(bndbm::SBNOptions(/*inputs=*/0, {8, 16, 36}));
  bndbm::fit(network, images);
  const at::Tensor samples = network->sample(100);
  bndbm::write_image_grid(samples, "bars.png");

  const bndbm::Estimate found = network->log_likelihood(at::empty({2000, 0}), images, 100);
  const auto nats = found.value.mean().item<double>();
  std::cout << nats << " nats a picture; at best -4.2, and -25 with independent pixels\n";
  return nats > -10 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
