"""What refine's defaults, its presets and `seg tune` do to mean IoU on public data.

The defaults were chosen on the even images of each set, so the odd ones are also given alone.
"""

import json
import sys
import tempfile
import time

import numpy as np
import segd
from PIL import Image

from tests.bench.table import print_head, print_row
from tests.support.programs import SHARED_DATA, run_seg

VOID = 255
COARSE_STEP = 16


def read(folder, stem, mode=None):
    image = Image.open(next((SHARED_DATA / folder).glob(f"{stem}.*")))
    return np.asarray(image.convert(mode) if mode else image)


def stems(folder):
    return sorted(path.stem for path in (SHARED_DATA / folder).iterdir())


def saliency():
    for stem in stems("saliency/images"):
        scores = {"probabilities": read("saliency/scores", stem, "L")}
        truth = read("saliency/truth", stem, "L") > 127
        yield read("saliency/images", stem, "RGB"), scores, truth.astype(np.uint8)


def camvid():
    for stem in stems("camvid/valscores"):
        scores = {"probabilities": np.load(SHARED_DATA / f"camvid/valscores/{stem}.npy")}
        truth = read("camvid/valannot", stem)
        yield read("camvid/val", stem, "RGB"), scores, np.where(truth == 11, VOID, truth)


def coarse_voc(enlarged=True):
    for stem in stems("voc/SegmentationClass"):
        truth = read("voc/SegmentationClass", stem)
        mask = Image.fromarray(np.where(truth == VOID, 0, truth))
        size = mask.size
        mask = mask.resize([side // COARSE_STEP for side in size], Image.NEAREST)
        mask = mask.resize(size, Image.NEAREST) if enlarged else mask
        yield read("voc/JPEGImages", stem, "RGB"), {"mask": np.asarray(mask)}, truth


def confusions(samples, **options):
    def confusion(image, scores, truth):
        labels = segd.refine(image, **scores, **options)
        pairs = truth.astype(np.int32) * 256 + labels
        return np.bincount(pairs[truth != VOID], minlength=256 * 256).reshape(256, 256)

    return [confusion(*sample) for sample in samples]


def mean_iou(matrices):
    total = sum(matrices)
    either = total.sum(0) + total.sum(1) - total.diagonal()
    return 100 * (total.diagonal()[either > 0] / either[either > 0]).mean()


def report_defaults():
    met = True
    print_head(
        "Mean IoU, all images (odd ones)", "no CRF", "defaults", "`readme`", "`deeplab`", "needed"
    )
    for name, samples, needed in [
        ("Saliency", saliency(), 0),
        ("CamVid scores", camvid(), 0.01),
        ("VOC, coarse masks at full size", coarse_voc(), 0.5),
        ("VOC, coarse masks as they are", coarse_voc(enlarged=False), 0.5),
    ]:
        samples = list(samples)
        settings = {"iterations": 0}, {}, {"preset": "readme"}, {"preset": "deeplab"}
        results = [confusions(samples, **options) for options in settings]
        passed = mean_iou(results[1]) - mean_iou(results[0]) >= needed
        cells = (f"{mean_iou(each):.2f} ({mean_iou(each[1::2]):.2f})" for each in results)
        print_row(name, *cells, f"+{needed}: {'met' if passed else 'MISSED'}")
        met &= passed
    return met


def tune(images, labels, scores, *flags):
    with tempfile.TemporaryDirectory() as folder:
        command = ["tune", "--images", SHARED_DATA / images, "--labels", SHARED_DATA / labels]
        command += ["--probabilities", SHARED_DATA / scores, "--out", f"{folder}/options.json"]
        start = time.perf_counter()
        report = json.loads(run_seg(*command, "--json", *flags).stdout)
    return report, time.perf_counter() - start


def report_tuning():
    print_head("`seg tune`, held-out mean IoU", "no CRF", "defaults", "tuned", "seconds")
    reports = {
        "Saliency": tune("saliency/images", "saliency/truth", "saliency/scores"),
        "CamVid scores": tune("camvid/val", "camvid/valannot", "camvid/valscores", "--ignore=11"),
    }
    for name, (report, seconds) in reports.items():
        cells = (f"{report[key]:.2f}" for key in ("before", "defaults", "after"))
        print_row(name, *cells, f"{seconds:.0f}")
    gain = reports["Saliency"][0]["after"] - reports["Saliency"][0]["before"]
    print(f"\nTuning gains {gain:.2f} on saliency; 1 is needed: {'met' if gain >= 1 else 'MISSED'}")
    return gain >= 1


def main():
    if not SHARED_DATA.is_dir():
        print(f"Skipped refine's accuracy: there is no {SHARED_DATA}")
        return
    parts = {"defaults": report_defaults, "tuning": report_tuning}
    results = [parts[name]() for name in sys.argv[1:] or parts]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
