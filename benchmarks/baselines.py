"""What the library is timed against: eager PyTorch, scikit-learn, rbms and the bare matmul."""

import itertools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

BATCH = 100
STEPS = 10

Work = Callable[[], object]


def coin(probability: Tensor) -> Tensor:
    """Comparing uniform numbers is faster than torch.bernoulli on a CPU."""
    return torch.empty_like(probability).uniform_().lt_(probability)


class EagerDbm:
    """A 784-500-100 model with a normalized top layer, in as few eager ops as we could find.

    It leaves out the library's orthogonal updates and input checks, so it has less to do.
    """

    def __init__(self, rows: Tensor) -> None:
        self.visible_mean = rows.mean(0).clamp(0.001, 0.999)
        self.hidden_mean = rows.new_full((500,), 0.5)
        self.lower = rows.new_empty(rows.shape[1], 500).normal_(std=0.05)
        self.upper = rows.new_empty(500, 100).normal_(std=0.3)
        self.visible_bias = self.visible_mean.logit()
        self.hidden_bias = rows.new_zeros(500)
        self.scale = rows.new_full((100,), 3.0)
        self.signal_mean = self.hidden_mean @ self.upper
        self.signal_var = self.upper.square().sum(0) / 4
        self.chains = coin(self.hidden_mean.repeat(BATCH, 1))
        self.row_weights = rows.new_full((2 * BATCH, 1), 1 / BATCH)
        self.row_weights[BATCH:] *= -1

    def fold(self) -> tuple[Tensor, Tensor, Tensor]:
        """The folded upper weights, and the biases of both hidden layers."""
        gain = self.scale * (self.signal_var + 1e-5).rsqrt()
        upper = self.upper * gain
        middle = self.hidden_bias - self.visible_mean @ self.lower - upper.sum(1) / 2
        return upper, middle, -gain * self.signal_mean

    def settle(self, rows: Tensor, folded: tuple[Tensor, Tensor, Tensor]) -> tuple[Tensor, Tensor]:
        upper, middle_bias, top_bias = folded
        fixed = torch.addmm(middle_bias, rows, self.lower)
        middle, top = torch.empty_like(fixed), rows.new_full((len(rows), 100), 0.5)
        for _ in range(STEPS):
            torch.addmm(fixed, top, upper.T, out=middle).sigmoid_()
            torch.addmm(top_bias, middle, upper, out=top).sigmoid_()
        return middle, top

    def features(self, rows: Tensor) -> Tensor:
        return self.settle(rows, self.fold())[1]

    def step(self, batch: Tensor, rate: float = 0.05) -> None:
        upper, middle_bias, top_bias = folded = self.fold()
        visible_bias = self.visible_bias - self.lower @ self.hidden_mean
        middle, top = self.settle(batch, folded)
        for _ in range(STEPS):
            dream = coin(torch.addmm(visible_bias, self.chains, self.lower.T).sigmoid_())
            dream_top = coin(torch.addmm(top_bias, self.chains, upper).sigmoid_())
            odds = torch.addmm(middle_bias, dream, self.lower).addmm_(dream_top, upper.T)
            self.chains = coin(odds.sigmoid_())

        below = torch.cat([batch, dream]).sub_(self.visible_mean)
        between = torch.cat([middle, self.chains]).sub_(self.hidden_mean).mul_(self.row_weights)
        upper_gradient = between.T @ torch.cat([top, dream_top]).sub_(0.5)
        self.scale += rate * (self.upper * upper_gradient).sum(0) * self.signal_var.rsqrt()
        self.lower.addmm_(below.T, between, alpha=rate)
        self.upper.add_(upper_gradient, alpha=rate)
        self.visible_bias.addmv_(below.T, self.row_weights[:, 0], alpha=rate)
        self.hidden_bias.add_(between.sum(0), alpha=rate)

        signal = coin(middle) @ self.upper
        mean = signal.mean(0)
        self.signal_mean.lerp_(mean, 0.1)
        self.signal_var.lerp_(signal.sub_(mean).square_().mean(0), 0.1)
        drift = (middle.mean(0) - self.hidden_mean) / 100
        self.hidden_mean += drift
        self.visible_bias.addmv_(self.lower, drift)


def eager_filters() -> Work:
    """Pooled features of 400 filters on the normalized 6 x 6 patches of 200 colour images."""
    images, weight, bias = torch.rand(200, 3, 32, 32), torch.randn(400, 108), torch.zeros(400, 1)

    def features(some: Tensor) -> Tensor:
        columns = torch.nn.functional.unfold(some, 6)
        columns -= columns.mean(1, keepdim=True)
        columns *= columns.square().mean(1, keepdim=True).add_(1e-4).rsqrt_()
        maps = weight.matmul(columns).add_(bias).sigmoid_().view(-1, 400, 27, 27)
        return torch.nn.functional.avg_pool2d(maps, 9).sqrt_()

    return lambda: [features(some) for some in torch.split(images, 10)]


def after_one_epoch(step: Callable[[Any], object], rows: Tensor) -> Work:
    """Trains for an epoch, and returns a function that takes one more step."""
    batches = torch.split(rows, BATCH)
    for batch in batches:
        step(batch)
    following = itertools.cycle(batches)
    return lambda: step(next(following))


def graphed_step(rows: Tensor) -> Work:
    """The eager step, captured once as a CUDA graph and then replayed."""
    model = EagerDbm(rows)
    batch = rows[:BATCH].clone()
    # cuBLAS must have started before a capture.
    model.step(batch)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        chains = model.chains
        model.step(batch)
        chains.copy_(model.chains)
    model.chains = chains

    def step(following: Tensor) -> EagerDbm:
        batch.copy_(following)
        graph.replay()
        return model  # The graph holds only the addresses of its tensors.

    return after_one_epoch(step, rows)


def scikit_learn_step(rows: Tensor) -> Work:
    from sklearn.neural_network import BernoulliRBM

    rbm = BernoulliRBM(500, learning_rate=0.05, batch_size=BATCH, random_state=0)
    return after_one_epoch(lambda batch: rbm.partial_fit(batch.numpy()), rows)


def rbms_step(rows: Tensor) -> Work:
    from rbms.bernoulli_bernoulli.classes import BBRBM

    rbm = BBRBM(torch.randn(rows.shape[1], 500) / 100, torch.zeros(rows.shape[1]), torch.zeros(500))
    return pcd_step(rbm, rows)


def rbms_softmax_step(letters: Tensor) -> Work:
    """With the hidden units of our default model, but plain ascent and no penalty."""
    from rbms.potts_bernoulli.classes import PBRBM

    rows, places = letters.shape
    states, hidden = int(letters.max()) + 1, min(max(places, 96), 256)
    weight = torch.randn(places, states, hidden) / 100
    rbm = PBRBM(weight, torch.zeros(places, states), torch.zeros(hidden))
    return pcd_step(rbm, letters[: rows // BATCH * BATCH].float())


def pcd_step(rbm: Any, rows: Tensor) -> Work:
    for parameter in rbm.parameters():
        parameter.grad = torch.zeros_like(parameter)
    optimizer = torch.optim.SGD(rbm.parameters(), lr=0.05, maximize=True)
    chains = rbm.init_chains(BATCH)

    def step(batch: Tensor) -> None:
        nonlocal chains
        optimizer.zero_grad(set_to_none=False)
        chains = rbm.sample_state(chains=chains, n_steps=1)
        rbm.compute_gradient(rbm.init_chains(BATCH, start_v=batch), chains)
        optimizer.step()

    return after_one_epoch(step, rows)


def matmuls() -> dict[int, Work]:
    """Square float32 products in PyTorch, by their size."""

    def product(size: int) -> Work:
        matrix, result = torch.rand(size, size), torch.empty(size, size)
        return lambda: torch.mm(matrix, matrix, out=result)

    return {size: product(size) for size in (512, 1024, 2048)}
