// What a click does on a comparison's pictures: measure, place a marker, or pair points.

import { choice, field } from "../core/controls.js";
import { ask } from "../core/dialogs.js";
import { h, redraw } from "../core/view.js";
import { count } from "../core/words.js";

/** @import { Point } from "../core/viewer.js" */
/** @import { Comparison, Marker, Picture } from "./records.js" */

/** @typedef {{ on: number, point: Point }} Click */

export const TOOLS = { pan: "Pan", measure: "Measure", marker: "Marker", align: "Align" };
export const FEATURES = { wear: "Wear", damage: "Damage", difference: "A difference" };
const FEWEST_PAIRS = 3;
const MOST_NOTE_LETTERS = 300;

export class Tools {
  /** @type {keyof typeof TOOLS} */
  chosen = "pan";
  /** The points of what is not finished yet. @type {Click[]} */
  clicks = [];
  /** A marker as it is being dragged. @type {Marker | null} */
  dragged = null;

  /** @param {Comparison} comparison */
  constructor(comparison) {
    this.comparison = comparison;
  }

  /** @param {keyof typeof TOOLS} tool */
  choose(tool) {
    this.chosen = this.comparison.workings.withdrawn ? "pan" : tool;
    this.clicks = [];
  }

  /** @param {boolean} markAlone takes clicks, as it does under an overlay or a blink */
  hint(markAlone) {
    const where = markAlone ? "on the mark" : "on either picture";
    const pairs = Math.min(...this.#sides.map(({ length }) => length));
    return {
      pan: "Drag to pan, and use the wheel to zoom. The pictures move together.",
      measure: this.clicks.length ? "Click the other end." : `Click one end, ${where}.`,
      marker: `Click wear, damage or a difference, ${where}. Drag a marker to move it.`,
      align:
        "Click a point on the mark, then the same point on the impression, far from the last. " +
        `${count(pairs, "pair")} so far, of at least ${FEWEST_PAIRS}.`,
    }[this.chosen];
  }

  get canAlign() {
    const [onMark, onShoe] = this.#sides;
    return onMark.length >= FEWEST_PAIRS && onMark.length === onShoe.length;
  }

  /**
   * @param {Picture} picture
   * @param {Point} point
   */
  async click({ id: on }, point) {
    if (this.chosen === "marker") return askAboutMarker(this.comparison, { on, point });
    if (this.chosen === "pan") return;
    // A length is on one picture, and pairs are with one impression.
    const kept = [on, ...(this.chosen === "align" ? [this.comparison.workings.mark.id] : [])];
    const keepsAll = this.chosen === "align" && on === this.comparison.workings.mark.id;
    this.clicks = [...this.clicks.filter((it) => keepsAll || kept.includes(it.on)), { on, point }];
    if (this.chosen === "measure" && this.clicks.length === 2) {
      const points = this.clicks.splice(0).map(({ point }) => point);
      await this.comparison.change("POST", "/lengths", { on, points });
    }
  }

  async align() {
    if (this.chosen !== "align" || !this.canAlign) return;
    const [onMark, onShoe] = this.#sides;
    const pairs = onMark.map(({ point }, index) => [point, onShoe[index].point]);
    await this.comparison.change("POST", `/impressions/${onShoe[0].on}/align`, { pairs });
    this.choose("pan");
  }

  async dropMarker() {
    const marker = this.dragged;
    try {
      await this.comparison.change("PUT", `/markers/${marker?.number}`, marker);
    } finally {
      this.dragged = null;
      redraw();
    }
  }

  /** The clicks on the mark, and those on the impression. */
  get #sides() {
    const { id } = this.comparison.workings.mark;
    return [true, false].map((isMark) => this.clicks.filter(({ on }) => (on === id) === isMark));
  }
}

/**
 * @param {Comparison} comparison
 * @param {Click & Partial<Marker>} marker a new one has no number
 */
export function askAboutMarker(comparison, marker) {
  const { number, feature = "wear", note = "" } = marker;
  const noteBox = { name: "note", defaultValue: note, maxLength: MOST_NOTE_LETTERS };
  return ask({
    title: number ? `Marker ${number}` : "A new marker",
    body: [
      h("p.muted", {}, `On ${comparison.pictures.find(({ id }) => id === marker.on)?.label}`),
      field("It shows", choice(FEATURES, feature, null, { name: "feature" })),
      field("Note, for the report", h("input", { ...noteBox, autocomplete: "off" })),
    ],
    confirm: number ? "Save" : "Place",
    submit: (answers) => {
      const body = { ...marker, ...answers };
      if (number) return comparison.change("PUT", `/markers/${number}`, body);
      return comparison.change("POST", "/markers", body);
    },
  });
}
