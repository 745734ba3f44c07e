"""seg train and seg info, on folders as people have them."""

import base64
import io
import json
import re
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
from PIL import Image
from safetensors import safe_open

from tests.support.programs import ROOT, seg_command
from tests.support.scenes import BUILDING, CLASSES, HEIGHT, TREE, WIDTH, make_scene, write_scenes

QUICK = ("--unary", "textonboost", "--steps", 60)
TWELVE_BIT_MODEL = ROOT / "tests" / "fixtures" / "textonboost-2.segm"


def folders(scenes):
    return "--images", scenes.images, "--labels", scenes.labels


def score(seg, model, scenes):
    return json.loads(seg("eval", "--model", model, *folders(scenes), "--json").stdout)


def info(seg, model):
    return json.loads(seg("info", model).stdout)


def test_a_model_learns_and_describes_itself(seg, model, unseen_scenes):
    assert score(seg, model, unseen_scenes)["mean_iou"] > 85
    manifest = info(seg, model)
    assert manifest["classes"][0]["name"] == CLASSES[0]["name"]
    assert manifest["input"]["scaling"] == "rescale"
    assert manifest["validation"]["source"] == "held-out images"
    assert manifest["index"]["entries"] == manifest["training"]["images"] == 14


def test_the_file_is_safetensors(model):
    with safe_open(model, "numpy") as file:
        families = {name.split(".")[0] for name in list(file.keys())}
        assert json.loads(file.metadata()["manifest"])["format_version"] == 1
    assert families == {"net", "transfer", "mixture"}


def test_neither_threads_nor_an_interruption_change_the_model(seg, unseen_scenes, tmp_path):
    settings = ["train", *folders(unseen_scenes), "--steps", 75, "--seed", 5]
    seg(*settings, "--workers", 2, "--out", tmp_path / "whole.segm")

    out, checkpoint = tmp_path / "resumed.segm", tmp_path / "resumed.segm.checkpoint"
    with subprocess.Popen(seg_command(*settings, "--workers", 1, "--out", out)) as run:
        while not checkpoint.exists() and run.poll() is None:
            time.sleep(0.002)
        run.send_signal(signal.SIGINT)
    assert run.returncode != 0 and not out.exists()

    shutil.copy(checkpoint, tmp_path / "other.segm.checkpoint")
    seg(*settings, "--workers", 3, "--out", out)
    assert out.read_bytes() == (tmp_path / "whole.segm").read_bytes()
    assert not checkpoint.exists()

    seg(*settings[:-1], 6, "--out", tmp_path / "other.segm")
    with safe_open(out, "numpy") as one, safe_open(tmp_path / "other.segm", "numpy") as other:
        weights = max(one.keys(), key=lambda name: (name[:4] == "net.", one.get_tensor(name).size))
        assert np.mean(one.get_tensor(weights) == other.get_tensor(weights)) < 0.1


def test_fine_tuning_starts_from_what_was_learnt(seg, model, scenes, unseen_scenes, tmp_path):
    out = tmp_path / "tuned.segm"
    seg("train", *folders(unseen_scenes), "--init", model, "--steps", 3, "--out", out)
    assert info(seg, out)["classes"] == info(seg, model)["classes"]
    assert score(seg, out, scenes)["mean_iou"] > 80


def test_zero_steps_keep_the_unaries_and_rebuild_the_index(seg, model, scenes, tmp_path):
    out = tmp_path / "small.segm"
    seg("train", *folders(scenes), "--init", model, "--steps", 0, "--index-size", 3, "--out", out)
    assert info(seg, out)["index"] == {"entries": 3, "fewest_images_in_an_entry": 4}
    assert info(seg, out)["validation"]["unaries"] == info(seg, model)["validation"]["unaries"]


def test_a_few_scribbles_are_enough(seg, unseen_scenes, tmp_path):
    scribbled = write_scenes(tmp_path, 5)
    for path in scribbled.labels.iterdir():
        labels = np.array(Image.open(path))
        labels[np.arange(len(labels)) % 6 > 0] = 255
        Image.fromarray(labels).save(path)
    seg("train", *folders(scribbled), "--unary", "textonboost", "--out", tmp_path / "few.segm")
    assert info(seg, tmp_path / "few.segm")["validation"]["source"] == "held-out tiles"
    assert "class_bias" not in info(seg, tmp_path / "few.segm")["options"]
    assert info(seg, tmp_path / "few.segm")["options"]["iterations"] > 0
    assert score(seg, tmp_path / "few.segm", unseen_scenes)["accuracy"] > 90


def write_spots(folder, convert, bands=1):
    """Textures of mixed sizes. `convert` gets values from about 0.1 to 0.6."""
    data = "--images", folder / "images", "--labels", folder / "labels"
    data[1].mkdir(parents=True), data[3].mkdir()
    random = np.random.default_rng(3)
    for index in range(6):
        y, x = np.mgrid[: 48 + 7 * index, : 80 - 5 * index]
        spots = np.sin(x / 5 + random.uniform(0, 7)) * np.sin(y / 5 + random.uniform(0, 7)) > 0.3
        image = 0.2 + 0.3 * spots[..., None] + random.normal(0, 0.025, (*spots.shape, bands))
        np.save(data[1] / f"{index}.npy", convert(image))
        Image.fromarray(spots).save(data[3] / f"{index}.png")
    return data


def spot_score(seg, model, data):
    return json.loads(seg("eval", "--model", model, *data, "--json").stdout)["mean_iou"]


def twelve_bits(image):
    return np.uint16(image * 4095)


def with_hot_pixels(image, value):
    image[::19, ::17] = value
    return image


def with_no_data(image):
    image[:3, :9] = np.finfo(np.float32).min
    return np.float32(image)


@pytest.mark.parametrize(
    ("convert", "bands", "unary"),
    [
        (lambda image: with_hot_pixels(np.uint16(image * 100), 65535), 1, "net"),
        (twelve_bits, 13, "textonboost"),
        (with_no_data, 2, "textonboost"),
        (lambda image: np.float32(image * 1e-9), 1, "textonboost"),
    ],
)
def test_measurements_of_mixed_sizes_keep_their_scale(seg, tmp_path, convert, bands, unary):
    data, out = write_spots(tmp_path, convert, bands), tmp_path / "spots.segm"
    seg("train", *data, "--unary", unary, "--steps", 80, "--trials", 8, "--out", out)
    taken = info(seg, out)["input"]
    assert (taken["bands"], taken["scaling"]) == (bands, "keep")
    assert spot_score(seg, out, data) > 80


@pytest.mark.parametrize("convert", [twelve_bits, lambda image: np.uint8(image * 255), np.float32])
def test_a_released_model_of_twelve_bits_takes_any_type(seg, tmp_path, convert):
    assert spot_score(seg, TWELVE_BIT_MODEL, write_spots(tmp_path, convert)) > 80


def test_markers_do_not_hide_the_pictures_in_a_report(seg, tmp_path):
    data = write_spots(tmp_path, lambda image: twelve_bits(with_hot_pixels(image, 16)))
    seg("eval", "--model", TWELVE_BIT_MODEL, *data, "--report", tmp_path / "report.html")
    photo = re.search(r"image/webp;base64,([\w+/=]+)", (tmp_path / "report.html").read_text())[1]
    assert np.array(Image.open(io.BytesIO(base64.b64decode(photo))))[8:].std() > 20


def test_fine_tuning_takes_other_classes_and_values(seg, model, tmp_path):
    data = write_spots(tmp_path, lambda image: np.uint16(30000 + image * 100))
    out = tmp_path / "spots.segm"
    settings = "--init", model, "--scale", "keep", "--steps", 40, "--trials", 1
    seg("train", *data, *settings, "--out", out)
    assert spot_score(seg, out, data) > 80


def test_an_image_of_other_bands_is_the_one_named(seg, tmp_path):
    data, out = write_spots(tmp_path, twelve_bits), tmp_path / "spots.segm"
    np.save(data[1] / "3.npy", np.load(data[1] / "3.npy").repeat(4, axis=-1))
    failure = seg("train", *data, *QUICK, "--trials", 1, "--out", out, ok=False)
    assert "3.npy has 4 bands, but most of the images have 1" in failure.stderr
    assert info(seg, out)["training"]["images"] == 5


def test_a_bad_file_is_named_and_the_rest_are_trained_on(seg, unseen_scenes, tmp_path):
    scenes = write_scenes(tmp_path, 4)
    (scenes.images / "scene001.png").write_bytes(b"not a picture")
    validation = "--val-images", unseen_scenes.images, "--val-labels", unseen_scenes.labels
    out = tmp_path / "rest.segm"
    failure = seg("train", *folders(scenes), *validation, *QUICK, "--out", out, ok=False)
    assert "scene001.png" in failure.stderr
    assert info(seg, out)["training"]["images"] == 3
    assert info(seg, out)["validation"]["source"] == "given"


def test_training_images_stand_in_for_repeated_frames(seg, scenes, tmp_path):
    clips = write_scenes(tmp_path, 16)
    for frame, name in enumerate(clips.names):
        image, labels = make_scene(500 + frame // 8)
        if frame >= 8:  # the second clip scores lower, so the report shows whether it counts
            labels[labels == TREE] = BUILDING
        Image.fromarray(image).save(clips.images / f"{name}.png")
        Image.fromarray(labels).save(clips.labels / f"{name}.png")
    validation = "--val-images", clips.images, "--val-labels", clips.labels
    out = tmp_path / "clips.segm"
    seg("train", *folders(scenes), *validation, *QUICK, "--out", out)
    reported = info(seg, out)["validation"]
    assert reported["images"] == 8
    expected = score(seg, out, clips)["accuracy"]
    assert reported["tuned"]["accuracy"] == pytest.approx(expected, abs=0.05)


def test_distinct_validation_images_stay_unless_unlabelled(seg, scenes, tmp_path):
    given = write_scenes(tmp_path, 8, first_seed=600)
    Image.new("L", (WIDTH, HEIGHT), 255).save(given.labels / f"{given.names[0]}.png")
    validation = "--val-images", given.images, "--val-labels", given.labels
    out = tmp_path / "distinct.segm"
    seg("train", *folders(scenes), *validation, *QUICK, "--trials", 1, "--out", out)
    assert info(seg, out)["validation"]["images"] == 7


def test_one_class_is_refused(seg, tmp_path):
    scenes = write_scenes(tmp_path, 2)
    for path in scenes.labels.iterdir():
        Image.new("L", Image.open(path).size, 1).save(path)
    failure = seg("train", *folders(scenes), "--out", tmp_path / "one.segm", ok=False)
    assert "two classes or more" in failure.stderr


def test_a_damaged_model_is_refused(seg, model, tmp_path):
    contents = bytearray(model.read_bytes())
    contents[-100] ^= 1
    (tmp_path / "damaged.segm").write_bytes(contents)
    assert "checksum" in seg("info", tmp_path / "damaged.segm", ok=False).stderr


@pytest.mark.parametrize("name", ["net-1", "textonboost-1"])
def test_models_of_released_formats_still_work(seg, name, tmp_path):
    image, truth = make_scene(300)
    Image.fromarray(image).save(tmp_path / "scene.png")
    model = ROOT / "tests" / "fixtures" / f"{name}.segm"
    seg("segment", tmp_path / "scene.png", "--model", model, "--out", tmp_path / "mask.npy")
    assert (np.load(tmp_path / "mask.npy") == truth).mean() > 0.93
