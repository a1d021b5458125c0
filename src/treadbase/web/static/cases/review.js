// A case's sign-off and reports. Both name the state of the case that the user has seen.

import { send, url } from "../core/api.js";
import { button, checkbox, field } from "../core/controls.js";
import { ask } from "../core/dialogs.js";
import { paper, paperChoice } from "../core/paper.js";
import { settled } from "../core/saving.js";
import { examiner, session } from "../core/session.js";
import { h } from "../core/view.js";
import { reasonOf, when } from "../core/words.js";
import { MOST_NOTE_LETTERS } from "./records.js";

/** @import { Screen } from "../core/screen.js" */
/** @import { Case, Review } from "./records.js" */

const MOST_CHANGES_LISTED = 8;
/** The name on entries that only follow from others, such as a series' number. */
const SOFTWARE = "Treadbase";

/**
 * The open case as the user found it, with their own changes. The page keeps itself fresh, but a
 * reviewer who has looked at the marks has not seen what a colleague did to them a minute later.
 * @type {{ id: number, state: string, entries: number } | null}
 */
let seen = null;

/** @param {Case} record as it now is */
export function noteSeen(record) {
  const isOwnWork = record.log
    .slice(seen?.entries)
    .every((entry) => [examiner(), SOFTWARE].includes(entry.examiner));
  if (seen?.id !== record.id || seen.state === record.state || isOwnWork) acknowledge(record);
}

export function forgetSeen() {
  seen = null;
}

/**
 * @param {Screen} screen
 * @param {() => Case} theCase
 * @returns {(isChanging: boolean) => import("../core/view.js").View} the section's view, given
 *   whether a change to the case is still on its way to the server
 */
export function reviewSection(screen, theCase) {
  const path = `cases/${theCase().id}`;
  let trueSize = false;

  /** The state to name, once the user's own last changes are in it. */
  async function stateSeen() {
    await settled();
    await screen.refresh();
    screen.signal.throwIfAborted();
    noteSeen(theCase());
    return seen?.state;
  }

  async function signOff() {
    const state = await stateSeen();
    const who = session.accounts
      ? `You sign as ${examiner()}.`
      : `You sign as ${examiner() || "the name that you give"}. A reviewer first puts their own name at the top right.`;
    const comment = h("textarea", { name: "note", rows: 3, maxLength: MOST_NOTE_LETTERS });
    await ask({
      title: "Sign off the review",
      body: [h("p.muted", {}, who), field("Comment", comment)],
      confirm: "Sign off",
      submit: ({ note }) =>
        send("POST", `${path}/review`, { body: { note, state } }).finally(() => screen.refresh()),
    });
  }

  async function issue() {
    const query = { true_size: trueSize, paper: paper(), state: await stateSeen() };
    const { account, marks, review } = theCase();
    if (account.faults.length) {
      const faults = account.faults.map((fault) => h("p.bad", {}, reasonOf(fault)));
      return ask({ title: "The report cannot be issued yet", body: faults });
    }
    const unscaled = marks.filter(({ id }) => trueSize && account.unscaled.includes(id));
    const remarks = [
      ...account.remarks,
      ...unscaled.map(
        ({ label }) => `${label} has no confirmed scale, so it has no true-size sheet.`,
      ),
      !review && "The case is not reviewed as it stands.",
    ];
    await ask({
      title: "Issue the report?",
      body: [
        h("p", {}, "Once issued it is frozen. Later work goes into a new report."),
        remarks.map((remark) => remark && h("p.warn", {}, remark)),
      ],
      confirm: "Issue",
      submit: () => send("POST", `${path}/reports`, { query }).finally(() => screen.refresh()),
    });
  }

  async function preview() {
    await settled();
    open(url(`${path}/draft`, { true_size: trueSize, paper: paper() }));
  }

  return (isChanging) => {
    const record = theCase();
    const disabled = !record.account.has_findings;
    const mayReview =
      session.may_review && !(session.accounts && record.examiners.includes(examiner()));
    const standing = isChanging ? null : record.review;
    const lapsed = standing ? null : (record.review ?? record.lapsed_review);
    const sizeOption = checkbox(trueSize, (checked) => {
      trueSize = checked;
    });
    return h(
      "section",
      {},
      h("h2", {}, "Review and report"),
      unseenView(record),
      h(
        ".bar",
        {},
        h(".grow.review", {}, reviewView(standing, lapsed)),
        mayReview && button("Sign off…", signOff, { disabled }),
      ),
      h(
        ".bar",
        {},
        h("label.grow", {}, sizeOption, " With scaled marks at true size"),
        paperChoice(),
        button("Preview", preview, { disabled }),
        button("Issue report", issue, { style: ".primary", disabled }),
      ),
      record.reports.map(reportView),
    );
  };
}

/** @param {Case} record */
function acknowledge({ id, state, log }) {
  seen = { id, state, entries: log.length };
}

/** @param {Case} record */
function unseenView(record) {
  noteSeen(record);
  if (seen?.state === record.state) return null;
  const entries = record.log.slice(seen?.entries).filter((entry) => entry.examiner !== examiner());
  const items = entries
    .slice(-MOST_CHANGES_LISTED)
    .map(({ examiner, action, summary }) =>
      h("li", {}, `${examiner} ${action}`, summary && `: ${summary}`),
    );
  const more = entries.length - items.length;
  return h(
    ".notice",
    {},
    h("strong.wide", {}, "Changed since you opened this case"),
    h("ul.wide", {}, items, more > 0 && h("li", {}, `and ${more} more, in the log`)),
    button("I have seen these changes", () => acknowledge(record)),
  );
}

/**
 * @param {Review | null} standing
 * @param {Review | null} lapsed
 */
function reviewView(standing, lapsed) {
  const comment = (standing ?? lapsed)?.note;
  return [
    standing
      ? `Reviewed by ${standing.examiner}, ${when(standing.at)}`
      : "Not reviewed as it stands",
    lapsed && h("small.warn", {}, `The review by ${lapsed.examiner} lapsed when the case changed.`),
    comment && h("blockquote", {}, comment),
  ];
}

/** @param {Case["reports"][number]} report */
function reportView({ id, number, examiner, issued }) {
  return h(
    "p",
    { key: id },
    h("a", { href: url(`reports/${id}`), target: "_blank" }, `Report ${number}`),
    h("span.muted", {}, ` · issued by ${examiner}, ${when(issued)}`),
  );
}
