"""What a job cannot do without: its computation, and the decoding of its files.

The computation is the pipeline's stages in a warm daemon with one worker. A request reports its
own. For `seg`, for Python, and for arrays of an unusual type or order, they come from a request
sent straight afterwards, with the same values as usual arrays.

Decoding is the lesser of our time and a library's, so that a slow decoder of ours counts as added:
Pillow's for images, orjson's for numbers as text and pybase64's for base64. Arrays need none.

All else is added: the process's start, the model's loading, sockets, files, checks, conversions,
and encoding the answer.
"""

import io
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache, partial

import orjson
from PIL import Image

from tests.bench.interfaces import multipart, timed

NOT_COMPUTATION = {"upload", "intake", "queue", "decode", "encode"}


def library_decoder(file):
    if file.startswith(b"MARKOV"):
        return partial(orjson.loads, b"[" + b",".join(file.split()[1:]) + b"]")
    return lambda: Image.open(io.BytesIO(file)).load()


@contextmanager
def job_baseline(case, format):
    """Yields a function from a Run to its computation and its decoding, in milliseconds."""
    parts = case.parts | case.plain
    decoders = [library_decoder(part) for part in parts.values() if isinstance(part, bytes)]
    with ExitStack() as stack:
        start = cache(lambda: stack.enter_context(multipart(replace(case, parts=parts), format)))

        def measure(run):
            stages = run.stages if run.stages and not case.plain else start()().stages
            computation = sum(stages[name] for name in stages.keys() - NOT_COMPUTATION)
            return computation, min(stages["decode"], sum(map(timed, decoders))) + run.text_decoding

        yield measure
