"""The page at /, in Chromium."""

import base64
import io
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from tests.support.daemon import PATIENCE, Daemon
from tests.support.programs import ROOT
from tests.support.scenes import CAR, CLASSES, HEIGHT, WIDTH, make_scene, rough_probabilities

IMAGE, LABELS = make_scene(100)
CAR_ROWS, CAR_COLUMNS = np.nonzero(LABELS == CAR)
CAR_MIDDLE = int(CAR_COLUMNS.mean()), int(CAR_ROWS.mean())


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser, daemon):
    """Opens the page. It must raise nothing, break no policy and ask only its own daemon."""
    faults, pages = [], []

    def note_message(message):
        if message.type == "error" and "status of 4" not in message.text:
            faults.append(message.text)

    def open_page(url=daemon.url, **settings):
        page = browser.new_page(**{"viewport": {"width": 1280, "height": 900}, **settings})
        pages.append(page)
        page.set_default_timeout(PATIENCE * 1000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", note_message)
        page.on("request", lambda request: url in request.url or faults.append(request.url))
        page.goto(url)
        settle(page)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not faults


@pytest.fixture
def photo(tmp_path):
    Image.fromarray(IMAGE).save(tmp_path / "street.png")
    return tmp_path / "street.png"


def settle(page):
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")


def pick(page, path):
    page.get_by_label("Choose a photo").set_input_files(path)
    expect(page.locator("#photo-name")).to_contain_text(path.name)
    settle(page)


def choose(page, name):
    page.get_by_role("radio", name=name).check()
    settle(page)


def on_screen(page, x, y):
    area = page.locator("canvas").bounding_box()
    zoom = area["width"] / WIDTH
    return area["x"] + (x + 0.5) * zoom, area["y"] + (y + 0.5) * zoom


def drag(page, start, end):
    page.mouse.move(*on_screen(page, *start))
    page.mouse.down()
    page.mouse.move(*on_screen(page, *end))
    page.mouse.up()
    settle(page)


def shown(page):
    """The canvas's colours at the middle of each of the photo's pixels."""
    colors = page.locator("canvas").evaluate(
        """(canvas, [width, height]) => {
            const copy = new OffscreenCanvas(width, height).getContext("2d");
            copy.imageSmoothingEnabled = false;
            copy.drawImage(canvas, 0, 0, width, height);
            return copy.getImageData(0, 0, width, height).data.join();
        }""",
        [WIDTH, HEIGHT],
    )
    return np.array(colors.split(","), int).reshape(HEIGHT, WIDTH, 4)[..., :3]


def download(page, name, folder):
    with page.expect_download() as started:
        page.get_by_role("link", name=name).click()
    path = folder / started.value.suggested_filename
    started.value.save_as(path)
    return np.array(Image.open(path))


def run_curl(page, folder, **variables):
    """What the command on the page writes."""
    before = set(folder.iterdir())
    command = page.locator("#curl").text_content()
    subprocess.run(["sh", "-c", command], cwd=folder, env=os.environ | variables, check=True)
    [output] = set(folder.iterdir()) - before
    content = output.read_bytes()
    output.unlink()
    return content


def open_mask(text):
    return Image.open(io.BytesIO(base64.b64decode(text)))


def colors_of(text):
    return np.array(open_mask(text).convert("RGB"))


def test_every_file_is_served_as_it_is_and_no_other(daemon):
    for path in (ROOT / "clients/web").iterdir():
        reply = daemon.get(f"/page/{path.name}")
        if path.suffix == ".mk":
            assert reply.status_code == 404
        else:
            assert reply.content == path.read_bytes(), path.name
    policy = daemon.get("/").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy


def test_segment_shows_overlay_legend_pointer_and_stages(visit, photo):
    page = visit()
    pick(page, photo)
    answer = json.loads(run_curl(page, photo.parent))
    largest_first = sorted(answer["classes"], key=lambda item: -item["pixels"])
    expect(page.locator("#legend span")).to_have_text([item["name"] for item in largest_first])
    areas = [float(text[:-2]) for text in page.locator("#legend small").all_text_contents()]
    assert areas == pytest.approx([100 * i["pixels"] / LABELS.size for i in largest_first], abs=0.1)

    labels = np.array(open_mask(answer["mask"]))
    for x, y in (CAR_MIDDLE, (WIDTH // 2, 2)):
        page.mouse.move(*on_screen(page, x, y))
        name = CLASSES[labels[y, x]]["name"]
        expect(page.locator("#under-pointer")).to_have_text(f"{name} at {x}, {y}")

    page.get_by_label("Opacity").fill("0")
    assert abs(shown(page) - IMAGE).mean() < 2
    page.get_by_label("Opacity").fill("1")
    for stage, mask in {**answer["stages"], "result": answer["mask"]}.items():
        radio = page.locator(f"[name=stage][value={stage}]")
        radio.check()
        assert (shown(page) == colors_of(mask)).all(), stage
        expect(radio.locator("..")).to_contain_text(re.compile(r"\d ms"))
    assert len(answer["stages"]) == 3
    expect(page.get_by_role("status")).to_have_text(re.compile(r"segd took (?!0\.0 )[\d.]+ ms"))
    assert (download(page, "Download the mask", photo.parent) == labels).all()

    choose(page, "Transferred labels")
    page.locator("#segment [name=other]").fill("transfer=false")
    page.keyboard.press("Enter")
    expect(page.get_by_role("radio", name="Transferred labels")).to_be_disabled()
    expect(page.get_by_role("radio", name="Result")).to_be_checked()


def test_photos_are_dropped_or_pasted_and_shown_upright(visit, daemon, tmp_path):
    page = visit()
    turned = Image.Exif()
    turned[0x0112] = 6
    Image.fromarray(np.rot90(IMAGE)).save(tmp_path / "drop.jpg", exif=turned, quality=98)
    Image.fromarray(IMAGE).save(tmp_path / "paste.tif")
    for path, opacity in ((tmp_path / "drop.jpg", "0"), (tmp_path / "paste.tif", "1")):
        page.evaluate(
            """([kind, name, bytes]) => {
                const data = new DataTransfer();
                data.items.add(new File([Uint8Array.from(bytes)], name));
                document.body.dispatchEvent(kind === "drop"
                    ? new DragEvent(kind, {dataTransfer: data, bubbles: true})
                    : new ClipboardEvent(kind, {clipboardData: data, bubbles: true}));
            }""",
            [path.stem, path.name, list(path.read_bytes())],
        )
        expect(page.locator("#curl")).to_contain_text(path.name)
        page.get_by_label("Opacity").fill(opacity)
        mask = daemon.post("/v1/segment", data=path.read_bytes()).json()["mask"]
        assert abs(shown(page) - (IMAGE if opacity == "0" else colors_of(mask))).mean() < 8


def test_every_orientation_is_shown_upright(visit, tmp_path):
    page = visit()
    page.get_by_label("Opacity").fill("0")
    flips = [IMAGE, IMAGE[:, ::-1], IMAGE[::-1, ::-1], IMAGE[::-1]]
    stored = dict(enumerate([*flips, *(flip.swapaxes(0, 1) for flip in flips)], 1))
    for orientation, extension in [*((number, "webp") for number in stored), (6, "png")]:
        exif = Image.Exif()
        exif.endian = "<>"[orientation % 2]
        exif.update({0x010F: "a camera", 0x0112: orientation})
        path = tmp_path / f"{orientation}.{extension}"
        Image.fromarray(stored[orientation]).save(path, exif=exif, lossless=True)
        pick(page, path)
        assert abs(shown(page) - IMAGE).mean() < 2, path.name


def test_refine_compares_before_and_after_and_follows_the_sliders(visit, photo):
    scores = rough_probabilities(LABELS)
    np.save(photo.parent / "scores.npy", scores)
    page = visit()
    pick(page, photo)
    choose(page, "Refine")
    page.get_by_label("Mask or scores").set_input_files(photo.parent / "scores.npy")
    expect(page.locator("#remark")).to_contain_text("of the pixels changed")
    first = json.loads(run_curl(page, photo.parent))
    expect(page.get_by_label("Iterations")).to_have_value(str(first["options"]["iterations"]))

    page.get_by_label("Smoothing kernel's weight").fill("12")
    expect(page.locator("#curl")).to_contain_text("gaussian_weight=12")
    second = json.loads(run_curl(page, photo.parent))
    assert second["mask"] != first["mask"]
    page.get_by_label("Opacity").fill("1")
    palette = np.reshape(open_mask(second["mask"]).getpalette(), (-1, 3))
    left, right = np.s_[:, : WIDTH // 2 - 1], np.s_[:, WIDTH // 2 + 1 :]
    assert (shown(page)[left] == palette[scores.argmax(-1)][left]).all()
    assert (shown(page)[right] == colors_of(second["mask"])[right]).all()

    page.get_by_role("button", name="Reset the sliders").click()
    expect(page.locator("#curl")).not_to_contain_text("gaussian_weight")
    Image.fromarray(LABELS).save(photo.parent / "rough.png")
    page.get_by_label("Mask or scores").set_input_files(photo.parent / "rough.png")
    expect(page.locator("#curl")).to_contain_text("mask=@rough.png")
    assert (shown(page)[left] == palette[LABELS][left]).all()

    expect(page.get_by_text("Before", exact=True)).to_be_visible()
    drag(page, (WIDTH // 2, 5), (WIDTH // 4, 5))
    expect(page.get_by_label("Line between")).to_have_value("0.25")

    pick(page, photo.rename(photo.with_name("another.png")))
    expect(page.locator("#remark")).to_contain_text("Add this photo's mask")


def test_cut_out_with_a_box_a_correction_and_undo(visit, photo):
    page = visit()
    pick(page, photo)
    choose(page, "Cut out")
    left, top = int(CAR_COLUMNS.min()) - 3, int(CAR_ROWS.min()) - 3
    right, bottom = int(CAR_COLUMNS.max()) + 3, int(CAR_ROWS.max()) + 1
    drag(page, (right, bottom), (left, top))
    box = f"box={left},{top},{right - left + 1},{bottom - top + 1}"
    expect(page.locator("#curl")).to_contain_text(box)
    boxed = download(page, "transparent PNG", photo.parent)
    assert ((boxed[..., 3] >= 128) == (LABELS == CAR)).mean() > 0.99

    x, y = CAR_MIDDLE
    choose(page, "Remove")
    drag(page, (x - 4, y), (x + 4, y))
    choose(page, "Keep")
    drag(page, (left + 4, y), (left + 4, y))
    scribbles = download(page, "scribbles", photo.parent)
    assert (scribbles[y, x - 4 : x + 5] == 2).all() and scribbles[y, left + 4] == 1
    assert (scribbles == 1).sum() == 5
    (photo.parent / "street-cutout.png").unlink()
    by_curl = np.array(Image.open(io.BytesIO(run_curl(page, photo.parent))))
    corrected = download(page, "transparent PNG", photo.parent)
    assert (corrected == by_curl).all() and corrected[y, x, 3] < 128 <= boxed[y, x, 3]

    page.get_by_role("button", name="Undo").click()
    page.keyboard.press("Control+z")
    expect(page.locator("#curl")).not_to_contain_text("scribbles")
    assert (download(page, "transparent PNG", photo.parent) == boxed).all()


def test_errors_are_the_servers_words_and_names_stay_text(visit, daemon, photo):
    page = visit()
    notes = photo.with_name("<b>notes.png")
    notes.write_text("no image")
    pick(page, notes)
    words = daemon.post("/v1/segment", files={"image": notes.read_bytes()}).json()["detail"]
    expect(page.get_by_role("alert")).to_have_text(words)

    pick(page, photo.rename(photo.with_name('-it\'s "a";type=b,$(touch c) `d` \\ é.png')))
    expect(page.get_by_role("alert")).to_be_hidden()
    assert json.loads(run_curl(page, photo.parent))["width"] == WIDTH

    page.locator("#segment [name=other]").fill("<b>it's=1")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("<b>it's")
    expect(page.locator("b")).to_have_count(0)
    expect(page.locator("#legend")).to_be_hidden()


def test_a_token_is_sent_but_never_shown(visit, model, photo):
    token = "a-token-for-this-test-only"
    with Daemon("--models", model.parent, env={"SEGD_TOKEN": token}) as guarded:
        page = visit(guarded.url)
        expect(page.get_by_role("alert")).to_have_text(guarded.get("/v1/models").json()["detail"])
        expect(page.get_by_label("Token")).to_be_focused()
        pick(page, photo)
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        expect(page.locator("#legend")).to_contain_text("road")
        assert token not in page.content() + page.url
        assert json.loads(run_curl(page, photo.parent, SEGD_TOKEN=token))["width"] == WIDTH


def test_the_keyboard_alone_cuts_out(visit, photo):
    page = visit()

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    with page.expect_file_chooser() as chooser:
        press("Tab", "Tab", "Tab", "Space")
    chooser.value.set_files(photo)
    expect(page.locator("#legend")).to_be_visible()
    press("Tab", *["ArrowUp"] * 10)
    expect(page.locator("#under-pointer")).to_have_text("sky at 48, 2")
    press("Shift+Tab", "Shift+Tab", "Shift+Tab", "ArrowLeft", "Tab", "Tab", "Tab")
    press("Space", *["ArrowRight", "ArrowDown"] * 5, "Shift+ArrowDown", "Space")
    expect(page.locator("#curl")).to_contain_text("box=48,2,16,17")
    with page.expect_download():
        press(*["Tab"] * 7, "Enter")


def test_every_view_fits_a_phone_and_a_finger_paints(visit, photo):
    width = 360
    page = visit(viewport={"width": width, "height": 740}, is_mobile=True, has_touch=True)
    pick(page, photo.rename(photo.with_name("a_long_name_" * 8 + ".png")))
    for view in ("Segment", "Refine", "Cut out"):
        choose(page, view)
        assert page.evaluate("document.documentElement.scrollWidth") == width, view
        area = page.locator("canvas").bounding_box()
        assert area["width"] > 0.8 * width
        assert area["width"] / area["height"] == pytest.approx(WIDTH / HEIGHT, rel=0.01)
    choose(page, "Keep")
    page.locator("canvas").tap()
    expect(page.locator("#curl")).to_contain_text("scribbles=@")

    choose(page, "Refine")
    Image.fromarray(LABELS).save(photo.parent / "rough.png")
    page.get_by_label("Mask or scores").set_input_files(photo.parent / "rough.png")
    page.get_by_label("Smoothing kernel's reach").tap()
    expect(page.locator("#curl")).to_contain_text("gaussian_sxy=")
    expect(page.locator("canvas")).to_be_in_viewport(ratio=1)

    page.locator("#refine [name=other]").fill("nonsense=1")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_be_in_viewport()
