// Add a folder or a shop. Both become the server's jobs, and go on whatever the page does.

import { isAbort, send } from "../core/api.js";
import { button, choice, field, filePicker } from "../core/controls.js";
import { ask } from "../core/dialogs.js";
import { droppedFiles, pickedFiles, sendFiles } from "../core/files.js";
import { follow, isMine, jobs, uploading, whenJobEnds } from "../core/jobs.js";
import { tell, warn } from "../core/messages.js";
import { session } from "../core/session.js";
import { stored } from "../core/store.js";
import { h } from "../core/view.js";
import { count } from "../core/words.js";

/** @import { Dropped } from "../core/files.js" */
/** @import { Job } from "../core/jobs.js" */
/** @import { Screen } from "../core/screen.js" */

/** @typedef {Api.Import} Upload */

const KINDS = { photos: "Photos of soles", prints: "Lab prints" };

/** The uploads that this page is sending. @type {Set<string>} */
const sending = new Set();

/** @param {Job} job */
function isImport({ kind }) {
  return ["import", "shop", "take"].includes(kind);
}

/** Unfinished and recent imports, newest first. */
export function imports() {
  return jobs().filter(isImport);
}

/**
 * "12 added, 3 skipped".
 * @param {Record<string, number>} [counts]
 */
export function tallyOf(counts = {}) {
  const parts = Object.entries(counts).map(([status, n]) => `${n.toLocaleString()} ${status}`);
  return parts.join(", ") || "nothing added";
}

whenJobEnds((job) => {
  if (!isImport(job) || !isMine(job) || job.state === "failed") return;
  const { run, counts, complete } = job.result ?? {};
  const details = run && h("a", { href: `#/library/runs/${run}` }, "Details");
  const finished = complete ? "finished" : "is incomplete";
  const ending = job.state === "cancelled" ? "was cancelled" : finished;
  const needsALook = job.state === "finished" && (!complete || counts["left out"]);
  (needsALook ? warn : tell)(`${job.title} ${ending}: ${tallyOf(counts)}.`, details);
});

/** @param {{ files?: boolean }} [options] whether single files are offered too */
export function addingButtons({ files = true } = {}) {
  /** @param {File[]} picked */
  const add = (picked) => addFiles(pickedFiles(picked));
  return [
    files && filePicker("Add files", add, { name: "files" }),
    session.may_purge && button("Add a shop", addShop),
    filePicker(
      "Add a folder",
      add,
      { name: "folder", webkitdirectory: true },
      { style: ".primary" },
    ),
  ];
}

/** @param {DataTransfer} data */
export async function addDropped(data) {
  await addFiles(await droppedFiles(data));
}

/**
 * Uploads that no job is adding, other than this page's own.
 * @param {Screen} screen it watches "imports"
 */
export function unfinishedUploads(screen) {
  /** @type {Upload[]} */
  const uploads = stored("imports") ?? [];
  /** @param {Upload} upload */
  function view({ id, state, done, total, notes }) {
    const wasStarted = state === "finished";
    async function addAnyway() {
      const answers = await askHowToAdd(wasStarted ? "Add it again" : `Add ${count(done, "file")}`);
      if (answers)
        await start(wasStarted ? (await send("POST", `imports/${id}/again`)).id : id, answers);
      await screen.refresh();
    }
    const discard = () =>
      ask({
        title: "Discard this upload?",
        body: h("p", {}, "Its files are deleted from the server. What was added from it stays."),
        confirm: "Discard its files",
        danger: true,
        submit: () => send("DELETE", `imports/${id}`).finally(() => screen.refresh()),
      });
    const arrived = total ? `${done} of its ${count(total, "file")}` : count(done, "file");
    const text = wasStarted
      ? `An upload was not added to its end: ${notes.at(-1)}.`
      : `An upload was cut short, or is still arriving from another page: ${arrived} came.`;
    return h(
      ".unfinished",
      { key: id, role: "status" },
      h("span.grow", {}, text),
      wasStarted ? button("Try again", addAnyway) : done > 0 && button("Add what came", addAnyway),
      button("Discard…", discard),
    );
  }
  /** The list may be older than the jobs. @param {Upload} upload */
  const isUnderWay = ({ id, state }) =>
    state === "uploading" && (sending.has(id) || jobs().some((job) => job.id === id));
  return uploads.filter((upload) => !isUnderWay(upload)).map(view);
}

export function addShop() {
  const advice =
    "Give a shop's address, or that of its feed or sitemap. The server then fetches its " +
    "footwear slowly, as robots.txt allows. Check the shop's terms first.";
  const address = h("input", { name: "address", required: true, placeholder: "https://" });
  return ask({
    title: "Add a shop",
    body: [field("Address", address), h("p.muted", {}, advice)],
    confirm: "Collect",
    async submit({ address }) {
      follow(await send("POST", "shops", { body: { addresses: address.trim().split(/\s+/) } }));
    },
  });
}

/** @param {string} title */
function askHowToAdd(title) {
  const download = h("input", { type: "checkbox", name: "download", defaultChecked: true });
  const restore = h("input", { type: "checkbox", name: "restore" });
  return ask({
    title,
    body: [
      field("They are", choice(KINDS, "photos", null, { name: "kind" })),
      h("label", {}, restore, " Bring back any that were removed"),
      h(
        "p.muted",
        {},
        "Tables among them are read as their catalogue. A table on its own names pictures that the library has.",
      ),
      session.may_purge &&
        h("label", {}, download, " Fetch pictures that a table gives by address"),
    ],
    confirm: "Add",
  });
}

/** @param {Dropped[]} files */
export async function addFiles(files) {
  if (!files.length) return warn("There are no files in that.");
  const isExport = files.length === 1 && /\.zip$/i.test(files[0].path);
  const answers = isExport ? {} : await askHowToAdd(`Add ${count(files.length, "file")}`);
  if (!answers) return;
  const { id } = await send("POST", "imports", { query: { files: files.length } });
  sending.add(id);
  try {
    await uploading("Uploading", (progress, cancelled) =>
      sendFiles(`imports/${id}/files`, files, progress, cancelled),
    );
    await start(id, answers);
  } catch (error) {
    if (isAbort(error)) return send("DELETE", `imports/${id}`);
    sending.delete(id);
    throw error;
  }
}

/**
 * @param {string} id
 * @param {Record<string, string>} answers
 */
async function start(id, { kind, restore, download }) {
  const query = {
    prints: kind === "prints",
    restore: Boolean(restore),
    download: Boolean(download),
  };
  await send("POST", `imports/${id}/start`, { query });
  follow(await send("GET", `jobs/${id}`));
}
