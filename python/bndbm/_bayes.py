"""Bayesian networks of discrete variables."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd
import torch

from . import _core
from ._data import DataLike, as_tensor, source_of
from ._errors import warn
from ._options import FilePath

_FEWEST_EFFECTIVE_SAMPLES = 100


@dataclass(frozen=True, eq=False)
class Variable:
    """One variable of a :class:`BayesianNetwork`."""

    #: What tables and queries call it.
    name: str
    #: The names of its states.
    states: Sequence[str]
    #: The names of its parents.
    parents: Sequence[str] = ()
    #: Its probabilities, with one axis for each parent and its own states last. By default they
    #: are uniform.
    table: Any = None


class BayesianNetwork:
    """A directed graph of discrete variables, with a table of probabilities for each.

    Its data is a DataFrame or a CSV file with a column of state names for each variable, or a
    tensor of state numbers. It may have gaps.
    """

    def __init__(self, variables: Sequence[Variable], name: str = "unknown") -> None:
        self._network = _core.Network(list(map(_plain, variables)), name)

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Reads a file in the Bayesian Interchange Format."""
        os.stat(path)
        network = cls.__new__(cls)
        network._network = _core.Network.read(Path(path))
        return network

    def save(self, path: FilePath) -> None:
        """Writes a file in the Bayesian Interchange Format."""
        self._network.write(Path(path))

    @property
    def variables(self) -> list[Variable]:
        """Copies of the variables, with their present tables."""
        return [Variable(*fields) for fields in self._network.variables()]

    def fit(self, data: DataLike, prior: float = 1) -> Self:
        """Estimates all tables, by EM if there are gaps, with ``prior`` counts in each cell."""
        if not self._network.fit(self._states(data), prior):
            warn(["EM has not converged, so the tables may not be the best ones"])
        return self

    def sample(self, count: int = 100, *, generator: torch.Generator | None = None) -> pd.DataFrame:
        """Draws rows, with a categorical column for each variable."""
        columns = zip(self.variables, self._network.sample(count, generator).T, strict=True)
        return pd.DataFrame(
            {
                one.name: pd.Categorical.from_codes(codes.numpy(), pd.Index(one.states))
                for one, codes in columns
            }
        )

    def score(self, data: DataLike) -> torch.Tensor:
        """Each row's log-probability, with its gaps summed out."""
        return self._network.log_joint(self._states(data))

    def posterior(
        self,
        targets: str | Sequence[str],
        evidence: Mapping[str, object] | None = None,
        *,
        samples: int | None = None,
        generator: torch.Generator | None = None,
    ) -> torch.Tensor:
        """The joint probabilities of the targets' states given the evidence, with an axis for each.

        They are exact. For a network that is too large for that, give a count of ``samples``, and
        they are estimated by likelihood weighting.
        """
        known = {name: str(state) for name, state in (evidence or {}).items()}
        if samples is None:
            return self._network.posterior(_names(targets), known)
        found, worth = self._network.likelihood_weighting(
            _names(targets), known, samples, generator
        )
        if worth < _FEWEST_EFFECTIVE_SAMPLES:
            warn([f"the weighted samples are worth only {worth:.1f} plain ones; draw more"])
        return found

    def d_separated(
        self,
        first: str | Sequence[str],
        second: str | Sequence[str],
        given: str | Sequence[str] = (),
    ) -> bool:
        """Whether the graph makes ``first`` independent of ``second`` once ``given`` are known."""
        return self._network.d_separated(_names(first), _names(second), _names(given))

    def _states(self, data: DataLike) -> torch.Tensor:
        states, report = self._network.states_of(source_of(data))
        warn(report.messages())
        return states

    def __reduce__(self) -> tuple[type[Self], tuple[list[Variable], str]]:
        return type(self), (self.variables, self._network.name())

    def __repr__(self) -> str:
        return f"BayesianNetwork({self._network.name()!r}, {len(self.variables)} variables)"


def _names(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _plain(variable: Variable) -> _core.PlainVariable:
    table = None if variable.table is None else as_tensor(variable.table)
    return variable.name, [str(one) for one in variable.states], _names(variable.parents), table
