import { ask, field, h } from "./dom.js";

export const examiner = () => localStorage.getItem("examiner") ?? "";

export async function chooseExaminer() {
  const name = h("input", { value: examiner(), required: true, maxLength: 60, pattern: ".*\\S.*" });
  const body = [h("p.muted", {}, "Each step is logged under this name."), field("Name", name)];
  if (await ask("Who is working?", body, "Continue")) localStorage.setItem("examiner", name.value.trim());
  showExaminer();
}

export function showExaminer() {
  document.querySelector("#examiner").textContent = examiner() || "Name the examiner";
}

export function url(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== "" && value != null);
  return `api/${path}${given.length ? `?${new URLSearchParams(given)}` : ""}`;
}

export async function request(method, path, body, query) {
  if (method !== "GET" && /^(cases|marks|searches)/.test(path) && !examiner()) await chooseExaminer();
  const headers = { "X-Examiner": encodeURIComponent(examiner()) };
  if (body && !(body instanceof Blob)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const response = await fetch(url(path, query), { method, headers, body }).catch(() => {
    throw new Error("The server did not answer. Is `treadbase serve` still running?");
  });
  if (response.ok) return response;
  throw new Error((await response.json().catch(() => ({}))).detail ?? `The server failed (${response.status}).`);
}

export const get = async (path, query) => (await request("GET", path, undefined, query)).json();
export const send = async (...call) => (await request(...call)).json();
export const bitmap = async (path, query) => createImageBitmap(await (await request("GET", path, undefined, query)).blob());

export const MAX_UPLOAD_MB = 500;

export function upload(method, path, file, query) {
  if (file.size > MAX_UPLOAD_MB * 2 ** 20) throw new Error(`larger than the limit of ${MAX_UPLOAD_MB} MB; nothing was stored`);
  return send(method, path, file, query);
}
