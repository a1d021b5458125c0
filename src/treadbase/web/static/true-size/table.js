// The light table: one frame in which the mark and each impression lie as they are aligned.
// The mark is only ever turned by quarters, and the frame is as fine as the finest picture.

import { project } from "../core/drawing.js";

/** @import { Point, Size } from "../core/viewer.js" */
/** @import { Picture, Workings } from "./records.js" */

export class Table {
  /** From each picture's prepared frame, by its id. @type {Map<number, DOMMatrix>} */
  #matrices = new Map();

  /**
   * @param {Workings} workings
   * @param {number} quarters further turns, from having the first impression most nearly upright
   */
  constructor({ mark, impressions }, quarters) {
    const toMark = impressions.map(({ to_mark: [[a, c, e], [b, d, f]] }) => {
      return new DOMMatrix([a, b, c, d, e, f]);
    });
    const zoom = Math.max(1, ...toMark.map(({ a, b }) => 1 / Math.hypot(a, b)));
    const { c, d } = toMark[0] ?? new DOMMatrix();
    const upright = Math.round(Math.atan2(c, d) / (Math.PI / 2));
    const turned = new DOMMatrix().scale(zoom).rotate(90 * (upright + quarters));

    const [width, height] = mark.size;
    /** @type {Point[]} */
    const ofMark = [
      [0, 0],
      [width, height],
    ];
    const corners = [
      ...ofMark.map((point) => moved(turned, point)),
      ...impressions.flatMap(({ corners }, index) =>
        corners.map(([x, y]) => moved(turned.multiply(toMark[index]), [x, y])),
      ),
    ];
    const [xs, ys] = [0, 1].map((axis) => corners.map((point) => point[axis]));
    const [left, top] = [Math.min(...xs), Math.min(...ys)];
    const fromMark = new DOMMatrix().translate(-left, -top).multiply(turned);

    /** @type {Size} */
    this.size = [Math.round(Math.max(...xs) - left), Math.round(Math.max(...ys) - top)];
    this.#matrices.set(mark.id, fromMark);
    for (const [index, { id }] of impressions.entries()) {
      this.#matrices.set(id, fromMark.multiply(toMark[index]));
    }
  }

  /** @param {Picture} picture */
  fromPrepared({ id }) {
    return this.#matrices.get(id) ?? new DOMMatrix();
  }

  /**
   * Where a point of a picture's original lies on the table.
   * @param {Picture} picture
   * @param {Point} point
   */
  place(picture, point) {
    return moved(this.fromPrepared(picture), project(picture.to_prepared, point));
  }

  /**
   * The point of a picture's original that lies at a place on the table.
   * @param {Picture} picture
   * @param {Point} place
   */
  pointOf(picture, place) {
    return project(picture.to_original, moved(this.fromPrepared(picture).inverse(), place));
  }
}

/**
 * @param {DOMMatrix} matrix
 * @param {Point} point
 * @returns {Point}
 */
function moved(matrix, [x, y]) {
  const result = matrix.transformPoint({ x, y });
  return [result.x, result.y];
}
