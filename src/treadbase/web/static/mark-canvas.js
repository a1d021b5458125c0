// The prepared mark with its recipe drawn over it. A reduced copy pans at once, and the server
// sends the visible part at full detail when the picture comes to rest.

import { bitmap } from "./api.js";
import { Camera, Viewer, project, sketch, trace } from "./viewer.js";

const PREVIEW_PX = 2048, VEIL = "#14181cd0";

export class MarkCanvas {
  pending = { points: [] }; // the step being drawn

  constructor(mark) {
    this.camera = new Camera(mark.size);
    this.viewer = new Viewer(this.camera, "The mark", (context, pixel) => this.#draw(context, pixel));
    this.camera.onmove = () => {
      clearTimeout(this.resting);
      this.resting = setTimeout(() => this.#sharpen(), 120);
    };
  }

  async show(mark) {
    const look = JSON.stringify([mark.to_prepared, mark.recipe.steps.findLast((step) => step.step === "levels")]);
    if (look !== this.look) {
      const scale = Math.min(1, PREVIEW_PX / Math.max(...mark.size));
      const [width, height] = mark.size.map((side) => Math.max(1, Math.round(side * scale)));
      this.preview = await bitmap(`marks/${mark.id}/view`, { width, height, scale });
      Object.assign(this, { look, detail: null });
    }
    this.mark = mark;
    if (String(this.camera.size) !== String(mark.size)) Object.assign(this.camera, { size: mark.size }).fit();
    this.camera.redraw();
    this.camera.onmove();
  }

  toOriginal([x, y]) {
    return project(this.mark.to_original, [x - 0.5, y - 0.5]).map((value) => Math.round(value * 10) / 10);
  }

  #toCanvas(points) {
    return points.map((point) => project(this.mark.to_prepared, point).map((value) => value + 0.5));
  }

  async #sharpen() {
    const { canvas } = this.viewer, look = this.look;
    const shrink = Math.min(1, 4096 / Math.max(canvas.width, canvas.height)), scale = Math.min(1, this.camera.scale * devicePixelRatio * shrink);
    if (!canvas.isConnected || scale * this.mark.size[0] <= this.preview.width + 1) return;
    const [x, y] = this.viewer.pointAt({ offsetX: 0, offsetY: 0 }).map((value) => Math.max(0, Math.floor(value)));
    const far = this.viewer.pointAt({ offsetX: canvas.clientWidth, offsetY: canvas.clientHeight });
    const [width, height] = [x, y].map((from, axis) => Math.min(4096, Math.ceil((Math.min(far[axis], this.mark.size[axis]) - from) * scale)));
    const image = await bitmap(`marks/${this.mark.id}/view`, { x, y, scale, width, height });
    if (look === this.look) this.detail = [image, x, y, width / scale, height / scale];
    this.camera.redraw();
  }

  #draw(context, pixel) {
    const { steps } = this.mark.recipe, last = (kind) => steps.findLast((step) => step.step === kind);
    context.drawImage(this.preview, 0, 0, ...this.mark.size);
    if (this.detail) context.drawImage(...this.detail);

    const erase = (points, radius) => {
      context.beginPath();
      trace(context, [...points, points.at(-1)]);
      Object.assign(context, { strokeStyle: VEIL, lineWidth: 2 * radius, lineCap: "round", lineJoin: "round" }).stroke();
    };
    for (const step of steps) if (step.step === "erase") erase(this.#toCanvas(step.points), step.radius_px);
    if (last("outline")) {
      const points = this.#toCanvas(last("outline").points);
      context.beginPath();
      context.rect(0, 0, ...this.mark.size);
      trace(context, points, true);
      Object.assign(context, { fillStyle: "#14181c90" }).fill("evenodd");
      sketch(context, points, pixel, { closed: true, dots: false });
    }
    for (const step of steps.filter((step) => step.step === "measure" || step === last("ruler"))) {
      this.#dimension(context, this.#toCanvas(step.points), pixel, step.step === "ruler" ? "#f0b44c" : "#fff");
    }

    const { points, cursor, radius } = this.pending;
    if (radius && points.length) erase(points, radius);
    else if (points.length) sketch(context, cursor ? [...points, cursor] : points, pixel);
    if (this.viewer.tool && this.viewer.canvas.matches(":focus-visible")) {
      sketch(context, [[this.camera.x, this.camera.y]], pixel, { colour: "#fff" });
    }
  }

  #dimension(context, [from, to], pixel, colour) {
    sketch(context, [from, to], pixel, { colour });
    const length = Math.hypot(to[0] - from[0], to[1] - from[1]), scale = this.mark.px_per_cm;
    const label = [scale ? `${(length / scale).toFixed(1)} cm` : `${length.toFixed(0)} px`, (from[0] + to[0]) / 2 + 8 * pixel, (from[1] + to[1]) / 2 - 6 * pixel];
    Object.assign(context, { font: `600 ${13 * pixel}px system-ui`, fillStyle: colour, strokeStyle: "#000", lineWidth: 3 * pixel });
    context.strokeText(...label);
    context.fillText(...label);
  }
}
