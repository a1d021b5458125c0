// The library's records, and the pieces that its screens share.

import { send, url } from "../core/api.js";
import { button } from "../core/controls.js";
import { tell } from "../core/messages.js";
import { h, redraw } from "../core/view.js";

/** @import { Screen } from "../core/screen.js" */
/** @import { Child } from "../core/view.js" */

/** @typedef {Api.ReferenceSummary} ReferenceSummary */
/** @typedef {Api.DesignName} Name */
/** @typedef {Api.Listing} Listing */
/** @typedef {Api.Change} LoggedChange */
/** @typedef {Api.Whole} Whole */

/** How many rows the server sends at a time. */
const PAGE = 60;
/** The hashes of originals that the server could not show. @type {Set<string>} */
const unreadable = new Set();

/** @type {Record<string, string>} */
const ACTIONS = {
  upgrade: "Upgraded",
  add: "Added",
  update: "Filled in",
  skip: "Skipped",
  edit: "Edited",
  outline: "Outlined",
  tag: "Tagged",
  upper: "Changed an upper",
  review: "Reviewed",
  merge: "Merged",
  split: "Split off",
  undo: "Undid",
  remove: "Removed",
  discard: "Discarded",
  weights: "Changed the weights",
  notice: "Noticed",
};

/** @param {LoggedChange} change */
export function whatWasDone({ action }) {
  return ACTIONS[action] ?? action;
}

/** @param {ReferenceSummary} reference */
export function nameOf({ label }) {
  return label;
}

/**
 * Say what was done, and offer to take it back.
 * @param {string} news
 * @param {number | null} change
 * @param {() => unknown} reload
 */
export function tellWithUndo(news, change, reload) {
  async function undo() {
    await send("POST", `changes/${change}/undo`);
    tell("Undone.");
    await reload();
  }
  tell(news, change ? button("Undo", undo) : null);
}

/**
 * @param {ReferenceSummary} reference
 * @param {string} name "photo", "depth" or "print"
 * @param {number} size
 */
export function picture({ id, slot }, name, size) {
  // The slot changes with the pictures, so a corrected outline shows at once.
  const src = url(`references/${id}/${name}`, { size, slot });
  return h("img", { key: name, loading: "lazy", src, alt: "" });
}

/**
 * @param {string} sha256
 * @param {number} size
 */
export function original(sha256, size) {
  const src = url(`originals/${sha256}`, { size });
  if (unreadable.has(sha256)) return h("span.muted", { key: "none" }, "No picture");
  const onerror = () => unreadable.add(sha256) && redraw();
  return h("img", { key: sha256, loading: "lazy", src, alt: "", onerror });
}

/** @param {ReferenceSummary} reference */
export function thumbnails(reference) {
  const names = reference.kind === "photo" ? ["photo", "print"] : ["print"];
  return h(
    ".thumbs",
    {},
    names.map((name) => picture(reference, name, 240)),
  );
}

/**
 * A page of its own, below the library.
 * @param {string} title
 * @param {Child[]} content
 */
export function subpage(title, ...content) {
  const back = h("a", { href: "#/library" }, "Back to the library");
  return h(".page", {}, h(".bar", {}, h("h1.grow", {}, title), back), content);
}

/**
 * @param {string[]} headings
 * @param {Child} rows
 */
export function table(headings, rows) {
  const cells = headings.map((heading) => h("th", {}, heading));
  return h("table", {}, h("tr", {}, cells), rows);
}

/**
 * A long list that is fetched a page at a time.
 * @template Row
 */
export class GrowingList {
  /** @type {Row[]} */
  rows = [];
  #hasMore = false;

  /**
   * @param {Screen} screen
   * @param {string} path
   * @param {Record<string, boolean | string>} [query]
   */
  constructor(screen, path, query = {}) {
    /** @type {(offset: number) => Promise<Row[]>} */
    this.fetch = (offset) => screen.get(path, { ...query, offset });
  }

  /** @param {number} [least] how many rows to have, if there are so many */
  async load(least = this.rows.length) {
    const rows = [];
    do {
      const page = await this.fetch(rows.length);
      rows.push(...page);
      this.#hasMore = page.length === PAGE;
    } while (this.#hasMore && rows.length < least);
    this.rows = rows;
  }

  moreButton() {
    return this.#hasMore && button("Show more", () => this.load(this.rows.length + PAGE));
  }
}
