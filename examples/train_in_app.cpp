// Trains a BNDBM inside a LibTorch program, measures it and saves it.
#include <bndbm/bndbm.h>
#include <torch/torch.h>

#include <iostream>

namespace {

// Pictures of 6 x 6 pixels in which each column is all on or all off.
torch::Tensor random_bars(int64_t count) {
  return torch::randint(2, {count, 1, 6}, torch::kFloat).expand({count, 6, 6});
}

}  // namespace

int main() try {
  torch::manual_seed(0);
  const bndbm::DBM model(bndbm::DBMOptions({36, 24, 8}));
  const torch::Tensor images = random_bars(2000);
  bndbm::Trainer(model, bndbm::TrainOptions().epochs(100)).fit(images);

  const bndbm::Likelihood held_out = bndbm::likelihood(model, random_bars(500));
  std::cout << model << "\nheld-out bound: " << held_out.bound
            << " nats; independent pixels: " << held_out.independent << '\n';
  bndbm::save(model, "model.pt");
  return held_out.bound > held_out.independent ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
