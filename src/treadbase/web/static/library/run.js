// The account of one run: what became of each product, row and file, the most urgent first.

import { send, url } from "../core/api.js";
import { button } from "../core/controls.js";
import { follow, whenJobEnds } from "../core/jobs.js";
import { stored } from "../core/store.js";
import { h } from "../core/view.js";
import { sentence, when } from "../core/words.js";
import { tallyOf } from "./importing.js";
import { GrowingList, original, subpage } from "./parts.js";

/** @import { Screen } from "../core/screen.js" */
/** @import { Child } from "../core/view.js" */

/** @typedef {Api.RunSummary} Run */
/** @typedef {Api.RunEntry} Entry */

/** @type {Record<string, string>} */
const MEANINGS = {
  failed: "It could not be fetched or read. The next run tries again.",
  refused: "It cannot be used as it is.",
  unchanged: "It was there already.",
  skipped: "It is another view of a shoe.",
};

/** @param {Screen} screen */
export async function runScreen(screen) {
  const path = `runs/${Number(screen.path[2])}`;
  const query = { status: screen.query.get("status") ?? "" };
  /** @type {GrowingList<Entry>} */
  const entries = new GrowingList(screen, `${path}/entries`, query);
  await Promise.all([screen.watch(path), entries.load()]);
  whenJobEnds(() => Promise.all([entries.load(), screen.refresh()]), screen.signal);

  /** @param {string} status */
  function only(status) {
    query.status = status;
    screen.remember(query);
    return entries.load(0);
  }

  /** @param {Entry} entry */
  function row({ entry, status, where, reason, product, picture, ...more }) {
    async function take() {
      follow(await send("POST", `${path}/take`, { body: { entries: [entry] } }));
    }
    const tag = more.needs_a_look ? "span.tag.note" : "span.tag";
    const cells = [
      h(tag, { title: MEANINGS[status] }, sentence(status)),
      picture && original(picture, 192),
      [where, reason && h("small", {}, reason), product && h("small", {}, `Product: ${product}`)],
      more.can_be_taken && button(picture ? "Add as a sole" : "Take after all", take),
    ];
    return h(
      "tr",
      { key: entry },
      cells.map((cell) => h("td", {}, cell)),
    );
  }

  return () => {
    /** @type {Run} */
    const run = stored(path);
    const choices = ["", ...Object.keys(run.counts)].map((status) =>
      button(status ? `${sentence(status)}: ${run.counts[status]}` : "All", () => only(status), {
        key: status,
        title: MEANINGS[status],
        "aria-pressed": status === query.status,
      }),
    );
    const table = h("a", { href: url(`${path}/entries.csv`), download: "" }, "Save as a table");
    return subpage(
      `Run ${run.id}`,
      h(".import", {}, runHeading(run, run.title)),
      h(
        "ul.notes",
        {},
        run.notes.map((note) => h("li", {}, note)),
      ),
      h(".bar", {}, choices, h("span.grow"), table),
      h("table.entries", {}, entries.rows.map(row)),
      entries.moreButton(),
    );
  };
}

/**
 * How a run ended, and its totals.
 * @param {Run} run
 * @param {Child} title
 */
export function runHeading({ complete, ending, counts, products_in_words, who, began }, title) {
  return [
    h(complete ? "span.tag.good" : "span.tag.note", {}, sentence(ending)),
    " ",
    title,
    h("small", {}, [sentence(tallyOf(counts)), who, when(began)].filter(Boolean).join(" · ")),
    products_in_words && h("small", {}, `Products: ${products_in_words}`),
  ];
}
