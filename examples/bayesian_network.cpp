// Builds a Bayesian network, asks it a question, and learns its tables back from its own samples.
#include <ATen/ATen.h>
#include <bndbm/bndbm.h>

#include <iostream>

int main() try {
  at::manual_seed(0);
  const at::Tensor wet = at::tensor({0.99, 0.01, 0.9, 0.1, 0.8, 0.2, 0.0, 1.0}).view({2, 2, 2});
  bndbm::BayesianNetwork network({{"rain", {"yes", "no"}, {}, at::tensor({0.2, 0.8})},
                                  {"hose", {"on", "off"}, {}, at::tensor({0.3, 0.7})},
                                  {"lawn", {"wet", "dry"}, {"rain", "hose"}, wet}});
  const at::Tensor rain = network.posterior({"rain"}, {{"lawn", "wet"}});
  std::cout << "p(rain | wet lawn) = " << rain[0].item<double>() << '\n';

  network.fit(network.sample(100000));
  bndbm::write_bif(network, "lawn.bif");
  return network.posterior({"rain"}, {{"lawn", "wet"}}).allclose(rain, 0, 0.02) ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
