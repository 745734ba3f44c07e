"""The experiment of Vineet et al. 2012: its Table 1, and the ablations of its Table 2.

Each row is tuned as `seg train` tunes, and is then scored once on the test images.
"""

import argparse
import json
import subprocess
import sys
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from tests.bench.reproduce_rows import PROBE, ROWS, TABLE_1, TABLE_2, quick_rows
from tests.bench.table import print_head, print_row
from tests.support.programs import BUILD, ROOT, SHARED_DATA, seg_command

UNARIES = {"textonboost": "TextonBoost", "net": "the default net"}
# IoU, of the model as trained over its unaries, with or without their bias, whichever is better
LEAST_GAINS = {"camvid-textonboost": 3, "camvid-net": 1, "camvid-default-net": 1}


@dataclass(frozen=True)
class DataSet:
    name: str
    title: str
    folder: Path
    classes: Path
    ignore: int
    subset: str | None = None  # test images, by the start of their names, to score apart
    net: Path | None = None  # trained already

    def folders(self, part):
        return str(self.folder / part), str(self.folder / f"{part}annot")

    @property
    def has_validation(self):
        return (self.folder / "val").exists()


def train(data, unary, source, path, tunes):
    """A model with an index entry for each training image, and the unaries of any `source`."""
    images, labels = data.folders("train")
    flags = ["--images", images, "--labels", labels, "--classes", data.classes]
    if data.has_validation:
        images, labels = data.folders("val")
        flags += ["--val-images", images, "--val-labels", labels]
    if not tunes:
        flags += ["--trials", 1]
    if source:
        flags += ["--init", source, "--steps", 0]
    command = seg_command("train", *flags, "--ignore", data.ignore, "--unary", unary, "--out", path)
    subprocess.run(command, check=True)


def start_scorer(data, model, evidence):
    parts = ("train", "val", "test") if data.has_validation else ("train", "test")
    setup = {
        "model": str(model),
        "evidence": evidence,
        "ignore": str(data.ignore),
        "subset": data.subset,
        **{part: data.folders(part) for part in parts},
    }
    command = [BUILD / "tests" / "bench" / "reproduce", json.dumps(setup)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def score_row(scorer, row, tuned, finished):
    options = finished[row.parent]["options"] if row.parent else {} if row.options else tuned
    inherited = {name: tuned[name] for name in row.inherits if name in tuned}
    options = options | inherited | row.options | row.evidence
    request = {
        "options": options,
        "fixed": {name: options.get(name, 0) for name in row.fixed},
        "knobs": row.knobs,
        "evaluations": row.evaluations,
        "images": row.images,
        "from_truth": row.from_truth,
        "same_label_pairs": row.same_label_pairs,
        "stride": row.stride,
    }
    print(json.dumps(request), file=scorer.stdin, flush=True)
    return json.loads(scorer.stdout.readline() or sys.exit(f"Could not score '{row.title}'."))


def score_rows(data, unary, rows, cache):
    model = cache / f"{data.name}-{unary}.segm"
    saved = model.with_suffix(".json")
    source = data.net if unary == "net" else None
    if not model.exists() or (source and source.stat().st_mtime > model.stat().st_mtime):
        saved.unlink(missing_ok=True)
        train(data, unary, source, model, tunes="model" in rows)
    tuned = json.loads(subprocess.check_output(seg_command("info", model)))["options"]
    finished = json.loads(saved.read_text()) if saved.exists() else {}
    missing = [name for name in rows if name not in finished]
    for evidence, names in groupby(missing, lambda name: rows[name].evidence):
        with start_scorer(data, model, evidence) as scorer:
            for name in names:
                print(f"{model.stem}: {rows[name].title}", file=sys.stderr)
                finished[name] = score_row(scorer, rows[name], tuned, finished)
                partial = saved.with_suffix(".partial")
                partial.write_text(json.dumps(finished))
                partial.replace(saved)
    return finished


def format_scores(scores):
    return " / ".join(f"{score:.2f}" for score in scores if score is not None)


def print_table(data, unary, rows, finished):
    source, paper = ("Table 1", TABLE_1) if data.title == "CamVid" else ("Table 2, VOC", TABLE_2)
    columns = ["Method", "ms", "Overall / recall / IoU", "IoU gain"]
    columns += [f"{data.subset} alone"] if data.subset else []
    columns += [f"Paper ({source})", "Paper, ms"]
    kind = "the shipped net" if unary == "net" and data.net else UNARIES[unary]
    print(f"\n### {data.title}, with {kind}")
    print_head(*columns)
    for name in sorted(rows, key=lambda name: (rows[name].stride, name == PROBE)):
        row, result = rows[name], finished[name]
        baseline, note = (
            ("sample", f" (1 image in {row.stride})") if row.stride > 1 else ("bias", "")
        )
        gain = result["test"][-1] - finished[baseline]["test"][-1]
        cells = [row.title + note, f"{result['milliseconds']:.0f}"]
        cells += [format_scores(result["test"]), f"{gain:+.2f}"]
        cells += [format_scores(result["subset"])] if data.subset else []
        seconds, *scores = paper.get(name, [None])
        cells += [format_scores(scores), f"{1000 * seconds:,.0f}" if seconds else ""]
        print_row(*cells)
    disputed, transfer, unaries = finished["blend"]["disputes"]
    print(
        f"\nWhere the blend and the unaries differ, the blend is right in {transfer / disputed:.0%}"
        f" of pixels, and the unaries in {unaries / disputed:.0%}."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help="such as camvid-textonboost; all by default")
    parser.add_argument("--camvid", type=Path, default=SHARED_DATA / "camvid")
    parser.add_argument("--stanford", type=Path, default=SHARED_DATA / "stanford")
    parser.add_argument("--quick", action="store_true", help=quick_rows.__doc__)
    flags = parser.parse_args()
    classes, net = ROOT / "models" / "camvid-classes.json", ROOT / "models" / "camvid.segm"
    sets = (
        DataSet("camvid", "CamVid", flags.camvid, classes, 11, "Seq05VD", net),
        DataSet("stanford", "Stanford", flags.stanford, flags.stanford / "classes.json", 15),
    )
    tables = {f"{data.name}-{unary}": (data, unary) for data in sets for unary in UNARIES}
    tables["camvid-default-net"] = replace(sets[0], name="camvid-default", net=None), "net"
    if not tables.keys() >= set(flags.tables):
        parser.error(f"the tables are {', '.join(tables)}")
    rows = quick_rows() if flags.quick else ROWS
    cache = BUILD / ("reproduce-quick" if flags.quick else "reproduce")
    cache.mkdir(parents=True, exist_ok=True)
    print("Test scores in percent; gains are over the unary with its own class bias.")
    print("Times are one thread's, per frame, from pixels to labels. The paper's were taken on")
    print("a 3.33 GHz Xeon, and leave out SIFT flow and building the lattice.")
    if flags.quick:
        print(f"This is the quick setting. {quick_rows.__doc__}")
    misses = []
    for name in flags.tables or tables:
        data, unary = tables[name]
        if not data.folder.exists():
            print(f"\nSkipped {data.title}: {data.folder} is not there.")
            continue
        finished = score_rows(data, unary, rows, cache)
        print_table(data, unary, rows, finished)
        if name in LEAST_GAINS and "model" in rows:
            best = max(finished[row]["test"][-1] for row in ("unary", "bias"))
            gain = finished["model"]["test"][-1] - best
            if gain < LEAST_GAINS[name]:
                misses.append(f"{name} gains {gain:.2f} IoU, not {LEAST_GAINS[name]}")
    if misses:
        sys.exit("Missed: " + "; ".join(misses))


if __name__ == "__main__":
    main()
