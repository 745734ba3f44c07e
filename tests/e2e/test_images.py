"""Image files as people have them. A file decodes rightly when it guides the CRF exactly as the
array that it holds does."""

import io
import struct
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageChops, ImageOps, ImageStat

from tests.support.scenes import make_scene

RGB = make_scene(1, 45, 34)[0]
GREY = RGB[..., 1].copy()
DEEP = RGB.astype(np.uint16) * 250 + GREY[::-1, :, None]
BANDS = np.concatenate([DEEP, DEEP[::-1, :, :2]], axis=-1)
ALPHA = np.dstack([RGB, GREY[::-1]])
PALETTE = Image.fromarray(RGB).quantize(16)
ORIENTATION = 0x0112


def saved(image, format, **settings):
    file = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(
        file, format, **settings
    )
    return file.getvalue()


def tiff(array, **settings):
    file = io.BytesIO()
    tifffile.imwrite(file, array, **settings)
    return file.getvalue()


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def as_pillow_reads(file, mode="RGB"):
    return file, np.array(Image.open(io.BytesIO(file)).convert(mode))


def png(width, height, color_type, rows, bits=8, pack=lambda rows: [zlib.compress(rows)]):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, bits, color_type, 0, 0, 0)
    chunks = [header, *(b"IDAT" + piece for piece in pack(rows)), b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks))


def every_filter(color_type, channels, mode):
    rows = np.random.default_rng(channels).integers(0, 256, (20, 1 + 23 * channels), np.uint8)
    rows[:, 0] = (np.arange(20) + channels) % 5
    return as_pillow_reads(png(23, 20, color_type, rows.tobytes()), mode)


DEEP_ROWS = b"".join(b"\0" + row.astype(">u2").tobytes() for row in DEEP)
PLANES = {"photometric": "minisblack", "planarconfig": "separate"}
FILES = {
    "png": (saved(RGB, "png"), RGB),
    "png alpha": (saved(ALPHA, "png"), RGB),
    "png 16-bit grey": (saved(DEEP[..., 0].copy(), "png"), DEEP[..., 0]),
    "png 16-bit": (png(45, 34, 2, DEEP_ROWS, bits=16), DEEP),
    "png palette": as_pillow_reads(saved(PALETTE, "png", bits=4)),
    "png 1-bit": as_pillow_reads(saved(GREY > 120, "png"), "L"),
    "png filters grey": every_filter(0, 1, "L"),
    "png filters grey alpha": every_filter(4, 2, "L"),
    "png filters rgb": every_filter(2, 3, "RGB"),
    "png filters rgba": every_filter(6, 4, "RGB"),
    "png 1x1": (saved(RGB[:1, :1], "png"), RGB[:1, :1]),
    "jpeg": as_pillow_reads(saved(RGB, "jpeg")),
    "jpeg progressive": as_pillow_reads(saved(RGB, "jpeg", progressive=True)),
    "jpeg grey": as_pillow_reads(saved(GREY, "jpeg"), "L"),
    "jpeg cmyk": as_pillow_reads(saved(Image.frombytes("CMYK", (45, 34), ALPHA), "jpeg")),
    "webp": as_pillow_reads(saved(RGB, "webp")),
    "webp lossless alpha": (saved(ALPHA, "webp", lossless=True, exact=True), RGB),
    "tiff lzw": (saved(RGB, "tiff", compression="tiff_lzw"), RGB),
    "tiff alpha": (saved(ALPHA, "tiff"), RGB),
    "tiff palette": as_pillow_reads(saved(PALETTE, "tiff")),
    "tiff 1-bit": as_pillow_reads(saved(GREY > 120, "tiff", compression="group4"), "L"),
    "tiff cmyk": (saved(Image.fromarray(RGB).convert("CMYK"), "tiff"), RGB),
    "tiff jpeg": as_pillow_reads(saved(RGB, "tiff", compression="jpeg")),
    "tiff white is zero": (tiff(255 - GREY, photometric="miniswhite"), GREY),
    "tiff big-endian strips": (tiff(DEEP, byteorder=">", rowsperstrip=5), DEEP),
    "tiff tiled big": (tiff(DEEP, tile=(16, 32), bigtiff=True, compression="zlib"), DEEP),
    "tiff float": (tiff(GREY / 255), (GREY / 255).astype(np.float32)),
    "tiff signed": (tiff(GREY.astype(np.int16) - 99), GREY.astype(np.float32) - 99),
    "tiff bands": (tiff(BANDS, photometric="minisblack", planarconfig="contig"), BANDS),
    "tiff tiled planes": (tiff(BANDS.transpose(2, 0, 1), tile=(16, 16), **PLANES), BANDS),
    "tiff with a page for each row": (tiff(BANDS), BANDS),
    "npy bands first": (npy(RGB.transpose(2, 0, 1)[None]), RGB),
    "npy fortran big-endian": (npy(np.asfortranarray(DEEP.astype(">u2"))), DEEP),
}


def guide_with(seg, folder, files, sizes):
    """Refines the same noise with each file, in one run. Returns the marginals by name."""
    for part in ("images", "scores"):
        (folder / part).mkdir(parents=True)
    for name, file in files.items():
        (folder / "images" / f"{name}.PNG").write_bytes(file)  # the content decides the format
        noise = np.random.default_rng(0).normal(0, 1, (*sizes[name], 2))
        np.save(folder / "scores" / f"{name}.npy", noise.astype(np.float32))
    flags = ["--logits", folder / "scores", "--layout", "hwc", "--format", "probabilities"]
    done = seg("refine", folder / "images", *flags, "--iterations", 1, "--out", folder / "out")
    assert all(line.startswith(("refine", str(folder))) for line in done.stderr.splitlines())
    return {name: np.load(folder / "out" / f"{name}.npy") for name in files}


def wrongly_decoded(seg, folder, cases):
    sizes = {name: array.shape[:2] for name, (_, array) in cases.items()}
    files = guide_with(seg, folder / "a", {name: case[0] for name, case in cases.items()}, sizes)
    arrays = {name: npy(case[1]) for name, case in cases.items()}
    expected = guide_with(seg, folder / "b", arrays, sizes)
    return [name for name in cases if not np.array_equal(files[name], expected[name])]


def test_every_kind_of_file_decodes_to_its_array(seg, tmp_path):
    control = {"another picture": (saved(RGB, "png"), RGB[::-1].copy())}
    assert wrongly_decoded(seg, tmp_path, FILES | control) == ["another picture"]


def test_every_orientation_is_applied_in_every_format(seg, tmp_path):
    cases = {}
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[ORIENTATION] = orientation
        for format in ("jpeg", "png", "webp"):
            file = saved(RGB, format, exif=exif.tobytes())
            upright = np.array(ImageOps.exif_transpose(Image.open(io.BytesIO(file))))
            cases[f"{format} {orientation}"] = file, upright
        tagged = tiff(RGB, extratags=[(ORIENTATION, "H", 1, orientation)])
        cases[f"tiff {orientation}"] = tagged, cases[f"png {orientation}"][1]
    assert wrongly_decoded(seg, tmp_path, cases) == []


def test_the_pages_of_a_tiff_are_a_volume(seg, tmp_path):
    volume = np.stack([np.roll(DEEP[..., 0], shift, axis=1) for shift in range(10)])
    (tmp_path / "volume.tif").write_bytes(tiff(volume))
    np.save(tmp_path / "volume.npy", volume)
    np.save(tmp_path / "logits.npy", np.random.default_rng(0).normal(0, 1, (*volume.shape, 2)))
    flags = ["--logits", tmp_path / "logits.npy", "--spacing", "1,1,1", "--format", "probabilities"]
    for kind in ("tif", "npy"):
        seg("refine", tmp_path / f"volume.{kind}", *flags, "--out", tmp_path / f"{kind}.npy")
    assert np.load(tmp_path / "tif.npy").shape == (*volume.shape, 2)
    assert np.array_equal(np.load(tmp_path / "tif.npy"), np.load(tmp_path / "npy.npy"))


def refusal(seg, folder, file, *flags):
    (folder / "image").write_bytes(file)
    np.save(folder / "scores.npy", np.zeros((*GREY.shape, 2), np.float32))
    flags = ["--logits", folder / "scores.npy", "--out", folder / "out.png", *flags]
    message = seg("refine", folder / "image", *flags, ok=False).stderr
    assert message.startswith(f"seg refine: {folder / 'image'}: ") and message.count("\n") == 1
    assert not (folder / "out.png").exists()
    return message


@pytest.mark.parametrize(
    "name", ["png", "png 16-bit", "jpeg", "jpeg progressive", "webp", "npy bands first"]
)
def test_a_truncated_file_is_refused(seg, tmp_path, name):
    file = FILES[name][0]
    assert "truncated" in refusal(seg, tmp_path, file[: len(file) * 4 // 5])


@pytest.mark.parametrize("chunk_size", [1, 5000])
def test_a_png_of_many_strips_and_chunks_is_read_and_checked(seg, tmp_path, chunk_size):
    rows = np.random.default_rng(0).integers(0, 5, (400, 1 + 300 * 3), np.uint8)

    def pack(rows):
        stream = zlib.compress(rows)
        return [b"", *(stream[at : at + chunk_size] for at in range(0, len(stream), chunk_size))]

    file = png(300, 400, 2, rows.tobytes(), pack=pack)
    assert wrongly_decoded(seg, tmp_path, {"pieces": as_pillow_reads(file)}) == []


def test_a_png_whose_pixels_fail_their_checksum_is_refused(seg, tmp_path):
    rows = np.pad(GREY, [(0, 0), (1, 0)]).tobytes()
    file = png(*GREY.shape[::-1], 0, rows, pack=lambda rows: [zlib.compress(rows)[:-4] + bytes(4)])
    assert "incorrect data check" in refusal(seg, tmp_path, file)


@pytest.mark.parametrize(
    "file, words",
    [
        (b"", "empty"),
        (b"<!DOCTYPE html>", "not PNG, JPEG, WebP, TIFF or .npy: it starts with '<!DOCTYPE"),
        (tiff(DEEP)[:2000], "TIFF file cannot be read"),
        (npy(np.array([{}], dtype=object)), "not plain numbers"),
        (npy(np.zeros((0, 3))), "empty"),
        (png(30000, 30000, 2, b""), "30000x30000, 900000000 pixels, but the limit is 67108864"),
    ],
    ids=["empty", "html", "tiff", "objects", "no elements", "huge"],
)
def test_a_bad_file_is_refused_with_its_cause(seg, tmp_path, file, words):
    assert words in refusal(seg, tmp_path, file)


@pytest.mark.parametrize("name", ["png", "jpeg", "webp", "tiff lzw", "npy bands first"])
def test_the_pixel_limit_names_its_flag(seg, tmp_path, name):
    assert "--max-pixels" in refusal(seg, tmp_path, FILES[name][0], "--max-pixels", GREY.size - 1)


def test_pngsuite(seg, shared_data, tmp_path):
    cases = {}
    for path in sorted(shared_data("pngsuite").glob("*.png")):
        if path.name.startswith("x"):
            assert "PNG" in refusal(seg, tmp_path, path.read_bytes())
        elif (
            "16" in path.stem[-2:]
        ):  # Pillow drops bits, but each has a twin that is not interlaced
            twin = path.with_name(path.name.replace("basi", "basn"))
            cases[path.stem] = path.read_bytes(), twin.read_bytes(), Image.open(path).size[::-1]
        else:
            image = Image.open(path)
            rgb = np.array(image.convert("RGBA"))[..., :3]
            colors = np.reshape(image.getpalette() or [0, 0, "RGB" in image.mode], (-1, 3))
            grey = (colors == colors[:, :1]).all()
            cases[path.stem] = path.read_bytes(), npy(rgb[..., 0] if grey else rgb), rgb.shape[:2]
    sizes = {name: case[2] for name, case in cases.items()}
    found, expected = (
        guide_with(seg, tmp_path / str(at), {name: cases[name][at] for name in cases}, sizes)
        for at in (0, 1)
    )
    assert len(cases) > 150
    assert [name for name in cases if not np.array_equal(found[name], expected[name])] == []


def test_the_eight_photos_are_one_upright_picture(seg, shared_data, tmp_path):
    folder = shared_data("exif")
    for orientation in range(1, 9):
        np.save(tmp_path / f"Portrait_{orientation}.npy", np.zeros((3, 2)))
    flags = ["--probabilities", tmp_path, "--iterations", 0, "--format", "overlay"]
    seg("refine", folder, *flags, "--out", tmp_path / "out")
    first = Image.open(folder / "Portrait_1.jpg")
    for orientation in range(1, 9):
        half = Image.open(tmp_path / "out" / f"Portrait_{orientation}.png")  # blended with black
        assert half.size == first.size
        difference = ImageChops.difference(ImageChops.add(half, half), first)
        assert np.mean(ImageStat.Stat(difference).mean) < 3
