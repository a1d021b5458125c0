// The ways to fill a new library, and the demo, which shows in the header until it is removed.

import { get, RequestError, send } from "./core/api.js";
import { button, choice, dropZone, field, filePicker } from "./core/controls.js";
import { ask } from "./core/dialogs.js";
import { pickedFiles } from "./core/files.js";
import { follow, isActive, isMine, jobs, jobView, whenJobEnds } from "./core/jobs.js";
import { tell } from "./core/messages.js";
import { session } from "./core/session.js";
import { h, redraw } from "./core/view.js";
import { count } from "./core/words.js";
import { addDropped, addFiles, addShop, imports, unfinishedUploads } from "./library/importing.js";

/** @import { Screen } from "./core/screen.js" */
/** @import { Child } from "./core/view.js" */

let held = { references: 0, demo_soles: 0, weights: "" };
let turns = 0;

/** Ask what the library holds. If the server is away, the last answer stands. */
export async function readStart() {
  const turn = ++turns;
  try {
    const latest = await get("start");
    if (turn === turns) held = latest;
    redraw();
  } catch (error) {
    if (!(error instanceof RequestError)) throw error;
  }
}

whenJobEnds(readStart);

/**
 * Whether there is neither a reference nor a case.
 * @param {Screen} screen
 */
export async function isFirstStart(screen) {
  if ((await screen.get("start")).references) return false;
  return !(await screen.get("cases", { limit: 1 })).length;
}

/** For the header. Nobody should take a synthetic sole for a real one. */
export function demoTag() {
  const title = `The library holds ${count(held.demo_soles, "synthetic sole")}`;
  return held.demo_soles > 0 && h("a.tag.note.demo", { href: "#/start", title }, "Demo data");
}

/** @param {Screen} screen */
export async function startScreen(screen) {
  await Promise.all([readStart(), screen.watch("imports")]);
  screen.whenRefreshed(readStart);
  whenJobEnds((job) => {
    if (job.kind !== "demo" || job.state !== "finished" || !isMine(job)) return;
    screen.go(`#/cases/${job.result.id}`);
    tell("Open the demo's mark, and press Search.");
  }, screen.signal);

  /** @param {File[]} picked */
  const add = (picked) => addFiles(pickedFiles(picked));
  return () =>
    h(
      ".page",
      dropZone(addDropped),
      h("h1", {}, held.references ? "Fill the library" : "Welcome to Treadbase"),
      h("p.muted", {}, "A mark is searched against the library's designs. ", holdings()),
      unfinishedUploads(screen),
      weightsView(),
      h(
        ".choices",
        {},
        demoOffer(),
        offer(
          "A folder",
          "Photos of soles or lab prints, with their catalogue if they have one.",
          filePicker("Add a folder", add, { name: "folder", webkitdirectory: true }),
        ),
        offer(
          "A shop",
          "Give a shop's address, and its soles are collected. This needs the internet.",
          forAdministrators(button("Add a shop", addShop)),
        ),
        offer(
          "Another lab's export",
          "The ZIP file that its Treadbase exported. That holds references, and never cases.",
          filePicker("Add an export", add, { name: "export", accept: ".zip", multiple: false }),
        ),
      ),
      imports().filter(isActive).map(jobView),
    );
}

function holdings() {
  if (!held.references) return "It has none yet.";
  const link = h("a", { href: "#/library" }, count(held.references, "reference"));
  return ["It holds ", link, ". You can now ", h("a", { href: "#/cases" }, "open a case"), "."];
}

export function weightsView() {
  const change = button("Choose the weights…", chooseWeights);
  return h(".bar", {}, h("p.grow", {}, `Weights: ${held.weights}.`), forAdministrators(change));
}

function chooseWeights() {
  const sets = { research: "Research: non-commercial only", free: "Free: for any use" };
  const current = held.weights.startsWith("The free") ? "free" : "research";
  const effect =
    `The library's ${count(held.references, "reference")} will be derived again, at about a ` +
    "second each, and searches wait for that. Earlier searches and reports stay as they are.";
  return ask({
    title: "Choose the weights",
    body: [
      field("Set", choice(sets, current, null, { name: "set" })),
      h("p.muted", {}, "The research set is the more accurate. Either replaces a lab's own."),
      held.references > 0 && h("p.warn", {}, effect),
    ],
    confirm: "Use this set",
    async submit(body) {
      const before = held.weights;
      await send("PUT", "weights", { body });
      await readStart();
      if (held.references && held.weights !== before) follow(await send("POST", "checks"));
    },
  });
}

function demoOffer() {
  const adding = jobs().find((job) => job.kind === "demo" && isActive(job));
  const add = async () => follow(await send("POST", "demo"));
  if (held.demo_soles && !adding) {
    return offer(
      "The demo",
      `Searches can name its ${count(held.demo_soles, "synthetic sole")}. Remove it before real casework.`,
      forAdministrators(button("Remove the demo…", removeDemo)),
    );
  }
  return offer(
    "The demo",
    "A few synthetic soles, and a case with a mark to search. You can remove it afterwards.",
    adding
      ? jobView(adding)
      : forAdministrators(
          button("Try the demo", add, { style: held.references ? "" : ".primary" }),
        ),
  );
}

function removeDemo() {
  const effect =
    "Its soles leave the library. Its case is purged, with its searches, notes and reports, " +
    "unless someone has put another photo in it.";
  return ask({
    title: "Remove the demo?",
    body: h("p", {}, effect),
    confirm: "Remove the demo",
    danger: true,
    submit: () => send("DELETE", "demo").finally(readStart),
  });
}

/** @param {Child} control */
function forAdministrators(control) {
  return session.role === "administrator" ? control : h("small", {}, "Ask an administrator.");
}

/**
 * @param {string} title
 * @param {string} text
 * @param {Child} action
 */
function offer(title, text, action) {
  return h(".choice", {}, h("h2", {}, title), h("p.muted.grow", {}, text), action);
}
