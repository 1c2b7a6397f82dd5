// Learns a table of categories, numbers and gaps. Then fills it, scores its rows and draws new
// ones.
#include <bndbm/bndbm.h>
#include <torch/torch.h>

#include <fstream>
#include <iostream>

namespace {

// Made up: cats weigh 3 to 5 kg and dogs 15 to 25. Every tenth weight is missing.
void write_pets(const std::string& path) {
  std::ofstream file(path);
  file << "kind,kilograms,home\n";
  for (int row = 0; row < 500; ++row) {
    const bool is_dog = row % 3 == 0;
    file << (is_dog ? "dog," : "cat,")
         << (row % 10 == 0 ? "" : std::to_string(is_dog ? 15 + row % 11 : 3 + row / 3 % 3))
         << (is_dog || row % 2 == 0 ? ",house\n" : ",flat\n");
  }
}

}  // namespace

int main() try {
  torch::manual_seed(0);
  write_pets("pets.csv");
  const bndbm::Dataset data = bndbm::read_training_data("pets.csv");
  for (const std::string& line : bndbm::describe_columns(data.schema)) {
    std::cout << line << '\n';
  }
  const bndbm::DBM model(bndbm::dbm_options_for(data));
  bndbm::Trainer(model, bndbm::train_options_for(data)).fit(data.rows);

  bndbm::complete_file(model, "pets.csv", "pets-filled.csv");
  bndbm::write_scores(model, bndbm::read_examples_for(model, "pets.csv"), "pets-scores.csv");
  bndbm::write_samples(model, "dogs.csv", bndbm::SampleOptions().count(5).given({{"kind", "dog"}}));
  std::cout << std::ifstream("dogs.csv").rdbuf();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
