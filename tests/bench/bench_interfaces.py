"""Every job through every interface and format, on a small input and on one ten times as large.

No interface may add more than 20 % to the computation and its unavoidable decoding, as baselines.py
and set_jobs.py measure them. Neither time nor peak memory may grow more than 15-fold: the input's
10, and half as much again for caches and content. An interface and its baseline take turns; a
row shows the median turn, and growth compares the best times. The first turn is discarded: in a
virtual machine, memory that has lain free may take any program fifty times as long to touch.

Each argument is a pattern, such as 'refine.*seg', that picks rows.
"""

import re
import sys
from contextlib import contextmanager
from dataclasses import dataclass

from tests.bench.baselines import job_baseline
from tests.bench.interfaces import INTERFACES
from tests.bench.set_jobs import SET_JOBS
from tests.bench.table import print_head, print_row
from tests.bench.workloads import CASES, DATA, LAYOUTS, SIZES

MOST_ADDED, MOST_GROWTH, SCALE = 0.2, 15, 10
USUAL_TURNS, MOST_TURNS = 3, 7
SECONDS = (2, 0.5)  # after which no turn starts: short of the usual turns, and beyond them


def vary(job, base, interfaces=(), inputs=(), outputs=()):
    """The base row, and rows that differ from it in one column."""
    interface, source, answer = base
    return [
        (job, *base),
        *((job, other, source, answer) for other in interfaces),
        *((job, interface, other, answer) for other in inputs),
        *((job, interface, source, other) for other in outputs),
    ]


ROWS = [
    *vary(
        "segment",
        ("raw", "PNG", "png"),
        ["multipart", "base64", "segd.Client", "seg", "seg folder"],
        ["JPEG", "WebP", "TIFF", "array"],
        ["json", "npy", "rle", "overlay", "uncertainty", "probabilities"],
    ),
    *vary("segment", ("binary tensors", "array", "npy"), ["JSON tensors"]),
    *vary(
        "refine",
        ("multipart", "array", "npy"),
        ["base64", "binary tensors", "segd.Client", "segd.refine"],
        [*LAYOUTS, "logits", "small scores", "PNG mask", "int64 mask"],
        ["json", "overlay", "probabilities"],
    ),
    *vary("refine", ("seg", "PNG", "png"), ["seg folder"]),
    ("refine", "JSON tensors", "small scores", "npy"),
    ("refine", "segd.pydensecrf", "classes first", "probabilities"),
    *vary("cutout", ("raw", "JPEG", "png"), ["base64", "segd.Client", "seg"], [], ["json", "rgba"]),
    ("cutout", "multipart", "scribbles", "png"),
    *vary("cutout", ("binary tensors", "array", "npy"), ["JSON tensors"]),
    *vary(
        "solve",
        ("raw", "costs", "json"),
        ["base64", "segd.Client", "seg"],
        ["UAI"],
        ["npy", "png"],
    ),
    *vary("solve", ("binary tensors", "costs", "npy"), ["JSON tensors"]),
    *SET_JOBS,
]


@dataclass(frozen=True)
class Figures:
    computation: float
    decoding: float
    whole: float
    megabytes: float

    @property
    def added(self):
        return self.whole / (self.computation + self.decoding) - 1

    def cells(self):
        return (
            f"{self.computation:.1f} + {self.decoding:.1f}",
            f"{self.whole:.1f}",
            mark(f"{self.added:.0%}", self.added > MOST_ADDED),
        )


def mark(text, missed):
    return f"**{text}**" if missed else text


@contextmanager
def prepare(row, large):
    if row in SET_JOBS:
        prepare_set, count = SET_JOBS[row]
        with prepare_set(count * SCALE if large else count) as functions:
            yield functions
        return
    job, interface, source, answer = row
    case = CASES[job](SIZES[large], source)
    with job_baseline(case, answer) as baseline, INTERFACES[interface](case, answer) as run:
        yield baseline, run


def measure(row, large):
    """The median turn, and the best time."""
    turns = []
    with prepare(row, large) as (baseline, run_once):
        baseline(run_once())
        seconds = 0
        while len(turns) < MOST_TURNS and seconds < SECONDS[len(turns) >= USUAL_TURNS]:
            run = run_once()
            turns.append(Figures(*baseline(run), run.milliseconds, run.megabytes))
            seconds += run.milliseconds / 1000
    return sorted(turns, key=lambda turn: turn.added)[len(turns) // 2], min(t.whole for t in turns)


def main():
    if not DATA.is_dir():
        print(f"Skipped the interfaces' benchmark: {DATA} is absent.")
        return
    pattern = re.compile("|".join(sys.argv[1:]))
    rows = [row for row in ROWS if pattern.search(" ".join(row))]
    if not rows:
        sys.exit("No row matches; a row reads like 'segment raw PNG png'.")
    timing = ("Computation + decoding, ms", "Whole, ms", "Added")
    print_head(
        *("Job", "Interface", "Input", "Output", *timing),
        *(f"10×: {timing[0].lower()}", *timing[1:], "Time grows", "Memory grows"),
    )
    missed = 0
    for row in rows:
        (small, best_small), (large, best_large) = measure(row, False), measure(row, True)
        growths = (best_large / best_small, large.megabytes / small.megabytes)
        growth_cells = (mark(f"{growth:.1f}×", growth > MOST_GROWTH) for growth in growths)
        print_row(*row, *small.cells(), *large.cells(), *growth_cells)
        missed += max(small.added, large.added) > MOST_ADDED or max(growths) > MOST_GROWTH
    if missed:
        sys.exit(f"\n{missed} of {len(rows)} rows missed a target; their figures are in bold.")


if __name__ == "__main__":
    main()
