"""Progress bars for long work."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm

from . import _core
from ._errors import warn
from ._reports import Progress

_SECONDS_BEFORE_A_BAR = 1


def _bar(task: str, unit: str, wanted: bool | None) -> "tqdm[Any]":
    # A notebook redraws a line of text as a terminal does, and needs no widget for it.
    is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    return tqdm(
        desc=task,
        unit=unit,
        disable=not (is_watched if wanted is None else wanted),
        delay=0 if wanted else _SECONDS_BEFORE_A_BAR,
        miniters=0,
    )


@contextmanager
def counting_rows(task: str, wanted: bool | None) -> Iterator[Callable[[int, int], None]]:
    with _bar(task, " rows", wanted) as bar:

        def show(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield show


@contextmanager
def following_a_run(options: dict[str, Any]) -> Iterator[_core.Contact]:
    """Takes ``progress`` and ``on_epoch`` out of the options."""
    on_epoch = options.pop("on_epoch", None)
    with _bar("training", " steps", options.pop("progress", None)) as bar:

        def show(note: str, ends_epoch: bool, **figures: Any) -> None:
            now = Progress(**figures)
            warn([note] if note else [])
            held_out = "" if now.held_out is None else f", held out {now.held_out:.4g}"
            bar.set_postfix_str(f"epoch {now.epoch}/{now.epochs}{held_out}", refresh=False)
            bar.total = now.steps
            bar.update(now.step - bar.n)
            if on_epoch and ends_epoch:
                on_epoch(now)

        yield _core.Contact(show, on_epoch is not None)
