// Adding a folder of scene photos: it is uploaded, and then shown as the cases that it will make.

import { isAbort, send } from "../core/api.js";
import { filePicker } from "../core/controls.js";
import { pickedFiles, sendFiles } from "../core/files.js";
import { uploading } from "../core/jobs.js";
import { tell, warn } from "../core/messages.js";
import { identify } from "../core/session.js";
import { stored } from "../core/store.js";
import { h } from "../core/view.js";
import { when } from "../core/words.js";

/** @import { Dropped } from "../core/files.js" */
/** @import { Screen } from "../core/screen.js" */

/** @typedef {Api.Intake} Intake */
/** @typedef {Api.IntakeCase} PlannedCase */
/** @typedef {Api.IntakeFile} PlannedFile */

export const FOLDERS = "inbox?limit=0";
/** The folders that this page is sending. @type {Set<string>} */
const sending = new Set();

/** @param {Screen} screen */
export function folderButton(screen) {
  /** @param {File[]} files */
  const add = (files) => addFolder(screen, pickedFiles(files));
  return filePicker("Add a folder", add, { name: "week", webkitdirectory: true });
}

/**
 * @param {Screen} screen
 * @param {Dropped[]} files
 */
export async function addFolder(screen, files) {
  if (!files.length) return warn("There are no files in that.");
  await identify();
  const isWaiting = screen.waiting();
  const { id } = await send("POST", "intakes", { query: { files: files.length } });
  sending.add(id);
  try {
    await addFiles(id, files);
  } catch (error) {
    if (isAbort(error)) return await send("DELETE", `intakes/${id}`);
    throw error;
  } finally {
    sending.delete(id);
  }
  const href = `#/intakes/${id}`;
  if (isWaiting()) return screen.go(href);
  tell("The folder is uploaded.", h("a", { href }, "Check and file it"));
}

/**
 * @param {string} id the intake's
 * @param {Dropped[]} files
 */
export function addFiles(id, files) {
  return uploading("Uploading", (progress, cancelled) =>
    sendFiles(`intakes/${id}/files`, files, progress, cancelled),
  );
}

/** A notice for each folder that is not wholly filed. The screen must watch `FOLDERS`. */
export function unfinishedFolders() {
  /** @type {Pick<Intake, "id" | "examiner" | "created">[]} */
  const folders = stored(FOLDERS).folders;
  return folders
    .filter(({ id }) => !sending.has(id))
    .map(({ id, examiner, created }) =>
      h(
        ".notice",
        { key: id },
        h(
          "span.grow",
          {},
          `The folder that ${examiner} added on ${when(created)} is not filed yet.`,
        ),
        h("a", { href: `#/intakes/${id}` }, "Open the folder"),
      ),
    );
}
