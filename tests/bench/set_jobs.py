"""train, eval and tune, which only `seg` offers. Each is a context manager that takes a number of
images, and yields a function for the baseline and one for the command.

Scoring a model is measured against the daemon's stages on one image of the set, all being alike,
and scoring predictions against NumPy's count of them. Training and tuning report no stages, so
their computation is the same command on .npy files, which need no decoding.
"""

import tempfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from tests.bench.baselines import job_baseline, library_decoder
from tests.bench.interfaces import launch, save, timed
from tests.bench.workloads import CLASSES, SIZES, VOID, Case, as_file, rough_logits, scene, tiles

REDUCED = (slice(None, None, 3),) * 2


@contextmanager
def folders(**contents):
    """Yields the flags that name a folder for each list of parts, and a path for the output."""
    with tempfile.TemporaryDirectory() as root:
        for name, parts in contents.items():
            for index, part in enumerate(parts):
                save(part, Path(root, name, f"{index:04}"))
        yield [f"--{name}={root}/{name}" for name in contents], Path(root, "out")


def decode_all(*file_lists):
    return sum(timed(library_decoder(file)) for files in file_lists for file in files)


@contextmanager
def score_model(count):
    image, labels = scene(SIZES[0])
    case = Case("segment", {"image": as_file(image, "png")}, {})
    truth = [as_file(labels, "png")] * count
    with (
        folders(images=[case.parts["image"]] * count, labels=truth) as (flags, _),
        job_baseline(case, "npy") as segment,
    ):

        def baseline(run):
            computation, decoding = count * np.median([segment(run) for _ in range(5)], axis=0)
            return computation, decoding + decode_all(truth)

        yield baseline, partial(launch, "eval", *flags, "--ignore", VOID)


@contextmanager
def score_predictions(count):
    labels = scene(SIZES[0])[1]
    guesses = rough_logits(labels, 1).argmax(-1).astype(np.uint8)
    truth, predictions = ([as_file(mask, "png")] * count for mask in (labels, guesses))

    def count_pairs():
        for _ in range(count):
            np.bincount((labels * CLASSES + guesses).ravel())

    with folders(labels=truth, predictions=predictions) as (flags, _):
        yield (
            lambda _: (timed(count_pairs), decode_all(truth, predictions)),
            partial(launch, "eval", *flags, "--ignore", VOID),
        )


@contextmanager
def learn(job, suffix, options, count):
    images, labels = ([pair[kind][REDUCED] for pair in tiles()[:count]] for kind in range(2))
    scores = {"logits": [rough_logits(mask, 1) for mask in labels]} if job == "tune" else {}
    files = {
        "images": [as_file(image, "png") for image in images],
        "labels": [as_file(mask, "png") for mask in labels],
    }

    def run(flags, out):
        return launch(job, *flags, *options, "--ignore", VOID, "--out", out.with_suffix(suffix))

    with (
        folders(images=images, labels=labels, **scores) as plain,
        folders(**files, **scores) as encoded,
    ):
        yield (
            lambda _: (run(*plain).milliseconds, decode_all(*files.values())),
            partial(run, *encoded),
        )


# By row: the function, and the smaller number of images.
SET_JOBS = {
    ("eval", "seg folder", "PNG, model", "text"): (score_model, 6),
    ("eval", "seg folder", "PNG masks", "text"): (score_predictions, 30),
    ("tune", "seg folder", "PNG, logits", "json"): (partial(learn, "tune", ".json", []), 2),
    ("train", "seg folder", "PNG", "net, 20 steps"): (
        partial(learn, "train", ".segm", ["--steps", 20]),
        4,
    ),
}
