// Starts the page: finds out what the reader may do, and shows the view that the URL names.

/** @import { Context, Place } from "./place.js" */
/** @import { Response } from "./wire.js" */
import { call, isRefusal, pages } from "./api.js";
import { fill, h, keepingFocus } from "./dom.js";
import { failure, waiting } from "./parts/feedback.js";
import { applyTheme, lobby, shell } from "./parts/shell.js";
import { here } from "./place.js";
import { board } from "./views/board.js";
import { keyForm } from "./views/key.js";
import { memories, messages } from "./views/browse.js";
import { overview } from "./views/overview.js";
import { playground } from "./views/playground.js";
import { profile } from "./views/profile.js";
import { review } from "./views/review.js";
import { settings } from "./views/settings.js";
import { users } from "./views/users.js";
import { loadWords, t } from "./words.js";

const VIEWS = new Map(Object.entries({ memories, messages, review, profile, board, playground, overview, settings }));

const app = /** @type {HTMLElement} */ (document.getElementById("app"));
/** @type {Response<"get_access"> | undefined} */
let access;
let visit = new AbortController();

/** Ends the calls, listeners and dialogs of what is on show. */
function leave() {
  visit.abort();
  visit = new AbortController();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  return visit.signal;
}

/** @param {HTMLElement} content @param {boolean} isNewView */
function show(content, isNewView) {
  keepingFocus(app, () => fill(app, content), content.querySelector("main"));
  document.title = [content.querySelector("h1")?.textContent, "recalld"].filter(Boolean).join(" · ");
  if (!isNewView) return;
  scrollTo(0, 0);
  /** @type {HTMLElement | null} */ (content.querySelector("[autofocus]") ?? content.querySelector("main"))?.focus({
    preventScroll: true,
  });
}

async function start() {
  const signal = leave();
  access = undefined;
  // The daemon holds calls until its model has loaded.
  show(lobby(h("h1", { class: "unseen" }, t("app.starting")), waiting(t("app.starting"))), false);
  try {
    access = await call("get_access", {}, signal);
    render(true);
  } catch (error) {
    if (signal.aborted) return;
    const retry = () => void start();
    const heading = h("h1", { class: "unseen" }, t("error.title"));
    show(isRefusal(error, "BAD_KEY") ? lobby(keyForm(retry)) : lobby(heading, failure(error, retry)), true);
  }
}

/** @param {string} user_id @param {AbortSignal} signal */
async function projectsOf(user_id, signal) {
  const names = [];
  const scope = { user_id };
  for await (const page of pages((page_token) =>
    call("list_projects", { scope, page_size: 1000, page_token }, signal),
  )) {
    names.push(...page.projects.map(({ id }) => id));
  }
  return names;
}

/** @param {Place} place @param {boolean} mayWrite @param {AbortSignal} signal @returns {Context} */
function contextFor(place, mayWrite, signal) {
  const changes = new EventTarget();
  return {
    place,
    scope: { user_id: place.user, project: place.project ?? "" },
    filter: { all_projects: place.project === null },
    mayWrite,
    // Whatever fails here fails in the view too, which says why.
    projects: projectsOf(place.user, signal).catch(() => []),
    signal,
    changed: () => changes.dispatchEvent(new Event("change")),
    onChange: (listener) => changes.addEventListener("change", listener, { signal }),
  };
}

/** @param {boolean} isNewView */
function render(isNewView) {
  if (!access) return void start();
  const [signal, place] = [leave(), here()];
  if (!place.user || place.view === "users") {
    const mayList = access.right === "RIGHT_ADMIN" || access.right === "RIGHT_OPERATOR";
    show(lobby(users(place, mayList, signal)), isNewView);
    return;
  }
  const view = VIEWS.has(place.view) ? place.view : "memories";
  const context = contextFor({ ...place, view }, access.right !== "RIGHT_READ", signal);
  show(shell(context, access.tenant, (VIEWS.get(view) ?? memories)(context)), isNewView);
}

let shown = here();
addEventListener("hashchange", () => {
  const before = shown;
  shown = here();
  render(shown.view !== before.view || shown.user !== before.user);
});
addEventListener("keyrefused", () => void start());
addEventListener("wordschanged", () => render(false));

applyTheme();
await loadWords();
await start();
