// Learns a protein family from its alignment, finds two places that vary together, and designs
// sequences.
#include <bndbm/bndbm.h>
#include <torch/torch.h>

#include <fstream>
#include <iostream>

namespace {

// Made up: places 2 and 9 form a salt bridge, so their charges are opposite.
void write_family(const std::string& path) {
  std::ofstream file(path);
  for (const torch::Tensor& choices : torch::randint(4, {500, 10}).unbind()) {
    std::string letters;
    for (const torch::Tensor& choice : choices.unbind()) {
      letters += "DEKR"[choice.item<int64_t>()];
    }
    letters[8] = letters[1] == 'D' || letters[1] == 'E' ? 'K' : 'E';
    file << ">relative\n" << letters << '\n';
  }
}

}  // namespace

int main() try {
  torch::manual_seed(0);
  write_family("family.fasta");
  const bndbm::Dataset family = bndbm::read_training_data("family.fasta");
  const bndbm::DBM model(bndbm::dbm_options_for(family));
  bndbm::Trainer(model, bndbm::train_options_for(family)).fit(family.rows);

  bndbm::write_samples(model, "designs.fasta", bndbm::SampleOptions().count(20));
  const auto strongest = bndbm::couplings(model).argmax().item<int64_t>();
  std::cout << "the strongest pair: places " << strongest / 10 + 1 << " and " << strongest % 10 + 1
            << '\n';
  return strongest == 18 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
