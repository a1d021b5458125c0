// The series that confirmed links make: their list, and one series with its bulletin.

import { entryView } from "../cases/notes.js";
import { MOST_NOTE_LETTERS } from "../cases/records.js";
import { request } from "../core/api.js";
import { button, download, empty, field } from "../core/controls.js";
import { ask } from "../core/dialogs.js";
import { paper, paperChoice } from "../core/paper.js";
import { settled } from "../core/saving.js";
import { stored } from "../core/store.js";
import { tableView } from "../core/table.js";
import { h } from "../core/view.js";
import { count, day, when } from "../core/words.js";
import { AlignedPictures } from "./aligned.js";
import { addressOfLink, doubtTag, endLink, titleOf } from "./records.js";
import { timelineView } from "./timeline.js";

/** @import { Route, Screen } from "../core/screen.js" */
/** @import { End, Link, Series } from "./records.js" */

/**
 * @param {Screen} screen
 * @returns {Route}
 */
export function seriesRoute(screen) {
  return { open: screen.path[1] ? seriesScreen : listScreen };
}

/** @param {Screen} screen */
async function listScreen(screen) {
  await settled().catch(() => {});
  await screen.watch("series");
  return () => {
    /** @type {Series[]} */
    const all = stored("series");
    if (!all.length) {
      const inbox = h("a", { href: "#/inbox" }, "inbox");
      return empty("No series yet", ["Links that you confirm in the ", inbox, " make a series."]);
    }
    const table = tableView(all, {
      Series: ({ id, name }) => h("a", { href: `#/series/${id}` }, name),
      Design: designOf,
      Cases: (series) => numbersOf(series, "mark").join(", "),
      "Known shoes": (series) => numbersOf(series, "known shoe").join(", "),
      Dates: periodOf,
    });
    return h(".page", {}, h(".bar", {}, h("h1", {}, "Series")), table);
  };
}

/** @param {Screen} screen */
async function seriesScreen(screen) {
  const asked = Number(screen.path[1]) || 0;
  const path = `series/${asked}`;
  const isTurned = () => screen.query.has("turned");
  await screen.watch(path);
  const pictures = new AlignedPictures(screen);
  const picturePaths = () =>
    /** @type {Series} */ (stored(path)).members.map(
      ({ mark }) => `${path}/pictures/${mark}?turned=${isTurned()}`,
    );
  /** A colleague's decision or correction changes them, and each caption must keep its own. */
  const alignment = () =>
    String([picturePaths(), stored(path).links.map((/** @type {Link} */ link) => link.revision)]);
  let shown = "";
  screen.keys = { 0: () => pictures.camera.fit() };

  return () => {
    if (screen.gone.has(path)) return empty("This series is gone", "Its cases were purged.");
    /** @type {Series} */
    const series = stored(path);
    if (!series.links.length) {
      const advice = "They were taken back, or a mark was withdrawn. It keeps its number.";
      return empty(`${series.name} has no confirmed links at present`, advice);
    }
    if (shown !== alignment()) {
      shown = alignment();
      pictures.show(picturePaths());
    }
    const again = button("Try again", () => pictures.show(picturePaths()));
    const members = series.members.map((end, index) => memberView(end, index, pictures));
    return h(
      ".page.series",
      {},
      series.id !== asked && h(".notice", {}, `Number ${asked} is now part of ${series.name}.`),
      headingView(series, isTurned(), () => screen.remember({ turned: isTurned() ? null : 1 })),
      timelineView(series.members.map(({ details }) => details.date)),
      pictures.failure && h("p.bad", {}, `The pictures are missing. ${pictures.failure} `, again),
      h(".members", { "aria-busy": !pictures.isLoaded && !pictures.failure }, members),
      h("section", {}, h("h2", {}, "Confirmed links"), linksView(series.links)),
    );
  };
}

/**
 * @param {Series} series
 * @param {boolean} turned end for end, since nothing may have shown which is the toe
 * @param {() => void} turn
 */
function headingView(series, turned, turn) {
  const shoes = numbersOf(series, "known shoe").length;
  const summary = [
    count(numbersOf(series, "mark").length, "case"),
    shoes && count(shoes, "known shoe"),
    periodOf(series),
    designOf(series),
  ];
  return [
    h(
      ".bar",
      {},
      h("h1.grow", {}, series.name),
      button("Turn end for end", turn, { "aria-pressed": turned }),
      button("Bulletin…", () => askForBulletin(series, turned), { style: ".primary" }),
    ),
    h("p", {}, summary.filter(Boolean).join(" · ")),
    h("p.muted", {}, series.commonness),
  ];
}

/**
 * @param {End} end
 * @param {number} index
 * @param {AlignedPictures} pictures
 */
function memberView(end, index, pictures) {
  const { date, offence, place } = end.details;
  return h(
    "figure",
    {},
    h(".pane", {}, pictures.canvas(index)),
    h(
      "figcaption",
      {},
      h("strong", {}, h("span.tag", {}, index + 1), " ", endLink(end)),
      end.kind === "mark" && h("div", {}, date ? day(date) : "No date"),
      h("small", {}, [offence, place].filter(Boolean).join(" · ")),
      h("small.clip", { title: end.label }, end.label),
    ),
  );
}

/** @param {Link[]} links */
function linksView(links) {
  return tableView(links, {
    Between: (link) => h("a", { href: addressOfLink(link.id, "confirmed") }, titleOf(link)),
    "Confirmed by": (link) => link.at && [`${link.examiner}, ${when(link.at)}`, doubtTag(link)],
    Notes: ({ entries }) => entries.map(entryView),
  });
}

/**
 * @param {Series} series
 * @param {boolean} turned
 */
function askForBulletin({ id, name }, turned) {
  const advice = "It names these cases, and no known shoe's owner. It is logged, but not kept.";
  const note = h("textarea", { name: "note", rows: 4, maxLength: MOST_NOTE_LETTERS });
  return ask({
    title: `Bulletin for ${name}`,
    body: () => [h("p.muted", {}, advice), field("Note", note), field("Paper", paperChoice())],
    confirm: "Download",
    async submit({ note }) {
      await settled();
      const options = { body: { note }, query: { paper: paper(), turned } };
      const response = await request("POST", `series/${id}/bulletin`, options);
      download(await response.blob(), `${name}.pdf`);
    },
  });
}

/**
 * @param {Series} series
 * @param {End["kind"]} kind
 */
function numbersOf({ members }, kind) {
  return [...new Set(members.filter((end) => end.kind === kind).map(({ number }) => number))];
}

/** As the bulletin names it. What only the software has put first says so. @param {Series} series */
function designOf({ design, designs }) {
  return designs.join("; ") || (design && `Like ${design}, which no examiner has suggested yet`);
}

/** @param {Series} series */
function periodOf({ first, last }) {
  if (!first || !last) return "";
  return first === last ? day(first) : `${day(first)} to ${day(last)}`;
}
