"""The solve job, from files as users write them, against exhaustive search in NumPy."""

import gzip
import itertools
import json
import math

import numpy as np
import pytest
import requests
from PIL import Image

DIRECTIONS = [(0, 1), (1, 0), (1, 1), (1, -1)]
CHAIN = "MARKOV\n2\n2 2\n2\n1 0\n2 0 1\n2\n1 3\n4\n2 1 1 2\n"
ZEROS = np.zeros((2, 3, 4))


@pytest.fixture
def solve(seg, tmp_path):
    """Arrays and bytes become files, and the rest options. With ok=False, returns the error."""

    def run(ok=True, **inputs):
        flags = []
        for name, value in inputs.items():
            path = tmp_path / f"{name}.npy"
            if isinstance(value, np.ndarray):
                np.save(path, value)
            elif isinstance(value, bytes):
                path = path.with_suffix(".uai")
                path.write_bytes(value)
            else:
                path = value
            flags += [path] if name == "model" else ["--" + name.replace("_", "-"), path]
        done = seg("solve", *flags, "--json", ok=ok)
        return json.loads(done.stdout) if ok else done.stderr

    return run


def random_model(seed):
    """Uneven states, reversed and repeated scopes, a constant factor and zeros."""
    random = np.random.default_rng(seed)
    states = [2, 3, 1, 4, 2]
    scopes = [(), (1,), (1,), (3, 1), (1, 3), (0, 4), (4, 3), (0, 1), (2, 0), (3, 0)]
    tables = [random.uniform(0.1, 5, [states[at] for at in scope]) for scope in scopes]
    tables[3][1:3, 0] = tables[1][2] = 0
    lines = [["MARKOV"], [len(states)], states, [len(scopes)]]
    lines += [[len(scope), *scope] for scope in scopes]
    lines += [[table.size, *table.ravel()] for table in tables]
    products = np.zeros(states)
    for labels in np.ndindex(*states):
        products[labels] = math.prod(
            table[tuple(labels[at] for at in scope)]
            for scope, table in zip(scopes, tables, strict=True)
        )
    return "\n".join(" ".join(map(str, line)) for line in lines).encode(), products


@pytest.mark.parametrize("seed", range(4))
def test_a_model_gets_its_proven_minimum(solve, seed):
    text, products = random_model(seed)
    answer = solve(model=text)
    assert tuple(answer["labels"]) == np.unravel_index(products.argmax(), products.shape)
    assert answer["energy"] == pytest.approx(-np.log(products.max()), abs=1e-5)
    assert answer["optimal"] and answer["lower_bound"] == answer["energy"]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CHAIN.replace("\n", "\r\n").replace(" ", "\t"),
        "# 2 variables, à la main\n" + CHAIN.replace("\n", "# 7\n") + "# the end",
        CHAIN.replace("MARKOV", "BAYES").replace("\n", " // 7\r"),
        CHAIN.strip(),
        CHAIN.replace("1 3\n", "1e0#9\n+3.//9\n").strip() + "#9",
    ],
)
def test_comments_line_endings_and_a_byte_order_mark_change_nothing(solve, text):
    answer = solve(model=text.encode())
    assert (answer["labels"], answer["energy"]) == ([1, 1], pytest.approx(-np.log(6)))


def test_solvers_add_what_they_know(solve):
    marginals = solve(model=CHAIN.encode(), solver="sum_product")["marginals"]
    assert np.allclose(marginals, [[3 / 12, 9 / 12], [5 / 12, 7 / 12]])
    assert solve(model=CHAIN.encode(), solver="qpbo")["persistent"] == [True, True]
    local = solve(model=CHAIN.encode(), solver="icm")
    assert "lower_bound" not in local and not local["optimal"] and local["solvers"] == ["icm"]


def grid_energy(labels, costs, table, weights):
    total = sum(costs[y, x, label] for (y, x), label in np.ndenumerate(labels))
    for (y, x, direction), weight in np.ndenumerate(weights):
        row, column = y + DIRECTIONS[direction][0], x + DIRECTIONS[direction][1]
        if row < labels.shape[0] and 0 <= column < labels.shape[1]:
            total += weight * table[labels[y, x], labels[row, column]]
    return total


GAPS = np.abs(np.arange(3)[:, None] - np.arange(3))
MATRIX = np.array([[0.5, -1, 2], [0, 1, -0.5], [3, 0.25, 0]])
WEIGHTS = np.random.default_rng(0).uniform(0, 2, (2, 3, 4))


@pytest.mark.parametrize(
    ("inputs", "table", "weights"),
    [
        ({}, GAPS > 0, np.ones((2, 3, 2))),
        ({"smoothness": "linear", "weight": 0.3, "connectivity": 8}, GAPS, np.full((2, 3, 4), 0.3)),
        (
            {"smoothness": "quadratic", "truncation": 3, "edge_weights": WEIGHTS},
            np.minimum(GAPS**2, 3),
            WEIGHTS,
        ),
        (
            {"matrix": MATRIX, "edge_weights": WEIGHTS[..., :2], "weight": 2},
            MATRIX,
            2 * WEIGHTS[..., :2],
        ),
    ],
)
def test_a_volume_gets_its_proven_minimum(solve, inputs, table, weights):
    costs = np.random.default_rng(1).uniform(-4, 4, (2, 3, 3)) + 1e6
    costs[1, 1, costs[1, 1].argmin()] = np.inf
    least = min(
        grid_energy(np.reshape(labels, (2, 3)), costs, table, weights)
        for labels in itertools.product(range(3), repeat=6)
    )
    answer = solve(costs=np.asfortranarray(costs), **inputs)
    found = grid_energy(np.reshape(answer["labels"], (2, 3)), costs, table, weights)
    assert answer["optimal"]
    assert (answer["energy"], found) == pytest.approx((least, least), abs=1e-4)


@pytest.mark.parametrize(
    "matrix", [[[0, 1e9], [0.7, 0]], [[0, 0.7], [1e9, 0]], [[1e9] * 3, [0, 0, 2], [1, 2, 0]]]
)
def test_a_huge_entry_does_not_hide_the_small_ones(solve, matrix):
    random, matrix = np.random.default_rng(3), np.array(matrix)
    costs, weights = random.uniform(0, 3, (2, 3, len(matrix))), random.uniform(0, 2, (2, 3, 2))
    least = min(
        grid_energy(np.reshape(labels, (2, 3)), costs, matrix, weights)
        for labels in itertools.product(range(len(matrix)), repeat=6)
    )
    answer = solve(costs=costs, matrix=matrix, edge_weights=weights)
    assert answer["optimal"] and answer["energy"] == pytest.approx(least, abs=1e-4)


def test_a_preference_to_differ_is_seen_beside_huge_entries(solve):
    matrix = np.array([[1e9, 1e9], [0, 5]])
    assert "submodular" in solve(ok=False, costs=ZEROS[..., :2], matrix=matrix, solver="maxflow")


def test_the_time_limit_holds_within_a_sweep_over_few_nodes_of_many_labels(solve):
    costs = np.zeros((1, 200, 1024), np.uint8)
    matrix = np.eye(1024, dtype=np.uint8)
    assert solve(costs=costs, matrix=matrix, solver="sum_product", time_limit=0.1)["timed_out"]


def test_a_label_cost_drops_a_rare_label(solve):
    costs = np.tile([0, 1], (3, 3, 1))
    costs[1, 1] = 9, 0
    assert solve(costs=costs, label_cost=1)["labels"][4] == 1
    assert solve(costs=costs, label_cost=6)["energy"] == 8 + 6


def test_labels_can_be_written_as_files(seg, tmp_path):
    costs = np.random.default_rng(2).random((5, 7, 4))
    np.save(tmp_path / "costs.npy", costs)
    for name in ("labels.npy", "labels.png"):
        seg("solve", tmp_path / "costs.npy", "--weight", 0, "--out", tmp_path / name)
    assert np.array_equal(np.load(tmp_path / "labels.npy"), costs.argmin(2))
    assert np.array_equal(Image.open(tmp_path / "labels.png"), costs.argmin(2))
    printed = seg("solve", tmp_path / "costs.npy", "--json", "--out", tmp_path / "both.png").stdout
    assert np.ravel(Image.open(tmp_path / "both.png")).tolist() == json.loads(printed)["labels"]


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ({"model": gzip.compress(CHAIN.encode())}, "uncompressed"),
        ({"model": CHAIN.encode()[:-3]}, "ends"),
        ({"model": CHAIN.encode() + b"7"}, "line 11"),
        ({"model": CHAIN.replace("1 3", "1 -3").encode()}, "logarithm"),
        ({"model": CHAIN.replace("2 0 1", "2 0 2").encode()}, "index (0 to 1)"),
        ({"model": CHAIN.replace("2 0 1", "2 1 1").encode()}, "twice"),
        (
            {"model": CHAIN.replace("1 3", "0 3").replace("2 1 1 2", "1 1 0 0").encode()},
            "leave none",
        ),
        ({"model": b"MARKOV 3 2 2 2 1 3 0 1 2 8 1 1 1 1 1 1 1 1"}, "pairwise"),
        ({"model": b"MARKOV 400000000 2"}, "room"),
        ({"model": b"MARKOV 1 2x 1 1 0 2 1 1"}, "'2x'"),
        ({"model": b"MARKOV 1 2 1 1 0 2 1,5 1"}, "'1,5'"),
        ({"model": b"MARKOV 1 2 1 1 0 2 -1 1"}, "'-1'"),
        ({"model": b"MARKOV 1 2 1 1 0 2 1 1e"}, "'1e'"),
        ({"model": CHAIN.encode(), "weight": 2}, "only to costs"),
        ({"model": CHAIN.encode(), "costs": ZEROS}, "both"),
        ({"costs": np.zeros((2, 3))}, "height x width x labels"),
        ({"costs": np.zeros((1, 1, 1025))}, "limit"),
        ({"costs": ZEROS + np.nan}, "row 0, column 0"),
        ({"costs": ZEROS, "matrix": MATRIX}, "4x4"),
        ({"costs": ZEROS, "edge_weights": -WEIGHTS}, "from 0"),
        ({"costs": ZEROS, "edge_weights": WEIGHTS, "connectivity": 4}, "2x3x2"),
        ({"costs": ZEROS, "solver": "maxflow"}, "4 labels"),
    ],
)
def test_bad_input_is_named(solve, inputs, words):
    assert words in solve(ok=False, **inputs)


def test_the_daemon_agrees_and_refuses_in_words(daemon, solve):
    text, _ = random_model(0)
    url = f"{daemon.url}/v1/solve"
    answer, expected = requests.post(url, files={"model": text}).json(), solve(model=text)
    assert (answer["labels"], answer["energy"]) == (expected["labels"], expected["energy"])
    refusal = requests.post(url, data=text, params={"solver": "qpbo"})
    assert refusal.status_code == 400 and "binary" in refusal.json()["detail"]
