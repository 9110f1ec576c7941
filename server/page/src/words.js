// The page's own words, from `strings/`, and numbers and dates in the reader's language.

/** @import english from "./strings/en.json" */
import { Refusal } from "./api.js";
import { chosenLanguage } from "./saved.js";

/** @typedef {keyof typeof english} Key */

/** @type {Record<string, string | undefined>} */
let strings = {};
let locale = "en";

export const language = () => ((chosenLanguage.get() || navigator.language).startsWith("zh") ? "zh" : "en");

export async function loadWords() {
  const tag = language();
  const response = await fetch(`page/strings/${tag}.json`);
  /** @type {unknown} */
  const loaded = await response.json();
  strings = /** @type {typeof strings} */ (loaded);
  // The browser's own tag also says how its region writes a date.
  locale = navigator.language.startsWith(`${tag}-`) ? navigator.language.split("@", 1).join() : tag;
  document.documentElement.lang = tag;
}

/**
 * A string with its `{names}` filled in. If `n` is 1, that under `KEY.one` is preferred.
 * @param {Key} key
 * @param {Record<string, string | number>} [values]
 */
export function t(key, values = {}) {
  const template = (values.n === 1 ? strings[`${key}.one`] : undefined) ?? strings[key] ?? key;
  return template.replace(/\{(\w+)\}/g, (_, /** @type {string} */ name) => {
    const value = values[name] ?? "";
    return typeof value === "number" ? number(value) : value;
  });
}

/** An enum value or a role, in words. @param {string} value */
export const label = (value) => strings[value] ?? value;

/** One of the daemon's reasons, which are English, as a sentence. @param {string} text */
export const reason = (text) => strings[`reason:${text}`] ?? text.charAt(0).toUpperCase() + text.slice(1);

/** What went wrong, and what to do. @param {unknown} error */
export function problem(error) {
  const known = error instanceof Refusal ? strings[`error.${error.reason}`] : undefined;
  return known ?? t("error.other", { message: error instanceof Error ? error.message : String(error) });
}

/** @param {number} value @param {Intl.NumberFormatOptions} [options] */
export const number = (value, options) => value.toLocaleString(locale, options);

/** @param {number} share */
export const percent = (share) => number(share, { style: "percent" });

/** @param {string} time @param {Intl.DateTimeFormatOptions} [options] */
export const date = (time, options = { dateStyle: "medium" }) => new Date(time).toLocaleString(locale, options);

/** @param {string} time */
export const moment = (time) => date(time, { dateStyle: "medium", timeStyle: "short" });

/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const UNITS = [
  ["year", 365 * 86_400],
  ["month", 30 * 86_400],
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
];

/** As in "3 months ago". @param {string} time */
export function ago(time) {
  const seconds = (Date.parse(time) - Date.now()) / 1000;
  const [unit, length] = UNITS.find(([, length]) => Math.abs(seconds) >= length) ?? [];
  if (!unit || !length) return t("time.now");
  return new Intl.RelativeTimeFormat(locale).format(Math.trunc(seconds / length), unit);
}
