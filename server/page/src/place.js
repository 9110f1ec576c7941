// Where the reader is. It lives in the URL's fragment, which is never sent, and holds no key and no search.

/** @import { Filter, Scope } from "./wire.js" */

/**
 * @typedef {object} Place
 * @property {string} view
 * @property {string} user
 * @property {string | null} project Null for all of them, and empty for what is in none.
 */

/**
 * What a view is given.
 * @typedef {object} Context
 * @property {Place} place
 * @property {Scope} scope
 * @property {Filter} filter
 * @property {boolean} mayWrite
 * @property {Promise<string[]>} projects
 * @property {AbortSignal} signal Aborts when the reader leaves the view.
 * @property {() => void} changed Says that something stored has changed.
 * @property {(listener: () => void) => void} onChange
 */

/** @returns {Place} */
export function here() {
  const [, view = "", query] = /^#\/(\w*)\??(.*)/s.exec(location.hash) ?? [];
  const fields = new URLSearchParams(query);
  return { view, user: fields.get("user") ?? "", project: fields.get("project") };
}

/** The link to another place. @param {Partial<Place>} changes */
export function href(changes) {
  const { view, user, project } = { ...here(), ...changes };
  const query = new URLSearchParams({ ...(user && { user }), ...(project !== null && { project }) }).toString();
  return `#/${view}${query && "?"}${query}`;
}

/** @param {Partial<Place>} changes */
export function go(changes) {
  location.hash = href(changes);
}
