// Upload a folder and follow its import, which goes on while other screens are used.

import { get, send, upload } from "./api.js";
import { ask, choice, count, field, fill, h } from "./dom.js";

const activity = document.querySelector("#activity");
const showProgress = (label, value, max) => fill(activity, `${label} ${value} of ${max} `, h("progress", { value, max }));

export async function droppedFiles(data) {
  async function walk(entry) {
    if (entry.isFile) return [[entry.fullPath, await new Promise((...settle) => entry.file(...settle))]];
    const reader = entry.createReader(), found = [];
    for (let batch; (batch = await new Promise((...settle) => reader.readEntries(...settle))).length;) {
      for (const child of batch) found.push(...await walk(child));
    }
    return found;
  }
  const entries = [...data.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  return (await Promise.all(entries.map(walk))).flat();
}

// `files` are [path, File] pairs.
export async function importFiles(files) {
  const kind = choice({ photos: "Photos of soles", prints: "Lab prints" }, "photos");
  const body = [field("They are", kind), h("p.muted", {}, "A table among them is read as their catalogue.")];
  if (!files.length || !await ask(`Add ${count(files.length, "file")}`, body, "Add")) return;
  const { id } = await send("POST", "imports"), failures = [];
  for (const [index, [path, file]] of files.entries()) {
    showProgress("Uploading", index, files.length);
    try {
      await upload("PUT", `imports/${id}/files`, file, { path });
    } catch (error) {
      failures.push(`${file.name}: ${error.message}`);
    }
  }
  await send("POST", `imports/${id}/start`, undefined, { prints: kind.value === "prints" });
  sessionStorage.setItem("import", id);
  await resumeImport(failures);
}

export async function resumeImport(failures = []) {
  const id = sessionStorage.getItem("import");
  if (!id) return;
  let job;
  try {
    while ((job = await get(`imports/${id}`)).state !== "finished") {
      if (job.total) showProgress("Adding", job.done, job.total);
      await new Promise((resolve) => setTimeout(resolve, 400));
    }
  } finally {
    sessionStorage.removeItem("import");
    fill(activity);
  }
  if (location.hash.startsWith("#/library")) dispatchEvent(new Event("refresh"));
  const counts = Object.entries(job.counts).map(([status, number]) => `${number} ${status}`).join(", ");
  await ask("Import finished", [h("p", {}, counts || "Nothing was added."),
    h("ul.notes", {}, [...failures, ...job.notes].map((note) => h("li", {}, note)))], null);
}
