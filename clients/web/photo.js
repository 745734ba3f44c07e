// Takes a photo that is picked, dropped or pasted.
import { decodeWebp, isWebp } from "./webp.js";

const decode = async (file) => ((await isWebp(file)) ? decodeWebp(file) : createImageBitmap(file));

// The browser shows no TIFF, say, and only the daemon knows what it can read: such a file is still
// sent, and has no bitmap.
export async function openPhoto(file) {
  const bitmap = await decode(file).catch(() => null);
  const stem = file.name.replace(/\.[^.]*$/, "");
  return { file, bitmap, nameFor: (ending) => `${stem}-${ending}` };
}

export function onPhoto(take) {
  const picker = document.getElementById("photo");
  picker.addEventListener("change", () => {
    if (picker.files.length) take(picker.files[0]);
    picker.value = ""; // so that the same file can be picked again
  });

  function takeFrom(event, transfer) {
    if (!transfer.files.length) return;
    event.preventDefault();
    take(transfer.files[0]);
  }
  const showDropping = (shown) => document.body.classList.toggle("dropping", shown);
  const isForAnotherPicker = ({ target }) => target.type === "file" && target !== picker;

  document.addEventListener("paste", (event) => takeFrom(event, event.clipboardData));
  document.addEventListener("dragleave", () => showDropping(false));
  document.addEventListener("dragover", (event) => {
    if (isForAnotherPicker(event)) return;
    event.preventDefault();
    showDropping(true);
  });
  document.addEventListener("drop", (event) => {
    showDropping(false);
    if (!isForAnotherPicker(event)) takeFrom(event, event.dataTransfer);
  });
}
