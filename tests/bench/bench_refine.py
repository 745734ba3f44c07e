"""refine's speed, agreement and memory beside pydensecrf's, from float32 probabilities to labels.

Arguments name the tables to print (engine, unsure, interfaces, scaling); by default, all of them.
Each measurement runs in a process of its own. Times are the best of a few runs.
"""

import multiprocessing
import os
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import segd
import segd.pydensecrf
from PIL import Image

from tests.bench.interfaces import start_peak
from tests.bench.table import print_head, print_row
from tests.support.daemon import Daemon
from tests.support.peer_crf import PRESETS, peer_labels
from tests.support.programs import SHARED_DATA, run_seg

SMALL, LARGE = (480, 360), (2048, 1024)
CASES = [(classes, SMALL) for classes in (2, 11, 21, 150)] + [(n, LARGE) for n in (2, 11, 21)]
SOURCES = {
    2: ("saliency/images", "saliency/scores"),
    11: ("camvid/val", "camvid/valscores"),
    21: ("voc/JPEGImages", "voc/SegmentationClass"),
    150: ("voc/JPEGImages", "voc/SegmentationClass"),
}
FOLDER_COPIES = 8


def resize(planes, size):
    return np.stack([Image.fromarray(plane).resize(size, Image.BILINEAR) for plane in planes])


def load_planes(path, classes, size):
    """A network's real scores, or for VOC its labels at stride 8 under unit noise."""
    if classes == 11:
        return resize(np.load(path).astype(np.float32).transpose(2, 0, 1), size)
    if classes == 2:
        [foreground] = resize([np.asarray(Image.open(path).convert("L"), np.float32) / 255], size)
        return np.stack([1 - foreground, foreground])
    labels = np.asarray(Image.open(path))[::8, ::8] % 255
    logits = 5.0 * (labels == np.arange(classes)[:, None, None])
    logits += np.random.default_rng(0).normal(size=logits.shape)
    odds = np.exp(resize(logits.astype(np.float32), size))
    return odds / odds.sum(0)


def load_case(classes, size):
    images, scores = (SHARED_DATA / folder for folder in SOURCES[classes])
    path = sorted(scores.iterdir())[-1]
    image = Image.open(next(images.glob(f"{path.stem}.*"))).convert("RGB")
    return np.array(image.resize(size, Image.BICUBIC)), load_planes(path, classes, size)


def unsure_case(classes, grain):
    """Random logits, smooth over `grain` pixels, which leave every label in contention."""
    shape = (classes, SMALL[1] // grain, SMALL[0] // grain)
    odds = np.exp(resize(2 * np.random.default_rng(0).standard_normal(shape, np.float32), SMALL))
    return load_case(21, SMALL)[0], odds / odds.sum(0)


def measure(call, environment=(), least_runs=1):
    """The call's result, its milliseconds, and the megabytes that it adds at its peak."""

    def child():
        os.environ.update(environment)
        read_peak, times = start_peak(), []
        while len(times) < least_runs or (len(times) < 7 and sum(times) < 1500):
            start = time.perf_counter()
            result = call()
            times.append((time.perf_counter() - start) * 1000)
            if len(times) == 1:
                peak = read_peak()
        sender.send((result, min(times), peak))

    receiver, sender = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    sender.close()
    measured = receiver.recv()
    process.join()
    return measured


def refiner(image, planes, preset, workers=1):
    return partial(segd.refine, image, probabilities=planes, preset=preset, workers=workers)


def beside(peer_time, own_time):
    return f"{own_time:.1f} ({peer_time / own_time:.1f}×)"


def compare(cases):
    print_head(
        "Labels", "Size", "Preset", "pydensecrf, ms", "segd, ms", "AVX2, ms", "Equal, %", "Peak, MB"
    )
    ratios = []
    for image, planes in cases:
        classes, height, width = planes.shape
        for preset in PRESETS:
            theirs, peer_time, peer_peak = measure(partial(peer_labels, image, planes, preset))
            ours, own_time, peak = measure(refiner(image, planes, preset))
            narrow_time = measure(refiner(image, planes, preset), {"SEGD_ISA": "avx2"})[1]
            ratios.append((peer_time / own_time, peer_time / narrow_time))
            print_row(
                *(classes, f"{width}×{height}", preset, f"{peer_time:.0f}"),
                *(beside(peer_time, own_time), beside(peer_time, narrow_time)),
                *(f"{(ours == theirs).mean() * 100:.2f}", f"{peak:.0f} of {peer_peak:.0f}"),
            )
    for name, column in zip(("segd", "AVX2"), zip(*ratios, strict=True), strict=True):
        print(f"\n{name}: geometric mean {geometric_mean(column):.1f}×, least {min(column):.1f}×")


def engine():
    compare(load_case(classes, size) for classes, size in CASES)


def unsure():
    compare(unsure_case(classes, grain) for classes, grain in ((21, 30), (150, 1)))


def time_folder_job(image, planes, preset):
    """For each image, with the program's start and its files."""
    with tempfile.TemporaryDirectory() as name:
        images, scores = Path(name, "images"), Path(name, "scores")
        images.mkdir()
        scores.mkdir()
        for copy in range(FOLDER_COPIES):
            Image.fromarray(image).save(images / f"{copy}.png")
            np.save(scores / f"{copy}.npy", planes)
        flags = ["--preset", preset, "--workers", 1, "--out", Path(name, "out")]
        start = time.perf_counter()
        run_seg("refine", images, "--probabilities", scores, *flags)
        return (time.perf_counter() - start) * 1000 / FOLDER_COPIES


def interfaces():
    print_head("Labels", "Preset", "pydensecrf, ms", "segd.pydensecrf", "HTTP", "Folder job")
    with Daemon("--workers", 1) as daemon:
        for classes in (2, 11, 21):
            image, planes = load_case(classes, SMALL)
            for preset in PRESETS:
                script = partial(peer_labels, image, planes, preset)
                upload = partial(segd.Client(daemon.url).refine, image, probabilities=planes)
                peer_time = measure(script)[1]
                times = (
                    measure(partial(script, segd.pydensecrf, workers=1))[1],
                    measure(partial(upload, preset=preset))[1],
                    time_folder_job(image, planes, preset),
                )
                print_row(
                    classes, preset, f"{peer_time:.0f}", *(beside(peer_time, t) for t in times)
                )


def scaling():
    """Tiles one frame and its stride-4 scores, so that detail for each pixel stays the same."""
    print_head("Megapixels", "Preset", "ms/MP", "MB/MP", "Two threads", "Same labels")
    frame, scores = load_case(11, SMALL)[0], load_case(11, (120, 90))[1]
    for side in (3, 12):
        image, planes = np.tile(frame, (side, side, 1)), np.tile(scores, (1, side, side))
        megapixels = image.size / 3e6
        for preset in PRESETS:
            # A virtual machine's first touch of gigabytes can take longer than the work.
            alone, one_time, peak = measure(refiner(image, planes, preset), least_runs=2)
            shared, two_time, _ = measure(refiner(image, planes, preset, workers=2))
            print_row(
                *(f"{megapixels:.1f}", preset, f"{one_time / megapixels:.0f}"),
                *(f"{peak / megapixels:.0f}", f"{one_time / two_time:.2f}×"),
                "yes" if np.array_equal(alone, shared) else "NO",
            )


def main():
    if not SHARED_DATA.is_dir():
        print(f"Skipped the refine benchmark: {SHARED_DATA} is absent.")
        return
    tables = {table.__name__: table for table in (engine, unsure, interfaces, scaling)}
    for name in sys.argv[1:] or tables:
        tables[name]()


if __name__ == "__main__":
    main()
