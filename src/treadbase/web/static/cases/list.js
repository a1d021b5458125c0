// The list of cases, with its filters. A folder of photos can be dropped on it.

import { send } from "../core/api.js";
import { button, dropZone, empty, field, findBox } from "../core/controls.js";
import { ask } from "../core/dialogs.js";
import { droppedFiles } from "../core/files.js";
import { whenJobEnds } from "../core/jobs.js";
import { examiner } from "../core/session.js";
import { tableView } from "../core/table.js";
import { h, redraw } from "../core/view.js";
import { count, day, when } from "../core/words.js";
import { addFolder, FOLDERS, folderButton, unfinishedFolders } from "../intake/folder.js";
import { detailFields, STATUSES } from "./details.js";
import { facetsView } from "./facets.js";
import { addressOf, MOST_LINE_LETTERS } from "./records.js";

/** @import { Screen } from "../core/screen.js" */
/** @import { Child } from "../core/view.js" */
/** @import { Filter } from "./facets.js" */
/** @import { Counts } from "./records.js" */

/** @typedef {Api.CaseSummary} Row */

const PAGE = 200;
const TYPING_MS = 200;
const FILTERS = ["text", "status", "offence", "place", "owner", "since", "until"];
const STATUS_TAGS = { new: ".note", open: ".good", closed: "" };

/** @param {Screen} screen */
export async function caseListScreen(screen) {
  /** @type {Filter} */
  const filter = Object.fromEntries(FILTERS.map((name) => [name, screen.query.get(name) ?? ""]));
  const unfolded = new Set();
  /** @type {Row[]} */
  let rows = [];
  /** @type {Counts} */
  let counts;
  let limit = PAGE;
  let requests = 0;
  let typing = 0;

  async function load() {
    const turn = ++requests;
    const found = await Promise.all([
      screen.get("cases", { ...filter, limit }),
      screen.get("cases/counts", filter),
    ]);
    if (turn === requests) [rows, counts] = found;
  }

  /** @param {Filter} changes */
  function narrow(changes) {
    Object.assign(filter, changes);
    screen.remember(changes);
    limit = PAGE;
    clearTimeout(typing);
    typing = screen.after("text" in changes ? TYPING_MS : 0, () => load().finally(redraw));
  }

  function showMore() {
    limit += PAGE;
    return load();
  }

  const isFiltered = () => Object.values(filter).some(Boolean);
  await Promise.all([load(), screen.watch(FOLDERS)]);
  let isFirstUse = !rows.length && !isFiltered();
  // Rows that came by themselves would move others under the pointer, so only a job brings more.
  whenJobEnds(() => load().finally(redraw), screen.signal);
  const drops = dropZone(async (data) => addFolder(screen, await droppedFiles(data)));
  const newCase = button("New case", () => askNewCase(screen), { style: ".primary" });

  return () => {
    isFirstUse &&= !rows.length;
    if (isFirstUse) {
      const welcome = empty("No cases yet", WELCOME, folderButton(screen), " ", newCase);
      return h(".page", drops, unfinishedFolders(), welcome);
    }
    const clear = () => narrow(Object.fromEntries(FILTERS.map((name) => [name, ""])));
    const find = findBox("Find a case", "Number, details, notes or file", filter.text, (text) =>
      narrow({ text }),
    );
    const page = h(
      ".page.broad",
      {},
      h(
        ".bar",
        {},
        h("h1.grow", {}, "Cases"),
        find,
        counts.status.new > 0 && h("a.button", { href: "#/queue" }, "Review the queue"),
        folderButton(screen),
        newCase,
      ),
      unfinishedFolders(),
      h(
        "p.muted.total",
        {},
        count(counts.total, "case"),
        isFiltered() && [" ", button("Clear the filters", clear, { style: ".quiet" })],
      ),
      rows.length ? tableView(rows, COLUMNS) : h("p.muted", {}, "No case passes these filters."),
      rows.length === limit && h("p", {}, button("Show more", showMore)),
    );
    return h(".split", drops, facetsView(counts, filter, narrow, unfolded), page);
  };
}

const WELCOME = [
  "A case keeps marks, searches and decisions under one number. Open one, or drop a folder ",
  [
    "of scene photos here. The designs to search go in the ",
    h("a", { href: "#/library" }, "library"),
    ".",
  ],
];

/** @type {Record<string, (row: Row) => Child>} */
const COLUMNS = {
  Number: ({ id, number, title }) => [
    h("a", { href: addressOf(id) }, number),
    title && h("small", {}, title),
  ],
  Offence: ({ details }) => details.offence,
  Date: ({ details }) => details.date && h("time", {}, day(details.date)),
  Place: ({ details }) => details.place,
  Owner: ({ details }) => details.owner,
  Marks: ({ marks }) => marks || "",
  Links: ({ links }) => links || "",
  Reports: ({ reports }) => reports || "",
  Status: ({ purged, details: { status } }) =>
    purged
      ? h("span.muted", {}, `Purged ${when(purged)}`)
      : h(`span.tag${STATUS_TAGS[status]}`, {}, STATUSES[status]),
};

/**
 * The controls for a case's number and title.
 * @param {{ number: string, title: string }} given
 */
export function namingFields({ number, title }) {
  const limits = { maxLength: MOST_LINE_LETTERS };
  return [
    field(
      "Case number",
      h("input", { name: "number", defaultValue: number, required: true, ...limits }),
    ),
    field("Title", h("input", { name: "title", defaultValue: title, ...limits })),
  ];
}

/** @param {Screen} screen */
async function askNewCase(screen) {
  const counts = await screen.get("cases/counts");
  await ask({
    title: "New case",
    body: [namingFields({ number: "", title: "" }), detailFields({ owner: examiner() }, counts)],
    confirm: "Open case",
    async submit({ number, title, date, ...rest }) {
      const body = { number, title, details: { ...rest, date: date || null } };
      const { id } = await send("POST", "cases", { body });
      screen.go(addressOf(id));
    },
  });
}
