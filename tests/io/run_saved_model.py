"""Runs each NAME.pt on rows.npy with PyTorch alone, and writes its features to NAME.npy."""

import sys

import numpy as np
import torch

rows = torch.from_numpy(np.load("rows.npy"))
for name in sys.argv[1:]:
    np.save(f"{name}.npy", torch.jit.load(f"{name}.pt")(rows).numpy())
