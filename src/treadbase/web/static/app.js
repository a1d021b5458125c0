// The page: its header, the screen that the address names, and the guard on leaving.

import { administrationScreen } from "./administration.js";
import { caseRoute } from "./cases/routes.js";
import { connection, isAbort } from "./core/api.js";
import { button, empty } from "./core/controls.js";
import { dismissDialogs, hasAlteredDialog } from "./core/dialogs.js";
import { activityView, isUploading, pollJobs, whenJobEnds } from "./core/jobs.js";
import { dispatchKey, showShortcuts } from "./core/keys.js";
import { messagesView, warn } from "./core/messages.js";
import { saveStatusView, saveTroubleView } from "./core/save-status.js";
import { afterEachSave, hurry, startAfresh, unsaved } from "./core/saving.js";
import { Screen } from "./core/screen.js";
import {
  checkSession,
  examinerView,
  loginScreen,
  openSession,
  session,
  sessionTroubleView,
} from "./core/session.js";
import { forgetUnless } from "./core/store.js";
import { h, hasDraft, mount, redrawNow } from "./core/view.js";
import { reasonOf } from "./core/words.js";
import { designsRoute } from "./designs.js";
import { queueRoute } from "./intake/queue.js";
import { intakeScreen } from "./intake/screen.js";
import { libraryScreen } from "./library.js";
import { countInbox, inboxBadge, inboxRoute } from "./links/inbox.js";
import { seriesRoute } from "./links/series.js";
import { shoeListScreen } from "./shoes/list.js";
import { demoTag, isFirstStart, readStart, startScreen } from "./start.js";

/** @import { Route } from "./core/screen.js" */
/** @import { Child } from "./core/view.js" */

const SECTIONS = {
  cases: "Cases",
  inbox: "Inbox",
  series: "Series",
  designs: "Designs",
  shoes: "Known shoes",
  library: "Library",
  administration: "Administration",
};
/** By the first part of the address. @type {Map<string, (screen: Screen) => Route>} */
const ROUTES = new Map([
  ["intakes", () => ({ open: intakeScreen })],
  ["queue", queueRoute],
  ["inbox", inboxRoute],
  ["series", seriesRoute],
  ["designs", designsRoute],
  ["shoes", () => ({ open: shoeListScreen })],
  ["library", () => ({ open: libraryScreen })],
  ["start", () => ({ open: startScreen, section: () => "library" })],
  ["administration", () => ({ open: administrationScreen })],
]);

let screen = new Screen(location.hash);
/** Counts the screens opened, so that none inherits another's elements. */
let visit = 0;
/** The screen's view, once it has loaded. @type {(() => Child) | null} */
let content = null;
/** @type {Route | undefined} */
let route;
let hasFailed = false;

function section() {
  const name = route?.section?.() ?? screen.path[0];
  return Object.hasOwn(SECTIONS, name) ? name : "cases";
}

async function openAddress() {
  handOverDraft();
  hurry();
  screen.close();
  dismissDialogs();
  const opening = new Screen(location.hash);
  screen = opening;
  visit++;
  content = null;

  /** @type {() => Child} */
  let view;
  hasFailed = false;
  try {
    view = await load(opening);
  } catch (error) {
    if (opening === screen) hasFailed = true;
    view = () => failureView(error);
  }
  if (opening !== screen) return;
  content = view;
  startAfresh();
  forgetUnless(
    (path) =>
      screen.watched.has(path) ||
      screen.held.has(path) ||
      unsaved().some(({ part }) => part.path === path),
  );
  redrawNow();
  if (!document.activeElement?.matches("input, textarea, select")) {
    /** @type {HTMLElement | null} */ (document.querySelector("main canvas, .login input"))?.focus({
      preventScroll: true,
    });
  }
}

/** @param {Screen} opening */
async function load(opening) {
  if (!session.signed_in) await openSession();
  opening.signal.throwIfAborted();
  if (!session.signed_in) {
    route = undefined;
    return loginScreen(openAddress);
  }
  pollJobs();
  countInbox();
  readStart();
  opening.whenRefreshed(countInbox);
  if (!opening.path.length && (await isFirstStart(opening))) {
    opening.path = ["start"];
    opening.remember({});
  }
  route = (ROUTES.get(opening.path[0]) ?? caseRoute)(opening);
  redrawNow();
  return route.open(opening);
}

/** Take up whatever the end of a session interrupted. */
function resume() {
  hurry();
  if (hasFailed) openAddress();
}

/** Leaving a field makes it report what was typed in it. */
function handOverDraft() {
  if (hasDraft()) /** @type {HTMLElement} */ (document.activeElement).blur();
}

/** @param {unknown} error */
function failureView(error) {
  return empty(
    "This page could not be opened",
    reasonOf(error),
    button("Try again", openAddress),
    " ",
    h("a", { href: "#/cases" }, "Back to the cases"),
  );
}

function headerView() {
  const offered = Object.entries(SECTIONS).filter(
    ([name]) => name !== "administration" || session.role === "administrator",
  );
  const links = offered.map(([name, label]) =>
    h(
      "a",
      { href: `#/${name}`, "aria-current": name === section() ? "page" : null },
      label,
      name === "inbox" && inboxBadge(),
    ),
  );
  return h(
    "header",
    {},
    h("img", { src: "icon.svg", alt: "", width: 18, height: 18 }),
    h("strong", {}, "Treadbase"),
    session.signed_in && h("nav", {}, links),
    session.signed_in && demoTag(),
    session.signed_in && activityView(),
    !connection.reachable && h("span.tag.bad", { role: "status" }, "No connection"),
    session.signed_in && saveStatusView(),
    session.signed_in &&
      button("Keys", showShortcuts, { style: ".quiet", title: "Keyboard shortcuts (?)" }),
    examinerView(),
  );
}

function pageView() {
  const loading = h("p.loading", {}, "Opening…");
  const body = h(".screen", { key: visit }, content ? content() : loading);
  return [
    headerView(),
    h("main", { "aria-busy": !content }, route?.frame?.(body) ?? body),
    h(
      "div",
      { id: "messages" },
      session.signed_in && [messagesView(), sessionTroubleView(resume), saveTroubleView()],
    ),
  ];
}

addEventListener("hashchange", openAddress);
addEventListener("keydown", (event) => dispatchKey(event, content ? screen.keys : {}));
addEventListener("beforeunload", (event) => {
  const isTyping = hasDraft() || hasAlteredDialog();
  if (isTyping || unsaved().length || isUploading() || screen.hasUnsavedWork())
    event.preventDefault();
  hurry();
});
document.addEventListener("visibilitychange", () => (document.hidden ? hurry() : screen.refresh()));
addEventListener("online", hurry);
// If the server is away, the header says so.
addEventListener("focus", () => checkSession().catch(() => {}));
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  if (!isAbort(event.reason)) warn(reasonOf(event.reason));
});
// A file dropped beside a drop zone would otherwise replace the page.
for (const type of /** @type {const} */ (["dragover", "drop"])) {
  addEventListener(type, (event) => {
    if (event.dataTransfer?.types.includes("Files")) event.preventDefault();
  });
}
// One change can alter more than its own record: a review lapses, and the log grows.
afterEachSave(() => screen.refresh());
whenJobEnds(() => screen.refresh());

mount(document.body, pageView);
openAddress();
