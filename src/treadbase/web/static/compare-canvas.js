// A candidate beside or over the mark, in the mark's frame.

import { bitmap } from "./api.js";
import { agreement, ink, relief } from "./layers.js";
import { Camera, Viewer } from "./viewer.js";

export class CompareCanvas {
  settings = { mode: "beside", picture: "print", opacity: 0.55, light: 225, blink: false };

  constructor(search) {
    this.search = search;
    this.camera = new Camera(search.marks[0].size);
    this.left = new Viewer(this.camera, "The mark", (context) => this.#drawMark(context));
    this.right = new Viewer(this.camera, "The candidate", (context) => this.#drawCandidate(context));
    const blinking = setInterval(() => {
      if (this.layers && !this.left.canvas.isConnected && this.shown) clearInterval(blinking);
      this.shown ||= this.left.canvas.isConnected;
      this.dark = this.settings.blink && !this.dark;
      if (this.settings.blink) this.camera.redraw();
    }, 450);
  }

  async show(candidate, number) {
    const turn = this.turn = Symbol(), load = (name) => name && bitmap(`searches/${this.search.id}/pictures/${name}`);
    const { print, photo, depth } = candidate.pictures, { marks, candidates } = this.search;
    const [mark, ...images] = await Promise.all([marks[number].picture, print, photo, depth].map(load));
    if (turn !== this.turn) return;
    const placement = candidate.placements[number];
    const most = Math.max(...candidates.flatMap((other) => other.placements[number].agreement?.flat() ?? []));
    this.layers = {
      mark, print: images[0], photo: images[1], ink: images[0] && ink(images[0]), relight: images[2] && relief(images[2]),
      agreement: placement.agreement && agreement(placement.agreement, most),
    };
    Object.assign(this, { candidate, placement, number, lit: null });
    if (String(this.camera.size) !== String(marks[number].size)) Object.assign(this.camera, { size: marks[number].size }).fit();
    this.camera.redraw();
  }

  #place(context) {
    const [[a, c, e], [b, d, f]] = this.placement.to_view, { width, height } = this.layers.print;
    const [right, down, degrees, scale] = this.number ? [0, 0, 0, 1] : this.candidate.nudge;
    context.translate(right + 0.5, down + 0.5);
    context.transform(a, b, c, d, e, f);
    context.translate((width - 1) / 2, (height - 1) / 2);
    context.rotate(degrees * Math.PI / 180);
    context.scale(scale, scale);
    context.translate(-width / 2, -height / 2);
  }

  #drawMark(context) {
    const { layers, settings } = this;
    context.drawImage(layers.mark, 0, 0);
    if (!layers.print) return;
    this.#place(context);
    if (settings.mode === "overlay" && !(settings.blink && this.dark)) {
      context.globalAlpha = settings.opacity;
      context.drawImage(settings.picture === "photo" && layers.photo || layers.ink, 0, 0);
    } else if (settings.mode === "agreement" && layers.agreement) {
      context.globalAlpha = 0.75;
      context.drawImage(layers.agreement, ...this.search.agreement_box);
    }
  }

  #drawCandidate(context) {
    const { layers, settings } = this;
    if (!layers.print) return;
    this.#place(context);
    if (settings.mode !== "relief" || !layers.relight) return context.drawImage(layers[settings.picture] ?? layers.print, 0, 0);
    // The light is set on the screen, and the relief lies turned and perhaps mirrored under it.
    const angle = settings.light * Math.PI / 180, back = context.getTransform().inverse();
    const { x, y } = back.transformPoint({ x: Math.cos(angle), y: Math.sin(angle), w: 0 }), azimuth = +Math.atan2(y, x).toFixed(2);
    if (this.lit?.azimuth !== azimuth) this.lit = { azimuth, image: layers.relight(azimuth) };
    context.drawImage(this.lit.image, 0, 0);
  }
}
