// Go through links, with their two ends aligned, and confirm or reject each.

import { notesView } from "../cases/notes.js";
import { send } from "../core/api.js";
import { button, empty, withValue } from "../core/controls.js";
import { change, current, hurry, saveState, settled } from "../core/saving.js";
import { keep, stored } from "../core/store.js";
import { h, redrawNow } from "../core/view.js";
import { sentence, when } from "../core/words.js";
import { AlignedPictures } from "./aligned.js";
import { circumstancesOf, decisionTag, doubtTag, endLink, partsOf, titleOf } from "./records.js";

/** @import { Screen } from "../core/screen.js" */
/** @import { End, Link, LinkDecision } from "./records.js" */

const MODES = { beside: "Side by side", overlay: "Overlay", blink: "Blink" };
const BLINK_MS = 450;
const PAGE = 100;
const ROUTES = {
  direct: "The two were compared directly.",
  library:
    "Their searches of the library lead the same way. They may show different parts of the sole.",
  both: "The two are like each other, and their searches of the library lead the same way.",
};
/** @type {Record<LinkDecision, [title: string, advice: string]>} */
const EMPTY = {
  proposed: [
    "No links are waiting",
    "Each new mark and known shoe is compared with every open mark. What stands out comes here.",
  ],
  confirmed: ["No confirmed links", "Links that an examiner confirms are kept here."],
  rejected: ["No rejected links", "Links that an examiner rejects are kept here."],
};

/**
 * @param {Screen} screen
 * @param {LinkDecision} listed which links to list
 */
export async function linksScreen(screen, listed) {
  const judging = new Judging(screen, listed);
  const wanted = Number(screen.query.get("link"));
  if (wanted) await judging.include(wanted);
  await judging.list();
  screen.whenRefreshed(() => judging.list());
  screen.keys = judging.keys();
  return () => judging.view();
}

class Judging {
  /** In the order of their arrival, so that no row moves under the pointer. @type {number[]} */
  #ids = [];
  /** Those that have been shown stay in the list, however they are decided. @type {Set<number>} */
  #visited = new Set();
  /** @type {number | undefined} */
  #id;
  /** The alignment that the pictures were fetched at. */
  #pictured = "";
  #limit = PAGE;
  #hasMore = false;
  #mode = "beside";
  #opacity = 0.5;
  #blinkedOn = false;

  /**
   * @param {Screen} screen
   * @param {LinkDecision} listed
   */
  constructor(screen, listed) {
    this.screen = screen;
    this.listed = listed;
    this.pictures = new AlignedPictures(screen);
    screen.every(BLINK_MS, () => {
      this.#blinkedOn = !this.#blinkedOn;
      if (this.#mode === "blink") redrawNow();
    });
  }

  /**
   * Start at one link, whichever list it is in by now.
   * @param {number} id
   */
  async include(id) {
    await this.screen.watch(`links/${id}`);
    this.#select(id);
  }

  async list() {
    const limit = this.#limit;
    /** @type {Link[]} */
    const links =
      this.listed === "proposed"
        ? (await this.screen.get("inbox", { limit })).links
        : await this.screen.get("links", { decision: this.listed, limit });
    this.#hasMore = links.length === limit;
    for (const link of links) {
      const path = `links/${link.id}`;
      this.screen.held.add(path);
      if (link.revision >= (stored(path)?.revision ?? 0)) keep(path, link);
    }
    const wanted = new Set([...links.map(({ id }) => id), ...this.#visited]);
    this.#ids = [...new Set([...this.#ids, ...wanted])].filter(
      (id) => wanted.has(id) && !this.screen.gone.has(`links/${id}`),
    );
    if (this.#id === undefined) this.#select(this.#ids[0]);
  }

  /** @returns {Screen["keys"]} */
  keys() {
    const modes = Object.keys(MODES).map((mode, index) => [index + 1, () => this.#setMode(mode)]);
    return {
      ...Object.fromEntries(modes),
      0: () => this.pictures.camera.fit(),
      j: () => this.#step(1),
      k: () => this.#step(-1),
      c: (event) => event.repeat || this.#decide("confirmed"),
      x: (event) => event.repeat || this.#decide("rejected"),
      n: () => document.querySelector("textarea")?.focus(),
    };
  }

  view() {
    if (this.#id === undefined) return empty(...EMPTY[this.listed]);
    const link = this.#link;
    if (alignmentOf(link) !== this.#pictured) this.#showPictures();
    const more = button("Show more", () => this.#listMore(), { style: ".wide" });
    const rows = this.#ids.map((id) => this.#rowView(stored(`links/${id}`)));
    return h(
      ".work.comparing",
      {},
      h(".results", {}, h(".candidates", {}, rows, this.#hasMore && more)),
      link
        ? [this.#stageView(link), h("aside", {}, factsView(link), this.#decisionView(link))]
        : empty(
            "This link is gone",
            "One of its two sides was purged, or was corrected and is no longer like the other.",
          ),
    );
  }

  /** The link that is showing, unless it has been purged. @returns {Link | undefined} */
  get #link() {
    const path = `links/${this.#id}`;
    return this.screen.gone.has(path) ? undefined : stored(path);
  }

  #listMore() {
    this.#limit += PAGE;
    return this.list();
  }

  /** @param {number | undefined} id */
  #select(id) {
    if (id === undefined) return;
    hurry();
    this.screen.watched.delete(`links/${this.#id}`);
    this.screen.watched.add(`links/${id}`);
    this.#id = id;
    this.#visited.add(id);
    this.screen.remember({ link: id });
    this.#showPictures();
  }

  #showPictures() {
    const ends = this.#link?.ends ?? [];
    this.#pictured = alignmentOf(this.#link);
    this.pictures.show(ends.map(({ mark }) => `links/${this.#id}/pictures/${mark}`));
  }

  /** @param {number} rows */
  #step(rows) {
    this.#select(this.#ids[this.#ids.indexOf(this.#id ?? -1) + rows]);
    redrawNow();
    this.pictures.canvas(0).focus({ preventScroll: true });
    document.querySelector(".candidate[aria-current]")?.scrollIntoView({ block: "nearest" });
  }

  /** @param {string} mode */
  #setMode(mode) {
    this.#mode = mode;
  }

  /** A link is not decided before its pictures can have been seen. */
  get #mayDecide() {
    return this.pictures.isLoaded || Boolean(this.pictures.failure);
  }

  /** @param {LinkDecision} decision takes it back, if it is the one that holds */
  #decide(decision) {
    if (!this.#link || this.#link.withdrawn || !this.#mayDecide) return;
    const part = partsOf(this.#link).decision;
    const stands = current(part) === decision;
    if (stands && this.#link.needs_look) return this.#decideAnew(this.#link);
    change(part, stands ? "proposed" : decision);
  }

  /** @param {Link} link */
  async #decideAnew({ id }) {
    const path = `links/${id}`;
    await settled();
    const query = { revision: stored(path).revision };
    await send("PUT", path, { body: { anew: true }, query }).finally(() => this.screen.refresh());
  }

  /** @param {Link} link */
  #rowView(link) {
    const parts = partsOf(link);
    const decision = current(parts.decision);
    const hasFailed = Object.values(parts).some((part) => saveState(part) === "failed");
    const about = h(
      ".about",
      {},
      link.ends.map(({ number }) => h("div", {}, h("strong", {}, number))),
      link.design && h("small.clip", {}, link.design),
      decision !== this.listed && decisionTag(decision),
      doubtTag(link),
      hasFailed && h("span.tag.bad", {}, "Not saved"),
    );
    return button(about, () => this.#select(link.id), {
      key: link.id,
      style: ".candidate",
      "aria-current": link.id === this.#id ? "true" : null,
      "aria-label": titleOf(link),
    });
  }

  /** @param {Link} link */
  #stageView(link) {
    const { pictures } = this;
    const isBeside = this.#mode === "beside";
    pictures.overlaid = { overlay: this.#opacity, blink: Number(this.#blinkedOn) }[this.#mode] ?? 0;
    const captions = isBeside ? link.ends.map(({ number }) => number) : [titleOf(link)];
    const panes = captions.map((caption, index) =>
      h(".pane", {}, pictures.canvas(index), h("span.tag.beneath", {}, caption)),
    );
    const modes = Object.entries(MODES).map(([mode, label], index) =>
      button(label, () => this.#setMode(mode), {
        shortcut: String(index + 1),
        "aria-pressed": mode === this.#mode,
      }),
    );
    const fit = button("Fit", () => pictures.camera.fit(), { shortcut: "0" });
    return h(
      ".stage",
      {},
      noticeView(link),
      h(".toolbar", { role: "toolbar" }, h(".segments", {}, modes), h("span.grow"), fit),
      h(".canvases", { "aria-busy": !this.#mayDecide }, panes),
      h(".status", {}, this.#statusView()),
    );
  }

  #statusView() {
    const { failure } = this.pictures;
    if (failure) {
      const again = button("Try again", () => this.#select(this.#id));
      return [h("span.bad", {}, `The pictures are missing. ${failure}`), again];
    }
    if (this.#mode !== "overlay") return "The two are turned, scaled and mirrored to lie alike.";
    const oninput = withValue((value) => {
      this.#opacity = Number(value);
    });
    const range = { type: "range", min: 0, max: 1, step: 0.05, value: this.#opacity, oninput };
    return h("label", {}, "Opacity ", h("input", range));
  }

  /** @param {Link} link */
  #decisionView(link) {
    const { note, decision } = partsOf(link);
    /**
     * @param {string} label
     * @param {LinkDecision} value
     * @param {string} shortcut
     */
    const decider = (label, value, shortcut) =>
      button(label, () => this.#decide(value), {
        shortcut,
        disabled: !this.#mayDecide,
        "aria-pressed": current(decision) === value && !link.needs_look,
      });
    return h(
      "fieldset.foot",
      { disabled: link.withdrawn },
      notesView(note, {
        key: link.id,
        rows: 3,
        placeholder: "Note (N)",
        "aria-label": "Note on this link",
      }),
      h(".pair", {}, decider("Confirm", "confirmed", "C"), decider("Reject", "rejected", "X")),
    );
  }
}

/** @param {Link | undefined} link */
function alignmentOf(link) {
  return String(
    link && [link.ends.map(({ mark }) => mark), link.score, link.outdated, link.needs_look],
  );
}

/** @param {Link} link */
function noticeView({ withdrawn, outdated, needs_look, decision, examiner }) {
  const notice = [
    withdrawn && "One of these is withdrawn, so the link does not count.",
    outdated && "One of these has been corrected. The score and the pictures are from before that.",
    needs_look &&
      `One of these was corrected after ${examiner} ${decision} the link. Decide it again.`,
  ].find(Boolean);
  return notice && h(".notice", {}, notice);
}

/** @param {Link} link */
function factsView({ ends, route, score, design, commonness, series, rulings }) {
  return h(
    ".settings",
    {},
    ends.map(endView),
    h("h3", {}, "Design"),
    h("p", {}, design ? `Like ${design}` : "No design in the library stands out for both."),
    commonness && h("p.commonness", {}, h("small", {}, "When the link was proposed"), commonness),
    h("h3", {}, "How they were compared"),
    h("p", {}, ROUTES[route], ` The link scores ${score.toFixed(1)}.`),
    h("p.muted", {}, "A link says that the design is similar, and not that the shoe is the same."),
    series && h("p", {}, h("a", { href: `#/series/${series}` }, "Open its series")),
    rulings.length > 0 && [h("h3", {}, "History"), rulings.map(rulingView).toReversed()],
  );
}

/**
 * Each holds the decision as it then stood, so one that only changed a note must not read as one.
 * @param {Link["rulings"][number]} ruling
 * @param {number} place
 * @param {Link["rulings"]} rulings
 */
function rulingView({ decision, note, examiner, at }, place, rulings) {
  const earlier = rulings.slice(0, place);
  const wrote = note !== (earlier.findLast((own) => own.examiner === examiner)?.note ?? "");
  const decided = !wrote || decision !== (earlier.at(-1)?.decision ?? "proposed");
  const done = decision === "proposed" ? "Took the decision back" : sentence(decision);
  return h(
    "p",
    {},
    decided ? done : "Noted",
    wrote && `: ${note || "nothing"}`,
    h("small", {}, `${examiner}, ${when(at)}`),
  );
}

/** @param {End} end */
function endView(end) {
  return h(
    ".end",
    {},
    h("h2", {}, endLink(end)),
    h("div", {}, circumstancesOf(end)),
    h("small", {}, end.label),
  );
}
