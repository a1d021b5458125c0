// Putting a mistake right: a photo, a mark or a search is withdrawn, and can be restored.

import { send } from "../core/api.js";
import { button, field } from "../core/controls.js";
import { ask } from "../core/dialogs.js";
import { settled } from "../core/saving.js";
import { h } from "../core/view.js";

/** @import { Screen } from "../core/screen.js" */
/** @import { Case, Mark, MarkSummary, SearchSummary } from "./records.js" */

/**
 * @typedef {object} Item
 * @property {"photo" | "mark" | "search"} kind
 * @property {number} id
 */

const PATHS = { photo: "photos", mark: "marks", search: "searches" };
const GOES_WITH_IT = {
  photo: "Its marks and their searches go with it. ",
  mark: "Its searches go with it. ",
  search: "",
};

/**
 * @param {Screen} screen
 * @param {Item} item
 * @param {string} reason
 */
export async function withdraw(screen, { kind, id }, reason) {
  await settled();
  await send("POST", `${PATHS[kind]}/${id}/withdraw`, { body: { note: reason } });
  await screen.refresh();
}

/**
 * @param {Screen} screen
 * @param {Item} item
 * @param {string} name
 */
export function askToWithdraw(screen, item, name) {
  const effect = "It is left out of reports from now on, stays in the log, and can be restored.";
  return ask({
    title: `Withdraw ${name}?`,
    body: [
      h("p", {}, GOES_WITH_IT[item.kind], effect),
      field("Reason, for the log", h("input", { name: "reason", required: true })),
    ],
    confirm: "Withdraw",
    submit: ({ reason }) => withdraw(screen, item, reason),
  });
}

/**
 * Says why a mark or a search is withdrawn, and offers to restore whatever took it along.
 * @param {Screen} screen
 * @param {Case} record
 * @param {Mark | MarkSummary | SearchSummary} subject
 */
export function withdrawnView(screen, record, subject) {
  if (!subject.withdrawn) return null;
  const { kind, id } = causeOf(record, subject);
  async function restore() {
    await send("POST", `${PATHS[kind]}/${id}/restore`);
    await screen.refresh();
  }
  return h(
    ".notice",
    {},
    h("span.grow", {}, `Withdrawn, and left out of reports: ${subject.withdrawn}`),
    button(`Restore the ${kind}`, restore),
  );
}

/**
 * @param {Case} record
 * @param {Mark | MarkSummary | SearchSummary} subject
 * @returns {Item}
 */
function causeOf(record, subject) {
  if ("photo_id" in subject) {
    const photo = record.photos.find(({ id }) => id === subject.photo_id);
    return photo?.withdrawn ? { kind: "photo", id: photo.id } : { kind: "mark", id: subject.id };
  }
  const mark = record.marks.find(({ id, withdrawn }) => withdrawn && subject.mark_ids.includes(id));
  return mark ? causeOf(record, mark) : { kind: "search", id: subject.id };
}
