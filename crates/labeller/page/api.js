// Requests to the server, and the shapes of its replies.

/**
 * @typedef {[name: string, chance: number]} Guess
 * @typedef {"labels" | "audit" | "unclear"} Book
 * @typedef {{row: number, name: string, text: string | null, cells: [string, string][],
 *   label: string | null, guess: Guess | null, is_unclear: boolean}} Item
 * @typedef {{name: string, labels: number, items: number}} ClassCounts
 * @typedef {{accuracy: number, low: number, high: number}} Estimate
 * @typedef {{project: string, version: string, is_current: boolean, file: string,
 *   is_file_gone: boolean, form: string, items: number, labels: number, classes: ClassCounts[],
 *   confident: number, rough: (Estimate & {lacks_classes: boolean}) | null,
 *   audit: (Estimate & {items: number}) | null, suspects: number, lost: number,
 *   undo: string | null, redo: string | null, error: string | null}} State
 * @typedef {{title: string, row: number | null, is_audit: boolean}} Outcome
 * @typedef {{total: number, page: number, first: number}} Paging
 */

const NO_ANSWER = "The server does not answer. Is fewlabel label still running?";

export class Failure extends Error {
  /** @param {string} message @param {number} status It is 0 if no reply came. */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export const silence = () => new Failure(NO_ANSWER, 0);

/** Rows mean other items in another project, so every request says which one this page has seen. */
export const seen = { project: "" };

/** @param {string} path */
export const address = (path) => (seen.project ? `${path}?project=${seen.project}` : path);

/** @param {string} path @param {object} [body] Without one, it is a GET. */
export async function send(path, body) {
  const headers = { "Content-Type": "application/json" };
  const options = body && { method: "POST", headers, body: JSON.stringify(body) };
  const response = await fetch(address(path), options).catch(() => Promise.reject(silence()));
  if (!response.ok) throw new Failure((await response.json()).error, response.status);
  return response;
}

/** @param {string} name @param {object} body @returns {Promise<any>} */
export async function ask(name, body = {}) {
  const response = await send(`/api/${name}`, body);
  return response.json().catch(() => Promise.reject(silence()));
}
