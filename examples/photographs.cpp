// Makes a classifier from a pretrained model and a folder of photographs with a subfolder for each
// class, and writes its guesses for another folder to guesses.csv.
//
//   photographs examples/pretrained/cifar10.pt SORTED UNSORTED
#include <bndbm/bndbm.h>

#include <iostream>

namespace {

bndbm::Dataset read_aloud(const bndbm::AnyModel& model, const char* folder) {
  bndbm::Dataset data = bndbm::read_inputs(model, folder);
  for (const std::string& message : data.report.messages()) {
    std::cerr << message << '\n';
  }
  return data;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) {
    std::cerr << "usage: photographs MODEL SORTED UNSORTED\n";
    return 2;
  }
  const bndbm::ConvDBM model = bndbm::load_conv(argv[1]);
  const bndbm::Dataset sorted = read_aloud(model, argv[2]);
  const bndbm::ConvClassifier classifier(model, bndbm::classes_of(sorted.labels));
  // With no epochs only the head is fitted, which is quick. More epochs also tune the filters.
  const bndbm::FinetuneResult result = bndbm::finetune(
      classifier, sorted.images, bndbm::class_numbers(sorted.labels, classifier->classes),
      bndbm::FinetuneOptions().epochs(0));
  if (result.valid_accuracy) {
    std::cout << *result.valid_accuracy << "% of the held-out photographs are guessed right\n";
  }
  bndbm::save(classifier, "photographs.pt");
  bndbm::write_predictions(classifier, read_aloud(classifier, argv[3]), "guesses.csv");
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
