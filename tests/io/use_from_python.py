"""Reads and rewrites model.safetensors, and calls the ops of the library that is named."""

import sys

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

tensors = load_file("model.safetensors")
torch.testing.assert_close(tensors, dict(torch.jit.load("model.pt").state_dict()), rtol=0, atol=0)
with safe_open("model.safetensors", "pt") as file:
    save_file(tensors, "again.safetensors", file.metadata())

library = sys.argv[1]
states, weight = torch.rand(7, 9).round(), tensors["hidden1.weight"]
torch.ops.load_library(library)
signal = torch.ops.bndbm.product(states, weight, None)
torch.testing.assert_close(signal, states @ weight)
