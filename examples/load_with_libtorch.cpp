// Runs a saved model with LibTorch alone: this program neither includes nor links bndbm.
// It reads one row of numbers from each line of standard input, and prints its features.
//
//   load_with_libtorch MODEL.pt < rows.txt
#include <torch/script.h>

#include <iomanip>
#include <iostream>
#include <iterator>
#include <sstream>

int main(int argc, char** argv) try {
  torch::jit::Module model = torch::jit::load(argc > 1 ? argv[1] : "model.pt");
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream numbers(line);
    const std::vector<float> row(std::istream_iterator<float>(numbers), {});
    const at::Tensor features = model.forward({at::tensor(row).unsqueeze(0)}).toTensor()[0];
    for (int64_t unit = 0; unit < features.size(0); ++unit) {
      std::cout << (unit > 0 ? " " : "") << std::setprecision(9) << features[unit].item<float>();
    }
    std::cout << '\n';
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
