"""Writes one stack of two 2 x 3 pictures with NumPy, in each dtype, byte order and layout."""

import itertools

import numpy as np

bits = np.array([[[1, 0, 0], [1, 1, 0]], [[0, 0, 1], [0, 1, 0]]])
kinds = ["b1", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8"]
for index, (kind, order, layout) in enumerate(itertools.product(kinds, "<>", "CF")):
    np.save(f"{index}.npy", bits.astype(order + kind, order=layout))
