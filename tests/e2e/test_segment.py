"""The whole method, through HTTP and the command line."""

import base64
import io
import json

import numpy as np
import pytest
import requests
from PIL import Image

from tests.support.daemon import Daemon
from tests.support.programs import ROOT
from tests.support.scenes import CLASSES, make_scene

SHIPPED_MODEL = ROOT / "models" / "camvid.segm"


def as_png(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return file.getvalue()


def segment(daemon, pixels, **options):
    answer = requests.post(f"{daemon.url}/v1/segment", as_png(pixels), params=options, timeout=60)
    assert answer.status_code == 200, answer.text
    return answer


def array(daemon, pixels, format="npy", **options):
    return np.load(io.BytesIO(segment(daemon, pixels, format=format, **options).content))


def read_mask(text):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(text))))


def test_an_unseen_scene_is_labelled_and_matched(daemon, scenes):
    image, truth = make_scene(200)
    answer = segment(daemon, image).json()
    assert (read_mask(answer["mask"]) == truth).mean() > 0.95
    assert [entry["name"] for entry in answer["classes"]] == [entry["name"] for entry in CLASSES]
    assert answer["scene"]["name"] in scenes.names
    assert answer["unfamiliar"] is False
    assert {"unaries", "retrieval", "flow", "coarse", "mixture", "crf"} <= set(answer["timings_ms"])


def test_noise_is_unfamiliar(daemon):
    noise = np.random.default_rng(0).integers(0, 256, (64, 96, 3), np.uint8)
    assert segment(daemon, noise).json()["unfamiliar"] is True


@pytest.mark.parametrize(
    "change",
    [{"transfer": "false"}, {"mixture": "false"}, {"levels": 1}, {"levels": 4}, {"iterations": 0}],
    ids=str,
)
def test_every_stage_changes_the_marginals(daemon, change):
    image, _ = make_scene(201)
    whole = array(daemon, image, "probabilities", iterations=1)
    changed = array(daemon, image, "probabilities", **{"iterations": 1, **change})
    assert np.allclose(changed.sum(axis=-1), 1, atol=1e-3)
    assert np.abs(changed - whole).max() > 1e-5


def test_each_stage_has_a_sensible_mask(daemon):
    image, truth = make_scene(202)
    stages = segment(daemon, image, stages="true", iterations=5).json()["stages"]
    assert list(stages) == ["unaries", "transfer", "coarse"]
    for mask in stages.values():
        assert (read_mask(mask) == truth).mean() > 0.8


@pytest.mark.parametrize("size", [(1, 1), (2, 300), (300, 1), (33, 17)], ids=str)
def test_any_size_is_answered_at_that_size(daemon, size):
    image, _ = make_scene(203, *size)
    assert array(daemon, image, iterations=5, levels=16).shape == image.shape[:2]


def test_noise_with_many_classes_fits_its_memory_estimate(seg, tmp_path):
    random = np.random.default_rng(1)
    noise = random.integers(0, 256, (300, 400, 3), np.uint8)
    for name, pixels in ("images", noise), ("labels", noise[..., 0] % 60):
        (tmp_path / name).mkdir()
        Image.fromarray(pixels[:40, :40]).save(tmp_path / name / "noise.png")
    data = "--images", tmp_path / "images", "--labels", tmp_path / "labels"
    seg("train", *data, "--steps", 1, "--trials", 5, "--out", tmp_path / "many.segm")
    with Daemon("--models", tmp_path) as daemon:
        assert array(daemon, noise, iterations=2).shape == noise.shape[:2]


def test_a_larger_photo_is_rescaled_and_sigmas_stay_in_its_pixels(daemon):
    image, truth = make_scene(204)
    large = image.repeat(8, axis=0).repeat(8, axis=1)
    small_answer, answer = segment(daemon, image).json(), segment(daemon, large).json()
    assert (read_mask(answer["mask"])[4::8, 4::8] == truth).mean() > 0.95
    tuned_sigma = small_answer["options"]["bilateral_sxy"]
    assert answer["options"]["bilateral_sxy"] == pytest.approx(8 * tuned_sigma, rel=1e-4)
    assert segment(daemon, large, bilateral_sxy=7).json()["options"]["bilateral_sxy"] == 7


@pytest.mark.parametrize("solver", ["expansion", "swap", "trws"])
def test_the_grid_solvers_label_it_too(daemon, solver):
    image, truth = make_scene(205)
    assert (array(daemon, image, solver=solver, iterations=5) == truth).mean() > 0.93


def test_a_grid_solvers_confidence_survives_enlarging(daemon):
    image, _ = make_scene(205)
    doubt = {"solver": "expansion", "iterations": 5, "transfer_weight": 0, "grid_weight": 50}
    small, large = (
        [entry["confidence"] for entry in segment(daemon, photo, **doubt).json()["classes"]]
        for photo in (image, image.repeat(2, axis=0).repeat(2, axis=1))
    )
    assert large == pytest.approx(small, abs=0.01)


def test_the_command_line_agrees_on_any_thread_count_and_bit_depth(daemon, seg, model, tmp_path):
    image, _ = make_scene(206)
    Image.fromarray(image).save(tmp_path / "eight.png")
    np.save(tmp_path / "sixteen.npy", image.astype(np.uint16) * 257)
    for workers, name in ((1, "eight.png"), (3, "sixteen.npy")):
        out = tmp_path / f"mask{workers}.npy"
        seg("segment", tmp_path / name, "--model", model, "--workers", workers, "--out", out)
        assert np.array_equal(np.load(out), array(daemon, image))


def test_other_bands_are_refused_by_name(seg, model, tmp_path):
    np.save(tmp_path / "five.npy", np.zeros((20, 30, 5), np.uint8))
    out = tmp_path / "mask.png"
    failure = seg("segment", tmp_path / "five.npy", "--model", model, "--out", out, ok=False)
    assert "has 5 bands, but the model takes 3" in failure.stderr


def test_the_shipped_model_is_small_and_holds_no_single_frame(seg):
    manifest = json.loads(seg("info", SHIPPED_MODEL).stdout)
    assert SHIPPED_MODEL.stat().st_size <= 10_000_000
    assert manifest["index"]["fewest_images_in_an_entry"] >= 4
    assert manifest["options"]["iterations"] > 0


def test_the_shipped_model_is_the_default_and_labels_a_real_street(seg, shared_data, tmp_path):
    camvid = shared_data("camvid")
    seg("segment", camvid / "val" / "0016E5_07959.webp", "--out", tmp_path / "mask.png")
    truth = np.asarray(Image.open(camvid / "valannot" / "0016E5_07959.png"))
    assert (np.asarray(Image.open(tmp_path / "mask.png")) == truth)[truth != 11].mean() > 0.9
