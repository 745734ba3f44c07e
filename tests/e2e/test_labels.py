"""Label images and what their values mean, seen through `seg eval` and `seg refine --mask`."""

import json

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageFilter

from tests.support.scenes import CLASSES, make_scene

IMAGE, LABELS = make_scene(2, 40, 30)
BINARY = (LABELS > 1).astype(np.uint8)
BLURRED = np.array(Image.fromarray(BINARY * 255).filter(ImageFilter.GaussianBlur(2)))
COLORS = np.array([list(bytes.fromhex(item["color"][1:])) for item in CLASSES], np.uint8)
EXTRA = np.arange(LABELS.size).reshape(LABELS.shape) % 7 == 0


def with_palette(labels, colors=COLORS):
    image = Image.fromarray(labels)
    image.putpalette(colors.tobytes())
    return image


def write(folder, *masks):
    folder.mkdir()
    for name, mask in enumerate(masks):
        image = mask if isinstance(mask, Image.Image) else Image.fromarray(mask)
        image.save(folder / f"{name}.png")
    return folder


def voided(labels, value=255):
    return np.where(EXTRA, value, labels).astype(np.uint8)


@pytest.fixture
def evaluate(seg, tmp_path):
    """Scores label files against exact predictions. Returns the JSON, or else the error."""

    def run(files, predictions, *flags, ok=True):
        folders = ["--labels", write(tmp_path / "labels", *files)]
        folders += ["--predictions", write(tmp_path / "predictions", *predictions)]
        done = seg("eval", *folders, "--json", *flags, ok=ok)
        return json.loads(done.stdout) if ok else done.stderr

    return run


@pytest.fixture
def classes(tmp_path):
    (tmp_path / "classes.json").write_text(json.dumps(CLASSES))
    return ["--classes", tmp_path / "classes.json"]


def assert_exact(scores, *labelled):
    counts = np.bincount(np.concatenate([labels.ravel() for labels in labelled]))
    assert scores["accuracy"] == scores["mean_iou"] == 100
    assert [item["pixels"] for item in scores["classes"]] == counts.tolist()


@pytest.mark.parametrize(
    "file, labels",
    [
        (with_palette(LABELS), LABELS),
        (with_palette(LABELS % 4, COLORS[:4]), LABELS % 4),
        (with_palette(BINARY, np.uint8([[255] * 3, [0] * 3])), BINARY),
        (LABELS.astype(np.uint16), LABELS),
        (np.dstack([LABELS] * 3), LABELS),
        (np.dstack([LABELS, 255 - LABELS]), LABELS),
        (BINARY > 0, BINARY),
        (BINARY * 255, BINARY),
        (np.dstack([BINARY * 255] * 3), BINARY),
    ],
    ids=["4-bit", "2-bit", "white-first", "16-bit", "grey-rgb", "alpha", "1-bit", "255", "rgb-255"],
)
def test_values_are_read_exactly(evaluate, file, labels):
    assert_exact(evaluate([file], [labels]), labels)


def test_tiff_and_npy_labels(seg, tmp_path):
    folder = write(tmp_path / "labels")
    with_palette(LABELS).save(folder / "0.TIF")
    tifffile.imwrite(folder / "1.tiff", LABELS.astype(np.int32))
    np.save(folder / "2.npy", np.asfortranarray(np.where(EXTRA, -1, LABELS.astype(np.int64))))
    flags = ["--labels", folder, "--predictions", write(tmp_path / "truth", *[LABELS] * 3)]
    assert "2.npy: the label -1" in seg("eval", *flags, ok=False).stderr
    scores = json.loads(seg("eval", *flags, "--ignore", -1, "--json").stdout)
    assert_exact(scores, LABELS, LABELS, LABELS[~EXTRA])


def test_255_is_decided_once_for_the_folder(evaluate):
    empty = np.zeros_like(LABELS)
    scores = evaluate([voided(LABELS), voided(empty)], [LABELS, empty])
    assert_exact(scores, LABELS[~EXTRA], empty[~EXTRA])


def test_one_bit_masks_may_sit_beside_masks_of_255(evaluate):
    assert_exact(evaluate([BINARY > 0, BINARY * 255], [BINARY] * 2), BINARY, BINARY)


def test_ignored_values_are_removed_first(evaluate):
    assert_exact(evaluate([voided(BINARY * 255, 128)], [BINARY], "--ignore", 128), BINARY[~EXTRA])


@pytest.mark.parametrize(
    "files, words",
    [
        ([voided(BINARY * 255, 128)], ["0, 128, 255", "0.png", "--ignore", "probabilities"]),
        ([(np.arange(1200).reshape(30, 40) % 256).astype(np.uint8)], ["probabilities"]),
        ([(BLURRED * 0.99).astype(np.uint8)], ["soft mask", "probabilities"]),
        ([BINARY, BINARY * 255], ["0.png holds 1", "1.png holds 255", "--ignore 255"]),
        ([IMAGE], ["0.png", "more than 256 colours"]),
        ([LABELS[1:]], ["0.png is 40x29", "40x30"]),
    ],
    ids=["trimap", "soft", "soft-254", "mixed", "photo", "size"],
)
def test_doubtful_labels_are_refused(evaluate, files, words):
    message = evaluate(files, [BINARY] * len(files), ok=False)
    assert all(word in message for word in words), message


def test_a_label_beyond_the_classes_names_its_file_and_ignore(evaluate, classes):
    message = evaluate([LABELS, voided(LABELS, 11)], [LABELS] * 2, *classes, ok=False)
    assert "1.png: the label 11" in message and "--ignore 11" in message


def test_colours_map_through_the_classes_file(evaluate, classes):
    scores = evaluate([COLORS[LABELS]], [LABELS], *classes)
    assert_exact(scores, LABELS)
    assert scores["classes"][4]["name"] == "car"


def test_an_unlisted_colour_is_named_with_its_place(evaluate, classes):
    painted = COLORS[LABELS]
    painted[3, 7] = (1, 2, 3)
    assert "#010203, found at x=7, y=3" in evaluate([painted], [LABELS], *classes, ok=False)


def test_blended_edges_are_not_taken_for_classes(evaluate):
    painted = COLORS[LABELS].astype(int)
    blended = np.uint8((painted + np.roll(painted, 1, axis=1)) // 2)
    message = evaluate([COLORS[LABELS], blended], [with_palette(LABELS)] * 2, ok=False)
    assert "1.png" in message and "anti-aliasing" in message


def test_thin_classes_and_classes_of_intermediate_colours_are_no_blends(evaluate):
    colors = np.uint8([[0, 0, 0], [64, 0, 0], [128, 0, 0], [0, 128, 0]])
    labels = np.tile(np.uint8([0, 0, 0, 1, 1, 1, 2, 2, 2, 3]), (4, 1))
    assert_exact(evaluate([colors[labels]], [with_palette(labels, colors)]), labels)


def test_class_numbers_in_a_jpeg_are_refused(seg, tmp_path):
    Image.fromarray(LABELS).save(write(tmp_path / "labels") / "0.jpg", quality=95)
    flags = ["--labels", tmp_path / "labels", "--predictions", write(tmp_path / "truth", LABELS)]
    assert "0.jpg: it is a JPEG" in seg("eval", *flags, ok=False).stderr


def test_a_void_colour_is_listed_last_and_ignored(evaluate, classes):
    classes[1].write_text(json.dumps([*CLASSES, {"name": "void", "color": [0, 0, 0]}]))
    painted = COLORS[LABELS] * ~EXTRA[..., None]
    assert_exact(evaluate([painted], [LABELS], *classes, "--ignore", 5), LABELS[~EXTRA])


def test_colours_without_a_classes_file_take_the_predictions_numbers(evaluate):
    assert_exact(evaluate([COLORS[LABELS]], [with_palette(LABELS)]), LABELS)


def test_scores_come_from_one_matrix_and_skip_absent_classes(evaluate):
    truth = [np.uint8([[0, 0, 0, 3]]), np.uint8([[3, 3, 255, 0]])]
    scores = evaluate(truth, [np.uint8([[0, 0, 3, 3]]), np.uint8([[3, 0, 1, 0]])])
    assert scores["accuracy"] == pytest.approx(100 * 5 / 7)
    assert scores["mean_recall"] == pytest.approx(100 * (3 / 4 + 2 / 3) / 2)
    assert scores["mean_iou"] == pytest.approx(100 * (3 / 5 + 2 / 4) / 2)
    assert scores["classes"][2]["iou"] is None


def test_a_folder_of_masks_to_refine_is_decided_once(seg, tmp_path):
    masks = write(tmp_path / "masks", voided(LABELS), np.where(BINARY, 255, 0).astype(np.uint8))
    images = write(tmp_path / "images", IMAGE, IMAGE)
    seg("refine", images, "--mask", masks, "--out", tmp_path / "out")
    assert np.array(Image.open(tmp_path / "out" / "1.png")).max() == 0


def test_colour_masks_to_refine_keep_their_colours(seg, tmp_path, classes):
    masks = write(tmp_path / "masks", COLORS[LABELS], COLORS[BINARY * 3 + 1])
    flags = [write(tmp_path / "images", IMAGE, IMAGE), "--mask", masks, "--iterations", 0]
    seg("refine", *flags, "--out", tmp_path / "found")
    seg("refine", *flags, *classes, "--out", tmp_path / "given")
    found = np.array(Image.open(tmp_path / "found" / "1.png").convert("RGB"))
    assert np.array_equal(found, COLORS[BINARY * 3 + 1])
    assert np.array_equal(Image.open(tmp_path / "given" / "1.png"), BINARY * 3 + 1)


def test_labels_that_fit_only_the_stored_frame_are_explained(seg, model, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(IMAGE).save(write(tmp_path / "images") / "0.jpg", exif=exif)
    flags = ["--images", tmp_path / "images", "--labels", write(tmp_path / "labels", LABELS)]
    for command in (["train", "--out", tmp_path / "x.segm"], ["eval", "--model", model]):
        message = seg(*command, *flags, ok=False).stderr
        assert "EXIF" in message and "stored frame" in message


def test_a_label_beyond_the_predictions_palettes_names_ignore(evaluate):
    assert "--ignore 5" in evaluate([voided(LABELS, 5)], [with_palette(LABELS)], ok=False)


def test_a_label_beyond_grey_predictions_is_not_scored_as_a_class(evaluate):
    assert "--ignore 5" in evaluate([voided(LABELS, 5)], [LABELS], ok=False)


def test_ignore_tells_that_a_label_beyond_grey_predictions_is_a_class(evaluate):
    assert evaluate([voided(LABELS, 5)], [LABELS], "--ignore", 255)["classes"][5]["iou"] == 0


@pytest.mark.parametrize("prediction", [LABELS, with_palette(LABELS)], ids=["grey", "palette"])
def test_the_numbers_of_colours_are_not_guessed(evaluate, prediction):
    with_void = np.where(EXTRA[..., None], 0, COLORS[LABELS]).astype(np.uint8)
    assert "--classes" in evaluate([with_void], [prediction], ok=False)


def test_a_damaged_first_prediction_is_named_and_the_rest_are_scored(seg, tmp_path):
    labels = write(tmp_path / "labels", *[COLORS[LABELS]] * 2)
    predictions = write(tmp_path / "predictions", *[with_palette(LABELS)] * 2)
    (predictions / "0.png").write_bytes(b"")
    done = seg("eval", "--labels", labels, "--predictions", predictions, "--json", ok=False)
    assert "predictions/0.png" in done.stderr
    assert_exact(json.loads(done.stdout), LABELS)


def test_a_class_that_is_in_the_palette_but_never_predicted_is_scored(evaluate):
    assert evaluate([LABELS], [with_palette(BINARY)])["classes"][4]["iou"] == 0


@pytest.mark.parametrize("color", [(0, 0, 0), (255, 255, 255), (255, 0, 0), (0,)])
def test_a_mask_of_one_colour_is_read_by_its_alpha(evaluate, color):
    flat, empty = np.full((*BINARY.shape, len(color)), color, np.uint8), BINARY * 0
    files = [np.dstack([flat, alpha * 255]) for alpha in (BINARY, empty)]
    files.append(np.dstack([flat * 0, empty + 255]))
    assert_exact(evaluate(files, [BINARY, empty, empty]), BINARY, empty, empty)


@pytest.mark.parametrize("side", [1, 3])
def test_many_classes_are_not_taken_for_a_soft_mask(evaluate, side):
    labels = np.random.default_rng(0).integers(0, 255, (40, 40), np.uint8).repeat(side, axis=1)
    assert_exact(evaluate([labels], [labels]), labels)


def test_photos_as_predictions_are_named_as_such(evaluate):
    assert "0.png: the labels have more than 256" in evaluate([LABELS], [IMAGE], ok=False)
