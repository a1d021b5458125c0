// Signed notes. Each person types in an entry of their own, so there is nothing to merge.

import { withValue } from "../core/controls.js";
import { change, current, hurry } from "../core/saving.js";
import { examiner, identify } from "../core/session.js";
import { stored } from "../core/store.js";
import { h } from "../core/view.js";
import { when } from "../core/words.js";
import { MOST_NOTE_LETTERS } from "./records.js";

/** @import { Part } from "../core/saving.js" */
/** @import { Properties } from "../core/view.js" */

/** @typedef {Api.Entry} Entry */
/** @typedef {Part<string> & { entries: (record: any) => Entry[] }} OwnEntry */

/**
 * The user's own entry among some. It can clash only with their typing in another window.
 * @param {Pick<OwnEntry, "path" | "name" | "about" | "put" | "entries">} notes
 * @returns {OwnEntry}
 */
export function ownEntry(notes) {
  const get = (/** @type {any} */ record) => notes.entries(record).find(isOwn)?.text ?? "";
  return { ...notes, typed: true, get };
}

/**
 * Colleagues' entries come below the box, so that their arrival does not move it.
 * @param {OwnEntry} part
 * @param {Properties} properties of the box
 */
export function notesView(part, properties) {
  const box = h("textarea", {
    maxLength: MOST_NOTE_LETTERS,
    value: current(part),
    oninput: withValue((text) => change(part, text, { gesture: "typing" })),
    onblur: hurry,
    // Until there is a name, it is not known which entry is the user's.
    readOnly: !examiner(),
    onclick: identify,
    ...properties,
  });
  const others = part.entries(stored(part.path)).filter((entry) => !isOwn(entry));
  return [box, h(".entries", {}, others.map(entryView))];
}

/** @param {Entry} entry */
export function entryView({ authors, text, at }) {
  const signature = authors.join(" and ");
  return h(
    "blockquote.entry",
    { key: signature },
    text,
    h("small", {}, `${signature}, ${when(at)}`),
  );
}

/** @param {Entry} entry */
function isOwn({ authors }) {
  return authors.includes(examiner());
}
