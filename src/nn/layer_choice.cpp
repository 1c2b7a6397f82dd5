#include "src/nn/layer_choice.h"

#include <ATen/ATen.h>

#include "src/storage/text.h"

namespace bndbm {

at::Tensor chosen_layer(const Tensors& layers, const std::string& choice) {
  const std::string name = lower_case(choice);
  if (name == "all") {
    return at::cat(layers, 1);
  }
  for (size_t index = 1; index <= layers.size(); ++index) {
    if (name == std::to_string(index) || (name == "top" && index == layers.size())) {
      return layers[index - 1];
    }
  }
  TORCH_CHECK_VALUE(false, "--layer: expected top, all or a number from 1 to ", layers.size(),
                    ", got ", name);
}

}  // namespace bndbm
