// The TorchScript methods of convolutional models. They follow nn/conv/ step by step.
#include <fmt/format.h>

#include "src/io/script_source.h"
#include "src/nn/conv/geometry.h"
#include "src/nn/input.h"

namespace bndbm {
namespace {

constexpr const char* kMapMethods = R"(
def _matrix(self, places: int, cells: int, soft: bool) -> Tensor:
    step = places / cells
    middles = (torch.arange(cells).double().unsqueeze(1) + 0.5) * step
    distance = (torch.arange(places).double() + 0.5 - middles).abs()
    if soft:
        weights = (1 - distance / max(step, 1.0)).clamp_min(0)
    else:
        weights = ((step + 1) / 2 - distance).clamp(0.0, min(step, 1.0))
    return (weights / weights.sum([1], True)).to({own}.patch_centre)

def _pooled(self, x: Tensor, down: Tensor, across: Tensor) -> Tensor:
    return across.matmul(down.matmul(x.flatten(2)).unflatten(2, [x.size(2), x.size(3)]))

def _resized(self, x: Tensor, height: int, width: int) -> Tensor:
    return self._pooled(x, self._matrix(x.size(1), height, True), self._matrix(x.size(2), width, True))

def _patches(self, x: Tensor, side: int) -> Tensor:
    return x.unfold(1, side, 1).unfold(2, side, 1).permute(0, 1, 2, 4, 5, 3).flatten(3)

def _maps(self, v: Tensor) -> Tensor:
    x = v.permute(0, 2, 3, 1).to({own}.patch_centre)
    if v.dtype == torch.empty([0]).byte().dtype:
        x = x / 255
    assert self._is_traced() or bool(((x >= -{rounding}) & (x <= 1 + {rounding})).all()), "expected bytes, or values in [0, 1]"
    share = {pixels} / (x.size(1) * x.size(2))
    factor = 1.0 if abs(share - 1) <= {leeway} else share ** 0.5
    shape = [min(max(int(x.size(dim) * factor + 0.5), {patch}), {pixels} // {patch}) for dim in [1, 2]]
    if shape != [x.size(1), x.size(2)]:
        x = self._resized(x, shape[0], shape[1])
    if x.size(3) > {channels}:
        x = x[:, :, :, 0:1] * {red} + x[:, :, :, 1:2] * {green} + x[:, :, :, 2:3] * {blue}
    return x.expand(-1, -1, -1, {channels})

def _features(self, x: Tensor, w: Tensor, b: Tensor) -> List[Tensor]:
    cut = self._patches(x, {patch})
    cut = cut - cut.mean([3], True)
    cut = cut * (cut.square().mean([3], True) + {floor}).rsqrt()
    return [(self._resized(h, {pool}, {pool}).flatten(1) + {least}).sqrt() for h in self._infer(cut.matmul(w) + b)]

def features(self, images: Tensor) -> List[Tensor]:
    v = images.unsqueeze(1) if images.dim() == 3 else images
    assert v.dim() == 4 and v.size(1) in {taken}, "expected images of shape [N, C, H, W] with C in {taken}"
    w = {own}.patch_whitening.mm({own}.hidden1.weight)
    b = {own}.hidden1.bias - {own}.patch_centre.matmul(w)
    parts: List[List[Tensor]] = []
    for some in [v] if self._is_traced() else v.split({at_once}):
        x = self._maps(some)
        found = self._features(x, w, b)
        if {mirror}:
            mirrored = self._features(x.flip([2]), w, b)
            found = [(found[layer] + mirrored[layer]) / 2 for layer in range({layers})]
        parts.append(found)
    return [torch.cat([part[layer] for part in parts]) for layer in range({layers})]
)";

constexpr const char* kOneLayer = R"(
def _infer(self, t: Tensor) -> List[Tensor]:
    return [t.sigmoid()]
)";

constexpr const char* kTwoLayers = R"(
def _infer(self, t: Tensor) -> List[Tensor]:
    top = {own}.hidden2
    gain = top.norm.scale / (top.norm.running_var + {epsilon}).sqrt()
    w = {own}.map_whitening.mm(top.weight * gain)
    b = top.norm.shift + (top.bias - top.norm.running_mean) * gain
    down = self._matrix(t.size(1), max((t.size(1) + {cell} // 2) // {cell}, {side}), False)
    across = self._matrix(t.size(2), max((t.size(2) + {cell} // 2) // {cell}, {side}), False)
    h: List[Tensor] = []
    for step in range({steps}):
        signal = t
        if step > 0:
            sent = (h[1] - top.mean).matmul(w.t()).unflatten(3, [{side} * {side}, -1])
            maps = t.new_zeros([])
            for place in range({side} * {side}):
                y, x = place // {side}, place % {side}
                maps = maps + torch.constant_pad_nd(sent.select(3, place), [0, 0, x, {side} - 1 - x, y, {side} - 1 - y])
            signal = t + self._pooled(maps.matmul({own}.map_mixing.t()), down.t(), across.t())
        first = signal.sigmoid()
        mixed = (self._pooled(first, down, across) - {own}.map_centre).matmul({own}.map_mixing)
        h = [first, (self._patches(mixed, {side}).matmul(w) + b).sigmoid()]
    return h
)";

constexpr const char* kConvForward = R"(
def forward(self, images: Tensor) -> Tensor:
    return torch.cat(self.features(images), 1)
)";

constexpr const char* kConvLogits = R"(
def forward(self, images: Tensor) -> Tensor:
    standardized = (torch.cat(self.features(images), 1) - self.feature_mean) / self.feature_std
    return torch.addmm(self.head.bias, standardized, self.head.weight.t())
)";

// `own` names the module that holds the model's tensors.
std::string conv_methods(const ConvDBMImpl& model, const char* own) {
  using fmt::arg;
  using namespace conv;
  const ConvOptions& options = model.options;
  const int64_t channels = options.channels();
  const int64_t values = options.pixels() * (options.filters()[0] + patch_values(options));
  return fmt::format(
      fmt::runtime(std::string(kMapMethods) + (model.hidden.size() > 1 ? kTwoLayers : kOneLayer)),
      arg("own", own), arg("rounding", kRoundingOfAValue), arg("pixels", options.pixels()),
      arg("leeway", kPixelsLeeway), arg("patch", options.patch()), arg("channels", channels),
      arg("red", kLuminance[0]), arg("green", kLuminance[1]), arg("blue", kLuminance[2]),
      arg("floor", kContrastFloor), arg("pool", options.pool()), arg("least", kLeastActivity),
      arg("taken", channels == 1 || channels == 3 ? "[1, 3]" : fmt::format("[{}]", channels)),
      arg("at_once", (1 << 24) / values + 1), arg("mirror", options.mirror() ? "True" : "False"),
      arg("layers", model.hidden.size()), arg("cell", kCell), arg("side", kUpperPatch),
      arg("epsilon", NormalizationOptions(1).epsilon()), arg("steps", options.mean_field_steps()));
}

}  // namespace

std::string script_source(const ConvDBMImpl& model) {
  return conv_methods(model, "self") + kConvForward;
}

std::string script_source(const ConvClassifierImpl& model) {
  return conv_methods(*model.body, "self.body") + kConvLogits;
}

}  // namespace bndbm
