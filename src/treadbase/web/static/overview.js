// A case's notes, review, reports and log.

import { request, send, url } from "./api.js";
import { ask, busy, button, field, h, save, sentence, tell, when } from "./dom.js";

const refresh = () => dispatchEvent(new Event("refresh"));

export function overviewScreen(record, addMark) {
  const path = `cases/${record.id}`;
  const log = h("section", {},
    h("h2", {}, "Log ", record.log_intact ? h("span.tag.good", {}, "Chain verified") : h("span.tag.bad", {}, "Altered")),
    h("table", {}, record.log.toReversed().map((entry) => h("tr", {},
      h("td.muted", {}, when(entry.at)), h("td", {}, entry.examiner), h("td", {}, sentence(entry.action), gist(entry)),
      h("td.muted", { title: entry.hash }, h("code", {}, entry.hash.slice(0, 12)))))));
  if (record.purged) return h(".page", {}, h("h1", {}, `Case ${record.number} was purged`), log);

  const notes = h("textarea", { rows: 6, value: record.notes, placeholder: "These appear in the report.", "aria-label": "Examiner's notes" });
  let saving;
  notes.onchange = () => { saving = send("PUT", `${path}/notes`, { note: notes.value }).then(() => tell("Notes saved")); };

  const trueSize = h("input", { type: "checkbox" }), ready = record.searches.some((search) => search.scope !== "cases");
  const preview = button("Preview", async () => { await saving; open(url(`${path}/draft`, { true_size: trueSize.checked })); }, { disabled: !ready });
  const issue = button("Issue report", async () => {
    if (!await ask("Issue the report?", h("p", {}, "Once issued it is frozen. Later work goes into a new report."), "Issue")) return;
    await saving;
    await busy(issue, "Issuing", () => send("POST", `${path}/reports`, undefined, { true_size: trueSize.checked }));
    refresh();
  }, { style: ".primary", disabled: !ready });

  async function review() {
    const note = h("textarea", { rows: 3 });
    const body = [h("p.muted", {}, "The reviewer first puts their own name at the top right."), field("Comment", note)];
    if (await ask("Sign off the review", body, "Sign off")) await send("POST", `${path}/review`, { note: note.value }).then(refresh);
  }

  async function purge() {
    const number = h("input", { required: true }), reason = h("input", { required: true });
    number.oninput = () => number.setCustomValidity(number.value === record.number ? "" : "This is not the case number.");
    const body = [h("p", {}, "Its marks, searches, notes and reports are erased for good. The log keeps who acted and when."),
      field(`Type ${record.number} to confirm`, number), field("Reason, for the log", reason)];
    if (await ask("Purge this case?", body, "Purge", ".danger")) await send("POST", `${path}/purge`, { note: reason.value }).then(refresh);
  }

  const bundle = button("Export bundle", () => busy(bundle, "Packing", async () => {
    save(await (await request("POST", `${path}/bundle`)).blob(), `case-${record.number}.zip`);
    refresh();
  }));

  return h(".page", {},
    h(".bar", {}, h("h1.grow", {}, record.title || `Case ${record.number}`), bundle, button("Purge…", purge)),
    !record.marks.length && h(".invitation", {}, "Drop a photo of a mark here, or ", button("Choose a file", addMark, { style: ".primary" })),
    h(".columns", {},
      h("section", {}, h("h2", {}, "Examiner's notes"), notes),
      h("section", {}, h("h2", {}, "Review and report"),
        h(".bar", {}, h("span.grow", {}, record.review ? `Reviewed by ${record.review.examiner}, ${when(record.review.at)}` : "Not reviewed as it stands"),
          button("Sign off…", review, { disabled: !ready })),
        h(".bar", {}, h("label.grow", {}, trueSize, " With scaled marks at true size"), preview, issue),
        record.reports.map((report, index) => h("p", {}, h("a", { href: url(`reports/${report.id}`), target: "_blank" }, `Report ${index + 1}`),
          h("span.muted", {}, ` · ${report.examiner}, ${when(report.issued)}`))))),
    log);
}

function gist(entry) {
  const details = JSON.parse(entry.details ?? "{}");
  const text = details.name ?? details.reason ?? (details.rank ? `candidate ${details.rank}, ${details.decision}` : details.recipe?.steps.at(-1)?.step);
  return text && h("span.muted", {}, `: ${text}`);
}
