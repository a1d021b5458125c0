import { request } from "./api.js";
import { ask, button, h } from "./dom.js";
import { Camera, Viewer, sketch } from "./viewer.js";

// Resolves to { points, turn } in the original's pixels, or to null if dismissed.
export async function editOutline(sha256, { outline = [], turn = false } = {}) {
  const response = await request("GET", `originals/${sha256}`), image = await createImageBitmap(await response.blob());
  const width = +response.headers.get("X-Width"), camera = new Camera([width, width * image.height / image.width]);
  let points = outline, fresh = false;
  const viewer = new Viewer(camera, "The photo", (context, pixel) => {
    context.drawImage(image, 0, 0, ...camera.size);
    sketch(context, points, pixel, { closed: true, dots: fresh });
  });
  const redraw = (next) => { points = next; fresh = true; camera.redraw(); };
  viewer.tool = { click: (point) => redraw([...(fresh ? points : []), point]) };
  viewer.canvas.classList.add("placing");
  const other = h("input", { type: "checkbox", checked: turn });
  const body = [h("p.muted", {}, "Click around the sole to draw a new outline. With none, the model looks for it."),
    h(".canvases.editor", {}, viewer.canvas),
    h(".bar", {}, h("label.grow", {}, other, " Put the other end up"), button("Take back a point", () => redraw(points.slice(0, -1))), button("Clear", () => redraw([])))];
  return await ask("Outline", body, "Apply") ? { points, turn: other.checked } : null;
}
