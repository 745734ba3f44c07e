// Chromium ignores a WebP's EXIF orientation, which the daemon applies, so the page applies it too.

const [RIFF_HEADER, CHUNK_HEADER, IFD_ENTRY] = [12, 8, 12]; // in bytes
const EXIF_SIGNATURE = "Exif\0\0"; // which only some programs write
const ORIENTATION_TAG = 0x0112;

// For each orientation but the upright one, a canvas's transform about the photo's centre.
const TURNS = {
  2: [-1, 0, 0, 1],
  3: [-1, 0, 0, -1],
  4: [1, 0, 0, -1],
  5: [0, 1, 1, 0],
  6: [0, 1, -1, 0],
  7: [0, -1, -1, 0],
  8: [0, -1, 1, 0],
};

const standsAt = (bytes, start, text) =>
  String.fromCharCode(...bytes.subarray(start, start + text.length)) === text;

function readOrientation(exif) {
  const start = standsAt(exif, 0, EXIF_SIGNATURE) ? EXIF_SIGNATURE.length : 0;
  const little = standsAt(exif, start, "II");
  const tiff = new DataView(exif.buffer, exif.byteOffset + start);
  const directory = tiff.getUint32(4, little);
  for (let index = 0; index < tiff.getUint16(directory, little); index++) {
    const entry = directory + 2 + IFD_ENTRY * index;
    if (tiff.getUint16(entry, little) === ORIENTATION_TAG) return tiff.getUint16(entry + 8, little);
  }
  return 1;
}

// Renames the EXIF chunk, so that a browser that would have read it does not turn the photo twice.
function takeOrientation(bytes) {
  const riff = new DataView(bytes.buffer);
  for (let at = RIFF_HEADER; at + CHUNK_HEADER <= bytes.length; ) {
    if (standsAt(bytes, at, "EXIF")) {
      bytes.set(new TextEncoder().encode("JUNK"), at);
      return readOrientation(bytes.subarray(at + CHUNK_HEADER));
    }
    const size = riff.getUint32(at + 4, true);
    at += CHUNK_HEADER + size + (size % 2);
  }
  return 1;
}

export const isWebp = async (file) => (await file.slice(8, RIFF_HEADER).text()) === "WEBP";

export async function decodeWebp(file) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  const turn = TURNS[takeOrientation(bytes)];
  const stored = await createImageBitmap(new Blob([bytes]));
  if (!turn) return stored;
  const { width, height } = stored;
  const canvas = turn[0] ? new OffscreenCanvas(width, height) : new OffscreenCanvas(height, width);
  const context = canvas.getContext("2d");
  context.setTransform(...turn, canvas.width / 2, canvas.height / 2);
  context.drawImage(stored, -width / 2, -height / 2);
  return canvas.transferToImageBitmap();
}
