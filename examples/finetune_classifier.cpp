// Learns from many unlabelled pictures, and then becomes a classifier from a few labelled ones.
#include <ATen/ATen.h>
#include <bndbm/bndbm.h>

#include <iostream>

namespace {

// Pictures of 6 x 6 pixels with random bars: upright for the label 0, and flat for 1.
at::Tensor pictures_of(const at::Tensor& labels) {
  const at::Tensor bars = at::randint(2, {labels.size(0), 1, 6}, at::kFloat);
  return at::where(labels.view({-1, 1, 1}) == 0, bars, bars.mT());
}

}  // namespace

int main() try {
  at::manual_seed(0);
  const bndbm::DBM model(bndbm::DBMOptions({36, 32, 16}).mean_field_steps(3));
  bndbm::Trainer(model).fit(pictures_of(at::arange(2000) % 2));

  const at::Tensor labels = at::arange(300) % 2;
  const at::Tensor images = pictures_of(labels);
  bndbm::Classifier classifier(model, /*classes=*/2);
  bndbm::finetune(classifier, images, labels, bndbm::FinetuneOptions().epochs(200));
  bndbm::save(classifier, "classifier.pt");

  const at::Tensor guesses = bndbm::load_classifier("classifier.pt")(pictures_of(labels)).argmax(1);
  std::cout << "On new pictures:\n" << bndbm::confusion_matrix(labels, guesses, 2) << '\n';
  return guesses.eq(labels).sum().item<int>() > 240 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
