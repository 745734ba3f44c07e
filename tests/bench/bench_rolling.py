"""Two replicas behind HAProxy with deploy/compose/haproxy.cfg, restarted in turn and reloaded
under load. Clients never try twice, and check every mask. Last, as a control, a replica is killed
outright, which must show as failures.

    python -m tests.bench.bench_rolling
"""

import io
import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import requests
from PIL import Image

from tests.bench.table import print_head, print_row
from tests.support.daemon import PATIENCE, Daemon, wait_until
from tests.support.programs import ROOT
from tests.support.scenes import make_scene
from tests.support.services import free_ports, is_well, running

MODEL = ROOT / "models/camvid.segm"
CLIENTS = 8
ROUNDS = 2
RELOADS = 10
DRAIN_DELAY = ""  # the daemon's default, as under Compose


class Replica:
    def __init__(self, port, models):
        self.flags = "--port", port, "--models", models, "--workers", 1
        self.start()

    def start(self):
        self.daemon = Daemon(*self.flags, env={"SEGD_DRAIN_DELAY": DRAIN_DELAY}).__enter__()

    def stop(self):
        if self.daemon.process.poll() is None:
            self.daemon.__exit__()

    def wait_for_traffic(self):
        def served():
            return self.daemon.metric("segd_requests_total", route="/v1/segment", code="200")

        enough = served() + CLIENTS
        wait_until(lambda: time.sleep(0.1) or served() >= enough)


def restart_in_turn(replicas, _models):
    for replica in replicas * ROUNDS:
        replica.stop()
        replica.start()
        replica.wait_for_traffic()


def reload_models(replicas, models):
    """Every other time, the file is damaged."""
    whole = MODEL.read_bytes()
    for count in range(1, RELOADS + 1):
        (models / "next").write_bytes(whole[: len(whole) // 2] if count % 2 else whole)
        (models / "next").replace(models / MODEL.name)
        for replica in replicas:
            replica.daemon.process.send_signal(signal.SIGHUP)
        for replica in replicas:
            wait_until(lambda one=replica, due=count: len(one.daemon.events("reloaded")) == due)
            replica.wait_for_traffic()
    for replica in replicas:
        assert replica.daemon.metric("segd_model_load_failures_total") == RELOADS // 2


def kill_one(replicas, _models):
    process = replicas[0].daemon.process
    process.send_signal(signal.SIGSTOP)
    time.sleep(0.5)  # so that it dies with requests in hand
    process.kill()
    process.wait()
    replicas[1].wait_for_traffic()


def client(url, cases, keeps_connection, stop):
    outcomes, slowest = Counter(), 0
    with requests.Session() as session:
        post = session.post if keeps_connection else requests.post
        while not stop.is_set():
            image, mask = cases[outcomes.total() % len(cases)]
            started = time.monotonic()
            try:
                answer = post(url, files={"image": image}, timeout=PATIENCE)
                outcomes["right" if answer.content == mask else f"HTTP {answer.status_code}"] += 1
            except requests.RequestException as error:
                outcomes[type(error).__name__] += 1
            slowest = max(slowest, time.monotonic() - started)
    return outcomes, slowest


def under_load(title, url, cases, action, *arguments):
    """Prints a row of the table, and returns the number of failed requests."""
    stop = threading.Event()
    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(client, url, cases, index % 2, stop) for index in range(CLIENTS)]
        try:
            action(*arguments)
        finally:
            stop.set()
    counts, times = zip(*(one.result() for one in clients), strict=True)
    failures = sum(counts, Counter())
    right = failures.pop("right")
    print_row(title, right, dict(failures) or 0, f"{1e3 * max(times):.0f}")
    return failures.total()


def make_case(daemon, seed):
    image = io.BytesIO()
    Image.fromarray(make_scene(seed, 480, 360)[0]).save(image, "JPEG")
    answer = daemon.post("/v1/segment?format=png", data=image.getvalue())
    answer.raise_for_status()
    return image.getvalue(), answer.content


def start_proxy(stack, port, replica_ports):
    addresses = [f"127.0.0.1:{one}" for one in [port, *replica_ports]]
    variables = dict(zip(["PROXY_LISTEN", "REPLICA_1", "REPLICA_2"], addresses, strict=True))
    variables["PATH"] = os.environ["PATH"] + ":/usr/sbin"
    log = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    command = "haproxy", "-db", "-f", ROOT / "deploy/compose/haproxy.cfg"
    proxy = stack.enter_context(running(*command, env=variables, stderr=log))
    wait_until(lambda: proxy.poll() is not None or is_well(f"http://{addresses[0]}/readyz"))
    assert proxy.poll() is None, os.pread(log.fileno(), 4096, 0).decode()
    return f"http://{addresses[0]}/v1/segment?format=png"


def main():
    with ExitStack() as stack:
        models = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        shutil.copy(MODEL, models)
        proxy_port, *ports = free_ports(3)
        replicas = []
        for port in ports:
            replicas.append(Replica(port, models))
            stack.callback(replicas[-1].stop)
        url = start_proxy(stack, proxy_port, ports)
        cases = [make_case(replicas[0].daemon, seed) for seed in range(4)]

        print_head(f"{CLIENTS} clients, through HAProxy", "Right", "Failed", "Slowest, ms")
        restarting, reloading, control = (
            under_load(title, url, cases, action, replicas, models)
            for title, action in [
                (f"{2 * ROUNDS} restarts", restart_in_turn),
                (f"{2 * RELOADS} reloads, half with a damaged model", reload_models),
                ("Control: a replica is killed", kill_one),
            ]
        )
    return restarting > 0 or reloading > 0 or control == 0


if __name__ == "__main__":
    sys.exit(main())
