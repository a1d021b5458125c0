// A mark beside one shoe's test impressions, at true scale.

import { button, checkbox, choice, withValue } from "../core/controls.js";
import { h } from "../core/view.js";
import { ComparisonCanvas, MODES } from "./canvas.js";
import { watchComparison } from "./entry.js";
import { panelView } from "./panel.js";
import { titleOf } from "./records.js";
import { TOOLS, Tools } from "./tools.js";

/** @import { Case } from "../cases/records.js" */
/** @import { Screen } from "../core/screen.js" */

const TOOL_KEYS = { pan: "V", measure: "M", marker: "K", align: "A" };
const MODE_NAMES = /** @type {(keyof typeof MODES)[]} */ (Object.keys(MODES));
const TOOL_NAMES = /** @type {(keyof typeof TOOLS)[]} */ (Object.keys(TOOLS));

/**
 * @param {Screen} screen
 * @param {() => Case} theCase
 * @param {string} number
 */
export async function comparisonScreen(screen, theCase, number) {
  const comparison = await watchComparison(screen, theCase, number);
  const tools = new Tools(comparison);
  const canvas = new ComparisonCanvas(comparison, tools);
  screen.keys = keysOf(canvas);
  screen.hasUnsavedWork = () => tools.clicks.length > 1 || Boolean(comparison.draftReasons);
  return () =>
    h(
      ".work",
      {},
      h(".stage", {}, withdrawnView(canvas), toolbar(canvas), canvas.view(), statusView(canvas)),
      panelView(canvas, theCase()),
    );
}

/**
 * @param {ComparisonCanvas} canvas
 * @returns {Screen["keys"]}
 */
function keysOf(canvas) {
  const { tools } = canvas;
  return {
    ...Object.fromEntries([
      ...MODE_NAMES.map((mode, index) => [index + 1, () => show(canvas, mode)]),
      ...TOOL_NAMES.map((tool) => [TOOL_KEYS[tool].toLowerCase(), () => tools.choose(tool)]),
    ]),
    t: () => canvas.settings.quarters++,
    enter: () => tools.align(),
    backspace: () => tools.clicks.pop(),
    escape: () => tools.choose("pan"),
  };
}

/**
 * @param {ComparisonCanvas} canvas
 * @param {keyof typeof MODES} mode
 */
function show({ settings, tools }, mode) {
  settings.mode = mode;
  if (tools.chosen === "align" && mode !== "side") tools.choose("pan");
}

/** @param {ComparisonCanvas} canvas */
function withdrawnView({ comparison }) {
  const { withdrawn } = comparison.workings;
  if (!withdrawn) return null;
  return h(
    ".notice",
    {},
    h("span.grow", {}, `Withdrawn, and left out of reports: ${withdrawn}`),
    button("Restore the comparison", () => comparison.change("POST", "/restore")),
  );
}

/** @param {ComparisonCanvas} canvas */
function toolbar(canvas) {
  const { tools, camera, settings } = canvas;
  const modes = MODE_NAMES.map((mode, index) =>
    button(MODES[mode], () => show(canvas, mode), {
      shortcut: String(index + 1),
      "aria-pressed": mode === canvas.mode,
    }),
  );
  const toolButtons = TOOL_NAMES.map((tool) =>
    button(TOOLS[tool], () => tools.choose(tool), {
      shortcut: TOOL_KEYS[tool],
      "aria-pressed": tool === tools.chosen,
      disabled: tool !== "pan" && Boolean(canvas.comparison.workings.withdrawn),
    }),
  );
  return h(
    ".toolbar",
    { role: "toolbar" },
    h(".segments", {}, modes),
    h(".segments", {}, toolButtons),
    h("span.grow"),
    button("Turn", () => settings.quarters++, { shortcut: "T" }),
    button("Fit", () => camera.fit(), { shortcut: "0" }),
  );
}

/** @param {ComparisonCanvas} canvas */
function statusView(canvas) {
  const { tools, pictures, settings, mode } = canvas;
  const { impressions } = canvas.comparison.workings;
  /** @param {Partial<ComparisonCanvas["settings"]>} values */
  const set = (values) => Object.assign(settings, values);
  /**
   * @param {string} label
   * @param {"opacity" | "swipe"} name
   */
  function slider(label, name) {
    const oninput = withValue((value) => set({ [name]: Number(value) }));
    const range = { type: "range", min: 0, max: 1, step: 0.01, value: settings[name], oninput };
    return h("label", {}, `${label} `, h("input", range));
  }
  /**
   * @param {string} label
   * @param {"enhanced" | "annotated"} name
   * @param {string} title
   */
  function toggle(label, name, title) {
    const box = checkbox(settings[name], (checked) => set({ [name]: checked }));
    return h("label", { title }, box, ` ${label}`);
  }

  if (pictures.failure) {
    const failure = h("span.bad.hint", {}, `A picture is missing. ${pictures.failure}`);
    return h(
      ".status.steady",
      {},
      failure,
      button("Try again", () => pictures.retry()),
    );
  }
  const whichImpression = choice(
    impressions.map((it) => [String(it.id), titleOf(it)]),
    String(canvas.impression?.id),
    (id) => set({ impression: Number(id) }),
    { "aria-label": "The impression to lay on the mark" },
  );
  const apply = { style: ".primary", shortcut: "Enter", disabled: !tools.canAlign };
  return h(
    ".status.steady.true-size",
    {},
    pictures.isLoading && h("span.spinner"),
    h("span.grow.hint", {}, tools.hint(mode === "overlay" || mode === "blink")),
    tools.chosen === "align" && button("Align on these", () => tools.align(), apply),
    mode !== "side" && impressions.length > 1 && whichImpression,
    mode === "overlay" && slider("Opacity", "opacity"),
    mode === "swipe" && slider("Swipe", "swipe"),
    toggle("Enhanced", "enhanced", "In grey, with each picture's steps for the eye"),
    toggle("Markers", "annotated", "Show the markers and lengths"),
  );
}
