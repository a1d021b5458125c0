// Choosing the other lighting shots that are blended with a mark's photo, for the eye.

import { checkbox, choice, field, fileName } from "../core/controls.js";
import { h } from "../core/view.js";
import { setting } from "./recipe.js";

/** @import { Case } from "../cases/records.js" */
/** @import { RecipeEditor } from "./editor.js" */

/** @typedef {Api.Shot} Shot */

const BLENDS = { darkest: "The darkest tone", lightest: "The lightest", difference: "Their range" };

/**
 * @param {RecipeEditor} editor
 * @param {Case} theCase
 */
export function shotsView(editor, { marks }) {
  const step = setting(editor.steps, "combine");
  /** @type {Shot[]} */
  const chosen = step.shots;
  const own = editor.mark;
  const onOffer = marks.filter(
    ({ role, sha256, withdrawn }) => role === own.role && sha256 !== own.sha256 && !withdrawn,
  );
  const names = new Map([...chosen, ...onOffer].map(({ sha256, name }) => [sha256, name]));
  if (!names.size) return null;

  const rows = [...names].map(([sha256, name]) => {
    const others = chosen.filter((shot) => shot.sha256 !== sha256);
    /** @param {boolean} checked */
    const toggle = (checked) =>
      editor.amend("combine", { shots: checked ? [...others, { name, sha256 }] : others });
    const box = checkbox(others.length < chosen.length, toggle);
    return h("label.pair", { key: sha256 }, box, fileName(name));
  });
  return h(
    "details",
    {},
    h("summary", {}, `Combine with other lighting${chosen.length ? ` (${chosen.length})` : ""}`),
    h("small", {}, "Only photos between which the camera did not move."),
    rows,
    chosen.length > 0 &&
      field(
        "Keep",
        choice(BLENDS, step.blend, (blend) => editor.amend("combine", { blend })),
      ),
  );
}
