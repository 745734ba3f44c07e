"""TextonBoost on five scribbled 512x512 images with default settings: the time of the whole
command on two cores, report included, and the model's scores on unseen images, beside those of the
same five images fully labelled."""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from tests.bench.table import print_head, print_row
from tests.support.programs import SHARED_DATA, run_seg
from tests.support.scenes import make_scene

SIDE, SCRIBBLED, UNSEEN = 512, 5, 20
STROKES, STROKE_STEPS, STROKE_WIDTH, STEP_LENGTH = 3, 25, 5, 6
UNLABELLED, CAMVID_VOID = 255, 11
MOST_SECONDS = 20
LEAST_SHARE = 0.75  # of the mean IoU that full labels give


def draw_scenes(split, count):
    first = 0 if split == "train" else 100
    return [make_scene(first + seed, SIDE, SIDE) for seed in range(count)]


def photos(name, convert):
    def square(path, resampling):
        return np.array(Image.open(path).resize((SIDE, SIDE), resampling))

    def read(split, count):
        paths = sorted((SHARED_DATA / name / split).iterdir())
        return [
            (
                square(path, Image.BICUBIC),
                convert(square(f"{path.parent}annot/{path.stem}.png", Image.NEAREST)),
            )
            for path in paths[:: len(paths) // count][:count]
        ]

    return read


def without_void(labels):
    return np.where(labels == CAMVID_VOID, UNLABELLED, labels).astype(np.uint8)


SETS = {
    "drawn": draw_scenes,
    "camvid": photos("camvid", without_void),
    "cracks": photos("cracks", lambda labels: labels // 255),
}


def scribble(labels, random):
    """A few wandering strokes inside each class."""
    scribbles = np.full_like(labels, UNLABELLED)
    for label in np.setdiff1d(labels, UNLABELLED):
        depth = ndimage.distance_transform_edt(labels == label)
        inside = depth >= min(depth.max() / 2, STROKE_WIDTH)
        canvas = Image.new("1", (SIDE, SIDE))
        for start in random.choice(np.argwhere(inside), STROKES):
            angles = random.uniform(0, 2 * np.pi) + random.normal(0, 0.3, STROKE_STEPS).cumsum()
            steps = STEP_LENGTH * np.c_[np.cos(angles), np.sin(angles)]
            points = start[::-1] + steps.cumsum(axis=0) - steps[0]
            ImageDraw.Draw(canvas).line(points.ravel().tolist(), 1, STROKE_WIDTH)
        scribbles[np.array(canvas) & inside] = label
    return scribbles


def write(folder, pairs):
    for kind, pictures in zip(("images", "labels"), zip(*pairs, strict=True), strict=True):
        (folder / kind).mkdir(parents=True)
        for index, picture in enumerate(pictures):
            Image.fromarray(picture).save(folder / kind / f"{index}.png", compress_level=1)
    return "--images", folder / "images", "--labels", folder / "labels", "--ignore", UNLABELLED


def train_and_score(titles, folder, pairs, unseen):
    training, model = write(folder, pairs), folder / "model.segm"
    began = time.perf_counter()
    run_seg("train", *training, "--unary", "textonboost", "--workers", 2, "--out", model)
    seconds = time.perf_counter() - began
    scores = json.loads(run_seg("eval", "--model", model, *unseen, "--json").stdout)
    labelled = 100 * np.mean([labels != UNLABELLED for _, labels in pairs])
    figures = labelled, seconds, scores["accuracy"], scores["mean_iou"]
    print_row(*titles, *(f"{figure:.1f}" for figure in figures))
    return seconds, scores["mean_iou"]


def measure(name, folder):
    random = np.random.default_rng(0)
    full, unseen = SETS[name]("train", SCRIBBLED), write(folder, SETS[name]("test", UNSEEN))
    sparse = [(image, scribble(labels, random)) for image, labels in full]
    seconds, mean_iou = train_and_score((name, "scribbles"), folder / "sparse", sparse, unseen)
    _, best_iou = train_and_score((name, "full"), folder / "full", full, unseen)
    return seconds < MOST_SECONDS and mean_iou >= LEAST_SHARE * best_iou


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    print_head("Set", "Labels", "Pixels labelled, %", "Training, s", "Pixels right, %", "Mean IoU")
    met = True
    for name in parser.parse_args().sets:
        if name != "drawn" and not (SHARED_DATA / name).exists():
            print(f"Skipped: {name} is not in ../shared/data", file=sys.stderr)
            continue
        with tempfile.TemporaryDirectory() as folder:
            met &= measure(name, Path(folder))
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
