// A mark among the others on its photo: their outlines, adding one, and rejecting or withdrawing.

import { addressOf, whichMark } from "../cases/records.js";
import { askToWithdraw, withdraw } from "../cases/withdrawing.js";
import { send } from "../core/api.js";
import { button } from "../core/controls.js";
import { tell } from "../core/messages.js";
import { settled } from "../core/saving.js";
import { h } from "../core/view.js";
import { inForce, lastWord, subjectOf } from "./recipe.js";
import { findingView } from "./settings.js";

/** @import { Case } from "../cases/records.js" */
/** @import { Screen } from "../core/screen.js" */
/** @import { RecipeEditor } from "./editor.js" */
/** @import { Neighbour } from "./overlay.js" */

/** What is true of the whole photo, and so of a new mark on it. */
const SHARED_SUBJECTS = ["scale", "levels", "enhance", "combine"];

export class PhotoMarks {
  /**
   * @param {Screen} screen
   * @param {() => Case} theCase
   * @param {RecipeEditor} editor
   */
  constructor(screen, theCase, editor) {
    this.screen = screen;
    this.theCase = theCase;
    this.editor = editor;
  }

  /** The photo's other marks that are not withdrawn. */
  get others() {
    const { id, photo_id } = this.editor.mark;
    return this.theCase().marks.filter(
      (other) => other.photo_id === photo_id && other.id !== id && !other.withdrawn,
    );
  }

  /** @returns {Neighbour[]} those of them that have an outline */
  neighbours() {
    return this.others.flatMap((other) => {
      const points = lastWord(other.recipe.steps, "outline")?.points;
      return points ? [{ id: other.id, label: whichMark(other), points }] : [];
    });
  }

  /**
   * @param {number} id
   * @param {string[]} tool
   */
  open(id, ...tool) {
    this.screen.go(addressOf(this.theCase().id, "marks", id, ...tool));
  }

  outlineView() {
    const word = lastWord(this.editor.steps, "outline");
    const wasSought = this.editor.mark.role === "mark" && !this.others.length;
    const missing = wasSought ? "No mark found." : "Not outlined yet.";
    const text = word
      ? { outline: "Outlined", reject: "No outline: the whole picture is used." }[word.step]
      : `${missing} Press O to outline one.`;
    return findingView("outline", text, word, () => this.#rejectOutline());
  }

  actionsView() {
    const { screen } = this;
    const { id, photo_id, name, label } = this.editor.mark;
    const withdrawMark = () => askToWithdraw(screen, { kind: "mark", id }, label);
    const withdrawPhoto = () => askToWithdraw(screen, { kind: "photo", id: photo_id }, name);
    return [
      h("h3", {}, "This photo"),
      h(
        ".actions",
        {},
        button("Add another mark", () => this.#addMark()),
        this.others.length > 0 && button("Withdraw this mark…", withdrawMark),
        button("Withdraw the photo…", withdrawPhoto),
      ),
    ];
  }

  async #addMark() {
    await settled();
    const steps = inForce(this.editor.steps).filter((step) =>
      SHARED_SUBJECTS.includes(subjectOf(step)),
    );
    const added = await send("POST", `photos/${this.editor.mark.photo_id}/marks`, {
      body: { steps },
    });
    this.open(added.id, "outline");
  }

  /** One of several proposals that nobody has worked on is no mark at all, once it is rejected. */
  async #rejectOutline() {
    const { mark, steps } = this.editor;
    const [other] = this.others;
    const isSearched = this.theCase().searches.some(({ mark_ids }) => mark_ids.includes(mark.id));
    // A photo has one scale, so this mark's may have been set on another.
    const isWorkedOn = steps.some((step) => !step.automatic && subjectOf(step) !== "scale");
    if (!other || isSearched || isWorkedOn) {
      return this.editor.reject("outline");
    }
    const { conclusion, id, label } = mark;
    const isLinked = this.theCase().links.some((link) => link.mark === id);
    if (conclusion.wording || conclusion.note || isLinked) {
      return askToWithdraw(this.screen, { kind: "mark", id }, label);
    }
    await withdraw(this.screen, { kind: "mark", id: mark.id }, "The proposed outline was rejected");
    tell(`${whichMark(mark)} was rejected. It can be restored under Withdrawn.`);
    this.open(other.id);
  }
}
