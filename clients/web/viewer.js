// The canvas, and a pointer on it that the mouse, a finger or the keys move. Points and drawing are
// in the photo's own pixels.

const LONG_SIDE = 1600; // of the canvas, whatever the photo's size
const LINES_ACROSS = 250; // how many outlines' widths make the long side
const STEPS_ACROSS = 40;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const longSide = ({ width, height }) => Math.max(width, height);
const clamp = (value, side) => Math.max(0, Math.min(Math.floor(value), side - 1));

// White on black, which shows on any photo.
export function outline(context, path) {
  const width = LONG_SIDE / LINES_ACROSS / context.getTransform().a;
  for (const [color, widths] of [["#000", 2], ["#fff", 1]]) {
    context.strokeStyle = color;
    context.lineWidth = widths * width;
    context.stroke(path);
  }
}

export class Viewer {
  size = null;
  pointer = null;
  #drag = null; // its points so far
  #byKeys = false;

  // Calls `moved` when the pointer only hovers, `changed` when there is something new to draw, and
  // `dragged` with a finished drag's points.
  constructor(canvas, { moved, changed, dragged }) {
    Object.assign(this, { canvas, moved, changed, dragged });
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button !== 0 || !event.isPrimary) return;
      canvas.setPointerCapture(event.pointerId);
      this.#drag = [];
      this.#follow(event);
    });
    canvas.addEventListener("pointermove", (event) => event.isPrimary && this.#follow(event));
    canvas.addEventListener("pointerup", (event) => event.isPrimary && this.#finishDrag());
    canvas.addEventListener("pointercancel", () => this.#dropDrag());
    canvas.addEventListener("blur", () => this.#dropDrag());
    canvas.addEventListener("keydown", (event) => this.#press(event));
  }

  #moveTo(x, y, byKeys) {
    const hovers = !this.#drag && !byKeys && !this.#byKeys;
    this.#byKeys = byKeys;
    this.pointer = { x: clamp(x, this.size.width), y: clamp(y, this.size.height) };
    this.#drag?.push(this.pointer);
    if (hovers) this.moved();
    else this.changed();
  }

  #follow({ clientX, clientY }) {
    const { left, top, width, height } = this.canvas.getBoundingClientRect();
    this.#moveTo(
      ((clientX - left) * this.size.width) / width,
      ((clientY - top) * this.size.height) / height,
      false,
    );
  }

  #dropDrag() {
    this.#drag = null;
    this.changed();
  }

  #finishDrag() {
    if (this.#drag) this.dragged(this.#drag);
    this.#dropDrag();
  }

  #press(event) {
    if (event.key === "Escape") return this.#dropDrag();
    const presses = event.key === " " || event.key === "Enter";
    if ((!presses && !ARROWS[event.key]) || event.altKey || event.metaKey) return;
    event.preventDefault();
    if (presses && this.#drag) return this.#finishDrag();
    if (presses) this.#drag = [];
    const [across, down] = ARROWS[event.key] ?? [0, 0];
    const step = event.shiftKey ? 1 : Math.ceil(longSide(this.size) / STEPS_ACROSS);
    const { x, y } = this.pointer ?? { x: this.size.width / 2, y: this.size.height / 2 };
    this.#moveTo(x + across * step, y + down * step, true);
  }

  // Null hides the canvas.
  resize(size) {
    this.canvas.hidden = !size;
    if (size?.width === this.size?.width && size?.height === this.size?.height) return;
    this.size = size && { width: size.width, height: size.height };
    this.pointer = this.#drag = null;
    if (!size) return;
    this.canvas.width = Math.ceil((size.width * LONG_SIDE) / longSide(size));
    this.canvas.height = Math.ceil((size.height * LONG_SIDE) / longSide(size));
  }

  // Calls `paint(context, drag)` on a clean canvas.
  draw(paint) {
    if (!this.size) return;
    const { width, height } = this.size;
    const context = this.canvas.getContext("2d");
    context.reset();
    context.scale(this.canvas.width / width, this.canvas.height / height);
    paint(context, this.#drag);
    if (this.#byKeys && this.pointer && document.activeElement === this.canvas) {
      const ring = new Path2D();
      const radius = longSide(this.size) / STEPS_ACROSS / 2;
      ring.arc(this.pointer.x + 0.5, this.pointer.y + 0.5, radius, 0, 2 * Math.PI);
      outline(context, ring);
    }
  }
}
