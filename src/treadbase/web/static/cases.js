// The list of cases, and the frame around one case's screens.

import { get, send, upload } from "./api.js";
import { compareScreen } from "./compare.js";
import { ask, button, count, dropZone, empty, field, h, picker, tell, when } from "./dom.js";
import { overviewScreen } from "./overview.js";
import { prepareScreen } from "./prepare.js";

const SCOPES = { library: "Library", cases: "Other cases", impressions: "Test impressions" };

export async function caseList() {
  const cases = await get("cases");
  const add = button("New case", newCase, { style: ".primary" });
  if (!cases.length) return empty("No cases yet", "A case keeps marks, searches and decisions under one number.", add);
  const rows = cases.map((item) => h("tr", {},
    h("td", {}, h("a", { href: `#/cases/${item.id}` }, item.number)),
    h("td", {}, item.purged ? h("span.muted", {}, `Purged ${when(item.purged)}`) : item.title),
    [item.marks, item.searches, item.reports, when(item.opened)].map((cell) => h("td", {}, cell))));
  const filter = h("input", { type: "search", placeholder: "Find a case", "aria-label": "Find a case", oninput: () => {
    for (const row of rows) row.hidden = !row.textContent.toLowerCase().includes(filter.value.toLowerCase());
  } });
  return h(".page", {}, h(".bar", {}, h("h1.grow", {}, "Cases"), filter, add),
    h("table", {}, h("tr", {}, ["Number", "Title", "Pictures", "Searches", "Reports", "Opened"].map((name) => h("th", {}, name))), rows));
}

async function newCase() {
  const number = h("input", { required: true, maxLength: 300 }), title = h("input", { maxLength: 300 });
  if (!await ask("New case", [field("Case number", number), field("Title", title)], "Open case")) return;
  location.hash = `#/cases/${(await send("POST", "cases", { number: number.value, title: title.value })).id}`;
}

export async function caseScreen(id, part, item, option) {
  const record = await get(`cases/${id}`), home = `#/cases/${id}`;

  async function addPictures(files, role) {
    for (const file of files) {
      try {
        document.querySelector("main").ariaBusy = true;
        location.hash = `${home}/marks/${(await upload("POST", `cases/${id}/marks`, file, { name: file.name, role })).id}`;
      } catch (error) {
        document.querySelector("main").ariaBusy = false;
        tell(`Not added: ${file.name}: ${error.message}`, ".error");
      }
    }
  }

  function link(path, title, detail) {
    const here = `${location.hash}/`.startsWith(`${home}${path}/`) && (path || !part);
    return h("a", { href: home + path, title, ariaCurrent: here ? "page" : null }, h("span", {}, title), detail && h("small", {}, detail));
  }

  function pictures(heading, role) {
    const input = picker({ name: role }, (files) => addPictures(files, role));
    return [h("h3", {}, heading, !record.purged && button("Add", () => input.click(), { style: ".quiet", "aria-label": `Add a ${role}` }), input),
      record.marks.filter((mark) => mark.role === role).map((mark) => link(`/marks/${mark.id}`, mark.name))];
  }

  const side = h("nav.side", { "aria-label": "This case" },
    h("h2", { title: record.title }, record.number), link("", "Notes, report and log"),
    pictures("Marks", "mark"), pictures("Test impressions", "test impression"), h("h3", {}, "Searches"),
    record.searches.map((search, index) => link(`/searches/${search.id}`, `${index + 1}. ${search.marks.map((mark) => mark.name).join(" + ")}`,
      `${SCOPES[search.scope]} · ${count(search.candidates.length, "candidate")}`)));

  let body;
  if (part === "marks") body = await prepareScreen(record, item, option);
  else if (part === "searches") body = await compareScreen(record, item);
  else body = overviewScreen(record, () => side.querySelector("input").click());
  return dropZone(h(".split", {}, side, body), (data) => addPictures([...data.files], "mark"));
}
