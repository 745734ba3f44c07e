"""What an operator relies on: admission, deadlines, drain, reload, the token and TLS."""

import contextlib
import fcntl
import http.client
import io
import json
import re
import resource
import shutil
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import requests

from tests.support.daemon import SEGD, Daemon, wait_until
from tests.support.programs import ROOT
from tests.support.scenes import make_scene
from tests.support.traffic import (
    MODEL,
    as_npy,
    as_png,
    from_npy,
    refine_parts,
    slow_job,
    start,
    start_upload,
)

PARTS = refine_parts()
IMAGE = PARTS["image"]


def wait_for_load(server, running, queued):
    wait_until(lambda: server.metric("segd_requests_running") == running)
    wait_until(lambda: server.metric("segd_requests_queued") == queued)


def run_segd(*flags, **settings):
    command = [SEGD, *map(str, flags)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, **settings)


def test_a_full_queue_refuses_and_departed_clients_free_it():
    with Daemon("--workers", 1, "--queue", 1) as server:
        running = start(server, *slow_job(600))
        wait_for_load(server, 1, 0)
        assert server.post("/v1/cutout?box=1,1,5,5", data=b"no image").status_code == 400
        queued = start(server, *slow_job(600))
        wait_for_load(server, 1, 1)
        refused = server.post("/v1/refine", files=PARTS)
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
        assert server.get("/readyz").ok
        queued.close()
        wait_for_load(server, 1, 0)
        running.close()
        assert server.post("/v1/refine", files=PARTS).ok
        assert server.metric("segd_requests_total", code="499") == 2


def test_uploads_in_flight_count_against_the_memory_budget():
    with Daemon("--memory", 400, "--workers", 1) as server:
        capacity = int(server.metric("segd_memory_capacity_bytes"))
        with start_upload(server, capacity // 3):
            wait_until(lambda: server.metric("segd_memory_reserved_bytes") > capacity // 3)
            with start_upload(server, capacity // 3) as second:
                assert second.recv(12) == b"HTTP/1.1 503"
            assert server.post("/v1/refine", files=PARTS).ok
        wait_until(lambda: server.metric("segd_memory_reserved_bytes") < 2 << 20)
        flat = as_png(np.zeros((5000, 5000), np.uint8))
        never = server.post("/v1/refine?format=probabilities", files={"image": flat, "mask": flat})
        assert never.status_code == 413 and "--memory" in never.text


def test_a_small_budget_serves_what_fits_whatever_its_estimate():
    image, labels = make_scene(0, 80, 60)
    photo = {"image": as_png(image.repeat(12, 0).repeat(12, 1))}
    mask = {"mask": as_png(labels.repeat(12, 0).repeat(12, 1))}
    with Daemon("--memory", 8000) as roomy:
        expected = roomy.post("/v1/refine?format=png", files=photo | mask).content
        with Daemon("--memory", int(roomy.memory("VmHWM")) + 80) as server:
            assert server.post("/v1/refine?format=png", files=photo | mask).content == expected
            capacity = int(server.metric("segd_memory_capacity_bytes"))
            costs = np.zeros((capacity // 2000 // 8, 250, 8), np.uint8)
            never = server.post("/v1/solve?solver=trws", data=as_npy(costs))
            assert never.status_code == 413 and "--memory" in never.text
            count = capacity // 7
            tensor = b'{"name": "costs", "datatype": "FP64", "shape": [%d, 1, 1], "data": [%s0]}'
            body = b'{"inputs": [%s]}' % (tensor % (count, b"0," * (count - 1)))
            assert server.post("/v2/models/solve/infer", data=body).status_code == 413


@pytest.mark.parametrize("format", ["npy", "probabilities"])
def test_noise_may_outgrow_its_estimate(format):
    noise = np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8)
    parts = {"image": as_npy(noise), "probabilities": as_npy(np.full((48, 64, 1), 0.7))}
    with Daemon("--memory", 8000) as server:
        answer = server.post(f"/v1/refine?preset=deeplab&iterations=1&format={format}", files=parts)
        values = from_npy(answer)
        assert (values if format == "npy" else values.argmax(-1)).all()


def test_deadlines_end_running_and_waiting_work():
    with Daemon("--workers", 1, "--request-timeout", 0.2) as server:
        for connection in [start(server, *slow_job(600)) for _ in range(3)]:
            answer = connection.getresponse()
            assert answer.status == 504 and b"--request-timeout" in answer.read()


def test_a_steady_trickle_does_not_extend_an_upload():
    with Daemon("--upload-timeout", 0.3) as server:
        with start_upload(server, 10**6) as client, pytest.raises(ConnectionError):
            for _ in range(2000):
                client.sendall(b"x")
                time.sleep(0.02)
        wait_until(lambda: [line for line in server.events("request") if line["status"] == 408])


def test_silent_connections_cannot_shut_out_a_probe():
    with Daemon("--max-connections", 2) as server, contextlib.ExitStack() as stack:
        for _ in range(2):
            stack.enter_context(socket.create_connection(("127.0.0.1", server.port)))
        assert server.get("/healthz").ok


def test_a_log_that_nobody_reads_does_not_stall_requests():
    with subprocess.Popen([SEGD, "--port", "0"], stderr=subprocess.PIPE) as process:
        try:
            url = json.loads(process.stderr.readline())["url"]
            fcntl.fcntl(process.stderr, fcntl.F_SETPIPE_SZ, 4096)
            for _ in range(30):
                metrics = requests.get(url + "/metrics", timeout=60).text
            assert re.search(r"^segd_log_dropped_total [1-9]", metrics, re.MULTILINE)
        finally:
            process.kill()


def test_answers_do_not_depend_on_load_or_workers():
    parts = refine_parts(1, 200, 150)
    answers = []
    for workers in (1, 3):
        with Daemon("--workers", workers) as server, ThreadPoolExecutor(3) as clients:
            path = "/v1/refine?format=probabilities"
            sent = [clients.submit(server.post, path, files=parts) for _ in range(4)]
            answers += [from_npy(answer.result()) for answer in sent]
    assert all(np.array_equal(answer, answers[0]) for answer in answers)


def test_sigterm_fails_readiness_serves_on_and_finishes_accepted_work():
    with Daemon("--drain-delay", 600, "--workers", 2) as server:
        server.process.send_signal(signal.SIGTERM)
        wait_until(lambda: server.get("/readyz").status_code == 503)
        answer = server.post("/v1/refine", files=PARTS)
        assert answer.ok and answer.headers["Connection"] == "close"
        accepted = start(server, *slow_job(0.5))
        wait_until(lambda: server.metric("segd_requests_running"))
        server.process.send_signal(signal.SIGTERM)  # cuts the delay short
        assert accepted.getresponse().status == 200
        assert server.process.wait(60) == 0


def test_reloading_under_load_keeps_a_model_whose_file_is_damaged(tmp_path):
    shutil.copy(MODEL, tmp_path / "old.segm")
    with Daemon("--models", tmp_path) as server, ThreadPoolExecutor(2) as clients:

        def reload():
            count = len(server.events("reloaded"))
            sent = [clients.submit(server.post, "/v1/segment", data=IMAGE) for _ in range(3)]
            server.process.send_signal(signal.SIGHUP)
            wait_until(lambda: len(server.events("reloaded")) > count)
            assert [answer.result().json()["model"] for answer in sent] == ["old"] * 3
            return [model["name"] for model in server.get("/v1/models").json()["models"]]

        shutil.copy(MODEL, tmp_path / "new.segm")
        assert reload() == ["new", "old"]
        (tmp_path / "old.segm").write_bytes(MODEL.read_bytes()[:-1])
        (tmp_path / "new.segm").unlink()
        assert reload() == ["old"]
        assert [event["model"] for event in server.events("model_rejected")] == ["old"]
    assert "none of the models" in run_segd("--port", 0, "--models", tmp_path).stderr


def test_several_workers_may_meet_a_new_size_at_once():
    with Daemon("--models", MODEL.parent, "--workers", 3) as server:
        for width in (40, 96, 300):
            image = as_png(make_scene(0, width, 30)[0])
            clients = [http.client.HTTPConnection("127.0.0.1", server.port) for _ in range(3)]
            for client in clients:
                client.request("POST", f"/v1/segment?format=npy&model={MODEL.stem}", image)
            masks = [np.load(io.BytesIO(client.getresponse().read())) for client in clients]
            assert all(np.array_equal(mask, masks[0]) for mask in masks)


def test_the_token_guards_all_but_the_probes(tmp_path):
    (tmp_path / "token").write_bytes(b"sesame\r\n")
    with Daemon("--token-file", tmp_path / "token") as server:
        for path in ("/healthz", "/readyz", "/v2/health/live", "/v2/health/ready"):
            assert server.get(path).ok
        for path in ("/metrics", "/openapi.json", "/v1/models", "/v2", "/v2/models/refine"):
            for token, status in (("", 401), ("sesam", 401), ("sesame1", 401), ("sesame", 200)):
                answer = server.get(path, headers={"Authorization": f"Bearer {token}".strip()})
                assert answer.status_code == status
        assert server.post("/v1/refine", files=PARTS).headers["WWW-Authenticate"] == "Bearer"
        assert "sesam" not in server.log_path.read_text()
    with Daemon(env={"SEGD_TOKEN": "sesame"}) as server:
        assert server.get("/metrics").status_code == 401
    assert "empty" in run_segd("--port", 0, env={"SEGD_TOKEN": ""}).stderr


def test_tls_and_the_health_check(tmp_path):
    certificate, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=segd"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run(request.split() + names, check=True, capture_output=True)
    tls = ["--tls-cert", certificate, "--tls-key", key]
    with Daemon(*tls) as secure, Daemon() as plain:
        assert secure.post("/v1/refine", files=PARTS, verify=str(certificate)).ok
        assert run_segd("--check-health", "--port", secure.port, *tls).returncode == 0
        assert run_segd("--check-health", "--port", secure.port).returncode == 1
        assert run_segd("--check-health", "--port", plain.port).returncode == 0
    assert "--tls-key" in run_segd("--port", 0, *tls[:3], certificate).stderr


def test_the_manifests_name_the_image_of_this_version():
    version = run_segd("--version").stdout.removeprefix("segd ").strip()
    assert f"newTag: {version}\n" in (ROOT / "deploy/kubernetes/kustomization.yaml").read_text()
    assert f"image: segd:{version} " in (ROOT / "deploy/kserve/runtime.yaml").read_text()


def test_failed_allocations_give_errors_and_the_daemon_recovers():
    bodies = [{"files": refine_parts(0, 200, 150)}, {"data": bytes(40 << 20)}]
    with Daemon("--workers", 1) as server:
        assert server.post("/v1/refine", data=b"x").status_code == 400
        limits = resource.prlimit(server.process.pid, resource.RLIMIT_AS)
        # Room for a sanitizer's own needs, but not for a worker's block or that upload.
        limit = int(server.memory("VmSize") + 24) << 20
        resource.prlimit(server.process.pid, resource.RLIMIT_AS, (limit, limits[1]))
        answers = [server.post("/v1/refine", **body) for body in bodies]
        resource.prlimit(server.process.pid, resource.RLIMIT_AS, limits)
        assert all(one.status_code == 503 and "out of memory" in one.text for one in answers)
        assert server.post("/v1/refine", **bodies[0]).ok
