// Backups, checks and users, for an administrator who has no terminal.

import { send } from "./core/api.js";
import { button, choice, field } from "./core/controls.js";
import { ask } from "./core/dialogs.js";
import { follow, isActive, isMine, jobs, jobView, whenJobEnds } from "./core/jobs.js";
import { tell, warn } from "./core/messages.js";
import { examiner, openSession, session } from "./core/session.js";
import { stored } from "./core/store.js";
import { factsView, tableView } from "./core/table.js";
import { h } from "./core/view.js";
import { count, sentence, when } from "./core/words.js";
import { readStart, weightsView } from "./start.js";

/** @import { Job } from "./core/jobs.js" */
/** @import { Screen } from "./core/screen.js" */
/** @import { Child } from "./core/view.js" */

/** @typedef {Api.Administration} Administration */
/** @typedef {Api.Chore} Chore */
/** @typedef {Api.User} User */

const PATH = "administration";
const SHORTEST_PASSWORD = 12;
const ROLES = {
  examiner: "Examiner",
  reviewer: "Reviewer: also signs off cases",
  administrator: "Administrator: also purges, and uses this page",
};

/** @param {Job} job */
const isChore = ({ kind }) => kind === "backup" || kind === "check";

whenJobEnds((job) => {
  if (!isChore(job) || !isMine(job) || job.state !== "finished") return;
  const details = h("a", { href: `#/${PATH}` }, "Details");
  (job.result.problems ? warn : tell)(`${job.kind}: ${outcomeOf(job.result)}.`, details);
});

/** @param {Screen} screen */
export async function administrationScreen(screen) {
  await Promise.all([readStart(), screen.watch(PATH)]);
  screen.whenRefreshed(readStart);
  return () => {
    /** @type {Administration} */
    const state = stored(PATH);
    return h(
      ".page.administration",
      {},
      h(
        ".bar",
        {},
        h("h1.grow", {}, "Administration"),
        h("a", { href: "#/start" }, "Fill the library"),
      ),
      factsView({
        Library: state.library,
        "Free on its disk": `${(state.free_bytes / 1e9).toFixed(1)} GB`,
        Version: state.version,
      }),
      weightsView(),
      choresView(state),
      usersView(state.users, screen),
    );
  };
}

/** @param {Administration} state */
function choresView({ chores, problems, backup_folder }) {
  const recent = jobs().filter(isChore);
  const check = async () => follow(await send("POST", "checks"));
  const disabled = recent.some(isActive);
  const [last] = recent;
  return h(
    "section",
    {},
    h(
      ".bar",
      {},
      h("h2.grow", {}, "Backups and checks"),
      button("Check now", check, { disabled }),
      button("Back up…", () => askBackup(backup_folder), { style: ".primary", disabled }),
    ),
    recent.filter(isActive).map(jobView),
    last?.state === "failed" && h("p.bad", {}, `${last.title} failed: ${last.error}`),
    !chores.some(({ kind }) => kind === "backup") &&
      h("p.warn", {}, "No backup from this page is on record."),
    chores[0]?.problems > 0 && problemsView(chores[0], problems),
    chores.length > 0 &&
      tableView(chores, {
        When: ({ at }) => when(at),
        What: ({ kind }) => sentence(kind),
        By: ({ who }) => who,
        Outcome: (chore) => h(chore.problems ? "span.bad" : "span", {}, sentence(outcomeOf(chore))),
        Where: ({ place }) => place,
      }),
    h(
      "p.muted",
      {},
      "A backup is a whole library. To restore one, stop Treadbase, move the library's folder " +
        "aside, and put a copy of the backup in its place, under the same name.",
    ),
  );
}

/** @param {Chore} chore */
function outcomeOf({ kind, problems, rebuilt }) {
  const found = problems ? count(problems, "problem") : "no problems";
  if (kind === "check")
    return rebuilt ? `${count(rebuilt, "reference")} rebuilt, ${found} left` : found;
  return problems ? `copied with ${found}; keep your earlier backups` : "copied and verified";
}

/**
 * @param {Chore} chore
 * @param {string[]} problems
 */
function problemsView(chore, problems) {
  const items = problems.map((problem) => h("li", {}, problem));
  const unlisted = chore.problems - problems.length;
  if (!problems.length) items.push(h("li", {}, "Check again to see what they are."));
  else if (unlisted > 0) items.push(h("li", {}, `And ${unlisted} more.`));
  const heading = `The last ${chore.kind} found ${count(chore.problems, "problem")}:`;
  return h(".notice", { role: "status" }, h("div", {}, heading, h("ul", {}, items)));
}

/** @param {string} usual */
function askBackup(usual) {
  const advice =
    "The copy gets a dated folder of its own in there, on the machine that runs Treadbase. " +
    "Choose another disk than the library's. The copy holds every case, and is not encrypted.";
  const folder = h("input", { name: "folder", defaultValue: usual, required: true });
  return ask({
    title: "Back up the library",
    body: [field("Folder", folder), h("p.muted", {}, advice)],
    confirm: "Back up",
    submit: async (body) => follow(await send("POST", "backups", { body })),
  });
}

/**
 * @param {User[]} users
 * @param {Screen} screen
 */
function usersView(users, screen) {
  /**
   * The change may be to whoever makes it, who may then no longer see this page.
   * @param {Promise<unknown>} asking
   */
  async function change(asking) {
    if (!(await asking)) return;
    await openSession();
    return session.role === "administrator" ? screen.refresh() : screen.go("#/cases");
  }
  /** @param {User} user */
  const actions = (user) =>
    h(
      ".actions",
      {},
      button("Role…", () => change(askRole(user))),
      button("Password…", () => change(askPassword(user))),
      user.name !== session.name && button("Remove…", () => change(askRemoval(user))),
    );
  const add = button("Add a user…", () => change(askNewUser(!users.length)));
  return h(
    "section",
    {},
    h(".bar", {}, h("h2.grow", {}, "Users"), add),
    users.length
      ? tableView(users, {
          Name: ({ name }) => name,
          Role: ({ role }) => sentence(role),
          Added: ({ added }) => when(added),
          "": actions,
        })
      : h("p.muted", {}, "There are none, so names in the log are typed, and not verified."),
  );
}

/** @param {boolean} isFirst */
function askNewUser(isFirst) {
  const defaultValue = isFirst ? examiner() : "";
  const name = h("input", { name: "name", required: true, autocomplete: "off", defaultValue });
  const warning =
    "The first user is you, as an administrator. From then on everybody logs in. If every " +
    "administrator's password is lost, only the command line can set a new one.";
  return ask({
    title: "Add a user",
    body: [
      isFirst && h("p.muted", {}, warning),
      field("Name", name),
      !isFirst && roleField("examiner"),
      passwordFields(),
    ],
    confirm: "Add",
    submit(answers) {
      const { name, role = "administrator" } = answers;
      return send("POST", "users", { body: { name, role, password: passwordIn(answers) } });
    },
  });
}

/** @param {User} user */
function askRole({ name, role }) {
  return ask({
    title: name,
    body: roleField(role),
    confirm: "Change the role",
    submit: (body) => send("PUT", "users/role", { query: { name }, body }),
  });
}

/** @param {User} user */
function askPassword({ name }) {
  return ask({
    title: name,
    body: [passwordFields(), h("p.muted", {}, "This logs them out elsewhere, and lifts a lock.")],
    confirm: "Change the password",
    submit: (answers) =>
      send("PUT", "users/password", { query: { name }, body: { password: passwordIn(answers) } }),
  });
}

/** @param {User} user */
function askRemoval({ name }) {
  return ask({
    title: `Remove ${name}?`,
    body: h("p", {}, "They are logged out at once. Their name stays in the logs."),
    confirm: "Remove",
    danger: true,
    submit: () => send("DELETE", "users", { query: { name } }),
  });
}

/** @param {string} role */
function roleField(role) {
  return field("Role", choice(ROLES, role, null, { name: "role" }));
}

/** @returns {Child} */
function passwordFields() {
  const secret = { type: "password", required: true, autocomplete: "new-password" };
  const placeholder = `${SHORTEST_PASSWORD} characters or more`;
  return [
    field("Password", h("input", { name: "password", placeholder, ...secret })),
    field("Once more", h("input", { name: "again", ...secret })),
  ];
}

/** @param {Record<string, string>} answers */
function passwordIn({ password, again }) {
  if (password !== again) throw new Error("the two passwords differ");
  return password;
}
