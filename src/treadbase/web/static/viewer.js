// A canvas that pans and zooms. Viewers that share a Camera move together.

import { h } from "./dom.js";

export class Camera {
  viewers = [];
  scale = 0; // screen pixels for each of the picture's; 0 until fitted

  constructor(size) {
    this.size = size;
  }

  fit() {
    const { clientWidth, clientHeight } = this.viewers[0].canvas;
    this.whole = 0.96 * Math.min(clientWidth / this.size[0], clientHeight / this.size[1]);
    this.move(this.size[0] / 2, this.size[1] / 2, this.whole);
  }

  move(x, y, scale = this.scale) {
    Object.assign(this, { x: Math.min(Math.max(x, 0), this.size[0]), y: Math.min(Math.max(y, 0), this.size[1]), scale });
    this.redraw();
    this.onmove?.();
  }

  zoom(factor, [x, y] = [this.x, this.y]) {
    const scale = Math.min(Math.max(this.scale * factor, this.whole / 2), Math.max(16, this.whole));
    this.move(x + (this.x - x) * this.scale / scale, y + (this.y - y) * this.scale / scale, scale);
  }

  redraw() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = undefined;
      for (const viewer of this.viewers) viewer.render();
    });
  }
}

export class Viewer {
  // A tool may have click(point), hover(point), and stroke(point, phase), which takes over dragging.
  tool = null;

  constructor(camera, label, draw) {
    Object.assign(this, { camera, draw, canvas: h("canvas", { tabIndex: 0, "aria-label": label }) });
    camera.viewers.push(this);
    new ResizeObserver(() => this.#resized()).observe(this.canvas);
    this.canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      camera.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.0018)), this.pointAt(event));
    }, { passive: false });
    this.canvas.onpointerdown = (event) => this.#drag(event);
    this.canvas.addEventListener("pointermove", (event) => this.tool?.hover?.(this.pointAt(event)));
    this.canvas.onkeydown = (event) => this.#key(event);
  }

  pointAt({ offsetX, offsetY }) {
    const { x, y, scale } = this.camera;
    return [x + (offsetX - this.canvas.clientWidth / 2) / scale, y + (offsetY - this.canvas.clientHeight / 2) / scale];
  }

  render() {
    const { canvas, camera } = this, context = canvas.getContext("2d"), scale = camera.scale * devicePixelRatio;
    context.reset();
    if (!scale) return;
    context.imageSmoothingQuality = "high";
    context.setTransform(scale, 0, 0, scale, canvas.width / 2 - camera.x * scale, canvas.height / 2 - camera.y * scale);
    this.draw(context, 1 / camera.scale);
  }

  #resized() {
    this.canvas.width = this.canvas.clientWidth * devicePixelRatio;
    this.canvas.height = this.canvas.clientHeight * devicePixelRatio;
    if (this.canvas.width && (!this.camera.scale || this.camera.scale === this.camera.whole)) this.camera.fit();
    this.render();
  }

  #drag(down) {
    const { canvas, camera } = this, { x, y } = camera, painting = down.button === 0 && this.tool?.stroke;
    let moved = false;
    canvas.setPointerCapture(down.pointerId);
    if (painting) this.tool.stroke(this.pointAt(down), "start");
    canvas.onpointermove = (event) => {
      const dx = event.clientX - down.clientX, dy = event.clientY - down.clientY;
      moved ||= Math.hypot(dx, dy) > 4;
      if (painting) this.tool.stroke(this.pointAt(event), "move");
      else if (moved) camera.move(x - dx / camera.scale, y - dy / camera.scale);
    };
    canvas.onpointerup = canvas.onpointercancel = (event) => {
      canvas.onpointermove = canvas.onpointerup = canvas.onpointercancel = null;
      if (painting) this.tool.stroke(this.pointAt(event), "end");
      else if (!moved && down.button === 0) this.tool?.click?.(this.pointAt(event));
    };
  }

  #key(event) {
    const { camera } = this, step = (this.tool ? 8 : 40) / camera.scale;
    const pan = (dx, dy) => () => event.shiftKey || camera.move(camera.x + dx * step, camera.y + dy * step);
    const action = {
      ArrowLeft: pan(-1, 0), ArrowRight: pan(1, 0), ArrowUp: pan(0, -1), ArrowDown: pan(0, 1),
      "+": () => camera.zoom(1.3), "=": () => camera.zoom(1.3), "-": () => camera.zoom(1 / 1.3), 0: () => camera.fit(),
      " ": () => this.tool?.click?.([camera.x, camera.y]),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    action();
  }
}

// The server counts from a pixel's centre, and a canvas from its corner.
export function project(matrix, [x, y]) {
  const [u, v, w] = matrix.map((row) => row[0] * x + row[1] * y + row[2]);
  return [u / w, v / w];
}

export function trace(context, points, closed) {
  for (const [index, point] of points.entries()) context[index ? "lineTo" : "moveTo"](...point);
  if (closed) context.closePath();
}

// A line with a dark edge, to show on any ground.
export function sketch(context, points, pixel, { closed = false, colour = "#5cc2b5", dots = true } = {}) {
  context.beginPath();
  trace(context, points, closed);
  for (const [x, y] of dots ? points : []) context.rect(x - 3 * pixel, y - 3 * pixel, 6 * pixel, 6 * pixel);
  for (const [style, width] of [["#000a", 3.5], [colour, 1.5]]) {
    Object.assign(context, { strokeStyle: style, lineWidth: width * pixel, lineJoin: "round" });
    context.stroke();
  }
}
