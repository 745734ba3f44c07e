"""Each script runs on pydensecrf and on segd.pydensecrf, and must give the same answer."""

import numpy as np
import pydensecrf.densecrf
import pydensecrf.utils
import pytest
import segd.pydensecrf
from segd.pydensecrf import densecrf

from tests.support.noisy_scene import noisy_scene

IMAGE, TRUTH, SCORES = noisy_scene()
HEIGHT, WIDTH = TRUTH.shape
PLANES = SCORES.transpose(2, 0, 1).copy()
UNARY = pydensecrf.utils.unary_from_softmax(PLANES)


def assert_same_marginals(script):
    theirs, ours = (np.array(script(package)) for package in (pydensecrf, segd.pydensecrf))
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    assert np.abs(ours - theirs).mean() < 0.004
    assert (ours.argmax(0) == theirs.argmax(0)).mean() >= 0.99


def image_crf(package, compat=1.0, **options):
    crf = package.densecrf.DenseCRF2D(WIDTH, HEIGHT, 3)
    crf.setUnaryEnergy(UNARY)
    crf.addPairwiseGaussian(sxy=(3, 2), compat=compat, **options)
    crf.addPairwiseBilateral(sxy=20, srgb=(13, 9, 5), rgbim=IMAGE, compat=compat, **options)
    return crf


@pytest.mark.parametrize(
    "compat",
    [
        np.int64(3),
        np.float32([-1, -0.5, -1.5]),
        np.float32([[0, 1, 0.2], [0.5, 0, 1], [1, 1.5, -0.3]]),
    ],
)
def test_compatibilities(compat):
    assert_same_marginals(lambda package: image_crf(package, compat).inference(5))


@pytest.mark.parametrize("name", densecrf.NormalizationType.__members__)
def test_normalizations(name):
    assert getattr(densecrf, name) == pydensecrf.densecrf.NormalizationType[name]
    options = {
        "compat": 0.005 if name == "NO_NORMALIZATION" else 1,
        "kernel": densecrf.FULL_KERNEL,
        "normalization": getattr(densecrf, name),
    }
    assert_same_marginals(lambda package: image_crf(package, **options).inference(3))


def test_general_features():
    def script(package):
        crf = package.densecrf.DenseCRF(WIDTH * HEIGHT, 3)
        crf.setUnaryEnergy(UNARY)
        crf.addPairwiseEnergy(package.utils.create_pairwise_gaussian((3, 2), TRUTH.shape), 1)
        crf.addPairwiseEnergy(package.utils.create_pairwise_bilateral((9, 9), 13, IMAGE, 2), 1)
        return crf.inference(5)

    assert_same_marginals(script)


def test_logistic_unaries_and_none_at_all():
    def script(package):
        crf = package.densecrf.DenseCRF2D(WIDTH, HEIGHT, 3)
        assert np.allclose(crf.inference(1), 1 / 3, atol=1e-3)
        crf.setUnary(package.densecrf.LogisticUnary(np.float32(np.tri(3)), UNARY))
        return crf.inference(1)

    assert_same_marginals(script)


def test_steps_and_divergence():
    divergences = []

    def script(package):
        crf = image_crf(package)
        marginals, first, second = crf.startInference()
        for step in range(4):
            if step == 2:
                crf.addPairwiseGaussian(1, 0.5)
            divergences.append(crf.klDivergence(marginals))
            crf.stepInference(marginals, first, second)
        return marginals

    assert_same_marginals(script)
    assert divergences[4:] == pytest.approx(divergences[:4], rel=0.02)


def test_an_energy_may_be_infinite_and_arrays_may_be_reused():
    unary, image = UNARY.copy(), IMAGE.copy()
    unary[0, ::2] = np.inf

    def script(package):
        energies, colors = unary.copy(), image.copy()
        crf = package.densecrf.DenseCRF2D(WIDTH, HEIGHT, 3)
        crf.setUnaryEnergy(energies)
        crf.addPairwiseBilateral(20, 13, colors, 2)
        energies[:], colors[:] = 0, 0
        return crf.inference(2)

    assert_same_marginals(script)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("unary_from_labels", (TRUTH, 3, 0.7, False)),
        ("unary_from_labels", (TRUTH.astype(int), 2, 0.7)),
        ("compute_unary", (TRUTH.astype(int), 4)),
        ("unary_from_softmax", (PLANES, 0.8, 0.2)),
        ("softmax_to_unary", (PLANES,)),
        ("create_pairwise_gaussian", ((1, 2, 3), (4, 5, 6))),
        ("create_pairwise_bilateral", ((2, 3), (4, 5, 6), IMAGE, 2)),
        ("create_pairwise_bilateral", ((2, 3), (4,), IMAGE, 2)),
        ("create_pairwise_bilateral", ((2, 3), 0.5, IMAGE[..., 0])),
    ],
)
def test_utils(name, arguments):
    theirs = getattr(pydensecrf.utils, name)(*arguments)
    ours = getattr(segd.pydensecrf.utils, name)(*arguments)
    np.testing.assert_allclose(ours, theirs, atol=1e-5, strict=True)
    assert ours.flags.c_contiguous


@pytest.mark.parametrize(
    ("misuse", "words"),
    [
        (lambda crf: crf.setUnaryEnergy(UNARY.T), "shape"),
        (lambda crf: crf.setUnaryEnergy(UNARY * np.nan), "NaN"),
        (lambda crf: crf.addPairwiseGaussian(0, 1), "positive"),
        (lambda crf: crf.addPairwiseGaussian(1, [1, 2]), "compat"),
        (lambda crf: crf.addPairwiseBilateral(1, 1, IMAGE[1:], 1), "rgbim"),
        (lambda crf: crf.addPairwiseEnergy(UNARY[:, 1:], 1), "features"),
        (lambda crf: crf.stepInference(UNARY[1:], None, None), "shape"),
        (lambda crf: [crf.addPairwiseGaussian(1, 1) for _ in range(9)], "8 kernels"),
    ],
)
def test_misuse_is_an_error_and_never_a_crash(misuse, words):
    with pytest.raises(ValueError, match=words):
        misuse(densecrf.DenseCRF2D(WIDTH, HEIGHT, 3))
