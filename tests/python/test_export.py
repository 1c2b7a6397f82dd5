"""Exported graphs against the library, at batch sizes that they were not traced with."""

import subprocess
import sys

import numpy as np
import onnxruntime
import pytest
import torch

import bndbm


def with_gaps(rows):
    return rows.masked_fill(torch.rand(rows.shape) < 0.2, torch.nan)


@pytest.fixture
def case(request, bars, pets):
    rows = bars.flatten(1) * torch.rand(400, 36)
    pictures = torch.rand(40, 3, 12, 12)
    kind = request.param
    if kind in ("stable", "paper"):
        return bndbm.DBM([36, 12, 6], recipe=kind).fit(rows, epochs=10), rows
    if kind == "classifier":
        machine = bndbm.DBM([36, 12, 6], binarize="threshold").fit(rows, epochs=10)
        return bndbm.Classifier(machine).fit(rows, bars[:, 0, 0], epochs=1), rows
    if kind == "gaussian":
        return bndbm.DBM([36, 6], gaussian=True).fit(with_gaps(9 * rows), epochs=5), with_gaps(rows)
    if kind == "typed":
        pets.loc[::2, "weight"] = np.nan
        model = bndbm.DBM(hidden=[8]).fit(pets, epochs=20)
        return model, model.encode(pets)
    if kind == "filters":
        options = {"filters": [8, 6], "mirror": True, "mean_field_steps": 2}
        return bndbm.ConvDBM(patch=3, **options).fit(pictures, epochs=2), pictures
    if kind == "photographs":
        filters = bndbm.ConvDBM(patch=3, filters=[8]).fit(pictures, epochs=2)
        photographs = torch.randint(256, (40, 3, 20, 30), dtype=torch.uint8)
        return bndbm.Classifier(filters, 2), photographs
    if kind == "sbn":
        return bndbm.SBN(0, [4, 8, 36]), rows
    return bndbm.GaussianNetwork(36, [4, 2]), rows


KINDS = "stable paper classifier gaussian typed filters photographs sbn network"


@pytest.mark.parametrize("case", KINDS.split(), indirect=True)
def test_both_graphs_agree_with_the_library(case):
    model, rows = case
    model.export("model.pt2", rows)
    model.export("model.onnx", rows)
    program = torch.export.load("model.pt2").module()
    session = onnxruntime.InferenceSession("model.onnx")
    for some in rows[:1], rows[1:34]:
        expected = model(some).detach()
        torch.testing.assert_close(program(some), expected, atol=1e-4, rtol=0)
        (found,) = session.run(["output"], {"input": some.numpy()})
        np.testing.assert_allclose(found, expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("strict", [False, True])
def test_goes_through_torch_export_inside_a_network(machine, bars, strict):
    network = torch.nn.Sequential(machine, torch.nn.Linear(6, 2))
    batch = ({0: torch.export.Dim("batch")},)
    program = torch.export.export(network, (bars[:4],), dynamic_shapes=batch, strict=strict)
    torch.testing.assert_close(program.module()(bars), network(bars), atol=1e-4, rtol=0)


RUN_WITHOUT_US = """
import sys, torch
sys.modules["bndbm"] = None
for name in sys.argv[1:]:
    given, expected = torch.load(name + ".case")
    found = torch.export.load(name + ".pt2").module()(given)
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)
"""


def test_pretrained_models_run_without_the_library():
    shapes = {"fashion-mnist": (5, 784), "cifar10": (5, 3, 32, 32)}
    for name, shape in shapes.items():
        model, given = bndbm.load(bndbm.PRETRAINED / f"{name}.pt"), torch.rand(shape)
        model.export(f"{name}.pt2")
        torch.save((given, model(given)), f"{name}.case")
    subprocess.run([sys.executable, "-c", RUN_WITHOUT_US, *shapes], check=True)
