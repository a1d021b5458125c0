// The list of known shoes, and filing another.

import { addressOf } from "../cases/records.js";
import { send } from "../core/api.js";
import { button, empty, findBox } from "../core/controls.js";
import { ask } from "../core/dialogs.js";
import { tableView } from "../core/table.js";
import { h } from "../core/view.js";
import { makeAndModel, retentionView, shoeFields } from "./records.js";

/** @import { Screen } from "../core/screen.js" */
/** @import { KnownShoe } from "./records.js" */

const PAGE = 200;
const ADVICE =
  "File a detainee's or a seized shoe from a photo of its sole, a scan or an inked " +
  "impression. It is named from the library, and compared with every open mark.";

/** @param {Screen} screen */
export async function shoeListScreen(screen) {
  // It may be a person's name, so it stays out of the address and the browser's history.
  let text = "";
  /** @type {KnownShoe[]} */
  let shoes = [];
  let hasFiltered = false;
  let limit = PAGE;
  let requests = 0;

  async function load() {
    const turn = ++requests;
    /** @type {KnownShoe[]} */
    const found = await screen.get("shoes", { text, limit });
    if (turn === requests) shoes = found;
  }

  /** @param {string} typed */
  function filter(typed) {
    text = typed;
    hasFiltered = true;
    return load();
  }

  function showMore() {
    limit += PAGE;
    return load();
  }

  await load();
  screen.whenRefreshed(load);
  const file = button("File a shoe", () => askToFile(screen), { style: ".primary" });

  return () => {
    if (!shoes.length && !hasFiltered) return empty("No known shoes", ADVICE, file);
    const find = findBox("Find a shoe", "Person, number, make or model", text, filter);
    return h(
      ".page",
      {},
      h(".bar", {}, h("h1.grow", {}, "Known shoes"), find, file),
      tableView(shoes, {
        Shoe: ({ id, number }) => h("a", { href: addressOf(id) }, number),
        Person: ({ details }) => details.person,
        "Custody or exhibit number": ({ details }) => details.reference,
        "Make and model": nameView,
        Links: linksView,
        "Keep until": ({ details }) => retentionView(details),
      }),
      !shoes.length && h("p.muted", {}, "No known shoe has all of those words."),
      shoes.length === limit && h("p", {}, button("Show more", showMore)),
    );
  };
}

/** @param {KnownShoe} shoe */
function nameView({ details, suggested }) {
  const isLead = suggested?.shortlisted || suggested?.stands_out;
  const perhaps = isLead && h("span.muted", {}, `Suggested: ${suggested.label}`);
  return makeAndModel(details) || perhaps;
}

/** @param {KnownShoe} shoe */
function linksView({ waiting, confirmed }) {
  return h(
    ".actions",
    {},
    waiting > 0 && h("span.tag.note", {}, `${waiting} proposed`),
    confirmed > 0 && h("span.tag.good", {}, `${confirmed} confirmed`),
  );
}

/** @param {Screen} screen */
function askToFile(screen) {
  return ask({
    title: "File a known shoe",
    body: shoeFields({}),
    confirm: "File",
    async submit(body) {
      const { id } = await send("POST", "shoes", { body });
      screen.go(addressOf(id));
    },
  });
}
