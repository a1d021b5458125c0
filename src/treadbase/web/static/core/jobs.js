// Work that goes on while other screens are used: the server's jobs, and this page's uploads.
// It shows in the header, and its end is announced without moving the page or the focus.

import { get, RequestError, send } from "./api.js";
import { button } from "./controls.js";
import { warn } from "./messages.js";
import { examiner } from "./session.js";
import { h, redraw } from "./view.js";

/** Its result depends on its kind. @typedef {Api.Job & { result: any }} Job */
/** @typedef {{ title: string, done: number, total: number }} Progress */

const POLL_MS = { busy: 500, idle: 5000 };
const MOST_IN_HEADER = 2;

/** @type {Job[]} */
let known = [];
/** @type {Map<Progress, AbortController>} */
const uploads = new Map();
/** @type {Set<(job: Job) => unknown>} */
const listeners = new Set();
let polls = 0;
let timer = 0;

/** @returns {readonly Job[]} unfinished and recent jobs, newest first */
export function jobs() {
  return known;
}

/** @param {Job} job */
export function isActive(job) {
  return job.state === "queued" || job.state === "running";
}

/**
 * Follow a job that the server has just accepted.
 * @param {Job} job
 */
export function follow(job) {
  // Even one that is over already is announced, at the next poll.
  const state = isActive(job) ? job.state : "running";
  known = [{ ...job, state }, ...known.filter(({ id }) => id !== job.id)];
  pollJobs();
}

/**
 * @param {(job: Job) => unknown} listener called for each job as it ends, in whatever way
 * @param {AbortSignal} [until] a screen's signal
 */
export function whenJobEnds(listener, until) {
  if (until?.aborted) return;
  listeners.add(listener);
  until?.addEventListener("abort", () => listeners.delete(listener));
}

/** Ask for the jobs now, and from then on. */
export async function pollJobs() {
  const turn = ++polls;
  clearTimeout(timer);
  try {
    const latest = await get("jobs");
    if (turn === polls) update(latest);
  } catch (error) {
    if (!(error instanceof RequestError)) throw error;
  }
  if (turn !== polls) return;
  timer = setTimeout(pollJobs, known.some(isActive) ? POLL_MS.busy : POLL_MS.idle);
}

/**
 * Show an upload in the header while `work` runs. Leaving the page meanwhile is questioned.
 * @template T
 * @param {string} title
 * @param {(progress: Progress, cancelled: AbortSignal) => Promise<T>} work keeps `progress` current
 */
export async function uploading(title, work) {
  const progress = { title, done: 0, total: 0 };
  const cancelling = new AbortController();
  uploads.set(progress, cancelling);
  redraw();
  try {
    return await work(progress, cancelling.signal);
  } finally {
    uploads.delete(progress);
    redraw();
  }
}

export function isUploading() {
  return uploads.size > 0;
}

/** The header's part. */
export function activityView() {
  const active = known.filter(isActive).toReversed();
  const views = [
    ...[...uploads].map(([progress, cancelling]) =>
      progressView(progress, () => cancelling.abort()),
    ),
    ...active.filter(isMine).map(jobView),
    ...active.filter((job) => !isMine(job)).map(jobView),
  ];
  const more = views.length - MOST_IN_HEADER;
  return h(".activity", {}, views.slice(0, MOST_IN_HEADER), more > 0 && h("small", {}, `+${more}`));
}

/**
 * A job's progress, with a way to cancel it if it is this user's.
 * @param {Job} job
 */
export function jobView(job) {
  const cancel = () => send("POST", `jobs/${job.id}/cancel`).then(pollJobs);
  if (job.cancelling)
    return progressView({ ...job, title: `Cancelling: ${job.title}` }, null, job.id);
  const title = job.state === "queued" ? `Waiting: ${job.title}` : job.title;
  return progressView({ ...job, title }, isMine(job) ? cancel : null, job.id);
}

/** @param {Job} job */
export function isMine(job) {
  return !job.examiner || job.examiner === examiner();
}

/**
 * @param {Progress} progress
 * @param {(() => unknown) | null} cancel
 * @param {string} [key]
 */
function progressView({ title, done, total }, cancel, key) {
  const amount = total ? { key: "measured", max: total, value: done } : { key: "unknown" };
  return h(
    ".job",
    { key, title },
    h("span.clip", {}, title),
    h("progress", { ...amount, "aria-label": title }),
    cancel && button("Cancel", cancel, { style: ".quiet" }),
  );
}

/** @param {Job[]} latest */
function update(latest) {
  const wasActive = new Set(known.filter(isActive).map(({ id }) => id));
  known = latest;
  for (const job of latest.filter((job) => wasActive.has(job.id) && !isActive(job))) {
    if (job.state === "failed" && isMine(job)) warn(`${job.title} failed: ${job.error}`);
    for (const listener of listeners) listener(job);
  }
}
