"""A model's ``forward`` as a graph for ``torch.export`` or ONNX."""

import copy
import importlib.util
from pathlib import Path

import torch
from torch import nn

from ._errors import Error

EXPORTED = (".pt2", ".onnx")


def export(model: nn.Module, example: torch.Tensor, path: Path) -> None:
    suffix = path.suffix.lower()
    if suffix not in EXPORTED:
        raise Error(f"cannot tell the format of {path}; end its name in .pt2 or .onnx")
    if suffix == ".onnx" and importlib.util.find_spec("onnxscript") is None:
        raise ImportError("writing ONNX needs two more packages: `pip install onnx onnxscript`")
    frozen = copy.deepcopy(model).eval().requires_grad_(False)
    # A batch of one row would be taken as fixed. The file keeps its example, so that is no data.
    batch = example.new_zeros([2, *example.shape[1:]])
    rows = ({0: torch.export.Dim("rows")},)
    program = torch.export.export(frozen, (batch,), dynamic_shapes=rows)
    if suffix == ".pt2":
        torch.export.save(program, path)
    else:
        torch.onnx.export(
            program,
            f=path,
            input_names=["input"],
            output_names=["output"],
            dynamic_shapes=rows,
            external_data=False,
            verbose=False,
        )
