// Where the references came from, and how the latest runs went.

import { isActive, jobView, whenJobEnds } from "../core/jobs.js";
import { stored } from "../core/store.js";
import { h } from "../core/view.js";
import { when } from "../core/words.js";
import { addingButtons, imports, unfinishedUploads } from "./importing.js";
import { subpage, table } from "./parts.js";
import { runHeading } from "./run.js";

/** @import { Screen } from "../core/screen.js" */
/** @import { Run } from "./run.js" */

/** @typedef {Api.Source} Source */

const HEADINGS = ["Source", "References", "Other views", "Products", "First seen", "Last seen"];

/** @param {Screen} screen */
export async function sourcesScreen(screen) {
  await Promise.all(["sources", "imports", "runs"].map((path) => screen.watch(path)));
  whenJobEnds(() => screen.refresh(), screen.signal);
  return () => {
    /** @type {Source[]} */
    const sources = stored("sources");
    /** @type {Run[]} */
    const runs = stored("runs");
    return subpage(
      "Sources",
      h(".bar", {}, addingButtons()),
      unfinishedUploads(screen),
      imports().filter(isActive).map(jobView),
      h(
        "section",
        {},
        sources.length
          ? table(HEADINGS, sources.map(sourceRow))
          : h("p.muted", {}, "Nothing has been added yet."),
      ),
      runs.length > 0 && h("section", {}, h("h2", {}, "The latest runs"), runs.map(runView)),
    );
  };
}

/** @param {Source} source */
function sourceRow({ name, references, other_views, products, first_seen, last_seen }) {
  const href = `#/library?${new URLSearchParams({ source: name })}`;
  const cells = [
    name ? h("a", { href }, name) : "Not recorded",
    ...[references, other_views, products].map((number) => number.toLocaleString()),
    when(first_seen),
    when(last_seen),
  ];
  return h(
    "tr",
    { key: name },
    cells.map((cell) => h("td", {}, cell)),
  );
}

/** @param {Run} run */
function runView(run) {
  const link = h("a", { href: `#/library/runs/${run.id}` }, run.title);
  return h(".import", { key: run.id }, runHeading(run, link));
}
