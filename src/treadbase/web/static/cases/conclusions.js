// The examiner's own conclusion on each mark, with which the report opens.

import { send } from "../core/api.js";
import { button, withValue } from "../core/controls.js";
import { change, current, settled } from "../core/saving.js";
import { load, stored } from "../core/store.js";
import { h } from "../core/view.js";
import { reasonOf, sentence, when } from "../core/words.js";
import { notesView, ownEntry } from "./notes.js";
import { addressOf, casePath, lapse, standingMarks } from "./records.js";

/** @import { Part } from "../core/saving.js" */
/** @import { Case, MarkSummary } from "./records.js" */

/** @typedef {Api.Choice} Choice */

const NONE = "No conclusion yet";

/**
 * @param {Case} record
 * @param {Choice[]} choices
 */
export function conclusionsView(record, choices) {
  const marks = standingMarks(record);
  const views = marks.map((mark) => conclusionView(mark, choices));
  return marks.length > 0 && h("section", {}, h("h2", {}, "Examiner's conclusion"), views);
}

/**
 * @param {MarkSummary} mark
 * @param {Choice[]} choices
 */
function conclusionView(mark, choices) {
  const { wording, reasons } = partsOf(mark);
  const chosen = choices.find((choice) => choice.wording === current(wording));
  const { examiner, at } = mark.conclusion;
  const options = choices.map(({ wording, names_footwear }) =>
    h(
      "option",
      { value: wording, disabled: names_footwear && !mark.shortlisted.length },
      sentence(wording),
    ),
  );
  const select = h(
    "select.wide",
    {
      "aria-label": `Conclusion on ${mark.label}`,
      value: current(wording),
      onchange: withValue((value) => change(wording, value || null)),
    },
    h("option", { value: "" }, NONE),
    options,
  );
  const reasonsView = notesView(reasons, {
    rows: 2,
    placeholder: "Your reasons, for the report",
    "aria-label": `Reasons for ${mark.label}`,
  });
  return h(
    ".conclusion",
    { key: mark.id },
    h(
      "div",
      {},
      h("a.clip", { href: addressOf(mark.case_id, "marks", mark.id) }, mark.label),
      select,
      mark.conclusion.wording && h("small", {}, `Concluded by ${examiner}, ${when(at)}`),
    ),
    h(
      "div",
      {},
      chosen && h("p", {}, chosen.sentence),
      namedView(mark, chosen),
      doubtsView(mark),
      reasonsView,
    ),
  );
}

/**
 * @param {MarkSummary} mark
 * @param {Choice | undefined} chosen
 */
function namedView({ named }, chosen) {
  if (chosen && !chosen.names_footwear) return null;
  if (named.length) {
    return h(
      "p",
      {},
      chosen ? "Footwear named: " : "Shortlisted: ",
      h("strong", {}, named.join("; ")),
    );
  }
  const advice =
    "Nothing is shortlisted. To name footwear, shortlist it in a search of the library.";
  return h(chosen ? "p.bad" : "p.muted", {}, advice);
}

/**
 * What has changed under a conclusion. It stays its author's until someone concludes anew.
 * @param {MarkSummary} mark
 */
function doubtsView({ id, case_id, conclusion, faults, corrected_since, shortlisted_since }) {
  const doubts = [
    ...faults.map(reasonOf),
    corrected_since && "The mark has been corrected since this conclusion.",
    shortlisted_since.length &&
      `Shortlisted since, and not named: ${shortlisted_since.join("; ")}.`,
  ].filter(Boolean);
  async function concludeAnew() {
    await settled();
    const path = casePath(case_id);
    const query = { revision: conclusionIn(stored(path), id)?.revision };
    await send("PUT", `marks/${id}/conclusion`, { body: { anew: true }, query }).finally(() =>
      load(path),
    );
  }
  return (
    doubts.length > 0 &&
    h(
      ".notice",
      {},
      h("span.grow", {}, doubts.join(" ")),
      conclusion.wording && button("Conclude anew", concludeAnew),
    )
  );
}

/**
 * @param {Case} record
 * @param {number} id a mark's
 */
function conclusionIn(record, id) {
  return record.marks.find((mark) => mark.id === id)?.conclusion;
}

/** @param {MarkSummary} mark */
function partsOf({ id, case_id, label }) {
  const path = casePath(case_id);
  /**
   * @param {"wording" | "note"} name
   * @returns {Part<any>["put"]}
   */
  const put =
    (name) =>
    async (record, value, { signal }) => {
      const query = { revision: conclusionIn(record, id)?.revision };
      const body = { [name]: value };
      const conclusion = await send("PUT", `marks/${id}/conclusion`, { body, query, signal });
      /** @type {MarkSummary[]} */
      const marks = stored(path).marks;
      return {
        marks: marks.map((mark) => (mark.id === id ? { ...mark, conclusion } : mark)),
        ...lapse(record),
      };
    };
  /** @type {Part<any>} */
  const wording = {
    path,
    name: `wording ${id}`,
    about: `the conclusion on ${label}`,
    describe: (chosen) => sentence(chosen ?? NONE),
    get: (record) => conclusionIn(record, id)?.wording,
    put: put("wording"),
  };
  const reasons = ownEntry({
    path,
    name: `reasons ${id}`,
    about: `the reasons for ${label}`,
    entries: (record) => conclusionIn(record, id)?.entries ?? [],
    put: put("note"),
  });
  return { wording, reasons };
}
