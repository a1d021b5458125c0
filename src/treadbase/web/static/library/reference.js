// One reference: its pictures and details, and its design's names and patterns.

import { request, send, url } from "../core/api.js";
import { button, field, filePicker, withValue } from "../core/controls.js";
import { ask } from "../core/dialogs.js";
import { tell } from "../core/messages.js";
import { change, current, hurry, settled } from "../core/saving.js";
import { keep, stored } from "../core/store.js";
import { h } from "../core/view.js";
import { count, sentence, when } from "../core/words.js";
import { patternPicker } from "../pattern-picker.js";
import { editOutline } from "./outline-editor.js";
import { original, picture, tellWithUndo, whatWasDone } from "./parts.js";
import { remove, setAside, split } from "./selection.js";

/** @import { Part } from "../core/saving.js" */
/** @import { Browser } from "./browse.js" */
/** @import { Listing, Name, Whole } from "./parts.js" */

/** @typedef {Api.Edit} Details */

/** A standing print's length in its frame. */
const STANDING_PX = 720;
const MOST_UPPERS = 3;

/**
 * What is in the box being typed in. The server trims a value and drops an empty field, which must
 * not happen under the caret.
 * @type {{ id: number, name: string, text: string } | null}
 */
let typed = null;

/** @param {Browser} browser */
export function referencePanel(browser) {
  /** @type {Whole | undefined} */
  const reference = stored(`references/${browser.only?.id}`);
  if (browser.screen.gone.has(`references/${browser.only?.id}`)) {
    const news = `${browser.only?.file} is no longer a reference. The history says who took it out.`;
    return h(".settings", { key: "gone" }, h("p", { role: "status" }, news));
  }
  if (!reference) return h(".settings", { key: "loading" }, h("p.muted", {}, "Opening…"));
  const names = reference.kind === "photo" ? ["photo", "depth", "print"] : ["print"];
  return h(
    ".settings",
    { key: reference.id },
    h("h2", {}, reference.file),
    h(
      ".strip.large",
      {},
      names.map((name) => picture(reference, name, 480)),
    ),
    h("p.muted", {}, description(reference)),
    reference.doubt &&
      h(
        "p",
        {},
        `${sentence(reference.doubt)}. `,
        h("a", { href: "#/library/doubts" }, "Settle it"),
      ),
    h(
      ".pair",
      {},
      button("More like this", () => browser.show({ like: String(reference.id) })),
      button("Outline…", () => correctOutline(browser, reference)),
    ),
    detailsForm(reference),
    uppersView(browser, reference),
    h("h3", {}, `Design ${reference.design}`),
    h("p", {}, h("a", { href: `#/designs/${reference.design}` }, "How common it is")),
    fusedView(reference),
    reference.names.map((name) => nameView(browser, reference, name)),
    h(
      ".pair",
      {},
      button("Show its group", () => browser.show({ design: String(reference.design) })),
      button("Split off", () => split(browser)),
    ),
    patternsView(browser, reference),
    h("h3", {}, "Sources"),
    distinct(reference.listings).map(listingView),
    historyView(reference),
    h(
      ".pair",
      {},
      reference.kind === "photo" && button("Not a sole…", () => setAside(browser, reference)),
      button("Remove…", () => remove(browser)),
    ),
  );
}

/** @param {Whole} reference */
function description({ kind, px_per_cm: scale, added }) {
  const length = scale ? `, ${(STANDING_PX / scale).toFixed(1)} cm long by its ruler` : "";
  const what = kind === "photo" ? "Depth and print are predicted" : `A lab print${length}`;
  return `${what}. Added ${when(added)}.`;
}

/**
 * @param {Whole} reference
 * @returns {Part<Details>}
 */
function detailsPart({ id, file }) {
  const path = `references/${id}`;
  return {
    path,
    name: "details",
    about: `the details of ${file}`,
    get: ({ brand, model, fields }) => ({ brand, model, fields }),
    put: ({ revision }, body, { signal }) =>
      send("PUT", path, { body, query: { revision }, signal }),
    describe: ({ brand, model, fields }) =>
      Object.entries({ brand, model, ...fields })
        .map(([name, text]) => `${sentence(name)}: ${text}`)
        .join("\n"),
  };
}

/** @param {Whole} reference */
function detailsForm(reference) {
  const part = detailsPart(reference);
  const { brand, model, fields } = current(part);
  const values = new Map(Object.entries({ brand, model, ...fields }));
  const draft = typed?.id === reference.id ? typed : null;
  if (draft && (values.get(draft.name) ?? "") === draft.text.trim()) {
    values.set(draft.name, draft.text);
  }

  /** @param {string} name */
  function box(name) {
    /** @param {string} text */
    function type(text) {
      typed = { id: reference.id, name, text };
      change(part, withField(current(part), name, text.trim()), { gesture: "typing" });
    }
    function onblur() {
      typed = null;
      hurry();
    }
    const input = h("input", { value: values.get(name), oninput: withValue(type), onblur });
    return h("div", { key: name }, field(sentence(name), input));
  }

  const others = [...values.keys()].slice(2).sort();
  return [
    h(
      "h3",
      {},
      "Details",
      button("Add a field…", () => addField(part), { style: ".quiet" }),
    ),
    ["brand", "model", ...others].map(box),
  ];
}

/**
 * @param {Details} details
 * @param {string} name
 * @param {string} text an empty one takes the field out
 * @returns {Details}
 */
function withField(details, name, text) {
  if (name === "brand" || name === "model") return { ...details, [name]: text };
  const fields = Object.entries({ ...details.fields, [name]: text });
  return { ...details, fields: Object.fromEntries(fields.filter(([, value]) => value)) };
}

/** @param {Part<Details>} part */
function addField(part) {
  return ask({
    title: "Add a field",
    body: [
      field("Name", h("input", { name: "name", required: true, maxLength: 100 })),
      field("Value", h("input", { name: "text", required: true })),
    ],
    confirm: "Add",
    submit(answers) {
      const name = answers.name
        .toLowerCase()
        .replace(/[^\p{L}\p{N}]+/gu, " ")
        .trim();
      const details = current(part);
      if (!name || !answers.text.trim()) throw new Error("a field needs a name and a value");
      if (["brand", "model", ...Object.keys(details.fields)].includes(name)) {
        throw new Error(`there is already a field called ${name}`);
      }
      change(part, withField(details, name, answers.text.trim()));
    },
  });
}

/** @param {Whole} reference */
function fusedView({ design, fused_from: photos }) {
  if (!photos.length) return null;
  // The slots change with the members and their pictures, so a regrouping shows at once.
  const query = { size: 736, slots: photos.map(({ slot }) => slot).join() };
  const figures = ["depth", "print", "sureness"].map((name) => {
    const src = url(`designs/${design}/fused/${name}`, query);
    const image = h("img", { src, alt: `The design's fused ${name}` });
    return h("figure", { key: name }, image, h("small", {}, sentence(name)));
  });
  const files = photos.map(({ file }) => file).join("\n");
  const about = `Fused from ${count(photos.length, "photo")}. Sureness is dark where they disagree.`;
  return [h(".strip.large.fused", {}, figures), h("p.muted", { title: files }, about)];
}

/** @param {string[]} hashes */
function uppers(hashes) {
  return h(
    ".strip.view",
    {},
    hashes.slice(0, MOST_UPPERS).map((sha256) => original(sha256, 240)),
  );
}

/**
 * @param {Browser} browser
 * @param {Whole} reference
 */
function uppersView({ screen }, { id, views }) {
  const path = `references/${id}/uppers`;
  /** @param {File[]} files */
  async function attach(files) {
    for (const body of files) await send("POST", path, { body, query: { name: body.name } });
    await screen.refresh();
  }
  /** @param {string} sha256 */
  function view(sha256) {
    async function detach() {
      await send("DELETE", `${path}/${sha256}`).finally(() => screen.refresh());
      const skipped = h("a", { href: "#/library/skipped" }, "Skipped pictures");
      tell("Detached. Unless it is another sole's upper, it can be attached again from", skipped);
    }
    return h(
      "figure",
      { key: sha256 },
      original(sha256, 240),
      button("Detach", detach, { style: ".quiet" }),
    );
  }
  return [
    h("h3", {}, "Uppers", filePicker("Attach…", attach, { name: "upper" }, { style: ".quiet" })),
    views.length ? h(".uppers", {}, views.map(view)) : h("p.muted", {}, "None is known."),
  ];
}

/**
 * @param {Browser} browser
 * @param {Whole} reference
 * @param {Name} name
 */
function nameView(browser, reference, name) {
  const path = `references/${reference.id}`;
  async function disown() {
    await settled();
    const body = { brand: name.brand, model: name.model };
    const reply = await request("POST", `${path}/disown`, { body });
    const change = Number(reply.headers.get("X-Change"));
    tellWithUndo(`The design is no longer called ${name.label}.`, change, () => browser.reload());
    await browser.reload();
  }
  const isOwn = name.brand === reference.brand && name.model === reference.model;
  return h(
    ".design-name",
    { key: name.label },
    h(
      ".bar",
      {},
      h("strong.grow", { title: name.files.join("\n") }, name.label),
      !isOwn && button("Not this", disown, { style: ".quiet", title: "Take this name away" }),
    ),
    h("small", {}, [count(name.files.length, "reference"), ...name.codes.slice(0, 6)].join(" · ")),
    uppers(name.uppers.filter((sha256) => !reference.views.includes(sha256))),
  );
}

/**
 * @param {Whole} reference
 * @returns {Part<Record<string, boolean>>} whether it has each tag, so that tabs merge tag by tag
 */
function patternsPart({ id, file, patterns: { ...zones } }) {
  const path = `references/${id}`;
  /** @param {Record<string, boolean>} tags */
  const chosen = (tags) => Object.keys(tags).filter((tag) => tags[tag]);
  /**
   * @param {Record<string, boolean>} tags
   * @param {string} zone
   */
  const wordsIn = (tags, zone) =>
    chosen(tags).flatMap((tag) => (tag.startsWith(`${zone}:`) ? tag.split(":")[1] : []));
  return {
    path,
    name: "patterns",
    about: `the patterns of ${file}`,
    get: ({ patterns }) => flags(tagsOf(patterns)),
    put({ revision }, tags, { signal }) {
      const words = Object.keys(zones).map((zone) => [zone, wordsIn(tags, zone)]);
      const body = { patterns: Object.fromEntries(words) };
      return send("PUT", `${path}/patterns`, { body, query: { revision }, signal });
    },
    describe: (tags) => chosen(tags).join(", "),
  };
}

/** @param {Record<string, string[]>} patterns */
function tagsOf(patterns) {
  return Object.entries(patterns).flatMap(([zone, words]) => words.map((w) => `${zone}:${w}`));
}

/** @param {string[]} tags */
function flags(tags) {
  return Object.fromEntries(tags.filter(Boolean).map((tag) => [tag, true]));
}

/**
 * @param {Browser} browser
 * @param {Whole} reference
 */
function patternsView(browser, reference) {
  const part = patternsPart(reference);
  const tags = Object.keys(current(part)).join(" ");
  /** @param {string} text */
  const correct = (text) => change(part, flags(text.split(" ")), { gesture: "tagging" });
  async function reset() {
    await settled();
    const options = { body: { patterns: null }, query: { revision: stored(part.path).revision } };
    keep(part.path, await send("PUT", `${part.path}/patterns`, options));
  }
  const zones = Object.entries(reference.patterns).map(([zone, words]) =>
    field(sentence(zone), h("div", {}, words.join(", ") || "—")),
  );
  return [
    h(
      "h3",
      {},
      reference.patterns_corrected ? "Patterns, corrected" : "Patterns, by the model",
      reference.patterns_corrected && button("Reset", reset, { style: ".quiet" }),
    ),
    zones,
    h(
      "details",
      {},
      h("summary", {}, "Correct them"),
      patternPicker(browser.vocabulary, tags, correct, { anywhere: false }),
    ),
  ];
}

/**
 * A source may list one picture for several of a shoe's sizes, which read alike.
 * @param {Listing[]} listings
 */
function distinct(listings) {
  /** @param {Listing} said */
  const key = (said) =>
    [said.source, said.address, said.code, said.original_brand, said.original_model].join("\n");
  return [...new Map(listings.map((said) => [key(said), said])).values()];
}

/** @param {Listing} listing */
function listingView({ source, address, code, first_seen, last_seen, ...names }) {
  const published = [names.original_brand, names.original_model, code].filter(Boolean);
  // An address comes from a feed, so only a web page's is made a link.
  const link = { href: address, target: "_blank", rel: "noreferrer", title: address };
  const seen = first_seen === last_seen ? [first_seen] : [first_seen, last_seen];
  return h(
    "p",
    {},
    /^https?:\/\//i.test(address) ? h("a", link, source || address) : source || "Not recorded",
    h("small", {}, published.join(" · ")),
    h("small", {}, `Seen ${seen.map(when).join(" to ")}`),
  );
}

/** @param {Whole} reference */
function historyView({ history }) {
  const entries = history.map((entry) =>
    h(
      "p",
      { key: entry.id },
      `${whatWasDone(entry)}: ${entry.note}`,
      h("small", {}, [entry.who, when(entry.at)].filter(Boolean).join(", ")),
    ),
  );
  return h("details", {}, h("summary", {}, "History"), entries);
}

/**
 * @param {Pick<Browser, "screen">} browser
 * @param {{ id: number }} reference
 */
export async function correctOutline({ screen }, { id }) {
  await settled();
  const path = `references/${id}`;
  /** @type {Whole} */
  const opened = await screen.get(path);
  let seen = opened;
  await editOutline(screen, opened, async (body) => {
    // Only a colleague's outline stands in the way, and only until it has been mentioned.
    /** @type {Whole} */
    const latest = await screen.get(path);
    const wasRedrawn = String([latest.outline, latest.turn]) !== String([seen.outline, seen.turn]);
    seen = latest;
    if (wasRedrawn) {
      throw new Error("someone else has just changed this outline; Apply again to replace theirs");
    }
    const query = { revision: latest.revision };
    keep(path, await send("PUT", `${path}/outline`, { body, query }));
  });
}
