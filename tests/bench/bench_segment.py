"""The shipped model on CamVid's test frames, through HTTP: its scores, what switching off each
stage changes, and its time on one worker beside pydensecrf's CRF alone."""

import argparse
import http.client
import io
import json
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image
from pydensecrf import densecrf, utils

from tests.bench.table import print_head, print_row
from tests.support.daemon import Daemon
from tests.support.programs import ROOT, SHARED_DATA, run_seg

CAMVID = SHARED_DATA / "camvid"
VOID = CLASSES = 11
LEAST_SCORES = {"accuracy": 90, "mean_recall": 70, "mean_iou": 63}
LEAST_SPEED_UP = 4
MOST_MIXTURE_SHARE = 0.5
TIMED_FRAMES = 20
VARIANTS = {
    "Defaults": "",
    "No label transfer": "transfer=false",
    "No hierarchy": "levels=1",
    "No mixture": "mixture=false",
    "No CRF": "iterations=0",
    "Unaries alone": "iterations=0&transfer=false&class_bias=" + ",".join("0" * CLASSES),
}


def as_png(path):
    file = io.BytesIO()
    Image.open(path).convert("RGB").save(file, "PNG")
    return file.getvalue()


def segment(connection, png, query):
    connection.request("POST", f"/v1/segment?{query}", png)
    answer = connection.getresponse()
    body = answer.read()
    assert answer.status == 200, body
    return body, answer.headers["Server-Timing"]


def score_variants(connection, frames):
    print_head("CamVid test", "Overall", "Mean recall", "Mean IoU", "Pixels changed")
    misses, defaults = [], None
    for name, query in VARIANTS.items():
        files = {stem: segment(connection, png, f"format=png&{query}")[0] for stem, png in frames}
        with tempfile.TemporaryDirectory() as folder:
            for stem, mask in files.items():
                Path(folder, f"{stem}.png").write_bytes(mask)
            flags = "--labels", CAMVID / "testannot", "--predictions", folder, "--ignore", VOID
            scores = json.loads(run_seg("eval", *flags, "--json").stdout)
        masks = np.stack([Image.open(io.BytesIO(mask)) for mask in files.values()])
        if defaults is None:
            defaults = masks
            misses += [key for key, least in LEAST_SCORES.items() if scores[key] < least]
        changed = (masks != defaults).mean()
        if query and changed == 0:
            misses.append(f"'{name}' changes nothing")
        print_row(name, *(f"{scores[key]:.2f}" for key in LEAST_SCORES), f"{100 * changed:.3f} %")
    return misses


def time_pydensecrf(png, probabilities):
    image = np.array(Image.open(io.BytesIO(png)))
    unaries = np.ascontiguousarray(utils.unary_from_softmax(probabilities.transpose(2, 0, 1)))
    start = time.perf_counter()
    crf = densecrf.DenseCRF2D(image.shape[1], image.shape[0], len(unaries))
    crf.setUnaryEnergy(unaries)
    crf.addPairwiseGaussian(sxy=3, compat=3)
    crf.addPairwiseBilateral(sxy=80, srgb=13, rgbim=image, compat=10)
    crf.inference(5)
    return 1000 * (time.perf_counter() - start)


def time_requests(connection, frames):
    times = defaultdict(list)
    for _, png in frames[:: max(1, len(frames) // TIMED_FRAMES)]:
        scores = segment(connection, png, "format=probabilities&iterations=0")[0]
        times["pydensecrf"].append(time_pydensecrf(png, np.load(io.BytesIO(scores))))
        start = time.perf_counter()
        timing = segment(connection, png, "format=png")[1]
        times["request"].append(1000 * (time.perf_counter() - start))
        for entry in timing.split(","):
            stage, milliseconds = entry.strip().split(";dur=")
            times[stage].append(float(milliseconds))
    medians = {name: np.median(values) for name, values in times.items()}
    speed_up = medians["pydensecrf"] / medians["request"]
    print_head("Speed-up", *medians)
    print_row(f"{speed_up:.1f}x", *(f"{value:.1f} ms" for value in medians.values()))
    misses = ["speed"] if speed_up < LEAST_SPEED_UP else []
    if medians["mixture"] > MOST_MIXTURE_SHARE * medians["crf"]:
        misses.append("the mixture's time")
    return misses


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--step", type=int, default=1, help="use one frame in this many")
    parser.add_argument("--models", default=ROOT / "models")
    arguments = parser.parse_args()
    if not CAMVID.exists():
        print("Skipped: the public data set 'camvid' is not in ../shared/data")
        return
    paths = sorted((CAMVID / "test").iterdir())[:: arguments.step]
    frames = [(path.stem, as_png(path)) for path in paths]
    with Daemon("--workers", 1, "--models", arguments.models) as daemon:
        connection = http.client.HTTPConnection("127.0.0.1", daemon.port)
        misses = score_variants(connection, frames) + time_requests(connection, frames)
    if misses:
        sys.exit("Missed: " + "; ".join(misses))


if __name__ == "__main__":
    main()
