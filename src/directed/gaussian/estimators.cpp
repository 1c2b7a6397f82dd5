#include "src/directed/gaussian/estimators.h"

#include <torch/torch.h>

#include <numbers>

#include "src/training/loop.h"
#include "torch_ops/transfer.h"

namespace bndbm {
namespace {

// The key's rows of a table of standard normal numbers. LibTorch makes them 16 at a time, and gives
// the same first ones only to tensors of whole blocks.
at::Tensor noise_like(const at::Tensor& like, RandomKey key) {
  const int64_t first = key.first_row * like.size(1);
  const int64_t blocks = (first + like.numel()) / 16 + 1;
  const at::Tensor noise =
      at::randn({16 * blocks}, generator_for(key)).narrow(0, first, like.numel());
  return sent_to(noise.view(like.sizes()), like.device()).to(like.dtype());
}

// The first layer is computed once for all samples of a row.
Normal for_each_sample(const Chain& chain, size_t index, const at::Tensor& previous,
                       int64_t samples) {
  const Normal normal = chain.conditional(index, previous);
  const auto repeated = [&](const at::Tensor& part) {
    return index == 0 ? part.repeat_interleave(samples, 0) : part;
  };
  return {repeated(normal.mean), repeated(normal.variance)};
}

// The derivative of the sum of `values` by `draws`, which is 0 where they do not depend on them.
at::Tensor derivative(const at::Tensor& values, const at::Tensor& draws, bool differentiable) {
  const at::Tensor found =
      !values.requires_grad()
          ? at::Tensor()
          : torch::autograd::grad({values.sum()}, {draws}, {}, /*retain_graph=*/true,
                                  differentiable, /*allow_unused=*/true)[0];
  return found.defined() ? found : at::zeros_like(draws);
}

// The diagonal of each row's Hessian, at the cost of one backward pass for each unit.
at::Tensor curvatures(const at::Tensor& slopes, const at::Tensor& draws) {
  Tensors columns;
  for (int64_t unit = 0; unit < draws.size(1); ++unit) {
    columns.push_back(derivative(slopes.select(1, unit), draws, false).select(1, unit));
  }
  return at::stack(columns, 1);
}

at::Tensor values_of(const RowFunction& f, const at::Tensor& draws) {
  at::Tensor values = f(draws);
  TORCH_CHECK(values.sizes().equals({draws.size(0)}),
              "expectation: expected f to give one value for each of ", draws.size(0),
              " rows, got shape ", values.sizes());
  return values;
}

at::Tensor averaged(const at::Tensor& values, int64_t samples, Average average) {
  const at::Tensor by_row = values.view({values.size(0) / samples, samples});
  return average == Average::Mean ? by_row.mean(1) : by_row.logsumexp(1) - std::log(samples);
}

}  // namespace

Tensors draw_chain(const Chain& chain, const at::Tensor& start, int64_t samples, RandomKey key) {
  Tensors states{start};
  for (size_t index = 0; index < chain.layers; ++index) {
    const auto [mean, variance] = for_each_sample(chain, index, states.back(), samples);
    const RandomKey own{key.fork(static_cast<int64_t>(index)).seed, key.first_row * samples};
    states.push_back(mean + variance.sqrt() * noise_like(mean, own));
  }
  return states;
}

// For each layer, the function in Bonnet's and Price's identities is all that follows it, with the
// later noise held fixed. Their two gradients then reach the layer's own parameters through a term
// that adds zero.
at::Tensor chain_expectation(const Chain& chain, const at::Tensor& start, const RowFunction& f,
                             int64_t samples, Average average, Estimator estimator, RandomKey key) {
  TORCH_CHECK(samples >= 1, "expectation: expected 1 or more samples, got ", samples);
  const Tensors states = draw_chain(chain, start, samples, key);
  const at::Tensor values = values_of(f, states.back());
  if (estimator == Estimator::Reparameterization || !states.back().requires_grad()) {
    return averaged(values, samples, average);
  }
  // The average's first and second derivatives by each value.
  const at::Tensor first =
      average == Average::Mean
          ? at::full_like(values, 1.0 / samples).unsqueeze(1)
          : values.detach().view({start.size(0), samples}).softmax(1).view({-1, 1});
  const at::Tensor second = average == Average::Mean ? at::zeros_like(first) : first * (1 - first);

  at::Tensor result = averaged(values_of(f, states.back().detach()), samples, average);
  for (size_t index = 0; index < chain.layers; ++index) {
    const at::Tensor& draws = states[index + 1];
    if (!draws.requires_grad()) {
      continue;
    }
    const at::Tensor slopes = derivative(values, draws, /*differentiable=*/true);
    const at::Tensor bonnet = first * slopes.detach();
    const at::Tensor price =
        (first * curvatures(slopes, draws) + second * slopes.detach().square()) / 2;
    const auto [mean, variance] =
        for_each_sample(chain, index, index == 0 ? start : states[index].detach(), samples);
    const at::Tensor term =
        (bonnet * mean + price * variance).sum(1).view({start.size(0), samples}).sum(1);
    result = result + (term - term.detach());
  }
  return result;
}

at::Tensor log_density(const Normal& normal, const at::Tensor& values) {
  return ((values - normal.mean).square() / normal.variance +
          (2 * std::numbers::pi * normal.variance).log())
             .sum(1) /
         -2;
}

at::Tensor expectation(const RowFunction& f, const Normal& normal, int64_t samples,
                       Estimator estimator, const std::optional<at::Generator>& generator) {
  TORCH_CHECK(normal.mean.dim() == 2 && normal.mean.sizes() == normal.variance.sizes(),
              "expectation: expected a mean and a variance of one shape [rows, units], got ",
              normal.mean.sizes(), " and ", normal.variance.sizes());
  TORCH_CHECK((normal.variance >= 0).all().item<bool>(),
              "expectation: expected variances of 0 or more");
  return chain_expectation({1, [&](size_t, const at::Tensor&) { return normal; }}, normal.mean, f,
                           samples, Average::Mean, estimator, RandomKey::from(generator));
}

}  // namespace bndbm
