// Links and series as the server sends them, and the words for them.

import { ownEntry } from "../cases/notes.js";
import { addressOf } from "../cases/records.js";
import { send } from "../core/api.js";
import { h } from "../core/view.js";
import { day, sentence } from "../core/words.js";

/** @import { OwnEntry } from "../cases/notes.js" */
/** @import { Part } from "../core/saving.js" */

/** @typedef {Api.Link["decision"]} LinkDecision */
/** @typedef {Api.End} End */
/** @typedef {Api.Link} Link */
/** @typedef {Api.Alert} Alert */
/** @typedef {Api.Inbox} Inbox */
/** @typedef {Api.Series} Series */

/** @type {Record<LinkDecision, string>} */
const TAG_STYLES = { proposed: ".note", confirmed: ".good", rejected: "" };

/** @param {LinkDecision} decision */
export function decisionTag(decision) {
  return h(`span.tag${TAG_STYLES[decision]}`, {}, sentence(decision));
}

/** @param {Link} link */
export function doubtTag({ needs_look }) {
  return needs_look && [" ", h("span.tag.note", {}, "Needs another look")];
}

/**
 * @param {number} id
 * @param {LinkDecision} decision chooses the list that it is shown in
 */
export function addressOfLink(id, decision) {
  return `#/inbox/${decision}?link=${id}`;
}

/** @param {Link} link */
export function titleOf({ ends }) {
  return ends.map(({ number }) => number).join(" and ");
}

/** "Burglary · 3 Mar 2030 · Mill Lane", of what is given. @param {End} end */
export function circumstancesOf({ details: { offence, date, place } }) {
  return [offence, date && day(date), place].filter(Boolean).join(" · ");
}

/** @param {End} end */
export function endLink(end) {
  return h("a", { href: addressOf(end.case) }, end.number);
}

/**
 * Each is saved by itself, so that one examiner's note and another's decision both hold.
 * @param {Link} link
 * @returns {{ decision: Part<LinkDecision>, note: OwnEntry }}
 */
export function partsOf(link) {
  const path = `links/${link.id}`;
  /**
   * @param {"decision" | "note"} name
   * @returns {Part<any>}
   */
  const part = (name) => ({
    path,
    name,
    about: `the ${name} on the link between ${titleOf(link)}`,
    get: (record) => record[name],
    put: ({ revision }, value, { signal }) =>
      send("PUT", path, { body: { [name]: value }, query: { revision }, signal }),
  });
  return {
    decision: { ...part("decision"), describe: sentence },
    note: ownEntry({ ...part("note"), entries: (record) => record.entries }),
  };
}
