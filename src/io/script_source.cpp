#include "src/io/script_source.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "src/nn/fold.h"
#include "src/nn/input.h"
#include "src/nn/layout.h"
#include "src/nn/reservoir.h"
#include "torch_ops/guards.h"

namespace bndbm {
namespace {

constexpr const char* kInputMethod = R"(
def _input(self, v: Tensor) -> Tensor:
    assert v.dim() >= 2 and v.flatten(1).size(1) == {width}, "expected rows of {width} values"
    assert self._is_traced() or bool(((v >= {least} - {slack}) & (v <= {most} + {slack}){or_gap}).all()), "expected values in [{least}, {most}]{no_gap}"
    return ({input}).flatten(1).to(self.{like})
)";

// These are the same for all models, and call methods that are written from the model's machine.
constexpr const char* kMeanFieldMethods = R"(
def _signal(self, w: List[Tensor], s: List[Tensor], t: Tensor, layer: int) -> Tensor:
    if layer > 0:
        t = self._up(s[layer - 1], w[layer - 1], t, layer - 1)
    if layer < len(w):
        t = self._down(s[layer + 1], w[layer], t, layer)
    return t

def _mean_field(self, w: List[Tensor], b: List[Tensor], v: Tensor) -> List[Tensor]:
    v = self._states(self._input(v))
    s = [v] + [mean.expand(v.size(0), -1) for mean in self._means()]
    first = self._up(v, w[0], b[1], 0)
    has_gaps = {has_gaps}
    for step in range({steps}):
        if has_gaps:
            s[0] = torch.where(v.isnan(), self._mean(self._signal(w, s, b[0], 0), 0), v)
            first = self._up(s[0], w[0], b[1], 0)
        t = self._down(s[2], w[1], first, 1) if len(w) > 1 else first
        s[1] = self._mean(self._normalize(t, 1, step), 1)
        for layer in range(2, len(s)):
            t = self._signal(w, s, b[layer], layer)
            s[layer] = self._mean(self._normalize(t, layer, step), layer)
    return s

def mean_field(self, v: Tensor) -> List[Tensor]:
    w, b = self._fold()
    return self._mean_field(w, b, v)[1:]
)";

constexpr const char* kUnchangedValues = R"(
def _states(self, v: Tensor) -> Tensor:
    return v

def _values(self, s: Tensor) -> Tensor:
    return s
)";

constexpr const char* kStandardizedValues = R"(
def _noise(self) -> Tensor:
    own = self.visible.standard
    return torch.maximum(own.spread * own.log_noise.exp(), own.least_noise)

def _states(self, v: Tensor) -> Tensor:
    return (v - self.visible.standard.centre) / self._noise()

def _values(self, s: Tensor) -> Tensor:
    return self.visible.standard.centre + s * self._noise()
)";

constexpr const char* kClassifierMethods = R"(
def forward(self, v: Tensor) -> Tensor:
    w, b = self._fold()
    s = self._mean_field(w, b, v)
    return torch.addmm(self.head.bias, s[-1], self.head.weight.t()){shortcut}
)";

constexpr const char* kDbmMethods = R"(
def forward(self, v: Tensor) -> Tensor:
    return self.mean_field(v)[-1]

def reconstruct(self, v: Tensor) -> Tensor:
    w, b = self._fold()
    return self._values(self._mean(self._down(self._mean_field(w, b, v)[1], w[0], b[0], 0), 0))

def sample(self, count: int, steps: int) -> Tensor:
    assert count >= 1 and steps >= 1, "expected a count and steps of 1 or more"
    w, b = self._fold()
    means = [self.visible.mean] + self._means()
    s = [self._draw_at(means[i].expand(count, -1).contiguous(), i) for i in range(len(means))]
{from_reservoir}    for step in range(steps):
        for parity in range(2):
            for layer in range(parity, len(s), 2):
                t = self._normalize(self._signal(w, s, b[layer], layer), layer, step)
                s[layer] = self._draw_at(self._mean(t, layer), layer)
    return self._values(self._draw_at(self._mean(self._signal(w, s, b[0], 0), 0), 0))

def energy_parameters(self) -> Tuple[List[Tensor], List[Tensor]]:
    w, b = self._fold()
    assert len(w) > 0 and {has_energy}, "{no_energy}"
    return w, b
)";

constexpr const char* kEncodeMethod = R"(
def encode(self, cells: Tensor) -> Tensor:
    assert cells.dim() == 2 and cells.size(1) == {count}, "expected rows of {count} cells"
    states = cells.double().clone()
{bins}    sizes = torch.tensor([{sizes}], device=cells.device)
    owners = torch.repeat_interleave(sizes)
    known = (states >= 0) & (states < sizes.clamp(2)) & (states == states.round()) & ~cells.isnan()
    own = torch.arange(owners.size(0), device=cells.device) - (sizes.cumsum(0) - sizes - (sizes == 1).long())[owners]
    return (states[:, owners] == own).to(self.hidden1.weight).masked_fill(~known[:, owners], float("nan"))
)";

// From a number or a state's index for each column that is not ignored, to units.
std::string encode_method(const Schema& schema) {
  std::vector<int64_t> sizes;
  std::string bins;
  for (const ColumnType& type : schema.types) {
    if (!type.edges.empty()) {
      bins += fmt::format(
          "    edges = torch.tensor([{1:#.17g}], dtype=states.dtype, device=cells.device)\n"
          "    states[:, {0}] = torch.bucketize(states[:, {0}].contiguous(), edges, right=True)\n",
          sizes.size(), fmt::join(type.edges, ", "));
    }
    sizes.insert(sizes.end(), type.kind == ColumnKind::Ignored ? 0 : 1, type.count_units());
  }
  return sizes.empty()
             ? ""
             : fmt::format(fmt::runtime(kEncodeMethod), fmt::arg("count", sizes.size()),
                           fmt::arg("bins", bins), fmt::arg("sizes", fmt::join(sizes, ", ")));
}

// What `fold` computes.
std::string fold_method(const DBMImpl& model) {
  std::string text = "def _fold(self) -> Tuple[List[Tensor], List[Tensor]]:\n";
  const auto line = [&](std::string_view code, size_t layer) {
    text += fmt::format(fmt::runtime(fmt::format("    {}\n", code)), fmt::arg("l", layer),
                        fmt::arg("k", layer - 1), fmt::arg("it", "self." + layer_name(layer)),
                        fmt::arg("below", "self." + layer_name(layer - 1)),
                        fmt::arg("epsilon", epsilon_of(model.options)));
  };
  line("w: List[Tensor] = []", 0);
  line("b = [{it}.bias]", 0);
  for (size_t layer = 1; layer < model.layers.size(); ++layer) {
    line("w.append({it}.weight)", layer);
    line("b.append({it}.bias)", layer);
    if (model.has_energy() && model.layers[layer]->norm) {
      line("gain{l} = {it}.norm.scale / ({it}.norm.running_var + {epsilon}).sqrt()", layer);
      line("w[{k}] = w[{k}] * gain{l}", layer);
      line("b[{l}] = {it}.norm.shift + gain{l} * (b[{l}] - {it}.norm.running_mean)", layer);
    }
    if (model.has_energy() && model.layers[layer - 1]->norm) {
      line("w[{k}] = w[{k}] * gain{k}.unsqueeze(1)", layer);
    }
    if (model.is_centered()) {
      line("b[{k}] = b[{k}] - (w[{k}] * {it}.mean).sum(1)", layer);
      line("b[{l}] = b[{l}] - (w[{k}] * {below}.mean.unsqueeze(1)).sum(0)", layer);
    }
  }
  return text + "    return w, b\n\n";
}

// Such as "self.hidden1.bias, self.hidden2.bias, ".
std::string hidden_tensors(size_t layers, const char* name) {
  std::string text;
  for (size_t layer = 1; layer <= layers; ++layer) {
    text += fmt::format("self.{}.{}, ", layer_name(layer), name);
  }
  return text;
}

// What a machine's `normalize` computes in eval mode.
std::string normalize_method(c10::ArrayRef<Layer> hidden) {
  std::string text = "def _normalize(self, t: Tensor, layer: int, step: int) -> Tensor:\n";
  for (size_t layer = 1; layer <= hidden.size(); ++layer) {
    if (const Normalization& norm = hidden[layer - 1]->norm; norm && norm->options.stepwise()) {
      text += fmt::format(R"(    if layer == {0}:
        i = min(step, self.{1}.norm.running_mean.size(0) - 1)
        gain = self.{1}.norm.scale / (self.{1}.norm.running_var[i] + {2}).sqrt()
        t = self.{1}.norm.shift + gain * (t - self.{1}.norm.running_mean[i])
)",
                          layer, layer_name(layer), norm->options.epsilon());
    }
  }
  return text + "    return t\n\n";
}

// A method that returns the expression of its layer or connection.
template <typename Part, typename Script>
std::string method_of(const char* signature, const std::vector<Part>& parts,
                      std::string Script::* expression) {
  std::string text = fmt::format("def {}, index: int) -> Tensor:\n", signature);
  const std::string last = parts.back()->script().*expression;
  for (size_t index = 0; index < parts.size(); ++index) {
    if (const std::string own = parts[index]->script().*expression; own != last) {
      text += fmt::format("    if index == {}:\n        return {}\n", index, own);
    }
  }
  return text + fmt::format("    return {}\n\n", last);
}

// Lines that start the odd layers of `sample` at the reservoir's states.
std::string reservoir_lines(const DBMImpl& model, const engine::Machine& machine) {
  if (current_reservoir(model, machine) == nullptr) {
    return "";
  }
  std::string text =
      "    size = self.reservoir.size(0)\n"
      "    kept = self.reservoir[torch.randperm(size)[torch.arange(count) % size]].to(means[0])\n";
  int64_t first = 0;
  for (size_t layer = 1; layer < machine.layers(); layer += 2) {
    const int64_t end = first + machine.biases[layer].size(0);
    text += fmt::format("    s[{}] = kept[:, {}:{}] + {}\n", layer, std::exchange(first, end), end,
                        machine.units[layer]->range().least);
  }
  return text;
}

std::string mean_field_methods(const engine::Machine& machine, c10::ArrayRef<Layer> hidden,
                               const DBMOptions& options) {
  using engine::Connection;
  using engine::Units;
  return method_of("_mean(self, t: Tensor", machine.units, &Units::Script::mean) +
         method_of("_draw_at(self, m: Tensor", machine.units, &Units::Script::draw_at) +
         method_of("_up(self, x: Tensor, w: Tensor, t: Tensor", machine.connections,
                   &Connection::Script::up) +
         method_of("_down(self, x: Tensor, w: Tensor, t: Tensor", machine.connections,
                   &Connection::Script::down) +
         normalize_method(hidden) +
         fmt::format("def _means(self) -> List[Tensor]:\n    return [{}]\n",
                     hidden_tensors(hidden.size(), "mean")) +
         input_method(options.sizes().front(), options.binarize(), "hidden1.weight",
                      visible_range(options)) +
         (has_gaussian_units(options) ? kStandardizedValues : kUnchangedValues) +
         machine.units[0]->script().methods + encode_method(options.schema()) +
         fmt::format(
             fmt::runtime(kMeanFieldMethods), fmt::arg("steps", options.mean_field_steps()),
             fmt::arg("has_gaps",
                      machine.takes_gaps ? "self._is_traced() or bool(v.isnan().any())" : "False"));
}

}  // namespace

std::string input_method(int64_t width, Binarize binarize, const std::string& like,
                         ValueRange range) {
  return fmt::format(fmt::runtime(kInputMethod), fmt::arg("width", width), fmt::arg("like", like),
                     fmt::arg("slack", kRoundingOfAValue), fmt::arg("least", range.least),
                     fmt::arg("most", range.most),
                     fmt::arg("or_gap", range.gaps ? " | v.isnan()" : ""),
                     fmt::arg("no_gap", range.gaps ? "" : " and no NaN"),
                     fmt::arg("input", binarize != Binarize::Threshold ? "v"
                                       : range.gaps                    ? "v.double().round()"
                                                                       : "v > 0.5"));
}

std::string script_source(const DBMImpl& model) {
  const PlainMath plain_math;
  return fold_method(model) +
         mean_field_methods(fold(model), c10::ArrayRef(model.layers).slice(1), model.options) +
         fmt::format(fmt::runtime(kDbmMethods),
                     fmt::arg("has_energy", model.has_energy() ? "True" : "False"),
                     fmt::arg("from_reservoir", reservoir_lines(model, fold(model))),
                     fmt::arg("no_energy", kNoEnergy));
}

std::string script_source(const ClassifierImpl& model) {
  // Mean-field reads the visible biases only to infer gaps.
  return fmt::format(
             "def _fold(self) -> Tuple[List[Tensor], List[Tensor]]:\n"
             "    return [{}], [{}, {}]\n\n",
             hidden_tensors(model.hidden.size(), "weight"),
             model.visible ? "self.visible.bias" : "torch.empty([0])",
             hidden_tensors(model.hidden.size(), "bias")) +
         mean_field_methods(unrolled(model), model.hidden, model.options.body()) +
         fmt::format(
             fmt::runtime(kClassifierMethods),
             fmt::arg("shortcut", model.shortcut
                                      ? " + torch.cat(s[:-1], 1).mm(self.shortcut.weight.t())"
                                      : ""));
}

}  // namespace bndbm
