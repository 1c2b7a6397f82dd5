"""The convolutional Boltzmann machine."""

import os
from pathlib import Path
from typing import Self, Unpack

from . import _core
from ._data import DataLike, source_of
from ._module import Model, announced, drawing_from
from ._options import ConvOptions, FilePath, TrainOptions, split


class ConvDBM(Model):
    """A Boltzmann machine whose filters slide over pictures of any size.

    Its ``forward`` takes ``[N, C, H, W]`` or grey ``[N, H, W]``, as bytes or in [0, 1], and gives
    the pooled features of all layers. :meth:`~Model.features` also takes a folder of PNG and JPEG.

    Args:
        patch: The side of a filter, from 2 to 32 pixels.
        channels: By default the first ``fit`` takes these, and the size, from its pictures.
        **options: See :class:`ConvOptions`.
    """

    def __init__(
        self, *, patch: int = 6, channels: int | None = None, **options: Unpack[ConvOptions]
    ) -> None:
        super().__init__()
        self._patch = patch
        self._options = dict(options)
        if channels is None:
            self._wait_for_data()
        else:
            self._adopt(_core.new_conv(channels, patch, self._options))

    def fit(self, images: DataLike, **options: Unpack[TrainOptions]) -> Self:
        """Trains without labels on a tensor or an array of pictures, or on a folder of them."""
        reading, rest = split(options)
        if not self._is_new():
            return self._train(_core.Examples(self._read(images, reading)), rest)
        data = _core.read_images(source_of(images), reading)
        if self._mirror:
            _core.remember(self._model, _core.Examples(data))
        else:
            with drawing_from(rest.get("generator")):
                self._adopt(_core.conv_for(data, self._patch, self._options))
        _core.note_conversions(self._model, data)
        return self._train(_core.Examples(announced(data)), rest)


def pictures_in(folder: FilePath) -> list[Path]:
    """The PNG and JPEG files below a folder, in the order in which a model gives their results."""
    names = _core.read_images(source_of(folder), {}).row_names()
    return [Path(folder, os.fsdecode(name)) for name in names]
