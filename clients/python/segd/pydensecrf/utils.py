"""Unary energies and kernel features, each as float32 with a column for every pixel."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


def unary_from_labels(
    labels: ArrayLike, n_labels: int, gt_prob: float, zero_unsure: bool = True
) -> NDArray[np.float32]:
    """Give each pixel's label the probability `gt_prob`, and share the rest among the others.

    With `zero_unsure`, 0 marks pixels that could be anything, and the classes count from 1.
    """
    if not 0 < gt_prob < 1:
        raise ValueError(f"gt_prob is {gt_prob}, but must lie between 0 and 1")
    by_label = np.full((n_labels, n_labels), -math.log((1 - gt_prob) / (n_labels - 1)))
    np.fill_diagonal(by_label, -math.log(gt_prob))
    if zero_unsure:
        by_label = np.insert(by_label, 0, math.log(n_labels), axis=1)
    return by_label.astype(np.float32).take(np.ravel(labels), axis=1)


def unary_from_softmax(
    sm: ArrayLike, scale: float | None = None, clip: float | None = 1e-5
) -> NDArray[np.float32]:
    """The negative logarithm of probabilities whose first axis is the class.

    A `scale` below 1 blends them with the uniform distribution, and `clip` is their floor.
    """
    probabilities = np.asarray(sm)
    if scale is not None:
        if not 0 < scale <= 1:
            raise ValueError(f"scale is {scale}, but must be above 0 and at most 1")
        probabilities = probabilities * np.float32(scale) + (1 - scale) / len(probabilities)
    least, most = (-np.inf, np.inf) if clip is None else (clip, 1)
    energies: NDArray[np.float32] = np.clip(probabilities, least, most, dtype=np.float32, order="C")
    np.negative(np.log(energies, out=energies), out=energies)
    return energies.reshape(len(energies), -1)


def compute_unary(labels: ArrayLike, M: int, GT_PROB: float = 0.5) -> NDArray[np.float32]:
    """pydensecrf's other name for unary_from_labels."""
    return unary_from_labels(labels, M, GT_PROB)


def softmax_to_unary(sm: ArrayLike, GT_PROB: float = 1) -> NDArray[np.float32]:
    """pydensecrf's other name for unary_from_softmax, which does not clip."""
    return unary_from_softmax(sm, GT_PROB, clip=None)


def _divide_rows(rows: NDArray[Any], sigmas: ArrayLike) -> NDArray[np.float32]:
    features = np.array(rows, dtype=np.float32, order="C").reshape(len(rows), -1)
    divisors = np.asarray(sigmas, dtype=np.float32).reshape(-1, 1)
    # As in pydensecrf, a list that is too short leaves the last rows as they are.
    features[: len(divisors) if np.ndim(sigmas) else None] /= divisors
    return features


def create_pairwise_gaussian(sdims: Sequence[float], shape: Sequence[int]) -> NDArray[np.float32]:
    """Each pixel's position on a grid of any rank, with a sigma for each axis."""
    return _divide_rows(np.indices(shape, dtype=np.float32), sdims)


def create_pairwise_bilateral(
    sdims: Sequence[float], schan: float | Sequence[float], img: ArrayLike, chdim: int = -1
) -> NDArray[np.float32]:
    """Position and colour. `chdim` is the axis of the channels, and -1 means that there is none."""
    image = np.asarray(img)
    channels = image[np.newaxis] if chdim == -1 else np.moveaxis(image, chdim, 0)
    positions = create_pairwise_gaussian(sdims, channels.shape[1:])
    return np.concatenate([positions, _divide_rows(channels, schan)])
