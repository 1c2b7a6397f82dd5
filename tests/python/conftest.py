import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import bndbm

SEED = int(os.environ.get("BNDBM_TEST_SEED", 1))


@pytest.fixture(autouse=True)
def seeded_and_in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(SEED)


@pytest.fixture
def random():
    return np.random.default_rng(SEED)


@pytest.fixture
def bars():
    """Pictures of 6 x 6 pixels in which each column is all on or all off."""
    return torch.randint(2, (400, 1, 6)).float().repeat(1, 6, 1)


@pytest.fixture
def machine(bars):
    return bndbm.DBM([36, 16, 6]).fit(bars, epochs=40, gibbs_steps=2)


@pytest.fixture
def pets(random):
    """A kind has its own range of weights and its own legs, and only dogs go for walks."""
    kind = np.arange(300) % 3
    return pd.DataFrame(
        {
            "kind": np.array(["bird", "cat", "dog"])[kind],
            "weight": (1 + 10 * kind + random.uniform(0, 5, 300)).round(1),
            "legs": np.where(kind == 0, 2, 4),
            "walks": kind == 2,
        }
    )


@pytest.fixture
def pet_model(pets):
    return bndbm.DBM(hidden=[16]).fit(pets, epochs=200)


@pytest.fixture
def program():
    def run(line):
        command = [Path(sys.executable).with_name("bndbm"), *line.split()]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    return run


@pytest.fixture
def same():
    def check(one, other):
        torch.testing.assert_close(one.state_dict(), other.state_dict(), rtol=0, atol=0)

    return check
