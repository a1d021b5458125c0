// Known shoes as the server sends them, their form, and adding their pictures.

import { LAST_DAY, MOST_LINE_LETTERS } from "../cases/records.js";
import { send } from "../core/api.js";
import { field } from "../core/controls.js";
import { uploading } from "../core/jobs.js";
import { warn } from "../core/messages.js";
import { h } from "../core/view.js";
import { count, day, reasonOf, today } from "../core/words.js";

/** @typedef {Api.ShoeDetails} ShoeDetails */
/** @typedef {Api.ShoePicture} ShoePicture */
/** @typedef {Api.LikelyDesign} LikelyDesign */
/** One that is not purged. @typedef {Api.KnownShoe & { details: ShoeDetails }} KnownShoe */

const DAY_MS = 86_400_000;
const WARNING_DAYS = 14;

/** @param {Partial<ShoeDetails>} given */
export function shoeFields(given) {
  /**
   * @param {string} label
   * @param {keyof ShoeDetails} name
   * @param {object} [properties]
   */
  const input = (label, name, properties = { maxLength: MOST_LINE_LETTERS }) =>
    // A browser would otherwise keep the person's name among its suggestions, beyond any purge.
    field(
      label,
      h("input", { name, defaultValue: given[name], autocomplete: "off", ...properties }),
    );
  const dates = { type: "date", required: true, min: today(), max: LAST_DAY };
  return [
    input("Person", "person"),
    input("Custody or exhibit number", "reference"),
    input("Make", "brand"),
    input("Model", "model"),
    input("Keep until", "retain_until", dates),
    h("p.muted", {}, "This is personal data. It is purged on the day after that date."),
  ];
}

/** @param {ShoeDetails} details */
export function makeAndModel({ brand, model }) {
  return `${brand} ${model}`.trim();
}

/** @param {ShoeDetails} details */
export function retentionView({ retain_until }) {
  const days = Math.round((Date.parse(retain_until) - Date.parse(today())) / DAY_MS);
  const left = days > 0 ? `${count(days, "day")} left` : "Last day";
  return [day(retain_until), days <= WARNING_DAYS && [" ", h("span.tag.note", {}, left)]];
}

/**
 * A picture that is refused is named, and the rest go on.
 * @param {number} id the shoe's
 * @param {File[]} files
 * @param {string} [role] the server tells it from the picture, if it is left out
 */
export function addPictures(id, files, role) {
  return uploading(`Adding ${count(files.length, "picture")}`, async (_, signal) => {
    for (const file of files) {
      try {
        const query = { name: file.name, role };
        await send("POST", `shoes/${id}/pictures`, { body: file, query, signal });
      } catch (error) {
        if (signal.aborted) return;
        warn(`Not added: ${file.name}. ${reasonOf(error)}`);
      }
    }
  });
}
