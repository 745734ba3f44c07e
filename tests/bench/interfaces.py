"""Each way to run a job, with one worker: a context manager that takes a case and a format, and
yields a function that runs it once and returns a Run. A process that stays is warmed first."""

import io
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import orjson
import pybase64
import segd
from PIL import Image
from segd.pydensecrf import densecrf, utils

from tests.support.daemon import Daemon
from tests.support.peer_crf import PRESETS
from tests.support.programs import ROOT, seg_command
from tests.support.traffic import as_form, as_npy, connect

FOLDER_FILES = 8
DATATYPES = {"uint8": "UINT8", "float32": "FP32"}
# A child's peak memory starts at its parent's, so a small process starts each command.
LAUNCHER = """
import os, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print("\\n", 1000 * (time.perf_counter() - began), usage.ru_maxrss / 1024)
sys.exit(status != 0)
"""


@dataclass(frozen=True)
class Run:
    milliseconds: float
    megabytes: float  # at the peak so far; for a process that stays, beyond its idle memory
    text_decoding: float = 0  # of base64 or lists of numbers: the lesser of ours and a library's
    stages: dict = field(default_factory=dict)


def timed(function):
    began = time.perf_counter()
    function()
    return 1000 * (time.perf_counter() - began)


def start_peak(process="self"):
    """A function that gives the most megabytes that the process has added since this call."""

    def read(name):
        status = Path(f"/proc/{process}/status").read_text()
        return int(re.search(rf"{name}:\s*(\d+)", status)[1]) / 1024

    Path(f"/proc/{process}/clear_refs").write_text("5")
    idle = read("VmRSS")
    return lambda: read("VmHWM") - idle


def file_of(part):
    return part if isinstance(part, bytes) else as_npy(part)


@contextmanager
def serve():
    with Daemon("--workers", 1, "--models", ROOT / "models") as daemon:
        yield daemon, start_peak(daemon.process.pid)


@contextmanager
def post(path, options, body, headers, decode_text=None):
    """The body is ready, and the answer lands in memory that is mapped: those are the client's."""
    with serve() as (daemon, peak), closing(connect(daemon)) as connection:
        room = bytearray()

        def run():
            began = time.perf_counter()
            connection.request("POST", f"{path}?{urlencode(options)}", body, headers)
            answer = connection.getresponse()
            assert answer.status == 200, answer.read()
            room.extend(bytes(max(answer.length - len(room), 0)))
            answer.readinto(room)
            milliseconds = 1000 * (time.perf_counter() - began)
            timings = re.findall(r"(\w+);dur=([\d.]+)", answer.getheader("Server-Timing"))
            stages = {name: float(taken) for name, taken in timings}
            text = min(stages["intake"], timed(decode_text)) if decode_text else 0
            return Run(milliseconds, peak(), text, stages)

        run()
        yield run


def rest(case, format, *request):
    return post(f"/v1/{case.job}", {**case.options, "format": format}, *request)


def raw(case, format):
    [part] = case.parts.values()
    return rest(case, format, file_of(part), {})


def multipart(case, format):
    return rest(case, format, *as_form({name: file_of(part) for name, part in case.parts.items()}))


def base64(case, format):
    texts = {name: pybase64.b64encode_as_string(file_of(part)) for name, part in case.parts.items()}

    def decode():
        for text in texts.values():
            pybase64.b64decode(text, validate=True)

    return rest(case, format, orjson.dumps(texts), {}, decode)


def infer(case, format, *request):
    return post(f"/v2/models/{case.job}/infer", {**case.options, "format": format}, *request)


def describe_tensors(case, contents):
    return [
        {"name": name, "shape": part.shape, "datatype": DATATYPES[part.dtype.name]} | contents(part)
        for name, part in case.parts.items()
    ]


def json_tensors(case, format):
    inputs = describe_tensors(case, lambda array: {"data": array.ravel().tolist()})
    body = orjson.dumps({"inputs": inputs})
    return infer(case, format, body, {}, lambda: orjson.loads(body))


def binary_tensors(case, format):
    inputs = describe_tensors(
        case, lambda array: {"parameters": {"binary_data_size": array.nbytes}}
    )
    head = json.dumps({"inputs": inputs, "parameters": {"binary_data_output": True}}).encode()
    body = b"".join([head, *(array.tobytes() for array in case.parts.values())])
    return infer(case, format, body, {"Inference-Header-Content-Length": str(len(head))})


@contextmanager
def client(case, format):
    with serve() as (daemon, peak):
        method = getattr(segd.Client(daemon.url), case.job)
        job = partial(method, **case.parts, **case.options, format=format)
        job()
        yield lambda: Run(timed(job), peak())


def launch(*arguments):
    command = [sys.executable, "-S", "-c", LAUNCHER, *seg_command(*arguments, "--workers", 1)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return Run(*map(float, done.stdout.split()[-2:]))


def save(part, stem):
    if isinstance(part, bytes):
        kind = "uai" if part.startswith(b"MARKOV") else Image.open(io.BytesIO(part)).format.lower()
    else:
        kind = "npy"
    path = stem.with_suffix(f".{kind}")
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(file_of(part))
    return path


@contextmanager
def command(case, format, files=1):
    """The whole process; for a folder, its share for each file."""
    with tempfile.TemporaryDirectory() as folder:
        paths, out = {}, Path(folder, "out")
        for name, part in case.parts.items():
            path = save(part, Path(folder, name, "0"))
            for copy in range(1, files):
                path.with_stem(str(copy)).hardlink_to(path)
            paths[name] = path.parent if files > 1 else path
        operand = paths.pop(next(iter(paths)))
        flags = [f"--{name}={value}" for name, value in (paths | case.options).items()]

        def run():
            out.mkdir()
            target = out if files > 1 else out / "answer"
            whole = launch(case.job, operand, *flags, "--format", format, "--out", target)
            shutil.rmtree(out)
            return Run(whole.milliseconds / files, whole.megabytes)

        yield run


def folder_command(case, format):
    return command(case, format, FOLDER_FILES)


@contextmanager
def in_process(function):
    """On a new thread, since the package keeps memory for each."""
    with ThreadPoolExecutor(1) as thread:
        peak = start_peak()
        thread.submit(function).result()
        yield lambda: Run(thread.submit(timed, function).result(), peak())


def python_refine(case, format):
    return in_process(lambda: segd.refine(**case.parts, **case.options, format=format, workers=1))


def python_pydensecrf(case, format):
    assert format == "probabilities"
    gaussian, bilateral, iterations = PRESETS[case.options["preset"]]
    planes = case.parts["probabilities"]
    classes, height, width = np.shape(planes)

    def script():
        crf = densecrf.DenseCRF2D(width, height, classes, workers=1)
        crf.setUnaryEnergy(utils.unary_from_softmax(planes))
        crf.addPairwiseGaussian(**gaussian)
        crf.addPairwiseBilateral(rgbim=case.parts["image"], **bilateral)
        crf.inference(iterations)

    return in_process(script)


INTERFACES = {
    "raw": raw,
    "multipart": multipart,
    "base64": base64,
    "JSON tensors": json_tensors,
    "binary tensors": binary_tensors,
    "seg": command,
    "seg folder": folder_command,
    "segd.Client": client,
    "segd.refine": python_refine,
    "segd.pydensecrf": python_pydensecrf,
}
