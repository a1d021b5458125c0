// Prepare a mark. Each action appends a step to its recipe, and undoing takes the last one off.

import { get, send, url } from "./api.js";
import { ask, button, choice, field, fill, h, keys } from "./dom.js";
import { MarkCanvas } from "./mark-canvas.js";
import { searchPanel } from "./search-panel.js";

const TOOLS = {
  pan: { label: "Pan", key: "V", hint: "Drag to pan, and use the wheel to zoom." },
  ruler: { label: "Scale", key: "S", points: 2, hint: "Click two points on the ruler, as far apart as you can." },
  rectify: { label: "Rectify", key: "P", points: 4, hint: "Click the corners of a known rectangle, in order around it." },
  outline: { label: "Outline", key: "O", hint: "Click around the part to search, then press Enter or click the first point." },
  erase: { label: "Paint out", key: "E", hint: "Drag over rulers, labels and other marks. Zoom in for a finer brush." },
  measure: { label: "Measure", key: "M", points: 2, hint: "Click the two ends." },
};
const FACTS = {
  recovery: ["Recovered by", { unknown: "Not known", photo: "Photo or scan", lift: "Gel lift", cast: "Cast" }],
  tone: ["Tone", { unknown: "Not known", dark: "Dark on light", light: "Light on dark" }],
  foot: ["Foot", { unknown: "Not known", left: "Left", right: "Right" }],
};
const BRUSH_PX = 16;

export async function prepareScreen(record, id, firstTool = "pan") {
  let mark = await get(`marks/${id}`), undone = [], tool, saving = Promise.resolve();
  const canvas = new MarkCanvas(mark), { viewer, camera } = canvas;
  const toolbar = h(".toolbar", { role: "toolbar" }), hint = h("span.grow"), scale = h("span"), panel = h(".settings");
  const last = (kind) => mark.recipe.steps.findLast((step) => step.step === kind);

  // Changes queue up, so that each builds on the one before.
  function change(edit) {
    const done = saving.then(async () => {
      mark = await send("PUT", `marks/${id}/recipe`, { steps: edit(mark.recipe.steps) });
      await canvas.show(mark);
    }).finally(render);
    saving = done.catch(() => {});
    return done;
  }
  const add = (step) => change((steps) => { undone = []; return [...steps, step]; });
  const amend = (kind, values) => change((steps) => { undone = []; return [...steps, { ...last(kind), step: kind, ...values }]; });
  const undo = () => mark.recipe.steps.length && change((steps) => { undone.push(...steps.slice(-1)); return steps.slice(0, -1); });
  const redo = () => undone.length && change((steps) => [...steps, ...undone.splice(-1)]);

  async function finish() {
    const kind = tool, { radius } = canvas.pending, points = canvas.pending.points.map((point) => canvas.toOriginal(point));
    if (points.length < (TOOLS[kind].points ?? (kind === "erase" ? 1 : 3))) return;
    const more = kind === "erase" ? { radius_px: radius } : await askLengths(kind);
    choose(kind === "erase" || kind === "measure" ? kind : "pan");
    if (more) await add({ step: kind, points, ...more });
  }

  function click(point) {
    const { points } = canvas.pending;
    if (tool === "erase") return stroke(point, "end");
    if (tool === "outline" && points.length > 2 && Math.hypot(point[0] - points[0][0], point[1] - points[0][1]) * camera.scale < 10) return finish();
    if (points.push(point) === TOOLS[tool].points) finish();
    camera.redraw();
  }

  function stroke(point, phase) {
    Object.assign(canvas.pending, { radius: BRUSH_PX / camera.scale }).points.push(point);
    if (phase === "end") finish();
    camera.redraw();
  }

  function choose(name) {
    tool = name;
    canvas.pending = { points: [] };
    const hover = (cursor) => { canvas.pending.cursor = cursor; camera.redraw(); };
    viewer.tool = name === "pan" ? null : { click, hover, stroke: name === "erase" ? stroke : undefined };
    viewer.canvas.classList.toggle("placing", name !== "pan");
    viewer.canvas.focus();
    camera.redraw();
    render();
  }

  function slider(label, kind, name, [min, max, step], fallback) {
    const value = last(kind)?.[name] ?? fallback, onchange = (event) => amend(kind, { [name]: +event.target.value });
    const number = h("input", { type: "number", name: `${name}-number`, min, max, step, value, onchange, "aria-label": `${label}, as a number` });
    return field(label, h(".pair", {}, h("input", { type: "range", name, min, max, step, value, onchange, oninput: (event) => { number.value = event.target.value; } }), number));
  }

  function render() {
    const focused = panel.contains(document.activeElement) && document.activeElement.name;
    fill(toolbar, h(".segments", {}, Object.entries(TOOLS).map(([name, { label, key }]) => button(label, () => choose(name), { key, "aria-pressed": name === tool }))),
      h("span.grow"), button("Undo", undo, { disabled: !mark.recipe.steps.length }), button("Redo", redo, { disabled: !undone.length }), button("Fit", () => camera.fit(), { key: "0" }));
    fill(hint, TOOLS[tool].hint);
    fill(scale, `${mark.size.join(" × ")} px · `, mark.px_per_cm ? `${mark.px_per_cm.toFixed(1)} px/cm` : h("span.warn", {}, "no scale"));
    fill(panel, h("h3", {}, "Picture"),
      field("Scale, px/cm", h("input", { type: "number", name: "resolution", min: 1, step: "any", placeholder: "Not known", value: mark.px_per_cm?.toFixed(2) ?? "",
        onchange: (event) => event.target.value && add({ step: "resolution", px_per_cm: +event.target.value }) })),
      slider("Turn", "rotate", "degrees", [-180, 180, 0.5], 0), slider("Black", "levels", "black", [0, 0.99, 0.01], 0),
      slider("White", "levels", "white", [0.01, 1, 0.01], 1), slider("Gamma", "levels", "gamma", [0.3, 3, 0.05], 1),
      h("h3", {}, "What is known"),
      Object.entries(FACTS).map(([name, [label, options]]) => field(label, Object.assign(choice(options, last("facts")?.[name], (value) => amend("facts", { [name]: value })), { name }))),
      field("Toe is up", h("input", { type: "checkbox", name: "upright", checked: last("facts")?.upright, onchange: (event) => amend("facts", { upright: event.target.checked }) })),
      h("h3", {}, "Recipe", h("a", { href: url(`marks/${id}/recipe`), download: "recipe.json" }, "Save")),
      mark.steps.length ? h("ol.steps", {}, mark.steps.map((text) => h("li", {}, text))) : h("p.muted", {}, "No steps yet. The original is never changed."));
    if (focused) panel.querySelector(`[name=${focused}]`).focus();
  }

  const search = mark.role === "mark" && await searchPanel(record, mark.id, () => saving);
  await canvas.show(mark);
  choose(firstTool in TOOLS ? firstTool : "pan");
  viewer.canvas.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && !event.ctrlKey) finish();
    if (event.key === "Backspace") { canvas.pending.points.pop(); camera.redraw(); }
  });
  keys.current = {
    ...Object.fromEntries(Object.entries(TOOLS).map(([name, { key }]) => [key.toLowerCase(), () => choose(name)])),
    escape: () => choose("pan"), "ctrl+z": undo, "ctrl+y": redo, "ctrl+enter": () => search && search.querySelector(".primary").click(),
  };
  return h(".work", {}, h(".stage", {}, toolbar, h(".canvases", {}, viewer.canvas), h(".status", {}, hint, scale)), h("aside", {}, panel, search));
}

async function askLengths(kind) {
  const labels = { ruler: ["Distance, cm"], rectify: ["First side, cm", "Second side, cm"] }[kind];
  if (!labels) return {};
  const inputs = labels.map(() => h("input", { type: "number", min: 0.1, step: "any", required: true }));
  if (!await ask(kind === "ruler" ? "Set the scale" : "Rectify", labels.map((label, index) => field(label, inputs[index])), "Apply")) return null;
  return kind === "ruler" ? { length_cm: +inputs[0].value } : { size_cm: inputs.map((input) => +input.value) };
}
