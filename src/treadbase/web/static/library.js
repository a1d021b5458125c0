// Browse and edit the references, and review what was skipped.

import { get, send, url } from "./api.js";
import { ask, busy, button, choice, count, dropZone, empty, field, fill, h, keys, picker, sentence, tell, when } from "./dom.js";
import { droppedFiles, importFiles } from "./importing.js";
import { editOutline } from "./outline-editor.js";

const query = { text: "", kind: "", design: null, offset: 0 };
const nameOf = (reference) => `${reference.brand} ${reference.model}`.trim() || reference.file;
const picture = (path, size) => h("img", { src: url(path, { size, at: Date.now() }), alt: "", loading: "lazy" });

export async function libraryScreen() {
  const grid = h(".grid"), status = h(".status"), panel = h("aside"), chosen = new Set();
  let requests = 0, typing;

  async function load(changes = {}) {
    const turn = ++requests, found = await get("references", Object.assign(query, changes));
    if (turn !== requests) return;
    const nothing = query.text || query.kind || query.design ? empty("Nothing fits", "Try fewer words.")
      : empty("The library is empty", "Drop a folder of sole photos or lab prints here, with its catalogue if it has one.");
    fill(grid, found.references.length ? found.references.map(card) : nothing).scrollTop = 0;
    const end = query.offset + found.references.length;
    fill(status, h("span", {}, `${count(found.total, "reference")} in ${count(found.designs, "design")}`),
      query.design && button("Show all designs", () => load({ design: null, offset: 0 })),
      found.skipped > 0 && h("a", { href: "#/library/skipped" }, `Review ${found.skipped} skipped`), h("span.grow"),
      found.total > found.page && [`${query.offset + 1}–${end}`,
        button("Previous", () => load({ offset: query.offset - found.page }), { disabled: !query.offset }),
        button("Next", () => load({ offset: end }), { disabled: end >= found.total })]);
    await inspect();
  }

  function card(reference) {
    const element = button([
      h(".thumbs", {}, reference.kind === "photo" && picture(`references/${reference.id}/photo`, 240), picture(`references/${reference.id}/print`, 240)),
      h("strong", { title: reference.file }, nameOf(reference)), h("small", {}, `Design ${reference.design}`),
    ], (event) => {
      if (!event.ctrlKey && !event.metaKey && !event.shiftKey) chosen.clear();
      if (!chosen.delete(reference.id)) chosen.add(reference.id);
      inspect();
    }, { style: ".card" });
    element.dataset.id = reference.id;
    return element;
  }

  async function regroup(action) {
    await send("POST", `designs/${action}`, { references: [...chosen] });
    await load();
  }

  async function inspect() {
    for (const element of grid.querySelectorAll(".card")) element.ariaPressed = chosen.has(+element.dataset.id);
    if (chosen.size === 1) return fill(panel, editor(await get(`references/${[...chosen][0]}`)));
    fill(panel, h(".settings", {}, chosen.size
      ? [h("h2", {}, count(chosen.size, "reference")), button("Merge their designs", () => regroup("merge"), { style: ".wide" }), button("Split off as one design", () => regroup("split"), { style: ".wide" })]
      : h("p.muted", {}, "Choose a reference to edit it. Hold Ctrl to choose several, and merge or split their designs.")));
  }

  function editor(reference) {
    const path = `references/${reference.id}`, brand = h("input", { value: reference.brand }), model = h("input", { value: reference.model });
    const fields = Object.entries(reference.fields).map(([name, value]) => [name, h("input", { value })]);
    async function onsubmit(event) {
      event.preventDefault();
      await send("PUT", path, { brand: brand.value, model: model.value, fields: Object.fromEntries(fields.map(([name, input]) => [name, input.value])) });
      tell("Saved");
      await load();
    }
    const outline = button("Correct the outline…", async () => {
      const drawn = await editOutline(reference.sha256, reference);
      if (drawn) await busy(outline, "Predicting", () => send("PUT", `${path}/outline`, drawn)).then(() => load());
    }, { style: ".wide" });
    async function remove() {
      if (!await ask(`Remove ${reference.file}?`, h("p", {}, "Cases that cite it keep their own copies."), "Remove", ".danger")) return;
      await send("DELETE", path);
      chosen.clear();
      await load();
    }
    return h("form.settings", { onsubmit }, h("h2", {}, reference.file),
      h(".strip.large", {}, (reference.kind === "photo" ? ["photo", "depth", "print"] : ["print"]).map((name) => picture(`${path}/${name}`, 480))),
      h(".strip.view", {}, reference.views.map((sha256) => picture(`originals/${sha256}`, 240))),
      h("p.muted", {}, reference.kind === "photo" ? "Depth and print are predicted. " : "A lab print. ", `Added ${when(reference.added)}`, reference.source && ` from ${reference.source}`, "."),
      field("Brand", brand), field("Model", model), fields.map(([name, input]) => field(sentence(name), input)), h("button.primary.wide", {}, "Save"),
      h("h3", {}, `Design ${reference.design}`),
      h(".pair", {}, button("Show its group", () => load({ design: reference.design, offset: 0 })), button("Split off", () => regroup("split"))),
      reference.kind === "photo" && outline, button("Remove…", remove, { style: ".wide" }));
  }

  const text = h("input.grow", { type: "search", value: query.text, placeholder: "Brand, model, file or any field  ( / )", "aria-label": "Filter", oninput: () => {
    clearTimeout(typing);
    typing = setTimeout(() => load({ text: text.value, offset: 0 }), 200);
  } });
  const named = (files) => importFiles(files.map((file) => [file.webkitRelativePath || file.name, file]));
  const files = picker({ name: "files" }, named), folder = picker({ name: "folder", webkitdirectory: true }, named);
  const toolbar = h(".toolbar", {}, text, choice({ "": "Photos and prints", photo: "Photos", print: "Lab prints" }, query.kind, (kind) => load({ kind, offset: 0 })),
    button("Add files", () => files.click()), button("Add a folder", () => folder.click(), { style: ".primary" }), files, folder);
  await load();
  keys.current = { "/": () => text.focus() };
  return dropZone(h(".work", {}, h(".stage", {}, toolbar, grid, status), panel), async (data) => importFiles(await droppedFiles(data)));
}

export async function skippedScreen() {
  const table = h("table.skipped"), more = button("Show more", load);

  async function load() {
    const page = await get("skipped", { offset: table.rows.length });
    table.append(...page.map(row));
    more.hidden = page.length < 60;
  }

  function row({ sha256, file, reason }) {
    const act = (label, method, body) => {
      const control = button(label, async () => {
        const drawn = await body?.();
        if (drawn !== null) await busy(control, label, () => send(method, `skipped/${sha256}`, drawn)).then(() => element.remove());
      });
      return control;
    };
    const element = h("tr", {}, h("td", {}, picture(`originals/${sha256}`, 160)), h("td", {}, file), h("td.muted", {}, sentence(reason)),
      h("td", {}, h(".bar", {}, act("Add as a sole", "POST", () => ({})), act("Draw its outline…", "POST", () => editOutline(sha256)), act("Discard", "DELETE"))));
    return element;
  }

  await load();
  return h(".page", {}, h(".bar", {}, h("h1.grow", {}, "Skipped pictures"), h("a", { href: "#/library" }, "Back to the library")),
    table.rows.length ? table : h("p.muted", {}, "Nothing was skipped."), more);
}
