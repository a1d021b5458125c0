// The queue of cases that were filed from a folder, and that no examiner has looked at yet.

import { detailsView, setStatus } from "../cases/details.js";
import { markPicture } from "../cases/pictures.js";
import { addressOf, casePath, standingMarks } from "../cases/records.js";
import { candidateCard } from "../compare/candidates.js";
import { button, empty } from "../core/controls.js";
import { settled } from "../core/saving.js";
import { identifyEarly } from "../core/session.js";
import { stored } from "../core/store.js";
import { h } from "../core/view.js";
import { count } from "../core/words.js";
import { linksSection } from "../links/of-case.js";
import { lastWord } from "../prepare/recipe.js";

/** @import { Row } from "../cases/list.js" */
/** @import { Case, Mark, MarkSummary, KeptSearch } from "../cases/records.js" */
/** @import { Route, Screen } from "../core/screen.js" */

const QUEUE = "cases?status=new&limit=1000";
const CANDIDATES_SHOWN = 3;

/**
 * @param {Screen} screen
 * @returns {Route}
 */
export function queueRoute(screen) {
  return { open: queueScreen, frame: (body) => h(".split", {}, sidebar(screen), body) };
}

/** In the order of their numbers. */
function waiting() {
  /** @type {Row[]} */
  const rows = stored(QUEUE) ?? [];
  return rows
    .filter(({ purged }) => !purged)
    .sort((one, other) => one.number.localeCompare(other.number, [], { numeric: true }));
}

/** @param {Screen} screen */
function sidebar(screen) {
  const links = waiting().map(({ id, number, details }) =>
    h(
      "a",
      {
        key: id,
        href: `#/queue/${id}`,
        "aria-current": screen.path[1] === `${id}` ? "page" : null,
      },
      number,
      h("small.clip", {}, details.offence),
    ),
  );
  const heading = h("h2", {}, `${count(links.length, "case")} to review`);
  return links.length > 0 && h("nav.side", { "aria-label": "The queue" }, heading, links);
}

/** @param {Screen} screen */
async function queueScreen(screen) {
  await screen.watch(QUEUE);
  const id = Number(screen.path[1]) || waiting()[0]?.id;
  if (!id) {
    const inbox = h("a.button.primary", { href: "#/inbox" }, "Open the inbox");
    return () => empty("Nothing is waiting for review", "Proposed links are in the inbox.", inbox);
  }
  screen.path[1] = String(id);
  screen.remember({});
  /** @returns {Case} */
  const theCase = () => stored(casePath(id));
  const [, linksView] = await Promise.all([screen.watch(casePath(id)), linksSection(screen, id)]);
  await Promise.all(watchSearches(screen, theCase()));
  screen.whenRefreshed(() => Promise.all(watchSearches(screen, theCase())));
  identifyEarly();

  /** @param {number} rows */
  const neighbour = (rows) => waiting()[waiting().findIndex((row) => row.id === id) + rows];
  /** @param {Row | undefined} row */
  const open = (row) => row && screen.go(`#/queue/${row.id}`);
  async function finish() {
    const next = neighbour(1);
    if (theCase().details.status === "new") setStatus(theCase(), "open");
    await settled();
    screen.go(`#/queue/${next?.id ?? ""}`);
  }
  screen.keys = {
    j: () => open(neighbour(1)),
    k: () => open(neighbour(-1)),
    r: (event) => event.repeat || finish(),
  };

  return () => {
    const record = theCase();
    if (record.purged) return empty(`Case ${record.number} was purged`, "");
    const marks = standingMarks(record);
    return h(
      ".page",
      {},
      h(
        ".bar",
        {},
        h("h1.grow", {}, record.number, record.title && h("span.muted", {}, ` ${record.title}`)),
        h("a.button", { href: addressOf(id) }, "Open the case"),
        button("Reviewed", finish, { style: ".primary", shortcut: "R" }),
      ),
      detailsView(screen, record),
      marks.map((mark) => markView(screen, record, mark)),
      !marks.length && h("p.warn", {}, "This case has no marks."),
      linksView(),
    );
  };
}

/**
 * @param {Case} record
 * @param {MarkSummary} mark
 */
function latestSearch({ searches }, mark) {
  return searches.findLast(
    ({ scope, mark_ids, withdrawn }) =>
      scope === "library" && !withdrawn && mark_ids.includes(mark.id),
  );
}

/**
 * Load each mark's latest search, if this screen has not yet.
 * @param {Screen} screen
 * @param {Case} record
 */
function watchSearches(screen, record) {
  return standingMarks(record)
    .flatMap((mark) => latestSearch(record, mark) ?? [])
    .map(({ id }) => `searches/${id}`)
    .filter((path) => !screen.watched.has(path))
    .map((path) => screen.watch(path, () => stored(casePath(record.id)).log.length));
}

/**
 * @param {Screen} screen
 * @param {Case} record
 * @param {MarkSummary} mark
 */
function markView(screen, record, mark) {
  const href = addressOf(record.id, "marks", mark.id);
  const picture = markPicture(screen, mark.id, mark.revision);
  /** @type {Mark | undefined} */
  const prepared = stored(`marks/${mark.id}`);
  /** @type {KeptSearch | undefined} */
  const search = stored(`searches/${latestSearch(record, mark)?.id}`);
  return h(
    "section.found",
    { key: mark.id },
    h("a.pictures", { href }, picture),
    h(
      "div",
      {},
      h("h2", {}, mark.label),
      prepared && h("p", {}, findingsView(prepared), " ", h("a", { href }, "Check or correct")),
      search ? searchView(search) : h("p.warn", {}, "It has not been searched."),
    ),
  );
}

/** @param {Mark} mark */
function findingsView({ px_per_cm, recipe: { steps } }) {
  const isUnconfirmed = lastWord(steps, "scale")?.automatic;
  const source = isUnconfirmed
    ? "read from the ruler and not confirmed"
    : "as a person gave or confirmed it";
  return [
    px_per_cm
      ? `${px_per_cm.toFixed(1)} px/cm, ${source}. `
      : h("span.warn", {}, "No ruler was read. "),
    lastWord(steps, "outline")?.points ? "Outlined." : h("span.warn", {}, "Not outlined."),
  ];
}

/** @param {KeptSearch} search */
function searchView(search) {
  const cards = search.candidates.slice(0, CANDIDATES_SHOWN).map((candidate) => {
    const href = `${addressOf(search.case_id, "searches", search.id)}?candidate=${candidate.rank}`;
    return h("a.candidate", { href }, candidateCard(search, candidate));
  });
  const outdated =
    search.outdated && h("p.warn", {}, "The mark has been corrected. It will be searched again.");
  return [h("h3", {}, "In the library"), outdated, h("p", {}, search.verdict), cards];
}
