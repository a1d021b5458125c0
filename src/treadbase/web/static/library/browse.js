// Find references by words, patterns or likeness, and choose some to work on.

import { button, choice, dropZone, empty, withValue } from "../core/controls.js";
import { isActive, whenJobEnds } from "../core/jobs.js";
import { session } from "../core/session.js";
import { load, stored } from "../core/store.js";
import { h, redraw } from "../core/view.js";
import { count } from "../core/words.js";
import { patternPicker } from "../pattern-picker.js";
import { addDropped, addingButtons, imports, unfinishedUploads } from "./importing.js";
import { nameOf, thumbnails } from "./parts.js";
import { referencePanel } from "./reference.js";
import { selectionPanel } from "./selection.js";

/** @import { Screen } from "../core/screen.js" */
/** @import { Vocabulary } from "../pattern-picker.js" */
/** @import { ReferenceSummary } from "./parts.js" */

/** @typedef {Partial<typeof NO_FILTER>} Filter */
/** @typedef {Api.ReferencePage} Page */

const NO_FILTER = { text: "", kind: "", brand: "", pattern: "", source: "", design: "", like: "" };
const KINDS = { "": "Photos and prints", photo: "Photos", print: "Lab prints" };
const TYPING_MS = 200;
const REFRESH_MS = 4000;

/** What is listed and what is chosen. The filter is kept in the address, for a reload. */
export class Browser {
  filter = { ...NO_FILTER };
  offset = 0;
  /** @type {Page} */
  page = { references: [], total: 0, designs: 0, skipped: 0, doubts: 0, page: 0 };
  /** Changes whenever the list should start from its top again. */
  listing = 0;
  /** Whether the list is being held still, though the library has changed. */
  isBehind = false;
  /** @type {Map<number, ReferenceSummary>} */
  chosen = new Map();
  #requests = 0;
  #shown = "";

  /**
   * @param {Screen} screen
   * @param {Vocabulary} vocabulary
   */
  constructor(screen, vocabulary) {
    this.screen = screen;
    this.vocabulary = vocabulary;
    const given = Object.keys(NO_FILTER).map((name) => [name, screen.query.get(name) ?? ""]);
    Object.assign(this.filter, Object.fromEntries(given));
    this.offset = Math.max(0, Math.trunc(Number(screen.query.get("offset"))) || 0);
  }

  get isFiltered() {
    return Object.values(this.filter).some(Boolean);
  }

  /** The chosen reference, if there is just one. */
  get only() {
    return this.chosen.size === 1 ? [...this.chosen.values()][0] : undefined;
  }

  /** @param {Filter} changes */
  narrow(changes, offset = 0) {
    Object.assign(this.filter, { like: "" }, changes);
    this.offset = offset;
    return this.load();
  }

  /** @param {Filter} filter in place of all that is set now, to which Back returns */
  show(filter) {
    history.pushState(null, "", location.hash);
    return this.narrow({ ...NO_FILTER, ...filter });
  }

  /** @returns {Promise<void>} */
  async load() {
    this.screen.remember({ ...this.filter, offset: this.offset });
    const turn = ++this.#requests;
    const page = await this.#fetch();
    if (turn !== this.#requests) return;
    if (this.offset && !page.references.length) return this.narrow({});
    this.#adopt(page);
  }

  /** Take in others' changes, unless that would move the cards under someone's hand. */
  async catchUp() {
    if (this.filter.like || this.#shown !== this.#asked) return;
    const turn = this.#requests;
    const page = await this.#fetch();
    if (turn !== this.#requests) return;
    /** @param {Page} some */
    const order = (some) => some.references.map(({ id }) => id).join();
    if (this.chosen.size && order(page) !== order(this.page)) this.isBehind = true;
    else this.#adopt(page);
  }

  /**
   * @param {ReferenceSummary[]} references
   * @returns {Promise<unknown>} settles once a single choice has loaded
   */
  async choose(references) {
    this.chosen = new Map(references.map((reference) => [reference.id, reference]));
    this.screen.watched.clear();
    this.screen.gone.clear();
    this.screen.watched.add("imports");
    this.screen.remember({ reference: this.only?.id ?? null });
    redraw();
    return this.only && this.screen.watch(`references/${this.only.id}`);
  }

  /** After a change that regroups or removes references. */
  async reload() {
    await Promise.all([this.load(), this.screen.refresh()]);
  }

  get #asked() {
    return JSON.stringify([this.filter, this.offset]);
  }

  /** @returns {Promise<Page>} */
  async #fetch() {
    const { like, ...filter } = this.filter;
    if (!like) return this.screen.get("references", { ...filter, offset: this.offset });
    const path = `references/${Number(like)}`;
    this.screen.held.add(path);
    const [references] = await Promise.all([
      this.screen.get(`${path}/like`),
      load(path, this.screen.signal),
    ]);
    const { length } = references;
    return { references, total: length, designs: length, skipped: 0, doubts: 0, page: length };
  }

  /** @param {Page} page */
  #adopt(page) {
    if (this.#shown !== this.#asked) this.listing++;
    this.#shown = this.#asked;
    this.page = page;
    this.isBehind = false;
    for (const reference of page.references) {
      if (this.chosen.has(reference.id)) this.chosen.set(reference.id, reference);
    }
  }
}

/** @param {Screen} screen */
export async function browseScreen(screen) {
  const browser = new Browser(screen, await screen.get("patterns"));
  await Promise.all([browser.load(), screen.watch("imports")]);
  /** @type {string[]} */
  let brands = await screen.get("brands");
  whenJobEnds(async () => {
    brands = await screen.get("brands");
  }, screen.signal);
  const last = Number(screen.query.get("reference"));
  await browser.choose(browser.page.references.filter(({ id }) => id === last));
  screen.every(REFRESH_MS, () => browser.catchUp());
  whenJobEnds(() => browser.catchUp(), screen.signal);
  screen.keys = { "/": () => document.getElementById("library-filter")?.focus() };

  let showsPatterns = Boolean(browser.filter.pattern);
  let typing = 0;

  /** @param {string} text */
  function type(text) {
    browser.filter.text = text;
    clearTimeout(typing);
    typing = screen.after(TYPING_MS, () => browser.narrow({}));
  }

  function togglePatterns() {
    showsPatterns = !showsPatterns;
    return browser.filter.pattern && browser.narrow({ pattern: "" });
  }

  const toolbar = () =>
    h(
      ".toolbar",
      {},
      h("input.grow", {
        id: "library-filter",
        type: "search",
        value: browser.filter.text,
        maxLength: 1000,
        placeholder: "Brand, model, code, file or any field  ( / )",
        "aria-label": "Filter",
        oninput: withValue(type),
      }),
      choice(
        [...new Set(["", browser.filter.brand, ...brands])].map((name) => [
          name,
          name || "All brands",
        ]),
        browser.filter.brand,
        (brand) => browser.narrow({ brand }),
        { id: "library-brand", "aria-label": "Only one make" },
      ),
      choice(KINDS, browser.filter.kind, (kind) => browser.narrow({ kind }), {
        "aria-label": "Kind",
      }),
      button("Patterns", togglePatterns, { "aria-pressed": showsPatterns }),
      addingButtons(),
    );

  const patterns = () =>
    h(
      ".pattern-filter",
      {},
      patternPicker(browser.vocabulary, browser.filter.pattern, (pattern) =>
        browser.narrow({ pattern }),
      ),
      h("small", {}, "The model misses about a third of all tags, so try fewer as well."),
    );

  return () =>
    h(
      ".work",
      dropZone(addDropped),
      h(
        ".stage",
        {},
        toolbar(),
        unfinishedUploads(screen),
        h(".split", {}, showsPatterns && patterns(), grid(browser)),
        statusBar(browser),
      ),
      h("aside", {}, browser.only ? referencePanel(browser) : selectionPanel(browser)),
    );
}

/** @param {Browser} browser */
function grid(browser) {
  const cards = browser.page.references.map((reference) => card(browser, reference));
  return h(".grid", { key: browser.listing }, cards.length ? cards : nothing(browser));
}

/** @param {Browser} browser */
function nothing(browser) {
  if (browser.isFiltered) {
    const clear = button("Show everything", () => browser.show({}));
    return empty("Nothing fits", "Try fewer words or tags.", clear);
  }
  if (imports().some(isActive)) {
    return empty("Filling the library", "References show here as they are added.");
  }
  return empty(
    "The library is empty",
    `Add a folder of sole photos or lab prints, with its catalogue if it has one. ${
      session.may_purge ? "Or give a shop's address, and its soles are collected for you." : ""
    }`,
    h(".offers", {}, addingButtons({ files: false })),
    h("p", {}, h("a", { href: "#/start" }, "Or try the demo, or another lab's export")),
  );
}

/**
 * @param {Browser} browser
 * @param {ReferenceSummary} listed
 */
function card(browser, listed) {
  /** @type {ReferenceSummary | undefined} */
  const whole = stored(`references/${listed.id}`);
  const reference = whole && whole.revision >= listed.revision ? whole : listed;
  const isChosen = browser.chosen.has(listed.id);

  /** @param {MouseEvent} event */
  function press({ ctrlKey, metaKey, shiftKey }) {
    const others = [...browser.chosen.values()].filter(({ id }) => id !== listed.id);
    if (!(ctrlKey || metaKey || shiftKey)) return browser.choose([reference]);
    return browser.choose(isChosen ? others : [...others, reference]);
  }

  const name = nameOf(listed.likeness === null ? reference : listed);
  const label = [
    thumbnails(reference),
    h("strong", { title: `${name}\n${reference.file}` }, name),
    h("small", {}, `Design ${reference.design}`),
    listed.likeness !== null && h("small", {}, `Likeness ${listed.likeness.toFixed(2)}`),
    reference.doubt && h("span.tag.note", { title: reference.doubt }, "Doubtful"),
  ];
  return button(label, (event) => void press(event), {
    style: ".card",
    key: listed.id,
    "aria-pressed": isChosen,
  });
}

/** @param {Browser} browser */
function statusBar(browser) {
  const { filter, page, offset } = browser;
  const end = offset + page.references.length;
  const model = stored(`references/${filter.like}`)?.label ?? "it";
  const counts = filter.like
    ? `The ${count(page.designs, "design")} most like ${model}`
    : `${count(page.total, "reference")} in ${count(page.designs, "design")}`;
  /** @param {number} start */
  const turn = (start) => browser.narrow({}, Math.max(0, start));
  return h(
    ".status",
    {},
    h("span", {}, counts, filter.source && ` from ${filter.source}`),
    (filter.design || filter.like || filter.source) &&
      button("Show all designs", () => browser.show({})),
    browser.isBehind && button("The library has changed: refresh", () => browser.load()),
    h("span.grow"),
    page.doubts > 0 && h("a", { href: "#/library/doubts" }, `Check ${count(page.doubts, "doubt")}`),
    page.skipped > 0 && h("a", { href: "#/library/skipped" }, `Review ${page.skipped} skipped`),
    h("a", { href: "#/library/sources" }, "Sources"),
    h("a", { href: "#/library/history" }, "History"),
    page.total > page.page && [
      `${offset + 1}–${end}`,
      button("Previous", () => turn(offset - page.page), { disabled: !offset }),
      button("Next", () => turn(end), { disabled: end >= page.total }),
    ],
  );
}
