"""Shows a C++ module's tensors as the parameters and buffers of a Python module."""

import textwrap
from operator import attrgetter
from typing import Any

import torch
from torch import nn

from . import _core
from ._errors import Error


class Part(nn.Module):
    """A layer's tensors, under the names that the C++ module and the saved file give them."""

    def extra_repr(self) -> str:
        tensors = [*self.named_parameters(recurse=False), *self.named_buffers(recurse=False)]
        return ", ".join(f"{name}={list(tensor.shape)}" for name, tensor in tensors)


class Methods:
    """The base of a saved model's methods as Python, which find their tensors in a module."""

    def __init__(self, module: nn.Module, is_traced: bool) -> None:
        self._module = module
        self._traced = is_traced

    def __getattr__(self, name: str) -> Any:
        return getattr(self._module, name)


def _methods_of(model: _core.Model) -> type[Methods]:
    """The library writes this source from sizes and options, and from no text of a file."""
    names: dict[str, Any] = {"torch": torch, "Methods": Methods}
    names |= {"Tensor": torch.Tensor, "List": list, "Tuple": tuple}
    source = model.methods() + "\ndef _is_traced(self):\n    return self._traced\n"
    exec(f"class Saved(Methods):\n{textwrap.indent(source, '    ')}", names)
    saved: type[Methods] = names["Saved"]
    return saved


def _owner(module: nn.Module, path: str) -> tuple[nn.Module, str]:
    *parts, name = path.split(".")
    for part in parts:
        if part not in module._modules:
            module.add_module(part, Part())
        module = module.get_submodule(part)
    return module, name


class Mirror:
    """Both sides hold the very same tensors, so gradients and updates in place reach both."""

    def __init__(self, model: _core.Model, module: nn.Module) -> None:
        self.model = model
        self.methods = _methods_of(model)
        self._tensors = dict(model.parameters() + model.buffers())
        self._find = attrgetter(*self._tensors)
        # A search may have put a model of other layers in the place of the first.
        for path, part in reversed(list(module.named_modules())):
            if isinstance(part, Part) and not any(
                key.startswith(f"{path}.") for key in self._tensors
            ):
                delattr(*_owner(module, path))
        for path, tensor in model.parameters():
            # nn.Parameter(tensor) would be another tensor, with a gradient of its own.
            tensor.__class__ = nn.Parameter
            setattr(*_owner(module, path), tensor)
        for path, tensor in model.buffers():
            owner, name = _owner(module, path)
            owner.register_buffer(name, tensor)

    def is_whole(self, module: nn.Module) -> bool:
        """False once the module has other tensors, as it has after ``assign=True``."""
        pairs = zip(self._find(module), self._tensors.values(), strict=True)
        return all(theirs is ours for theirs, ours in pairs)

    def model_with_tensors_of(self, module: nn.Module) -> _core.Model:
        if self.is_whole(module):
            return self.model
        with torch.random.fork_rng(devices=[]):
            copy = self.model.clone()
        for path, tensor in copy.parameters() + copy.buffers():
            theirs = attrgetter(path)(module)
            if theirs.shape != tensor.shape:
                raise Error(f"{path} has the shape {list(theirs.shape)}, not {list(tensor.shape)}")
            tensor.data = theirs.detach()
            tensor.requires_grad_(theirs.requires_grad)
        return copy

    def follow_buffers(self, module: nn.Module) -> None:
        """PyTorch moves parameters in place, but replaces buffers."""
        for path, tensor in self.model.buffers():
            if not (moved := attrgetter(path)(module)).is_meta:
                tensor.data = moved
                setattr(*_owner(module, path), tensor)
