// Review the pictures that did not become references.

import { send } from "../core/api.js";
import { button, field } from "../core/controls.js";
import { ask } from "../core/dialogs.js";
import { h } from "../core/view.js";
import { sentence } from "../core/words.js";
import { editOutline } from "./outline-editor.js";
import { GrowingList, original, subpage } from "./parts.js";

/** @import { Screen } from "../core/screen.js" */

/** @typedef {Api.ToReview} Skipped */

/** @param {Screen} screen */
export async function skippedScreen(screen) {
  /** @type {GrowingList<Skipped>} */
  const pictures = new GrowingList(screen, "skipped");
  await pictures.load();

  /** @param {Skipped} picture */
  function row(picture) {
    const { sha256, file, reason, is_upper: isUpper } = picture;
    /**
     * @param {string} method
     * @param {object} [body]
     */
    const act = (method, body) =>
      send(method, `skipped/${sha256}`, { body }).finally(() => pictures.load());
    const discard = () =>
      ask({
        title: `Discard ${file}?`,
        body: h("p", {}, "The library's copy is deleted, and later imports leave it out."),
        confirm: "Discard",
        danger: true,
        submit: () => act("DELETE"),
      });
    const attach = () =>
      ask({
        title: `Whose upper is ${file}?`,
        body: field(
          "The sole's file name or id",
          h("input", { name: "reference", required: true }),
        ),
        confirm: "Attach",
        async submit({ reference }) {
          await send("POST", `skipped/${sha256}/attach`, { body: { reference: reference.trim() } });
          await pictures.load();
        },
      });
    const actions = [
      button("Add as a sole", () => act("POST", { kind: "photo" })),
      button("Add as a lab print", () => act("POST", { kind: "print" })),
      button("Draw its outline…", () => editOutline(screen, picture, (body) => act("POST", body))),
      button("Attach as an upper…", attach),
      isUpper ? button("Keep as an upper", () => act("DELETE")) : button("Discard…", discard),
    ];
    return h(
      "tr",
      { key: sha256 },
      h("td", {}, original(sha256, 480)),
      h("td", {}, file, h("small", {}, sentence(reason), isUpper && ". It shows a shoe's upper.")),
      h("td", {}, h(".bar", {}, actions)),
    );
  }

  return () =>
    subpage(
      "Skipped pictures",
      pictures.rows.length
        ? h("table.skipped", {}, pictures.rows.map(row))
        : h("p.muted", {}, "There is nothing to review."),
      pictures.moreButton(),
    );
}
