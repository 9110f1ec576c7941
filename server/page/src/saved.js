// All that the page keeps in the browser. No memory is among it.

/** @param {"localStorage" | "sessionStorage"} area @param {string} name */
function saved(area, name) {
  const key = `recalld.${name}`;
  /** @type {Storage | undefined} */
  let storage;
  try {
    storage = window[area];
  } catch {
    // The browser blocks site data, so the value lasts until the page is closed.
  }
  let value = storage?.getItem(key) ?? "";
  return {
    get: () => value,
    /** @param {string} next */
    set(next) {
      value = next;
      if (next) storage?.setItem(key, next);
      else storage?.removeItem(key);
    },
  };
}

/** It goes when the tab is closed. */
export const apiKey = saved("sessionStorage", "key");
export const chosenLanguage = saved("localStorage", "language");
export const chosenTheme = saved("localStorage", "theme");
