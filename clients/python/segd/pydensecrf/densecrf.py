"""DenseCRF and DenseCRF2D. Arrays may have any numeric type and order, and are copied when set.

Marginals are NumPy arrays with a row for each label and a column for each pixel.
"""

import ctypes
from collections.abc import Sequence
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _native

Floats = NDArray[np.float32]
Sigma = float | Sequence[float]


class KernelType(IntEnum):
    """Says which of a kernel's parameters are learnt, so it has no effect on inference."""

    CONST_KERNEL = 0
    DIAG_KERNEL = 1
    FULL_KERNEL = 2


class NormalizationType(IntEnum):
    NO_NORMALIZATION = 0
    NORMALIZE_BEFORE = 1
    NORMALIZE_AFTER = 2
    NORMALIZE_SYMMETRIC = 3


CONST_KERNEL, DIAG_KERNEL, FULL_KERNEL = KernelType
NO_NORMALIZATION, NORMALIZE_BEFORE, NORMALIZE_AFTER, NORMALIZE_SYMMETRIC = NormalizationType

# In the order of seg_normalization.
_NORMALIZATIONS = (NORMALIZE_SYMMETRIC, NORMALIZE_BEFORE, NORMALIZE_AFTER, NO_NORMALIZATION)
# Stands in for the infinite energy of a probability of 0.
_GREATEST_ENERGY = 1e6
_MAX_PIXELS = 2**31 - 1


def _finite(name: str, value: ArrayLike) -> Floats:
    array = np.array(value, dtype=np.float32, order="C")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite")
    return array


def _sigmas(name: str, value: Sigma, count: int) -> tuple[float, ...]:
    sigmas = np.broadcast_to(_finite(name, value), count)
    if sigmas.min() <= 0:
        raise ValueError(f"{name} is {value}, but must be positive")
    return tuple(sigmas.tolist())


def _require_shape(name: str, array: NDArray[Any], shape: tuple[int, ...]) -> None:
    if array.shape != shape:
        raise ValueError(f"the shape of {name} is {array.shape}, but must be {shape}")


class Unary:
    energies: Floats


class ConstUnary(Unary):
    def __init__(self, u: ArrayLike) -> None:
        self.energies = np.clip(u, -np.inf, _GREATEST_ENERGY, dtype=np.float32, order="C")
        if not np.isfinite(self.energies.min(initial=0)):
            raise ValueError("the unary energies hold NaN or minus infinity")


class LogisticUnary(ConstUnary):
    def __init__(self, L: ArrayLike, f: ArrayLike) -> None:
        super().__init__(np.matmul(_finite("L", L), _finite("f", f)))


class DenseCRF:
    """A CRF over `nvar` points. `workers` caps the threads, and is not in pydensecrf."""

    def __init__(self, nvar: int, nlabels: int, *, workers: int | None = None) -> None:
        if not (1 <= nvar <= _MAX_PIXELS and 1 <= nlabels <= _native.MAX_CLASSES):
            raise ValueError(
                f"there are {nvar} points and {nlabels} labels, "
                f"but must be 1 to {_MAX_PIXELS} and 1 to {_native.MAX_CLASSES}"
            )
        self._shape = (int(nlabels), int(nvar))
        self._workers = workers
        self._kernels = (_native.Kernel * _native.MAX_KERNELS)()
        self._model = _native.Crf(nvar, 1, nlabels, kernels=self._kernels)
        self._kernel_arrays: list[NDArray[Any]] = []
        self._energies: Floats | None = None
        self._filter_owner: _native.Session | None = None

    def setUnary(self, u: Unary) -> None:
        _require_shape("the unary energies", u.energies, self._shape)
        self._energies = np.ascontiguousarray(u.energies)

    def setUnaryEnergy(self, u: ArrayLike, f: ArrayLike | None = None) -> None:
        self.setUnary(ConstUnary(u) if f is None else LogisticUnary(u, f))

    def addPairwiseEnergy(
        self,
        features: ArrayLike,
        compat: ArrayLike,
        kernel: int = DIAG_KERNEL,
        normalization: int = NORMALIZE_SYMMETRIC,
    ) -> None:
        """Add a Gaussian kernel on features that are already divided by their sigmas.

        A number `compat` is the weight of a Potts model; a vector or a matrix holds costs.
        """
        rows = _finite("features", features)
        _require_shape("features", rows, (len(rows), self._shape[1]))
        if not 1 <= len(rows) <= _native.MAX_FEATURES:
            raise ValueError(
                f"there are {len(rows)} features, but must be 1 to {_native.MAX_FEATURES}"
            )
        self._add(
            _native.Kernel(features=self._keep(rows), feature_count=len(rows)),
            compat,
            normalization,
        )

    def inference(self, niter: int) -> Floats:
        marginals = np.empty(self._shape, np.float32, order="F")
        self._infer(max(niter, 0), None, marginals)
        return marginals

    def startInference(self) -> tuple[Floats, Floats, Floats]:
        """The first marginals, and two placeholders to pass to stepInference."""
        placeholder = np.empty((0, 0), np.float32)
        return self.inference(0), placeholder, placeholder

    def stepInference(self, Q: Floats, tmp1: object = None, tmp2: object = None) -> None:
        """Update Q in place."""
        marginals = self._interleaved(Q)
        self._build_filters()
        self._infer(1, marginals, marginals)
        if marginals is not Q:
            Q[...] = marginals

    def klDivergence(self, Q: ArrayLike) -> float:
        marginals, divergence = self._interleaved(Q), ctypes.c_double()
        if self._model.classes == 1:
            raise ValueError("the divergence needs at least two labels")
        self._build_filters()
        self._call("divergence", marginals.ctypes, ctypes.byref(divergence))
        return divergence.value

    def _keep(self, array: NDArray[Any]) -> int:
        self._kernel_arrays.append(array)
        return array.ctypes.data

    def _add(self, kernel: _native.Kernel, compat: ArrayLike, normalization: int) -> None:
        if self._model.kernel_count == _native.MAX_KERNELS:
            raise ValueError(f"a CRF may have at most {_native.MAX_KERNELS} kernels")
        costs = _finite("compat", compat)
        _require_shape("compat", costs, (self._shape[0],) * min(costs.ndim, 2))
        kernel.compatibility = costs.ndim
        kernel.weight = 1 if costs.ndim else float(costs)
        kernel.costs = self._keep(costs)
        kernel.normalization = _NORMALIZATIONS.index(NormalizationType(normalization))
        self._kernels[self._model.kernel_count] = kernel
        self._model.kernel_count += 1
        self._model.filters = self._filter_owner = None

    def _interleaved(self, Q: ArrayLike) -> Floats:
        marginals: Floats = np.require(Q, np.float32, ["F", "A", "W"])
        _require_shape("Q", marginals, self._shape)
        return marginals

    def _described(self) -> object:
        if self._energies is None:
            self._energies = np.zeros(self._shape, np.float32)
        self._model.energies = self._energies.ctypes.data
        return ctypes.byref(self._model)

    def _build_filters(self) -> None:
        """Once for all steps, since it costs as much as several of them."""
        if self._filter_owner is None and self._model.classes > 1:
            owner = _native.Session(workers=1)
            owner.call("build_filters", self._described())
            self._filter_owner = owner

    def _infer(self, iterations: int, start: Floats | None, marginals: Floats) -> None:
        # To the core, one row of scores is the foreground of two classes.
        if self._model.classes == 1:
            marginals.fill(1)
        else:
            first = None if start is None else start.ctypes
            self._call("infer", ctypes.c_int(iterations), first, marginals.ctypes)

    def _call(self, function: str, *arguments: object) -> None:
        with _native.thread_session(self._workers) as session:
            session.call(function, self._described(), *arguments)


class DenseCRF2D(DenseCRF):
    """A CRF over the pixels of an image, which is `w` wide and `h` high."""

    def __init__(self, w: int, h: int, nlabels: int, *, workers: int | None = None) -> None:
        super().__init__(max(int(w), 0) * int(h), nlabels, workers=workers)
        self._model.width, self._model.height = w, h

    def addPairwiseGaussian(
        self,
        sxy: Sigma,
        compat: ArrayLike,
        kernel: int = DIAG_KERNEL,
        normalization: int = NORMALIZE_SYMMETRIC,
    ) -> None:
        self._add(_native.Kernel(sigma=_sigmas("sxy", sxy, 2)), compat, normalization)

    def addPairwiseBilateral(
        self,
        sxy: Sigma,
        srgb: Sigma,
        rgbim: ArrayLike,
        compat: ArrayLike,
        kernel: int = DIAG_KERNEL,
        normalization: int = NORMALIZE_SYMMETRIC,
    ) -> None:
        image = np.array(rgbim, order="C")
        _require_shape("rgbim", image, (self._model.height, self._model.width, 3))
        if image.dtype != np.uint8:
            raise ValueError(f"rgbim must be uint8, not {image.dtype}; segd.refine takes any type")
        bilateral = _native.Kernel(
            image=self._keep(image),
            sigma=_sigmas("sxy", sxy, 2),
            band_sigma=_sigmas("srgb", srgb, 3),
        )
        self._add(bilateral, compat, normalization)
