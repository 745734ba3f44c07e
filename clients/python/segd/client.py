"""The daemon's REST API."""

import contextlib
import http.client
import io
import json
import os
import secrets
import ssl
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, overload
from urllib.parse import quote, urlsplit

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._options import Option, options_as_text

Part = str | os.PathLike[str] | bytes | ArrayLike
"""A file's path, a file's bytes, or an array."""

_Chunks = Sequence[bytes | memoryview]
_Reader = Callable[[http.client.HTTPResponse], Any]
_ArrayFormat = Literal["npy", "probabilities"]
_JsonFormat = Literal["json", "rle"]
_ImageFormat = Literal["png", "overlay", "uncertainty", "rgba"]
_BUSY = (http.HTTPStatus.TOO_MANY_REQUESTS, http.HTTPStatus.SERVICE_UNAVAILABLE)


class ServerError(Exception):
    """The daemon refused a request. `problem` is its RFC 9457 document, if it sent one."""

    def __init__(self, status: int, problem: dict[str, Any]) -> None:
        super().__init__(status, problem)
        self.status, self.problem = status, problem

    def __str__(self) -> str:
        return f"{self.status}: {self.problem.get('detail', self.problem.get('title'))}"


def _encode_part(part: Part) -> tuple[bytes, bytes | memoryview]:
    if isinstance(part, bytes):
        return b"", part
    if isinstance(part, str | os.PathLike):
        return b"", Path(part).read_bytes()
    array = np.asarray(part)
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, np.lib.format.header_data_from_array_1_0(array))
    # In the order that the header names, so that a contiguous array is sent without a copy.
    return header.getvalue(), array.ravel("A").view(np.uint8).data


def _encode_form(
    boundary: str, parts: Mapping[str, Part | None], options: Mapping[str, Option]
) -> _Chunks:
    def head(name: str, more: str = "") -> bytes:
        disposition = f'Content-Disposition: form-data; name="{quote(name)}"{more}'
        return f"--{boundary}\r\n{disposition}\r\n\r\n".encode()

    # Each chunk is a packet, so all that lies between two parts' contents goes as one.
    fields = options_as_text(options).items()
    between = b"".join(head(name) + text.encode() + b"\r\n" for name, text in fields)
    chunks: list[bytes | memoryview] = []
    for name, part in parts.items():
        if part is not None:
            header, contents = _encode_part(part)
            chunks += [between + head(name, f'; filename="{name}"') + header, contents]
            between = b"\r\n"
    return [*chunks, between + f"--{boundary}--\r\n".encode()]


def _read_array(response: http.client.HTTPResponse) -> NDArray[Any]:
    """Straight from the socket, as copying probabilities would take longer than sending them."""
    np.lib.format.read_magic(response)
    shape, _, dtype = np.lib.format.read_array_header_1_0(response)
    array = np.empty(shape, dtype)
    missing = array.nbytes - response.readinto(array.ravel().view(np.uint8).data)
    if missing:
        raise http.client.IncompleteRead(b"", missing)
    return array


_READERS: dict[str, _Reader] = {
    "npy": _read_array,
    "probabilities": _read_array,
    "json": json.load,
    "rle": json.load,
}


class Client:
    """Calls a segd daemon. Threads may share one.

    Options keep the names that they have in the API. `format` picks the answer: an array for `npy`
    (labels) and `probabilities`, a dict for `json` and `rle`, and a PNG's bytes for the rest. A job
    that finds the daemon busy is sent again, up to `retries` times, after the wait it asks for.
    """

    def __init__(
        self,
        url: str = "http://localhost:8080",
        *,
        token: str | None = None,
        timeout: float = 300,
        retries: int = 3,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self._url = urlsplit(url)
        if self._url.scheme not in ("http", "https"):
            raise ValueError(f"the URL {url!r} must start with http:// or https://")
        self._headers = {"Authorization": f"Bearer {token.strip()}"} if token else {}
        self._timeout, self._retries, self._tls = timeout, retries, tls

    @overload
    def segment(
        self, image: Part, *, format: _ArrayFormat = ..., **options: Option
    ) -> NDArray[Any]: ...
    @overload
    def segment(self, image: Part, *, format: _JsonFormat, **options: Option) -> dict[str, Any]: ...
    @overload
    def segment(self, image: Part, *, format: _ImageFormat, **options: Option) -> bytes: ...
    def segment(self, image: Part, *, format: str = "npy", **options: Option) -> Any:
        """Label a photo with a trained model."""
        return self._run("segment", {"image": image}, format, options)

    @overload
    def refine(
        self, image: Part, *, format: _ArrayFormat = ..., **fields: Part | Option
    ) -> NDArray[Any]: ...
    @overload
    def refine(
        self, image: Part, *, format: _JsonFormat, **fields: Part | Option
    ) -> dict[str, Any]: ...
    @overload
    def refine(self, image: Part, *, format: _ImageFormat, **fields: Part | Option) -> bytes: ...
    def refine(self, image: Part, *, format: str = "npy", **fields: Any) -> Any:
        """Sharpen `probabilities`, `logits` or a `mask`, as segd.refine does."""
        scores = {name: fields.pop(name, None) for name in ("probabilities", "logits", "mask")}
        return self._run("refine", {"image": image, **scores}, format, fields)

    @overload
    def cutout(
        self, image: Part, *, format: _ArrayFormat = ..., **fields: Part | Option
    ) -> NDArray[Any]: ...
    @overload
    def cutout(
        self, image: Part, *, format: _JsonFormat, **fields: Part | Option
    ) -> dict[str, Any]: ...
    @overload
    def cutout(self, image: Part, *, format: _ImageFormat, **fields: Part | Option) -> bytes: ...
    def cutout(self, image: Part, *, format: str = "npy", **fields: Any) -> Any:
        """Cut an object out, from a `box`, `foreground` and `background` points or `scribbles`."""
        scribbles = fields.pop("scribbles", None)
        return self._run("cutout", {"image": image, "scribbles": scribbles}, format, fields)

    @overload
    def solve(
        self, *, format: Literal["json"] = ..., **fields: Part | Option
    ) -> dict[str, Any]: ...
    @overload
    def solve(self, *, format: Literal["npy"], **fields: Part | Option) -> NDArray[Any]: ...
    @overload
    def solve(self, *, format: Literal["png"], **fields: Part | Option) -> bytes: ...
    def solve(self, *, format: str = "json", **fields: Any) -> Any:
        """Minimise a UAI `model`, or a grid's `costs` with any `matrix` and `edge_weights`."""
        names = ("model", "costs", "matrix", "edge_weights")
        return self._run("solve", {name: fields.pop(name, None) for name in names}, format, fields)

    def models(self) -> Any:
        return self._request("/v1/models", json.load)

    def model(self, name: str) -> Any:
        return self._request(f"/v1/models/{quote(name, safe='')}", json.load)

    def openapi(self) -> Any:
        return self._request("/openapi.json", json.load)

    def metrics(self) -> str:
        return str(self._request("/metrics"), "utf-8")

    def healthy(self) -> bool:
        return self._probe("/healthz")

    def ready(self) -> bool:
        return self._probe("/readyz")

    def _probe(self, path: str) -> bool:
        try:
            return self._exchange(path, None, None, {})[0].status == http.HTTPStatus.OK
        except (ConnectionError, TimeoutError):
            return False

    def _run(
        self, job: str, parts: Mapping[str, Part | None], format: str, options: Mapping[str, Option]
    ) -> Any:
        boundary = secrets.token_hex(16)
        form = _encode_form(boundary, parts, {**options, "format": format})
        headers = {
            "Content-Type": f"multipart/form-data; boundary={boundary}",
            "Content-Length": str(sum(map(len, form))),
        }
        return self._request(f"/v1/{job}", _READERS.get(format), form, headers)

    def _request(
        self,
        path: str,
        read: _Reader | None = None,
        form: _Chunks | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Any:
        response, body = self._exchange(path, read, form, headers or {})
        for _ in range(self._retries):
            wait = response.getheader("Retry-After", "")
            if response.status not in _BUSY or not wait.isdecimal():
                break
            time.sleep(min(int(wait), self._timeout))
            response, body = self._exchange(path, read, form, headers or {})
        if response.status == http.HTTPStatus.OK:
            return body
        is_problem = response.headers.get_content_type() == "application/problem+json"
        raise ServerError(
            response.status, json.loads(body) if is_problem else {"title": response.reason}
        )

    def _exchange(
        self, path: str, read: _Reader | None, form: _Chunks | None, headers: Mapping[str, str]
    ) -> tuple[http.client.HTTPResponse, Any]:
        address, timeout = self._url.netloc, self._timeout
        connection = (
            http.client.HTTPSConnection(address, timeout=timeout, context=self._tls)
            if self._url.scheme == "https"
            else http.client.HTTPConnection(address, timeout=timeout)
        )
        with contextlib.closing(connection):
            # The daemon may refuse an upload before it ends, and its answer says why.
            with contextlib.suppress(BrokenPipeError, ConnectionResetError):
                method, target = "POST" if form else "GET", self._url.path.rstrip("/") + path
                connection.request(method, target, form, {**self._headers, **headers})
            response = connection.getresponse()
            succeeded = response.status == http.HTTPStatus.OK
            return response, read(response) if read and succeeded else response.read()
