// The casework records that the server sends. tools/make_types.py writes `Api`.

/** @typedef {Api.Photo["role"]} Role */
/** @typedef {Api.CaseDetails["status"]} Status */
/** @typedef {Api.KeptSearch["scope"]} Scope */
/** @typedef {Api.Judgement["decision"]} Decision */
/** @typedef {[right: number, down: number, degrees: number, scale: number]} Nudge */
/** @typedef {Api.CaseDetails} Details */
/** @typedef {Api.CaseCounts} Counts */
/** @typedef {Api.Case} Case */
/** @typedef {Api.Account} Account */
/** @typedef {Api.Review} Review */
/** @typedef {Api.LogEntry} LogEntry */
/** @typedef {Api.Photo} Photo */
/** @typedef {Api.CaseMark} MarkSummary */
/** @typedef {Api.Conclusion} Conclusion */
/** @typedef {Api.PreparedMark} Mark */
/** @typedef {Api.KeptSearch} SearchSummary */
/** @typedef {[x: number, y: number, width: number, height: number]} Box */
/** @typedef {Omit<Api.KeptSearch, "agreement_box"> & { agreement_box: Box }} KeptSearch */
/** @typedef {Api.JudgedCandidate} Candidate */
/** @typedef {Api.FrozenName} Name */
/** @typedef {Api.FrozenPlacement} FrozenPlacement */

/** The longest note that the server takes. */
export const MOST_NOTE_LETTERS = 50_000;
export const MOST_LINE_LETTERS = 300;
/** Without a limit, a browser's date field takes years of six digits. */
export const LAST_DAY = "9999-12-31";

/**
 * Where a case is kept in the store.
 * @param {number | string} id
 */
export function casePath(id) {
  return `cases/${id}?brief=true`;
}

/**
 * The address of a case, or of something in it.
 * @param {number | string | null} id
 * @param {(number | string)[]} rest
 */
export function addressOf(id, ...rest) {
  return ["#/cases", id, ...rest].join("/");
}

/**
 * "Mark 2" for the second of several on a photo, and nothing for the only one.
 * @param {MarkSummary | Mark} mark
 */
export function whichMark({ name, label }) {
  return label.slice(name.length).replace(/^, mark/, "Mark");
}

/**
 * The marks from the scene that are not withdrawn.
 * @param {Case} record
 */
export function standingMarks({ marks }) {
  return marks.filter(({ role, withdrawn }) => role === "mark" && !withdrawn);
}

/**
 * The fields of a case whose findings have just changed, until the server sends it again.
 * @param {Case} record
 */
export function lapse({ review, lapsed_review }) {
  return { review: null, lapsed_review: review ?? lapsed_review };
}
