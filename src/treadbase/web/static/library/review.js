// Settle what the models were unsure of: doubtful outlines and prints, and designs that may be one.

import { send } from "../core/api.js";
import { button } from "../core/controls.js";
import { h } from "../core/view.js";
import { sentence } from "../core/words.js";
import { GrowingList, nameOf, picture, subpage, tellWithUndo } from "./parts.js";
import { correctOutline } from "./reference.js";
import { mergeDesigns } from "./selection.js";

/** @import { Screen } from "../core/screen.js" */
/** @import { ReferenceSummary } from "./parts.js" */

/** @typedef {Api.Twins} Twins */

/** @param {Screen} screen */
export async function reviewScreen(screen) {
  /** @type {GrowingList<ReferenceSummary>} */
  const doubts = new GrowingList(screen, "doubts");
  /** @type {GrowingList<Twins>} */
  const twins = new GrowingList(screen, "twins");
  async function reload() {
    await Promise.all([doubts.load(), twins.load()]);
  }
  await reload();

  /**
   * @param {string} news
   * @param {Promise<{ change: number | null }>} verdict
   */
  async function settle(news, verdict) {
    const { change } = await verdict.finally(reload);
    tellWithUndo(news, change, reload);
  }

  /** @param {ReferenceSummary} reference */
  function doubtRow(reference) {
    const { id, revision, doubt } = reference;
    const accept = () =>
      settle("Accepted.", send("DELETE", `doubts/${id}`, { query: { revision } }));
    return row(
      id,
      [reference],
      `${sentence(doubt)}.`,
      button("It is right", accept),
      button("Outline…", () => correctOutline({ screen }, reference).finally(reload)),
    );
  }

  /** @param {Twins} pair */
  function twinsRow({ one, other, agreement, difference }) {
    const body = { one: one.id, other: other.id };
    const shown = [one.id, other.id];
    return row(
      shown.join(),
      [one, other],
      `Their treads agree at ${agreement.toFixed(2)}${difference && `, but differ at the ${difference}`}.`,
      button("Same tread…", () => mergeDesigns({ screen, reload }, shown).finally(reload)),
      button("Different", () => settle("Kept apart.", send("POST", "twins/apart", { body }))),
    );
  }

  return () =>
    subpage(
      "Doubts",
      h("h2", {}, "Outlines and prints to check"),
      doubts.rows.length ? doubts.rows.map(doubtRow) : h("p.muted", {}, "None is in doubt."),
      doubts.moreButton(),
      h("h2", {}, "Designs that may be related"),
      twins.rows.length ? twins.rows.map(twinsRow) : h("p.muted", {}, "None is suggested."),
      twins.moreButton(),
    );
}

/**
 * @param {number | string} key
 * @param {ReferenceSummary[]} references
 * @param {string} why
 * @param {import("../core/view.js").Child[]} actions
 */
function row(key, references, why, ...actions) {
  const views = references.map((reference) => {
    const names = reference.kind === "photo" ? ["photo", "print"] : ["print"];
    return h(
      "figure",
      { key: reference.id },
      h(
        ".strip",
        {},
        names.map((name) => picture(reference, name, 736)),
      ),
      h("figcaption", {}, nameOf(reference), h("small", {}, `Design ${reference.design}`)),
    );
  });
  return h(".doubt", { key }, views, h(".grow", {}, h("p", {}, why), h(".bar", {}, actions)));
}
