#include <fmt/format.h>

#include "src/io/script_source.h"

namespace bndbm {
namespace {

// `_down` and `_up` give the log-odds of a layer from the ±1 states, or their means, before it.
constexpr const char* kSbnMethods = R"(
def activities(self, v: Tensor) -> List[Tensor]:
    p = self._input(v)
    found: List[Tensor] = []
    for layer in range({passes}):
        p = self.{pass}(2 * p - 1, layer).sigmoid()
        found.append(p)
    return found if len(found) > 0 else [p]

def forward(self, v: Tensor) -> Tensor:
    return self.activities(v)[-1]

def sample(self, {given}) -> Tensor:
    s = {start}
    for layer in range({layers}):
        s = torch.bernoulli(self._down(2 * s - 1, layer).sigmoid())
    return s
)";

constexpr const char* kGaussianMethods = R"(
def _standard(self, x: Tensor) -> Tensor:
    assert x.dim() >= 2 and x.flatten(1).size(1) == {inputs}, "expected rows of {inputs} values"
    assert self._is_traced() or bool(torch.isfinite(x).all()), "expected finite values"
    return (x.flatten(1).to(self.input_mean) - self.input_mean) / self.input_std

def forward(self, x: Tensor) -> Tensor:
    z = self._standard(x)
    for layer in range({layers}):
        z = self._normal(z, layer)[0]
    return self.output_mean + self.output_std * z

def sample(self, x: Tensor) -> Tensor:
    z = self._standard(x)
    for layer in range({layers}):
        mean, log_variance = self._normal(z, layer)
        variance = log_variance.clamp(-{limit}, {limit}).exp()
        if layer == {layers} - 1:
            variance = variance + self.least_variance
        z = mean + variance.sqrt() * torch.randn_like(mean)
    return self.output_mean + self.output_std * z
)";

std::string odds_of(const char* method, const char* prefix,
                    const std::vector<SigmoidLayer>& layers) {
  std::string text = fmt::format("def {}(self, x: Tensor, layer: int) -> Tensor:\n", method);
  for (size_t index = 0; index < layers.size(); ++index) {
    const std::string it = fmt::format("self.{}{}", prefix, index + 1);
    const SigmoidLayerImpl& layer = *layers[index];
    text += fmt::format("    if layer == {}:\n        x = 2 * ({}{})\n", index,
                        layer.weight.defined()
                            ? fmt::format("x.mm({}.weight)", it)
                            : fmt::format("x.new_zeros([x.size(0), {}])", layer.options.units()),
                        layer.bias.defined() ? fmt::format(" + {}.bias", it) : "");
  }
  return text + "    return x\n\n";
}

std::string perceptron_of(const std::string& module, bool has_hidden_units) {
  const auto linear = [&](const std::string& input, int place) {
    return fmt::format(
        R"(torch.addmm(getattr({1}, "{2}").bias, {0}, getattr({1}, "{2}").weight.t()))", input,
        module, place);
  };
  return has_hidden_units ? linear(linear("z", 0) + ".tanh()", 2) : linear("z", 0);
}

}  // namespace

std::string script_source(const SBNImpl& model) {
  const bool generates = model.is_generative();
  return input_method(model.width(), model.options.binarize(), "initialized") +
         odds_of("_down", "layer", model.layers) +
         odds_of("_up", "recognition", model.recognition) +
         fmt::format(fmt::runtime(kSbnMethods), fmt::arg("layers", model.layers.size()),
                     fmt::arg("passes", (generates ? model.recognition : model.layers).size()),
                     fmt::arg("pass", generates ? "_up" : "_down"),
                     fmt::arg("given", generates ? "count: int" : "v: Tensor"),
                     fmt::arg("start", generates ? "self.initialized.new_zeros([count, 0])"
                                                 : "self._input(v)"));
}

std::string script_source(const GaussianNetworkImpl& model) {
  const GaussianOptions& options = model.options.value();
  std::string text =
      "def _normal(self, z: Tensor, layer: int) -> Tuple[Tensor, Tensor]:\n    found = (z, z)\n";
  for (size_t index = 0; index < model.layers.size(); ++index) {
    const std::string it = fmt::format("self.layer{}", index + 1);
    text += fmt::format("    if layer == {}:\n        found = ({}, {})\n", index,
                        perceptron_of(it + ".mean", options.width() > 0),
                        perceptron_of(it + ".log_variance", options.width() > 0));
  }
  return text + "    return found\n" +
         fmt::format(fmt::runtime(kGaussianMethods), fmt::arg("inputs", options.inputs()),
                     fmt::arg("layers", model.layers.size()),
                     fmt::arg("limit", GaussianOptions::kLogVarianceLimit));
}

}  // namespace bndbm
