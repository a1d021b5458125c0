// One known shoe: whose it is, its pictures, its make and model, and its links.

import { logSection } from "../cases/log.js";
import { markPicture } from "../cases/pictures.js";
import { purgeButton } from "../cases/purging.js";
import { addressOf } from "../cases/records.js";
import { askToWithdraw, withdrawnView } from "../cases/withdrawing.js";
import { send, url } from "../core/api.js";
import { button, filePicker } from "../core/controls.js";
import { ask } from "../core/dialogs.js";
import { askToEdit } from "../core/editing.js";
import { change, current } from "../core/saving.js";
import { stored } from "../core/store.js";
import { factsView } from "../core/table.js";
import { h } from "../core/view.js";
import { reasonOf } from "../core/words.js";
import { linksSection } from "../links/of-case.js";
import { compareShoeButton } from "../true-size/entry.js";
import { addPictures, makeAndModel, retentionView, shoeFields } from "./records.js";

/** @import { Case } from "../cases/records.js" */
/** @import { Part } from "../core/saving.js" */
/** @import { Screen } from "../core/screen.js" */
/** @import { KnownShoe, ShoeDetails, ShoePicture } from "./records.js" */

/**
 * @param {Screen} screen
 * @param {() => Case} theCase the shoe's file
 */
export async function shoeScreen(screen, theCase) {
  const { id, number } = theCase();
  const path = `shoes/${id}`;
  const [, linksView] = await Promise.all([screen.watch(path), linksSection(screen, id)]);
  const logView = logSection();
  /** @type {Part<ShoeDetails>} */
  const part = {
    path,
    name: "details",
    about: `the details of ${number}`,
    get: (shoe) => shoe.details,
    put: ({ revision }, body, { signal }) =>
      send("PUT", path, { body, query: { revision }, signal }),
  };

  return () => {
    /** @type {KnownShoe} */
    const shoe = stored(path);
    // The shoe's record may tell of a purge a moment before its file does.
    if (shoe.purged) return null;
    const details = current(part);
    const pictures = shoe.pictures.filter(({ withdrawn }) => !withdrawn);
    const tiles = pictures.map((picture) => pictureView(screen, theCase(), picture));
    const facts = factsView({
      Person: details.person,
      "Custody or exhibit number": details.reference,
      "Make and model": makeAndModel(details),
      "Keep until": retentionView(details),
    });
    // A photo of a sole has nothing to prepare, so its address leads here too.
    const named = theCase().marks.find((mark) => String(mark.id) === screen.path[3]);
    const edit = () => askToEdit(`Details of ${number}`, part, shoeFields);
    return h(
      ".page",
      {},
      h(
        ".bar",
        {},
        h("h1.grow", {}, number),
        compareShoeButton(screen, shoe),
        purgeButton(screen, theCase()),
      ),
      named && withdrawnView(screen, theCase(), named),
      h(".details", {}, facts, button("Edit details…", edit)),
      suggestionView(shoe, part),
      h("section", {}, tiles.length ? h(".tiles", {}, tiles) : invitation(screen, id)),
      linksView() || (pictures.some(isCompared) && NO_LINKS),
      logView(theCase()),
    );
  };
}

const NO_LINKS = h(
  "section",
  {},
  h("h2", {}, "Links"),
  h("p.muted", {}, "No open mark stands out for this shoe. Later marks will be compared with it."),
);

/** @param {ShoePicture} picture */
function isCompared({ pending, problem }) {
  return !pending && !problem;
}

/**
 * The library only suggests a name. It becomes the shoe's when the examiner says so.
 * @param {KnownShoe} shoe
 * @param {Part<ShoeDetails>} part
 */
function suggestionView({ id, suggested }, part) {
  if (!suggested) return null;
  const { label, brand, model, stands_out, shortlisted, search } = suggested;
  const details = current(part);
  const named = { ...details, brand, model };
  const isLead = shortlisted || stands_out;
  const isNews = isLead && makeAndModel(named) && makeAndModel(named) !== makeAndModel(details);
  return h(
    ".suggestion",
    {},
    h(
      "span.grow",
      {},
      isLead
        ? [
            "In the library, ",
            h("strong", {}, label),
            shortlisted ? " is shortlisted." : " stands out.",
          ]
        : "No design in the library is suggested for this shoe.",
    ),
    h("a", { href: addressOf(id, "searches", search) }, "See the candidates"),
    isNews && button("Use this make and model", () => change(part, named)),
  );
}

/**
 * @param {Screen} screen
 * @param {Case} record
 * @param {ShoePicture} picture
 */
function pictureView(screen, record, { mark, name, role, pending, problem, doubt }) {
  const isPhoto = role === "sole photo";
  const print = h("img", { src: url(`marks/${mark}/print`), alt: `The print of ${name}` });
  const withdraw = () => askToWithdraw(screen, { kind: "mark", id: mark }, name);
  const photo = record.marks.find(({ id }) => id === mark);
  const other = isPhoto ? "test impression" : "sole photo";
  const changeKind = () =>
    ask({
      title: `Is it a ${other}?`,
      body: h(
        "p",
        {},
        `It is withdrawn with its searches and links, and added again as a ${other}.`,
      ),
      confirm: "Change its kind",
      submit: () =>
        send("POST", `photos/${photo?.photo_id}/kind`, { body: { role: other } }).then(() =>
          screen.refresh(),
        ),
    });
  return h(
    ".tile",
    { key: mark, "aria-busy": pending },
    h(
      ".pictures",
      {},
      markPicture(screen, mark, photo?.revision),
      isPhoto && !pending && !problem && print,
    ),
    h("h2.clip", { title: name }, name),
    h("small", {}, isPhoto ? "A photo of the sole, and its predicted print" : "A test impression"),
    doubt && h("p.warn", {}, isPhoto && "Check the print. ", reasonOf(doubt)),
    pending && h("p", {}, h("span.spinner"), "Being compared with the library and the open marks"),
    problem && h("p.bad", {}, `Not compared. ${reasonOf(problem)}`),
    h(
      ".actions",
      {},
      !isPhoto && h("a", { href: addressOf(record.id, "marks", mark) }, "Check scale and outline"),
      button(`It is a ${other}…`, changeKind),
      button("Withdraw…", withdraw),
    ),
  );
}

/**
 * @param {Screen} screen
 * @param {number} id
 */
function invitation(screen, id) {
  /** @param {File[]} files */
  const add = (files) => addPictures(id, files).finally(() => screen.refresh());
  const choose = filePicker("Choose a file", add, { name: "picture" }, { style: ".primary" });
  const text = "Drop a photo of the sole, a scan or an inked impression here, or ";
  return h(".invitation", {}, text, choose);
}
