import { chooseExaminer, showExaminer } from "./api.js";
import { caseList, caseScreen } from "./cases.js";
import { ask, empty, fill, h, keys, sentence, tell } from "./dom.js";
import { resumeImport } from "./importing.js";
import { libraryScreen, skippedScreen } from "./library.js";

const SHORTCUTS = {
  "In any picture": "Drag or arrows: pan · Wheel, + or −: zoom · 0: fit",
  "Preparing": "V pan · S scale · P rectify · O outline · E paint out · M measure · Ctrl+Z undo · Ctrl+Y redo · Ctrl+Enter search",
  "Placing points": "Click, or Space for the picture's centre · Enter: finish · Backspace: take one back · Esc: cancel",
  "Comparing": "J or K: next or previous · 1 to 4: view · B blink · S shortlist · X exclude · N note",
  "Nudging": "Shift+arrows: move · [ or ]: turn · , or .: scale · R reset",
};
const main = document.querySelector("main");
let visits = 0;

async function route() {
  const [section = "cases", ...rest] = location.hash.slice(2).split("/").filter(Boolean);
  const visit = ++visits;
  for (const link of document.querySelectorAll("header a")) link.ariaCurrent = link.hash === `#/${section}` ? "page" : null;
  main.ariaBusy = true;
  keys.current = {};
  let screen;
  try {
    if (section === "library") screen = await (rest[0] === "skipped" ? skippedScreen() : libraryScreen());
    else screen = await (rest.length ? caseScreen(...rest) : caseList());
  } catch (error) {
    screen = empty("This page could not be opened", sentence(error.message), h("a", { href: "#/cases" }, "Back to the cases"));
  }
  if (visit !== visits) return;
  fill(main, screen).ariaBusy = false;
  main.querySelector("canvas")?.focus();
}

function help() {
  ask("Keys", h("dl", {}, Object.entries(SHORTCUTS).map(([where, list]) => [h("dt", {}, where), h("dd", {}, list)])), null);
}

addEventListener("keydown", (event) => {
  const typing = event.target.matches("textarea, select, input:not([type=checkbox], [type=range])");
  if (typing && event.key === "Escape") main.querySelector("canvas")?.focus();
  if (typing || event.altKey || document.querySelector("dialog")) return;
  const shift = event.shiftKey && event.key.length > 1 ? "shift+" : "";
  const action = { "?": help, ...keys.current }[(event.ctrlKey || event.metaKey ? "ctrl+" : "") + shift + event.key.toLowerCase()];
  if (action) {
    event.preventDefault();
    action();
  }
});
addEventListener("unhandledrejection", (event) => { event.preventDefault(); tell(event.reason.message, ".error"); });
addEventListener("hashchange", route);
addEventListener("refresh", route);
// A file dropped beside a drop zone would otherwise replace the page.
for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.preventDefault());
document.querySelector("#examiner").onclick = chooseExaminer;
document.querySelector("#help").onclick = help;
showExaminer();
resumeImport();
route();
