"""Refine and tune through the command line, and segd.Client against the daemon."""

import io
import json
import threading
from http.client import IncompleteRead
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
import segd
import tifffile
from PIL import Image

from tests.support.noisy_scene import noisy_scene

IMAGE, TRUTH, SCORES = noisy_scene()


def read(source):
    return np.asarray(Image.open(source))


@pytest.fixture
def client(daemon):
    return segd.Client(daemon.url)


@pytest.fixture
def examples(tmp_path):
    """Six scenes whose scores favour class 1 too much. Their top rows have the void label 9."""
    for folder in "images", "labels", "scores", "masks":
        (tmp_path / folder).mkdir()
    for seed in range(6):
        image, truth, scores = noisy_scene(36 + 6 * seed, 48 + 8 * seed, seed, bias=(0, 2, 0))
        Image.fromarray(image).save(tmp_path / f"images/{seed}.png")
        Image.fromarray(np.roll(truth, 3, axis=1) % (2 + seed)).save(tmp_path / f"masks/{seed}.png")
        truth[0] = 9
        Image.fromarray(truth).save(tmp_path / f"labels/{seed}.png")
        np.save(tmp_path / f"scores/{seed}.npy", scores)
    return tmp_path


def tune(seg, folder, *flags, ok=True):
    folders = "--images", folder / "images", "--labels", folder / "labels"
    return seg("tune", *folders, "--out", folder / "options.json", "--json", *flags, ok=ok)


@pytest.mark.parametrize(("kind", "folder"), [("probabilities", "scores"), ("mask", "masks")])
def test_every_interface_takes_the_tuned_options(seg, client, examples, kind, folder):
    source = f"--{kind}", examples / folder
    report = json.loads(tune(seg, examples, *source, "--ignore", "9").stdout)
    assert report["after"] > report["before"] + 3
    assert report["after"] > report["defaults"]
    options = json.loads((examples / "options.json").read_text())

    out = examples / "out"
    seg(
        "refine", examples / "images", *source, "--options", examples / "options.json", "--out", out
    )
    for path in (examples / folder).iterdir():
        image = read(examples / f"images/{path.stem}.png")
        scores = read(path) if kind == "mask" else np.load(path)
        expected = read(out / f"{path.stem}.png")
        assert np.array_equal(segd.refine(image, **{kind: scores}, **options), expected)
        assert np.array_equal(client.refine(image, **{kind: path}, **options), expected)
    scored = seg(
        "eval", "--labels", examples / "labels", "--predictions", out, "--ignore=9", "--json"
    )
    assert json.loads(scored.stdout)["mean_iou"] > report["defaults"]


def test_tune_names_a_bad_sample_and_keeps_given_options(seg, examples):
    np.save(examples / "scores/2.npy", np.full((48, 64, 3), np.nan))
    flags = "--probabilities", examples / "scores", "--ignore=9", "--bilateral-sxy=7"
    run = tune(seg, examples, *flags, ok=False)
    assert "2: probabilities has NaN" in run.stderr
    assert json.loads(run.stdout)["samples"] == 5
    assert json.loads((examples / "options.json").read_text())["bilateral_sxy"] == 7


def test_tune_asks_about_a_void_label(seg, examples):
    assert "--ignore 9" in tune(seg, examples, "--logits", examples / "scores", ok=False).stderr
    assert not (examples / "options.json").exists()


def test_tune_does_not_overwrite_the_classes_file(seg, examples):
    (examples / "options.json").write_text('["a", "b", "c"]')
    flags = "--logits", examples / "scores", "--ignore=9", "--classes", examples / "options.json"
    assert "--out is the input" in tune(seg, examples, *flags, ok=False).stderr


def test_one_image_may_go_to_a_folder_but_not_over_an_input(seg, examples):
    command = "refine", examples / "images/0.png", "--mask", examples / "masks/0.png", "--out"
    seg(*command, f"{examples}/new/")
    assert read(examples / "new/0.png").shape == (36, 48)
    assert "--out is the input" in seg(*command, examples / "masks", ok=False).stderr


def test_the_answer_reports_changes_and_options(client):
    scores = np.dstack([SCORES, np.zeros_like(TRUTH)])
    scores[5, 5] = [0.2, 0.2, 0.2, 0.4]
    answer = client.refine(
        IMAGE, probabilities=scores, preset="readme", iterations=4, format="json"
    )
    report = segd.refine(
        IMAGE, probabilities=scores, preset="readme", iterations=4, format="report"
    )
    assert answer["changed"] == pytest.approx(report.changed, abs=1e-4)
    assert answer["vanished"] == [3]
    assert (answer["options"]["bilateral_sxy"], answer["options"]["iterations"]) == (80, 4)


def test_the_client_sends_arrays_of_any_order(client):
    expected = segd.refine(IMAGE, logits=SCORES)
    for scores in np.asfortranarray(SCORES), SCORES.transpose(2, 0, 1), SCORES.astype(">f8"):
        assert np.array_equal(client.refine(IMAGE, logits=scores), expected)
    assert np.array_equal(
        read(io.BytesIO(client.refine(IMAGE, logits=SCORES, format="png"))), expected
    )


@pytest.mark.parametrize("foreground", [3, 255])
def test_the_noise_of_a_jpeg_mask_is_not_taken_for_classes(seg, client, tmp_path, foreground):
    images, masks = tmp_path / "images", tmp_path / "masks"
    images.mkdir()
    masks.mkdir()
    Image.fromarray(IMAGE).save(images / "a.png")
    Image.fromarray(np.uint8(foreground * (TRUTH == 1))).save(masks / "a.jpg")
    run = seg("refine", images, "--mask", masks, "--out", tmp_path / "out", ok=False)
    assert "a.jpg: it is a JPEG" in run.stderr
    with pytest.raises(segd.ServerError, match="mask: it is a JPEG"):
        client.refine(IMAGE, mask=masks / "a.jpg")


def test_the_blended_edges_of_one_mask_are_not_taken_for_classes(client, tmp_path):
    painted = np.array([[0, 0, 0], [200, 0, 0], [0, 200, 0]])[TRUTH]
    Image.fromarray(np.uint8(painted)).save(tmp_path / "sharp.png")
    assert len(client.refine(IMAGE, mask=tmp_path / "sharp.png", format="json")["classes"]) == 3
    Image.fromarray(np.uint8((painted + np.roll(painted, 1, 1)) // 2)).save(tmp_path / "soft.png")
    with pytest.raises(segd.ServerError, match="anti-aliasing"):
        client.refine(IMAGE, mask=tmp_path / "soft.png")
    with pytest.raises(segd.ServerError, match="which side"):
        client.cutout(IMAGE, scribbles=tmp_path / "soft.png")


def test_a_mask_of_many_classes_fits_its_memory_estimate(client):
    image, truth, _ = noisy_scene(240, 320)
    mask = np.uint8([0, 7, 250])[truth]
    assert (client.refine(image, mask=mask) == mask).mean() > 0.99


def test_a_tiff_of_pages_is_a_volume(client):
    volume, scores = np.stack([TRUTH * np.uint16(900)] * 3), np.stack([SCORES] * 3)
    file = io.BytesIO()
    tifffile.imwrite(file, volume, photometric="minisblack")
    labels = client.refine(file.getvalue(), probabilities=scores, spacing=(3, 1, 1))
    assert np.array_equal(labels, segd.refine(volume, probabilities=scores, spacing=(3, 1, 1)))
    assert (labels == TRUTH).mean() > 0.97


@pytest.mark.parametrize("axes", [(0, 1, 2), (2, 0, 1)], ids=["bands-last", "bands-first"])
def test_a_tiff_of_pages_is_an_image_if_the_scores_are_flat(client, axes):
    bands, file = np.dstack([IMAGE, IMAGE[..., :2]]), io.BytesIO()
    tifffile.imwrite(file, bands.transpose(axes), photometric="minisblack")
    labels = client.refine(file.getvalue(), probabilities=SCORES)
    assert np.array_equal(labels, segd.refine(bands, probabilities=SCORES))


def test_probabilities_may_be_the_alpha_of_one_colour(client):
    levels, file = np.uint8(SCORES[..., 1] * 255), io.BytesIO()
    Image.fromarray(np.dstack([IMAGE * 0, levels])).save(file, "PNG")
    labels = client.refine(IMAGE, probabilities=file.getvalue())
    assert np.array_equal(labels, segd.refine(IMAGE, probabilities=levels))


def test_a_colour_picture_is_not_taken_for_three_classes():
    with pytest.raises(ValueError, match="colour picture"):
        segd.refine(IMAGE, probabilities=IMAGE)
    assert (segd.refine(IMAGE, probabilities=np.uint8(SCORES * 255)) == TRUTH).mean() > 0.9


def test_a_sigma_that_is_too_small_is_named():
    with pytest.raises(ValueError, match="raise .* bilateral_srgb"):
        segd.refine(IMAGE, probabilities=SCORES, bilateral_srgb=1e-6)


def test_the_client_raises_the_daemons_words(client):
    with pytest.raises(segd.ServerError, match="80x60x3 and the image is 60x80") as refusal:
        client.refine(IMAGE, probabilities=SCORES.transpose(1, 0, 2))
    assert refusal.value.status == 400
    with pytest.raises(segd.ServerError, match="exactly one"):
        client.refine(IMAGE, probabilities=SCORES, mask=TRUTH)


def test_the_client_covers_the_other_routes(client):
    assert client.healthy() and client.ready()
    assert "/v1/refine" in client.openapi()["paths"]
    assert "# TYPE" in client.metrics()
    name = client.models()["models"][0]["name"]
    assert client.model(name)["name"] == name
    assert client.segment(IMAGE, model=name).shape == TRUTH.shape
    y, x = np.argwhere(TRUTH == 1).mean(0).astype(int)
    assert (
        client.cutout(IMAGE, foreground=[[x, y]], box=(2, 2, 76, 56))[TRUTH == 1] == 1
    ).mean() > 0.9
    assert client.solve(costs=-np.eye(3)[TRUTH], weight=0)["labels"] == TRUTH.ravel().tolist()
    free = client.solve(costs=-np.eye(3)[TRUTH], matrix=np.zeros((3, 3)), format="npy")
    assert (free == TRUTH).all()


def test_the_client_retries_a_busy_daemon_with_its_token():
    tokens = []

    class BusyTwice(BaseHTTPRequestHandler):
        def do_GET(self):
            tokens.append(self.headers["Authorization"])
            self.send_response(200 if len(tokens) % 3 == 0 else 503)
            self.send_header("Retry-After", "0")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), BusyTwice) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        assert segd.Client(url, token="secret\n").metrics() == ""
        with pytest.raises(segd.ServerError, match="503"):
            segd.Client(url, retries=1).metrics()
        server.shutdown()
    assert tokens == ["Bearer secret"] * 3 + [None] * 2


def test_the_client_refuses_an_array_that_was_cut_short():
    file = io.BytesIO()
    np.save(file, TRUTH)

    class CutsShort(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200)
            self.send_header("Content-Length", file.tell())
            self.end_headers()
            self.wfile.write(file.getvalue()[:-1])

    with HTTPServer(("127.0.0.1", 0), CutsShort) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        with pytest.raises(IncompleteRead):
            segd.Client(f"http://127.0.0.1:{server.server_port}").segment(IMAGE)
