import math
import pickle

import pandas as pd
import pytest
import torch

import bndbm


def test_a_belief_network_is_a_distribution_that_learns():
    rows = torch.randint(2, (400, 1)).float().repeat(1, 4)
    network = bndbm.SBN(0, [3, 4]).fit(rows, epochs=100, learning_rate=0.05)
    every_row = ((torch.arange(16)[:, None] >> torch.arange(4)) & 1).float()
    chances = network.score(every_row).exp()
    assert chances.sum().item() == pytest.approx(1)
    assert chances[0] + chances[15] > 0.7
    share = (network.sample(2000).sum(1) == 4).float().mean().item()
    assert share == pytest.approx(chances[15].item(), abs=5 * 0.5 / math.sqrt(2000))


def test_a_gaussian_network_learns_from_columns():
    x = torch.randn(1000)
    frame = pd.DataFrame({"y": 50 + 3 * x + torch.randn(1000), "x": x})
    network = bndbm.GaussianNetwork(1, [1], width=0).fit(
        frame, ["y"], epochs=200, learning_rate=0.05
    )
    network.save("network.pt")
    network = bndbm.load("network.pt")
    truth = -0.5 * math.log(2 * math.pi * math.e)
    assert network.score(frame).mean().item() == pytest.approx(truth, abs=0.25)
    assert network(torch.tensor([[1.0]])).item() == pytest.approx(53, abs=0.5)
    assert network.sample(x[:7, None]).shape == (7, 1)
    with pytest.raises(bndbm.Error, match="needs targets"):
        network.fit(x[:, None])


@pytest.fixture
def lawn():
    return bndbm.BayesianNetwork(
        [
            bndbm.Variable("rain", ["yes", "no"], table=[0.2, 0.8]),
            bndbm.Variable("hose", ["on", "off"]),
            bndbm.Variable("lawn", ["wet", "dry"], ["rain"], [[0.9, 0.1], [0.3, 0.7]]),
        ]
    )


def test_a_bayesian_network_follows_bayes_rule(lawn):
    lawn.save("lawn.bif")
    for network in lawn, bndbm.BayesianNetwork.load("lawn.bif"), pickle.loads(pickle.dumps(lawn)):
        assert network.posterior("rain", {"lawn": "wet"})[0].item() == pytest.approx(0.18 / 0.42)
    estimate = lawn.posterior("rain", {"lawn": "wet"}, samples=20000)[0].item()
    assert estimate == pytest.approx(0.18 / 0.42, abs=0.025)
    assert lawn.d_separated("hose", "lawn") and not lawn.d_separated("rain", "lawn")
    row = pd.DataFrame({"lawn": ["wet"], "rain": [None], "hose": ["ON"]})
    assert lawn.score(row).item() == pytest.approx(math.log(0.42 * 0.5))
    with pytest.raises(bndbm.Error, match="row 1.*damp"):
        lawn.score(row.assign(lawn="damp"))


def test_a_bayesian_network_fits_a_frame(lawn):
    rows = lawn.sample(500)
    fitted = lawn.fit(rows, prior=0).variables[0].table
    assert fitted[0].item() == pytest.approx((rows["rain"] == "yes").mean())
