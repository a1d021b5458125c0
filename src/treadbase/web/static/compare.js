// Go through a search's candidates, and judge each.

import { get, send, url } from "./api.js";
import { CompareCanvas } from "./compare-canvas.js";
import { button, choice, count, fill, h, keys, sentence, when } from "./dom.js";

const MODES = { beside: "Side by side", overlay: "Overlay", agreement: "Agreement", relief: "Relief" };
const ORIGINS = { photo: "Print predicted from a photo", print: "Lab print", mark: "A mark from another case" };
const NUDGES = [
  ["←", "left", "shift+arrowleft", [-1, 0, 0, 0]], ["→", "right", "shift+arrowright", [1, 0, 0, 0]],
  ["↑", "up", "shift+arrowup", [0, -1, 0, 0]], ["↓", "down", "shift+arrowdown", [0, 1, 0, 0]],
  ["↺", "anticlockwise", "[", [0, 0, -0.5, 0]], ["↻", "clockwise", "]", [0, 0, 0.5, 0]],
  ["−", "smaller", ",", [0, 0, 0, -0.01]], ["+", "larger", ".", [0, 0, 0, 0.01]],
];
const nameOf = (candidate) => `${candidate.brand} ${candidate.model}`.trim() || candidate.files[0];

export async function compareScreen(record, id) {
  const search = await get(`searches/${id}`), canvas = new CompareCanvas(search), { settings, camera } = canvas;
  const picture = (name, alt = "") => name && h("img", { src: url(`searches/${id}/pictures/${name}`), alt, title: alt });
  const list = h(".candidates"), toolbar = h(".toolbar", { role: "toolbar" }), status = h(".status"), details = h(".settings"), judgement = h(".foot");
  const note = h("textarea", { rows: 3, placeholder: "Note (N)", "aria-label": "Note on this candidate" });
  const timers = new Map();
  let current = search.candidates[0], markNumber = 0, saving = Promise.resolve();

  function store(candidate, delay = 0) {
    clearTimeout(timers.get(candidate));
    const put = () => {
      const sent = saving.then(() => send("PUT", `searches/${id}/candidates/${candidate.rank}`, { decision: candidate.decision, note: candidate.note, nudge: candidate.nudge }));
      saving = sent.catch(() => {});
      return sent.finally();
    };
    if (delay) timers.set(candidate, setTimeout(put, delay));
    else put();
  }

  function decide(decision) {
    current.decision = current.decision === decision ? "open" : decision;
    store(current);
    render();
  }

  function nudge([right, down, degrees, scale]) {
    if (markNumber) return;
    const [[a, c], [b, d]] = current.placements[0].to_view, [x, y, turned, size] = current.nudge;
    current.nudge = [x + 2 * right / camera.scale, y + 2 * down / camera.scale, turned + degrees * Math.sign(a * d - b * c), Math.min(2, Math.max(0.5, size + scale))];
    store(current, 600);
    camera.redraw();
  }

  function reset() {
    current.nudge = [0, 0, 0, 1];
    store(current);
    camera.redraw();
  }

  function set(values) {
    Object.assign(settings, values);
    render();
    camera.redraw();
  }

  async function select(candidate) {
    if (!candidate) return;
    current = candidate;
    note.value = current.note;
    render();
    list.children[current.rank - 1].scrollIntoView({ block: "nearest" });
    await canvas.show(current, markNumber);
  }

  function range(label, name, max, step) {
    const oninput = (event) => { settings[name] = +event.target.value; camera.redraw(); };
    return h("label", {}, `${label} `, h("input", { type: "range", min: 0, max, step, value: settings[name], oninput }));
  }

  const rows = search.candidates.map((candidate) => {
    const tags = h("span"), row = button([
      h(".thumbs", {}, picture(candidate.pictures.photo), picture(candidate.pictures.print)),
      h(".about", {}, h("strong", { title: nameOf(candidate) }, `${candidate.rank}. ${nameOf(candidate)}`),
        h("small", {}, `Score ${candidate.score.toFixed(1)}`, candidate.files.length > 1 && ` · ${candidate.files.length} references`), tags),
    ], () => select(candidate), { style: ".candidate" });
    return { candidate, row, tags };
  });
  fill(list, rows.map(({ row }) => row));

  function render() {
    const focused = toolbar.contains(document.activeElement) || judgement.contains(document.activeElement), { mode } = settings;
    for (const { candidate, row, tags } of rows) {
      Object.assign(row, { ariaCurrent: candidate === current ? "true" : null }).dataset.decision = candidate.decision;
      fill(tags, candidate.decision !== "open" ? h(`span.tag${candidate.decision === "shortlisted" ? ".good" : ""}`, {}, sentence(candidate.decision)) : candidate.stands_out && h("span.tag.note", {}, "Stands out"));
    }
    canvas.right.canvas.hidden = mode === "overlay";
    fill(toolbar, h(".segments", {}, Object.entries(MODES).map(([name, label], index) => button(label, () => set({ mode: name }), { key: index + 1, "aria-pressed": name === mode }))),
      h("span.grow"), button("Fit", () => camera.fit(), { key: "0" }));
    fill(status,
      mode !== "relief" && current.pictures.photo && h(".segments", {}, ["print", "photo"].map((name) => button(sentence(name), () => set({ picture: name }), { "aria-pressed": settings.picture === name }))),
      mode === "overlay" && [range("Opacity", "opacity", 1, 0.05), button("Blink", () => set({ blink: !settings.blink }), { key: "B", "aria-pressed": settings.blink })],
      mode === "agreement" && ["Agrees weakly", h("span.legend"), "strongly"],
      mode === "relief" && (current.pictures.depth ? [range("Light", "light", 360, 5), "The relief is predicted, not measured."] : "Only a photo has a predicted relief."));

    const [[a, c], [b, d]] = current.placements[markNumber].to_view;
    const strip = (prefix, title) => {
      const names = Object.keys(current.pictures).filter((name) => name.startsWith(prefix));
      return names.length > 0 && [h("h3", {}, title), h(`.strip.${prefix}`, {}, names.map((name) => picture(current.pictures[name], title)))];
    };
    fill(details, h("h2", {}, nameOf(current)),
      h("p.muted", {}, ORIGINS[current.kind] ?? "Test impression", a * d < b * c && ", shown mirrored", `. Scores ${current.score.toFixed(1)} standard deviations above unrelated designs.`),
      h("p.muted.files", {}, current.files.join(", ")), strip("colourway", "Other colourways"), strip("view", "The upper"),
      search.marks.length > 1 && [h("h3", {}, "Mark"), choice(search.marks.map((mark) => mark.name), String(markNumber), (value) => { markNumber = +value; select(current); })],
      !markNumber && [h("h3", {}, "Nudge", button("Reset", reset, { style: ".quiet" })),
        h(".segments.wide", {}, NUDGES.map(([sign, name, key, move]) => button(sign, () => nudge(move), { title: `${sentence(name)} (${key})`, "aria-label": `Nudge ${name}` })))]);
    fill(judgement, note, h(".pair", {},
      button("Shortlist", () => decide("shortlisted"), { key: "S", "aria-pressed": current.decision === "shortlisted" }),
      button("Exclude", () => decide("excluded"), { key: "X", "aria-pressed": current.decision === "excluded" })));
    if (focused) canvas.left.canvas.focus();
  }

  note.oninput = () => { current.note = note.value; };
  note.onchange = () => store(current);
  keys.current = {
    j: () => select(search.candidates[current.rank]), k: () => select(search.candidates[current.rank - 2]),
    s: () => decide("shortlisted"), x: () => decide("excluded"), n: () => note.focus(), r: reset,
    b: () => set({ mode: "overlay", blink: !settings.blink }),
    ...Object.fromEntries(Object.keys(MODES).map((mode, index) => [index + 1, () => set({ mode })])),
    ...Object.fromEntries(NUDGES.map(([, , key, move]) => [key, () => nudge(move)])),
  };
  await select(current);

  const summary = h(".verdict", {}, h("strong", {}, search.verdict),
    h("small", {}, `${count(search.candidates.length, "candidate")} of ${search.searched} · ${when(search.at)}`), search.notes.map((text) => h("small.warn", {}, text)),
    h("a", { href: `#/cases/${record.id}/marks/${search.mark_ids[0]}/outline` }, "Search another region"));
  return h(".work", {}, h(".results", {}, summary, list),
    h(".stage", {}, toolbar, h(camera.size[0] > 1.3 * camera.size[1] ? ".canvases.stacked" : ".canvases", {}, canvas.left.canvas, canvas.right.canvas), status), h("aside.narrow", {}, details, judgement));
}
