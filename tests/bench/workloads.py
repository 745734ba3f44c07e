"""What the interfaces are timed on: mosaics of Stanford Background's test photos."""

import io
import itertools
from dataclasses import dataclass, field
from functools import cache, partial

import numpy as np
from PIL import Image

from tests.support.programs import SHARED_DATA

DATA = SHARED_DATA / "stanford"
CLASSES, VOID = 8, 15
TILE = (320, 240)
SIZES = ((480, 360), (1520, 1140))
SOLVE_STRIDE, SCORE_STRIDE = 3, 4


@dataclass(frozen=True)
class Case:
    job: str
    parts: dict  # arrays, and the bytes of files
    options: dict
    plain: dict = field(default_factory=dict)  # parts that the baseline gets in their usual form


@cache
def tiles():
    pairs = []
    for path in sorted((DATA / "test").iterdir()):
        image, labels = Image.open(path), Image.open(DATA / "testannot" / f"{path.stem}.png")
        if image.size == TILE:
            pairs.append((np.asarray(image.convert("RGB")), np.asarray(labels)))
    return pairs


@cache
def scene(size):
    """A photo and its labels, whose detail for each pixel is the same at any size."""
    across, down = (-(-side // tile) for side, tile in zip(size, TILE, strict=True))
    rows = [tiles()[row * across : (row + 1) * across] for row in range(down)]
    return [
        np.vstack([np.hstack([pair[kind] for pair in row]) for row in rows])[
            : size[1], : size[0]
        ].copy()
        for kind in range(2)
    ]


def rough_logits(labels, stride):
    """What a network might say: the labels at stride 8 under noise, enlarged smoothly."""
    planes = 5.0 * (labels[::8, ::8] == np.arange(CLASSES)[:, None, None])
    planes += np.random.default_rng(0).normal(size=planes.shape)
    size = (labels.shape[1] // stride, labels.shape[0] // stride)
    return np.dstack([Image.fromarray(plane).resize(size, Image.BILINEAR) for plane in planes])


@cache
def logits(size, stride=1):
    return rough_logits(scene(size)[1], stride)


@cache
def probabilities(size, stride=1):
    odds = np.exp(logits(size, stride))
    return odds / odds.sum(-1, keepdims=True)


def as_file(array, kind, **settings):
    file = io.BytesIO()
    Image.fromarray(array).save(file, kind, **settings)
    return file.getvalue()


PHOTO_FORMATS = {
    "PNG": partial(as_file, kind="png"),
    "JPEG": partial(as_file, kind="jpeg", quality=90),
    "WebP": partial(as_file, kind="webp", quality=90, method=0),
    "TIFF": partial(as_file, kind="tiff", compression="tiff_lzw"),
    "array": np.asarray,
}
LAYOUTS = {
    "classes first": lambda scores: scores.transpose(2, 0, 1).copy(),
    "Fortran order": np.asfortranarray,
    "float16": lambda scores: scores.astype(np.float16),
    "float64": lambda scores: scores.astype(np.float64),
    "big-endian": lambda scores: scores.astype(">f4"),
}


@cache
def photo(size, form):
    return PHOTO_FORMATS[form](scene(size)[0])


def segment(size, form):
    return Case("segment", {"image": photo(size, form)}, {})


def refine(size, form):
    """With the readme preset, which is the quickest and so shows the most of what is added."""
    image, plain = photo(size, form if form in PHOTO_FORMATS else "array"), {}
    if form in PHOTO_FORMATS:
        scores = {"probabilities": probabilities(size)}
    elif form in LAYOUTS:
        plain = {"probabilities": probabilities(size)}
        scores = {"probabilities": LAYOUTS[form](probabilities(size))}
    elif form == "small scores":
        scores = {"probabilities": probabilities(size, SCORE_STRIDE)}
    elif form == "logits":
        scores = {"logits": logits(size)}
    else:
        labels = logits(size).argmax(-1)
        plain = {} if form == "PNG mask" else {"mask": labels.astype(np.uint8)}
        scores = {"mask": labels if plain else as_file(labels.astype(np.uint8), "png")}
    return Case("refine", {"image": image, **scores}, {"preset": "readme"}, plain)


def cutout(size, form):
    """The same object at either size, as a mosaic has none."""
    image = np.asarray(Image.fromarray(tiles()[0][0]).resize(size, Image.BICUBIC))
    grain = np.random.default_rng(0).integers(-4, 5, image.shape)
    image = (image + grain).clip(0, 255).astype(np.uint8)
    width, height = size
    if form != "scribbles":
        box = f"{width // 5},{height // 5},{width * 3 // 5},{height * 3 // 5}"
        return Case("cutout", {"image": PHOTO_FORMATS[form](image)}, {"box": box})
    strokes = np.zeros((40, 40), np.uint8)
    strokes[20, 15:25], strokes[[2, 37], 2:38] = 1, 2
    strokes = np.asarray(Image.fromarray(strokes).resize(size, Image.NEAREST))
    return Case("cutout", {"image": image, "scribbles": as_file(strokes, "png")}, {})


def as_uai(costs):
    """A grid with Potts terms."""
    height, width, states = costs.shape
    nodes = np.arange(height * width).reshape(height, width)
    edges = [
        *zip(nodes[:, :-1].flat, nodes[:, 1:].flat, strict=True),
        *zip(nodes[:-1].flat, nodes[1:].flat, strict=True),
    ]
    unaries = np.exp(-costs).reshape(-1, states).tolist()
    potts = " ".join(f"{value:.6g}" for value in np.exp(np.eye(states) - 1).flat)
    lines = itertools.chain(
        ["MARKOV", nodes.size, f"{states} " * nodes.size, nodes.size + len(edges)],
        (f"1 {node}" for node in nodes.flat),
        (f"2 {first} {second}" for first, second in edges),
        (f"{states} " + " ".join(f"{value:.6g}" for value in row) for row in unaries),
        [f"{states**2} {potts}"] * len(edges),
    )
    return "\n".join(map(str, lines)).encode()


@cache
def solve(size, form):
    """With a named solver: how long auto seeks a proof follows the difficulty, not the size."""
    costs = -logits(size, SOLVE_STRIDE)
    parts = {"model": as_uai(costs[::2, ::2, :3])} if form == "UAI" else {"costs": costs}
    return Case("solve", parts, {"solver": "expansion"})


CASES = {build.__name__: build for build in (segment, refine, cutout, solve)}
