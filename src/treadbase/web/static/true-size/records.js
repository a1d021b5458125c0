// A comparison with one shoe, as the server sends it. Points are in an original picture's pixels.

import { send } from "../core/api.js";
import { keep, stored } from "../core/store.js";
import { day } from "../core/words.js";

/** @import { Screen } from "../core/screen.js" */

/** @typedef {Api.ComparedPicture} Picture */
/** @typedef {Api.LaidImpression} Impression */
/** @typedef {Api.Fit} Fit */
/** @typedef {Api.NewMarker} NewMarker */
/** @typedef {Api.Marker} Marker */
/** @typedef {Api.ToldLength} Length */
/** @typedef {Api.LevelChoice} LevelChoice */
/** @typedef {Api.ShoeConclusion} ShoeConclusion */
/** @typedef {Api.Workings} Workings */
/** @typedef {Api.ShoeComparison} Listed */

export const MOST_IMPRESSIONS = 4;

/** One comparison on a screen: its record, and the way to change it. */
export class Comparison {
  /** They outlast their dialog, so that one can look again. @type {string | null} */
  draftReasons = null;

  /**
   * @param {Screen} screen
   * @param {number} caseId
   * @param {number | string} number
   */
  constructor(screen, caseId, number) {
    this.screen = screen;
    this.caseId = caseId;
    this.path = `cases/${caseId}/comparisons/${number}`;
  }

  /** @returns {Workings} */
  get workings() {
    return stored(this.path);
  }

  /** @returns {Picture[]} */
  get pictures() {
    return [this.workings.mark, ...this.workings.impressions];
  }

  /**
   * Each change is stored at once. A refused one may have met a colleague's, which then shows.
   * @param {string} method
   * @param {string} part of the comparison's path
   * @param {unknown} [body]
   */
  async change(method, part, body) {
    try {
      keep(this.path, await send(method, this.path + part, { body }));
    } finally {
      await this.screen.refresh();
    }
  }
}

/** @param {Impression} impression */
export function titleOf({ label, date }) {
  return date ? `${day(date)} · ${label}` : label;
}
