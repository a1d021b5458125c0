// Go through a search's candidates, and judge each.

import { notesView } from "../cases/notes.js";
import { addressOf } from "../cases/records.js";
import { askToWithdraw, withdrawnView } from "../cases/withdrawing.js";
import { send } from "../core/api.js";
import { button, choice, empty, withValue } from "../core/controls.js";
import { change, current, hurry } from "../core/saving.js";
import { stored } from "../core/store.js";
import { h, redrawNow } from "../core/view.js";
import { clamp } from "../core/viewer.js";
import { count, sentence, when } from "../core/words.js";
import { addressOfLink } from "../links/records.js";
import { candidateDetails, candidateRow, isMirrored } from "./candidates.js";
import { CompareCanvas } from "./canvas.js";
import { judgementOf, NO_NUDGE } from "./judgements.js";

/** @import { Case, Decision, Nudge, KeptSearch } from "../cases/records.js" */
/** @import { Screen } from "../core/screen.js" */

const MODES = {
  beside: "Side by side",
  overlay: "Overlay",
  agreement: "Agreement",
  relief: "Relief",
};
/**
 * Each moves by pixels of the screen, turns by degrees, or grows by a share.
 * @type {{ sign: string, name: string, key: string, by: Nudge }[]}
 */
const NUDGES = [
  { sign: "←", name: "left", key: "shift+arrowleft", by: [-2, 0, 0, 0] },
  { sign: "→", name: "right", key: "shift+arrowright", by: [2, 0, 0, 0] },
  { sign: "↑", name: "up", key: "shift+arrowup", by: [0, -2, 0, 0] },
  { sign: "↓", name: "down", key: "shift+arrowdown", by: [0, 2, 0, 0] },
  { sign: "↺", name: "anticlockwise", key: "[", by: [0, 0, -0.5, 0] },
  { sign: "↻", name: "clockwise", key: "]", by: [0, 0, 0.5, 0] },
  { sign: "−", name: "smaller", key: ",", by: [0, 0, 0, -0.01] },
  { sign: "+", name: "larger", key: ".", by: [0, 0, 0, 0.01] },
];
/** @type {ScrollIntoViewOptions & { container: string }} */
const WITHIN_THE_LIST = { block: "nearest", container: "nearest" };
const NUDGED_SIZE = { least: 0.5, most: 2 };

/**
 * @param {Screen} screen
 * @param {() => Case} theCase
 * @param {number} id the search's
 */
export async function compareScreen(screen, theCase, id) {
  /** @type {KeptSearch} */
  const search = await screen.watch(`searches/${id}`, () => theCase().log.length);
  const compare = new Compare(screen, theCase, search);
  if (!search.candidates.length) return () => compare.emptyView();
  const rank = clamp(
    Math.floor(Number(screen.query.get("candidate"))) || 1,
    1,
    search.candidates.length,
  );
  await compare.select(rank);
  screen.keys = compare.keys();
  // In a small or zoomed window, the pictures lie below the list.
  screen.after(0, () => document.querySelector(".stage")?.scrollIntoView({ block: "nearest" }));
  return () => compare.view();
}

class Compare {
  #rank = 1;
  #markNumber = 0;

  /**
   * @param {Screen} screen
   * @param {() => Case} theCase
   * @param {KeptSearch} search
   */
  constructor(screen, theCase, search) {
    this.screen = screen;
    this.theCase = theCase;
    this.path = `searches/${search.id}`;
    this.canvas = new CompareCanvas(screen, search, () => this.#nudge);
  }

  /**
   * @param {number} rank
   * @param {number} [markNumber]
   */
  select(rank, markNumber) {
    const candidate = this.#search.candidates[rank - 1];
    if (!candidate) return;
    hurry();
    this.#rank = rank;
    // Marks that a search found in one photo may be of different shoes, each with its own design.
    const wereFound = this.#search.marks.length > this.#search.mark_ids.length;
    this.#markNumber = markNumber ?? (wereFound ? candidate.mark : this.#markNumber);
    this.screen.remember({ candidate: rank > 1 ? rank : null });
    const shown = this.canvas.show(candidate, this.#markNumber);
    redrawNow();
    document.querySelector(".candidate[aria-current]")?.scrollIntoView(WITHIN_THE_LIST);
    return shown;
  }

  /** @returns {Screen["keys"]} */
  keys() {
    const { settings } = this.canvas;
    const modes = Object.keys(MODES).map((mode, index) => [index + 1, () => this.#set({ mode })]);
    return {
      ...Object.fromEntries(modes),
      ...Object.fromEntries(NUDGES.map(({ key, by }) => [key, () => this.#nudgeBy(by)])),
      0: () => this.canvas.camera.fit(),
      j: () => this.#step(1),
      k: () => this.#step(-1),
      s: (event) => event.repeat || this.#decide("shortlisted"),
      x: (event) => event.repeat || this.#decide("excluded"),
      n: () => document.querySelector("textarea")?.focus(),
      r: () => this.#setNudge(NO_NUDGE),
      b: () => this.#set({ mode: "overlay", blink: !settings.blink }),
    };
  }

  view() {
    const search = this.#search;
    const rows = search.candidates.map((candidate) =>
      candidateRow(
        search,
        candidate,
        candidate.rank === this.#rank,
        () => void this.select(candidate.rank),
      ),
    );
    const details = candidateDetails(search, this.#candidate, this.#placement);
    return h(
      ".work.comparing",
      {},
      h(".results", {}, this.#verdictView(), h(".candidates", {}, rows)),
      h(
        ".stage",
        {},
        withdrawnView(this.screen, this.theCase(), search),
        this.#toolbarView(),
        this.canvas.view(this.#placement),
        h(".status", {}, this.#statusView()),
      ),
      h(
        "aside.narrow",
        {},
        h(".settings", {}, details, this.#linkView(), this.#nudgeView()),
        this.#judgementView(),
      ),
    );
  }

  emptyView() {
    return h(
      ".work",
      {},
      h(".results", {}, this.#verdictView()),
      h(
        ".stage",
        {},
        withdrawnView(this.screen, this.theCase(), this.#search),
        empty("No candidates", "There is nothing to compare with this mark."),
      ),
    );
  }

  /** @returns {KeptSearch} */
  get #search() {
    return stored(this.path);
  }

  get #candidate() {
    return this.#search.candidates[this.#rank - 1];
  }

  get #placement() {
    return this.#candidate.placements[this.#markNumber];
  }

  get #judgement() {
    return judgementOf(this.#search, this.#rank);
  }

  get #nudge() {
    return current(this.#judgement.nudges)[this.#markNumber];
  }

  /**
   * A button that kept the focus would look pressed for the next candidate too.
   * @param {number} ranks
   */
  #step(ranks) {
    this.canvas.markPane.canvas.focus({ preventScroll: true });
    return this.select(this.#rank + ranks);
  }

  /** @param {Partial<CompareCanvas["settings"]>} values */
  #set(values) {
    Object.assign(this.canvas.settings, values);
  }

  /** @param {Decision} decision takes it back, if it is the one that holds */
  #decide(decision) {
    const part = this.#judgement.decision;
    if (!this.#search.withdrawn) change(part, current(part) === decision ? "open" : decision);
  }

  /** @param {Nudge} by */
  #nudgeBy([right, down, degrees, growth]) {
    const [x, y, turned, size] = this.#nudge;
    const { scale } = this.canvas.camera;
    const clockwise = isMirrored(this.#placement) ? -1 : 1;
    const grown = clamp(size + growth, NUDGED_SIZE.least, NUDGED_SIZE.most);
    const moved = [x + right / scale, y + down / scale, turned + degrees * clockwise, grown];
    // Rounded, so that a nudge and its opposite leave nothing to report.
    this.#setNudge(
      /** @type {Nudge} */ (moved.map((value) => Number(value.toFixed(2)))),
      "nudging",
    );
  }

  /**
   * @param {Nudge} nudge
   * @param {string} [gesture]
   */
  #setNudge(nudge, gesture) {
    const part = this.#judgement.nudges;
    if (!this.#search.withdrawn)
      change(part, current(part).with(this.#markNumber, nudge), { gesture });
  }

  #verdictView() {
    const { id, number, case_id, mark_ids, verdict, candidates, searched, at, notes, withdrawn } =
      this.#search;
    const region = addressOf(
      case_id,
      "marks",
      mark_ids[this.#markNumber] ?? mark_ids[0],
      "outline",
    );
    const withdraw = () => askToWithdraw(this.screen, { kind: "search", id }, `search ${number}`);
    return h(
      ".verdict",
      {},
      h("strong", {}, verdict),
      h("small", {}, `${count(candidates.length, "candidate")} of ${searched} · ${when(at)}`),
      this.#search.outdated &&
        h("small.warn", {}, "The mark has been corrected since. Search it again."),
      notes.map((text) => h("small.warn", {}, text)),
      h(
        ".actions",
        {},
        h("a", { href: region }, "Search another region"),
        !withdrawn && button("Withdraw…", withdraw, { style: ".quiet" }),
      ),
    );
  }

  #toolbarView() {
    const { settings, camera } = this.canvas;
    const modes = Object.entries(MODES).map(([mode, label], index) =>
      button(label, () => this.#set({ mode }), {
        shortcut: String(index + 1),
        "aria-pressed": mode === settings.mode,
      }),
    );
    const fit = button("Fit", () => camera.fit(), { shortcut: "0" });
    return h(".toolbar", { role: "toolbar" }, h(".segments", {}, modes), h("span.grow"), fit);
  }

  #statusView() {
    const { settings, failure } = this.canvas;
    const { mode, blink } = settings;
    const { photo, depth } = this.#candidate.pictures;
    if (failure) {
      const again = button("Try again", () => this.select(this.#rank, this.#markNumber));
      return [h("span.bad", {}, `The candidate's pictures are missing. ${failure}`), again];
    }
    if (mode === "relief") {
      return depth
        ? [this.#rangeView("Light", "light", 360, 5), "The relief is predicted, not measured."]
        : "Only a photo has a predicted relief.";
    }
    const pictures = ["print", "photo"].map((picture) =>
      button(sentence(picture), () => this.#set({ picture }), {
        "aria-pressed": settings.picture === picture,
      }),
    );
    return [
      photo && h(".segments", {}, pictures),
      mode === "overlay" && [
        this.#rangeView("Opacity", "opacity", 1, 0.05),
        button("Blink", () => this.#set({ blink: !blink }), {
          shortcut: "B",
          "aria-pressed": blink,
        }),
      ],
      mode === "agreement" && [
        h("span.key", {}, "Agrees", h("span.legend")),
        this.#placement.contradiction
          ? h("span.key", {}, "Contradicts", h("span.legend.against"))
          : "Not checked for contradiction.",
      ],
    ];
  }

  /**
   * @param {string} label
   * @param {"opacity" | "light"} name
   * @param {number} max
   * @param {number} step
   */
  #rangeView(label, name, max, step) {
    const oninput = withValue((value) => this.#set({ [name]: Number(value) }));
    const value = this.canvas.settings[name];
    return h(
      "label",
      {},
      `${label} `,
      h("input", { type: "range", min: 0, max, step, value, oninput }),
    );
  }

  #linkView() {
    const { mark_ids, withdrawn } = this.#search;
    const { mark_id: other, linkable } = this.#candidate;
    const propose = async () => {
      const marks = [mark_ids[this.#markNumber] ?? mark_ids[0], other];
      const { id, decision } = await send("POST", "links", { body: { marks } });
      this.screen.go(addressOfLink(id, decision));
    };
    return linkable && !withdrawn && button("Propose a link", propose);
  }

  #nudgeView() {
    const { marks, withdrawn } = this.#search;
    const disabled = Boolean(withdrawn);
    /** @type {[string, string][]} */
    const options = marks.map(({ name }, number) => [String(number), `${number + 1}. ${name}`]);
    /** @param {string} number */
    const showMark = (number) => {
      this.select(this.#rank, Number(number));
      this.canvas.markPane.canvas.focus();
    };
    const buttons = NUDGES.map(({ sign, name, key, by }) =>
      button(sign, () => this.#nudgeBy(by), {
        title: `${sentence(name)} (${key})`,
        "aria-label": `Nudge ${name}`,
        disabled,
      }),
    );
    return [
      marks.length > 1 && [
        h("h3", {}, "Mark"),
        choice(options, String(this.#markNumber), showMark, {
          className: "wide",
          "aria-label": "Mark shown",
        }),
      ],
      h(
        "h3",
        {},
        "Nudge",
        button("Reset", () => this.#setNudge(NO_NUDGE), { style: ".quiet", disabled }),
      ),
      h(".segments.wide", {}, buttons),
      h(
        "details",
        {},
        h("summary", {}, "How the mark was prepared"),
        h(
          "ol.steps",
          {},
          marks[this.#markNumber].steps.map((text) => h("li", {}, text)),
        ),
      ),
    ];
  }

  #judgementView() {
    const { note, decision } = this.#judgement;
    const { judged_by } = this.#candidate;
    /**
     * @param {string} label
     * @param {Decision} value
     * @param {string} shortcut
     */
    const decider = (label, value, shortcut) =>
      button(label, () => this.#decide(value), {
        shortcut,
        "aria-pressed": current(decision) === value,
      });
    return h(
      "fieldset.foot",
      { disabled: Boolean(this.#search.withdrawn) },
      judged_by && h("small", {}, `Last changed by ${judged_by}`),
      // Each candidate has its own box, so that Ctrl+Z cannot bring in another's note.
      notesView(note, {
        key: this.#rank,
        rows: 3,
        placeholder: "Note (N)",
        "aria-label": "Note on this candidate",
      }),
      h(".pair", {}, decider("Shortlist", "shortlisted", "S"), decider("Exclude", "excluded", "X")),
    );
  }
}
