// Numbers, dates and names as a reader wants them.

const NAME_TAIL = 12;

/** @param {string} stamp in ISO 8601 */
export function when(stamp) {
  return new Date(stamp).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}

/** @param {string} date such as "2030-12-31", which is that day in every time zone */
export function day(date) {
  return new Date(date).toLocaleDateString([], { dateStyle: "medium", timeZone: "UTC" });
}

/** @param {string} month such as "2030-12" */
export function monthName(month) {
  const format = /** @type {const} */ ({ month: "long", year: "numeric", timeZone: "UTC" });
  return new Date(`${month}-01`).toLocaleDateString([], format);
}

/** The user's date, such as "2030-12-31". */
export function today() {
  const now = new Date();
  const midnight = Date.UTC(now.getFullYear(), now.getMonth(), now.getDate());
  return new Date(midnight).toISOString().slice(0, 10);
}

/**
 * "1 mark", "1,200 marks".
 * @param {number} number
 * @param {string} noun
 * @param {string} [plural]
 */
export function count(number, noun, plural = `${noun}s`) {
  return `${number.toLocaleString()} ${number === 1 ? noun : plural}`;
}

/** @param {string} text which stays as it is if it begins with a file's name */
export function sentence(text) {
  return /^\S*[./]\w/.test(text) ? text : text.charAt(0).toUpperCase() + text.slice(1);
}

/**
 * Whatever was thrown, as a full sentence.
 * @param {unknown} error
 */
export function reasonOf(error) {
  const text = sentence(error instanceof Error ? error.message : String(error));
  return /[.?!]$/.test(text) ? text : `${text}.`;
}

/**
 * Split a file's name before the end, which is what tells it from its neighbours in a series.
 * @param {string} name
 * @returns {[head: string, tail: string]}
 */
export function splitName(name) {
  const letters = [...name];
  return [letters.slice(0, -NAME_TAIL).join(""), letters.slice(-NAME_TAIL).join("")];
}
