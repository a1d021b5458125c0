// How common designs are: a ranking for any period, and one design by month.

import { LAST_DAY } from "./cases/records.js";
import { url } from "./core/api.js";
import { withValue } from "./core/controls.js";
import { load, stored } from "./core/store.js";
import { tableView } from "./core/table.js";
import { h } from "./core/view.js";
import { count, day, monthName } from "./core/words.js";
import { endLink } from "./links/records.js";

/** @import { Route, Screen } from "./core/screen.js" */

/** @typedef {{ cases: number, known_shoes: number }} Counts */
/** @typedef {Api.DesignCount} Design */
/** @typedef {Api.Ranking} Ranking */
/** @typedef {Api.Tie} Tie */
/** @typedef {Api.Popularity} Popularity */

const WHAT_COUNTS =
  "A case counts if an examiner's conclusion names the design, by the date of its offence. A known " +
  "shoe counts if the design is shortlisted for it, by the day that it was recorded. Nothing " +
  "withdrawn or purged counts. This is the unit's own casework, and not what people wear.";
const PRINT_PX = 120;

/**
 * @param {Screen} screen
 * @returns {Route}
 */
export function designsRoute(screen) {
  return { open: screen.path[1] ? designScreen : rankingScreen };
}

/** @param {Screen} screen */
async function rankingScreen(screen) {
  /** @type {Ranking} */
  let ranking;
  const period = () => ({ since: screen.query.get("since"), until: screen.query.get("until") });
  let requests = 0;
  async function fetchRanking() {
    const turn = ++requests;
    const found = await screen.get("popularity", period());
    if (turn === requests) ranking = found;
  }
  await fetchRanking();

  /**
   * @param {string} label
   * @param {"since" | "until"} name
   */
  function dateField(label, name) {
    const onchange = withValue((date) => {
      screen.remember({ [name]: date });
      return fetchRanking();
    });
    const input = h("input", { type: "date", max: LAST_DAY, value: period()[name], onchange });
    return h("label", {}, `${label} `, input);
  }

  return () =>
    h(
      ".page",
      {},
      h(
        ".bar",
        {},
        h("h1.grow", {}, "Designs"),
        dateField("From", "since"),
        dateField("To", "until"),
      ),
      h("p", {}, `Tied to a design: ${bothCounts(ranking)}.`),
      ranking.undated > 0 &&
        h("p.warn", {}, `Left out, for want of a date: ${count(ranking.undated, "case")}.`),
      h("p.muted", {}, WHAT_COUNTS),
      ranking.designs.length > 0 &&
        tableView(ranking.designs, {
          "": printView,
          Design: ({ design, name }) =>
            design
              ? h("a", { href: `#/designs/${design}` }, name)
              : [name, h("small", {}, "No longer in the library")],
          Cases: ({ cases }) => cases,
          "Known shoes": ({ known_shoes }) => known_shoes,
        }),
    );
}

/** @param {Screen} screen */
async function designScreen(screen) {
  const path = `popularity/${Number(screen.path[1]) || 0}`;
  screen.held.add(path);
  await load(path, screen.signal);
  return () => {
    /** @type {Popularity} */
    const design = stored(path);
    const most = Math.max(...design.months.map(({ cases }) => cases));
    const months = tableView(design.months, {
      Month: ({ month }) => (month ? monthName(month) : "No date"),
      Cases: ({ cases }) => [h("meter", { max: most || 1, value: cases }), ` ${cases}`],
      "Known shoes": ({ known_shoes }) => known_shoes,
    });
    const ties = tableView(design.ties, {
      "Case or known shoe": ({ end }) => endLink(end),
      Date: ({ date }) => date && h("time", {}, day(date)),
      Offence: ({ end }) => end.details.offence,
      Place: ({ end }) => end.details.place,
    });
    return h(
      ".page",
      {},
      h(
        ".bar",
        {},
        printView(design),
        h("h1.grow", {}, design.name),
        h("a", { href: "#/designs" }, "All designs"),
      ),
      h("p", {}, `Examiners have tied it to ${bothCounts(design)}.`),
      h("p.muted", {}, WHAT_COUNTS),
      design.ties.length > 0 && [h("section.months", {}, months), h("section", {}, ties)],
    );
  };
}

/** @param {Counts} counts */
function bothCounts({ cases, known_shoes }) {
  return `${count(cases, "case")} and ${count(known_shoes, "known shoe")}`;
}

/** @param {Design} design */
function printView({ reference }) {
  const src = url(`references/${reference}/print`, { size: PRINT_PX });
  return reference && h("img", { src, alt: "", height: PRINT_PX / 2 });
}
