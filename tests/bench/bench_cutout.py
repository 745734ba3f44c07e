"""Cut-outs on the 50 GrabCut photos beside OpenCV's grabCut, and on a 12-megapixel photo.

Everything runs on one thread. segd's time is a whole HTTP request, from the photo's file to the
mask's; OpenCV's is the call alone. Parameters were chosen on the even photos in sorted order.
"""

import argparse
import io
import json
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import requests
from PIL import Image

from tests.bench.table import print_head, print_row
from tests.support.daemon import Daemon
from tests.support.programs import SHARED_DATA, run_seg

DATA = SHARED_DATA / "grabcut"
LEAST_IOU = {"box": 87, "scribbles": 78}
LEAST_SPEED_UP = 10
LARGE_SIZE = (4000, 3000)
MOST_LARGE_MS = 1000
MIXED = 128


def find(folder, stem):
    return next((DATA / folder).glob(f"{stem}.*"))


def timed(function, *arguments, **settings):
    start = time.perf_counter()
    result = function(*arguments, **settings)
    return result, 1000 * (time.perf_counter() - start)


def iou(mask, stem):
    truth = np.asarray(Image.open(find("truth", stem)).convert("L"))
    mask, truth = mask[truth != MIXED], truth[truth != MIXED] > 0
    return 100 * (mask & truth).sum() / (mask | truth).sum()


def post(url, parts, options):
    answer, milliseconds = timed(requests.post, url, files=parts, params=options)
    answer.raise_for_status()
    return answer.content, milliseconds


def cut_with_segd(url, stem, box):
    parts, options = {"image": find("images", stem).read_bytes()}, {"format": "png"}
    if box:
        options["box"] = ",".join(map(str, box))
    else:
        parts["scribbles"] = find("scribbles", stem).read_bytes()
    png, milliseconds = post(url, parts, options)
    return iou(np.asarray(Image.open(io.BytesIO(png))) == 1, stem), milliseconds


def cut_with_opencv(stem, box):
    image = cv2.imread(str(find("images", stem)))
    states = np.array([cv2.GC_PR_BGD, cv2.GC_FGD, cv2.GC_BGD], np.uint8)
    mask = states[np.asarray(Image.open(find("scribbles", stem)))]
    if box and box[2] * box[3] >= mask.size:  # OpenCV asserts that there is some background
        box = [1, 1, box[2] - 2, box[3] - 2]
    mode = cv2.GC_INIT_WITH_RECT if box else cv2.GC_INIT_WITH_MASK
    cv2.setRNGSeed(0)
    _, milliseconds = timed(cv2.grabCut, image, mask, box, None, None, 5, mode)
    return iou(np.isin(mask, [cv2.GC_FGD, cv2.GC_PR_FGD]), stem), milliseconds


def print_scores(hint, tool, results, tuned):
    scores, times = np.transpose(results)
    halves = [f"{scores[half].mean():.1f}" if half.any() else "" for half in (tuned, ~tuned)]
    print_row(hint, tool, *halves, f"{scores.mean():.1f}", f"{times.mean():.0f}")
    return scores.mean(), times.mean()


def compare(url, boxes, step, with_opencv):
    stems = [path.stem for path in sorted((DATA / "images").iterdir())]
    tuned = (np.arange(len(stems)) % 2 == 0)[::step]
    print_head("Hint", "Tool", "IoU, tuning half", "IoU, held-out half", "IoU, all", "Mean ms")
    misses = []
    for hint, least in LEAST_IOU.items():
        cases = [(stem, boxes[stem] if hint == "box" else None) for stem in stems[::step]]
        score, ours = print_scores(
            hint, "segd", [cut_with_segd(url, *case) for case in cases], tuned
        )
        if score < least:
            misses.append(f"{hint}: IoU {score:.1f} is under {least}")
        if with_opencv:
            _, theirs = print_scores(
                hint, "OpenCV", [cut_with_opencv(*case) for case in cases], tuned
            )
            if hint == "box" and theirs < LEAST_SPEED_UP * ours:
                misses.append(f"box: only {theirs / ours:.1f} times as fast as OpenCV")
    return misses


def time_large_photo(url, boxes, folder):
    """An enlarged photo, with grain added so that it is as hard to compress as a camera's."""
    small = Image.open(find("images", "llama")).convert("RGB")
    grain = np.random.default_rng(0).integers(-4, 5, (*LARGE_SIZE[::-1], 3), np.int16)
    pixels = np.clip(np.asarray(small.resize(LARGE_SIZE, Image.BICUBIC)) + grain, 0, 255)
    path = folder / "large.jpg"
    Image.fromarray(pixels.astype(np.uint8)).save(path, quality=92)
    scale = np.tile(np.divide(LARGE_SIZE, small.size), 2)
    box = ",".join(f"{number:.0f}" for number in boxes["llama"] * scale)
    print_head("12 megapixels", "`seg cutout`, ms", "HTTP, ms")
    misses = []
    for name, options in {
        "box, mask": {"box": box, "format": "png"},
        "box, rgba": {"box": box, "format": "rgba"},
        "box, connected, rgba": {"box": box, "format": "rgba", "connected": "true"},
        "one click, mask": {"foreground": "2000,1900", "format": "png"},
    }.items():
        flags = [f"--{key}={value}" for key, value in options.items()]
        command = ["cutout", path, *flags, "--workers=1", "--out", folder / "out.png"]
        times = [
            np.median([timed(run_seg, *command)[1] for _ in range(3)]),
            np.median([post(url, {"image": path.read_bytes()}, options)[1] for _ in range(3)]),
        ]
        print_row(name, *(f"{taken:.0f}" for taken in times))
        if max(times) > MOST_LARGE_MS:
            misses.append(f"12 megapixels, {name}: {max(times):.0f} ms")
    return misses


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--step", type=int, default=1, help="use one photo in this many")
    parser.add_argument("--skip", nargs="*", default=[], choices=["opencv", "photos", "large"])
    arguments = parser.parse_args()
    if not DATA.exists():
        print("Skipped: the public data set 'grabcut' is not in ../shared/data")
        return
    cv2.setNumThreads(1)
    boxes = json.loads((DATA / "boxes.json").read_text())
    misses = []
    with (
        tempfile.TemporaryDirectory() as folder,
        Daemon("--workers", "1", "--models", folder) as daemon,
    ):
        url = f"{daemon.url}/v1/cutout"
        if "photos" not in arguments.skip:
            misses += compare(url, boxes, arguments.step, "opencv" not in arguments.skip)
        if "large" not in arguments.skip:
            misses += time_large_photo(url, boxes, Path(folder))
    if misses:
        sys.exit("Missed: " + "; ".join(misses))


if __name__ == "__main__":
    main()
