"""Models as PyTorch modules."""

import copy
import io
import pickle

import numpy as np
import pytest
import torch
from torch import nn

import bndbm


def test_learns_and_scores_by_enumeration():
    rows = torch.randint(2, (500, 2)).float().repeat(1, 3)
    model = bndbm.DBM([6, 8]).fit(rows, epochs=200)
    assert model.verdict.log_likelihood > model.verdict.independent + 1
    every_row = ((torch.arange(64)[:, None] >> torch.arange(6)) & 1).float()
    assert model.score(every_row).logsumexp(0).item() == pytest.approx(0, abs=1e-4)
    samples = model.sample(100, 200)
    assert (samples[:, :2].repeat(1, 3) == samples).all(1).float().mean() > 0.5


def test_narrow_features_are_near_and_leave_the_model_exact():
    rows = torch.randint(2, (200, 30)).float()
    model = bndbm.DBM([30, 80, 40]).fit(rows, epochs=2, tuning=False)
    exact = model(rows)
    assert 0 < (model.features(rows, narrow=True) - exact).abs().max() < 0.01
    assert torch.equal(model.features(rows), exact)


@pytest.mark.skipif(not hasattr(torch.jit, "load"), reason="this PyTorch cannot run TorchScript")
def test_gives_what_its_saved_file_gives(machine, bars):
    machine.save("model.pt")
    torch.testing.assert_close(machine(bars), torch.jit.load("model.pt")(bars))


def test_gives_any_layer_and_builds_no_graph(machine, bars):
    assert machine.features(bars, "all").shape == (400, 22)
    assert machine.features(bars, 2).equal(machine(bars))
    assert not machine(bars.requires_grad_()).requires_grad


def test_takes_bytes_and_any_array(machine, bars):
    array = bars.numpy()
    fixed = array.copy()
    fixed.flags.writeable = False
    for data in array, fixed, array[::-1][::-1].astype(">f8"), array > 0, array.tolist():
        torch.testing.assert_close(machine(data), machine(bars))
    torch.testing.assert_close(machine(array[::-1]), machine(bars.flip(0)))
    pixels = (bars * 255).byte()
    model = bndbm.DBM([36, 4]).fit(pixels, epochs=1)
    torch.testing.assert_close(model(pixels), model(bars))


def test_does_not_copy_its_data(bars):
    array = bars.numpy()
    model = bndbm.DBM([36, 4])

    def spoil(_progress):
        array[:] = np.nan

    with pytest.raises(bndbm.Error):
        model.fit(array, epochs=20, on_epoch=spoil, tuning=False)


def test_fills_gaps_and_keeps_the_rest(machine, bars):
    halves = bars[:50].clone()
    halves[:, 3:] = torch.nan
    filled = machine.complete(halves)
    assert filled[:, :3].equal(bars[:50, :3])
    assert (filled - bars[:50])[:, 3:].abs().mean() < 0.25
    assert machine.complete(halves.numpy(), draws=2, steps=5).shape == (100, 6, 6)


@pytest.mark.parametrize("recipe", ["stable", "paper"])
@pytest.mark.parametrize("assign", [False, True])
def test_state_dict_carries_the_model(bars, recipe, assign):
    trained = bndbm.DBM([36, 8, 4], recipe=recipe).fit(bars, epochs=2)
    other = bndbm.DBM([36, 8, 4], recipe=recipe).eval()
    other.load_state_dict(copy.deepcopy(trained.state_dict()), assign=assign)
    assert other(bars).equal(trained(bars))
    assert not other.fit(bars, epochs=1, tuning=False)(bars).equal(trained(bars))
    other.save("other.safetensors")
    assert bndbm.load("other.safetensors").hidden1.weight.equal(other.hidden1.weight)


def test_moves_between_dtypes_also_inside_a_network(machine, bars):
    before = machine(bars)
    network = nn.Sequential(machine, nn.Linear(6, 2)).double()
    assert network(bars).dtype == torch.float64
    torch.testing.assert_close(machine(bars), before.double(), atol=1e-5, rtol=0)
    mean = machine.hidden1.mean.clone()
    assert not machine.fit(1 - bars, epochs=1, tuning=False).hidden1.mean.equal(mean)
    assert bndbm.DBM(hidden=[3]).double().fit(bars, epochs=1)(bars).dtype == torch.float64


def through_torch_save(model):
    file = io.BytesIO()
    torch.save(model, file)
    return torch.load(io.BytesIO(file.getvalue()), weights_only=False)


@pytest.mark.parametrize(
    "copied", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model)), through_torch_save]
)
def test_copies_are_whole_and_their_own(machine, bars, copied, same):
    machine.hidden1.weight.requires_grad_(False)
    state = torch.get_rng_state()
    other = copied(machine)
    assert torch.get_rng_state().equal(state)
    same(other, machine)
    assert other.verdict == machine.verdict and not other.training
    before = machine(bars)
    other.fit(1 - bars, epochs=2, tuning=False)
    assert other.hidden1.weight.equal(machine.hidden1.weight)
    assert not other.hidden1.bias.equal(machine.hidden1.bias)
    assert machine(bars).equal(before)


@pytest.mark.parametrize(
    ("work", "error", "words"),
    [
        (lambda: bndbm.DBM([3, 2], kind="deep"), ValueError, "one of bndbm, centered, dbm"),
        (lambda: bndbm.DBM(hiden=[2]), TypeError, "'hiden'"),
        (lambda: bndbm.DBM([3, 2]).fit(torch.ones(9, 3), epoch=1), TypeError, "'epoch'"),
        (lambda: bndbm.DBM([3, 2]).fit(torch.ones(9, 3), epochs="1"), TypeError, "cannot be '1'"),
        (lambda: bndbm.DBM([3, 2]).fit(torch.ones(9, 4)), ValueError, "takes 3 columns"),
        (lambda: bndbm.DBM([3, 2]).fit(torch.ones(9, 3) * 7), ValueError, "scale=255"),
        (lambda: bndbm.DBM([3, 2]).fit(torch.ones(0, 3)), ValueError, "has none"),
        (lambda: bndbm.DBM([3, 2])(torch.ones(3)), RuntimeError, "single row"),
        (lambda: bndbm.DBM()(torch.ones(1, 3)), ValueError, "call fit first"),
        (lambda: bndbm.DBM().fit(-torch.ones(9, 3)), ValueError, "gaussian=True"),
        (lambda: bndbm.DBM([3, 2]).save("model.onnx"), ValueError, "for export"),
        (lambda: bndbm.DBM().load_state_dict({}), ValueError, "has no sizes"),
        (lambda: bndbm.load("absent.pt"), FileNotFoundError, "absent.pt"),
    ],
)
def test_mistakes_are_named(work, error, words):
    with pytest.raises(error, match=words):
        work()


def test_a_refused_first_fit_settles_nothing(bars, pets):
    model = bndbm.DBM(hidden=[4]).double()
    with pytest.raises(TypeError):
        model.fit(bars, epoch=1)
    assert model.fit(pets, epochs=1)(pets).dtype == torch.float64
