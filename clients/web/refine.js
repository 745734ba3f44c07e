// The view of /v1/refine: scores before the CRF on the left of a line, and after it on the right.
import { optionsOf } from "./api.js";
import { Mask } from "./mask.js";
import { annotate, byId, percent } from "./panel.js";
import { outline } from "./viewer.js";

const INVITATION = "Add this photo's mask, or a network's scores as .npy, under “Mask or scores”.";

// A class that has no name of its own is called by its number, which reads badly beside others.
const named = (item) =>
  item.name === String(item.id) ? { ...item, name: `class ${item.id}` } : item;
const maskOf = (answer) => Mask.decode(answer.mask, answer.classes.map(named));

function remarkOn(answer, before) {
  const lost = before.areas.filter(({ id }) => answer.vanished.includes(id));
  const vanished = lost.length ? ` Vanished: ${lost.map(({ name }) => name).join(", ")}.` : "";
  return `${percent(answer.changed)} of the pixels changed.${vanished}`;
}

export class RefineView {
  form = byId("refine");
  downloadLabel = "Download the refined mask";
  #sliders = byId("sliders").querySelectorAll("input");
  #moved = {}; // only these are sent: the daemon's defaults follow the photo and the preset
  #before = null; // stays while only the CRF's settings change

  constructor(refresh, viewer) {
    this.viewer = viewer;
    const { scores, part, preset, restore, other } = this.form.elements;
    for (const slider of this.#sliders) {
      slider.addEventListener("input", () => {
        this.#moved[slider.name] = slider.value;
      });
      slider.addEventListener("change", refresh);
    }
    const restoreSliders = () => {
      this.#moved = {};
      refresh();
    };
    restore.addEventListener("click", restoreSliders);
    preset.addEventListener("change", restoreSliders);
    scores.addEventListener("change", () => {
      part.value = /\.npy$/i.test(scores.value) ? "probabilities" : "mask";
    });
    for (const input of [scores, part, other]) {
      input.addEventListener("change", () => {
        this.#before = null;
      });
    }
    for (const input of [scores, part]) input.addEventListener("change", refresh);
  }

  // Scores of any size are resampled, so the last photo's would give a wrong mask and no error.
  forget() {
    this.form.elements.scores.value = "";
    this.#before = null;
  }

  dragged(points) {
    this.form.elements.divide.value = points.at(-1).x / this.viewer.size.width;
  }

  async run(photo, api, send) {
    const { scores, part, preset } = this.form.elements;
    if (!photo || !scores.files.length) return null;
    const settings = { preset: preset.value, ...this.#moved, format: "json" };
    const request = {
      job: "refine",
      parts: { image: photo.file, [part.value]: scores.files[0] },
      options: optionsOf(this.form, settings),
      output: photo.nameFor("refine.json"),
    };
    const answer = await (await send(request)).json();
    let before = this.#before;
    if (!before) {
      const options = optionsOf(this.form, { ...settings, iterations: 0 });
      before = await maskOf(await (await api.send({ ...request, options })).json());
      api.signal.throwIfAborted();
      this.#before = before;
    }
    const after = await maskOf(answer);
    const remark = remarkOn(answer, before);
    return { size: answer, before, after, options: answer.options, remark };
  }

  present(photo, result) {
    for (const slider of this.#sliders) {
      const [value] = [this.#moved[slider.name] ?? result?.options[slider.name]].flat();
      slider.disabled = value === undefined;
      annotate(slider, slider.disabled ? "" : Number(Number(value).toPrecision(3)));
      if (slider.disabled) continue;
      if (value > Number(slider.max)) slider.max = Math.ceil(2 * value);
      slider.value = value;
    }
    if (!result) return { remark: this.form.elements.scores.files.length ? "" : INVITATION };
    const file = new File([result.after.png], photo.nameFor("refined.png"));
    return { areas: result.after.areas, remark: result.remark, file, compared: true };
  }

  #divide(result) {
    return this.form.elements.divide.valueAsNumber * result.size.width;
  }

  maskAt(result, { x }) {
    return x < this.#divide(result) ? result.before : result.after;
  }

  draw(context, result, opacity, drag) {
    if (!result) return;
    const { width, height } = result.size;
    const divide = drag?.at(-1).x ?? this.#divide(result);
    for (const [mask, edge] of [[result.before, 0], [result.after, width]]) {
      context.save();
      context.clip(new Path2D(`M${divide} 0H${edge}V${height}H${divide}Z`));
      mask.draw(context, opacity);
      context.restore();
    }
    outline(context, new Path2D(`M${divide} 0V${height}`));
  }
}
