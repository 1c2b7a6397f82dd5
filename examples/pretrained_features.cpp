// Gets features from the pretrained Fashion-MNIST model, with no training.
//
//   pretrained_features pretrained/fashion-mnist.pt [IMAGES]
#include <bndbm/bndbm.h>

#include <iostream>

int main(int argc, char** argv) try {
  const std::string path = argc > 1 ? argv[1] : "fashion-mnist.pt";
  bndbm::DBM model = bndbm::load(path);
  // Rows of 784 pixels in [0, 1]. Without a file, the model draws its own.
  const at::Tensor images =
      argc > 2 ? bndbm::read_data(argv[2]).rows.tensor() : model->sample(8, 500);
  const at::Tensor features = model->forward(images);
  std::cout << images.size(0) << " images, " << features.size(1) << " features each\n";

  const at::Tensor halves = images.slice(0, 0, 8).clone();
  halves.slice(1, 392).fill_(NAN);
  const at::Tensor whole = bndbm::complete(model, halves);
  bndbm::write_image_grid(whole, "completed.png");
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
