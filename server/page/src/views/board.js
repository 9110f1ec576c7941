// A session's board: the task, and what has been settled or is still to do.

/** @import { Context } from "../place.js" */
import { call, pages } from "../api.js";
import { h } from "../dom.js";
import { button, field, heading, menu } from "../parts/controls.js";
import { empty, region } from "../parts/feedback.js";
import { forget } from "../parts/forget.js";
import { memoryList } from "../parts/rows.js";
import { when } from "../parts/tags.js";
import { ago, t } from "../words.js";

const SECTIONS = /** @type {const} */ (["task", "constraints", "decisions", "todos", "rejected"]);
const MOST_SESSIONS = 200;
/** Each takes a call. Any other project can still be chosen by itself. */
const MOST_PROJECTS = 50;

/** The latest sessions, newest first. @param {Context} context @param {AbortSignal} signal */
async function sessionsOf({ place, projects }, signal) {
  const names = place.project === null ? ["", ...(await projects).slice(0, MOST_PROJECTS)] : [place.project];
  const lists = names.map(async (project) => {
    const scope = { user_id: place.user, project };
    const found = [];
    for await (const page of pages((page_token) =>
      call("list_sessions", { scope, page_size: 1000, page_token }, signal),
    )) {
      found.push(...page.sessions.map(({ id, last_time }) => ({ scope: { ...scope, session_id: id }, last_time })));
    }
    return found;
  });
  const sessions = (await Promise.all(lists)).flat();
  return sessions.sort((a, b) => Date.parse(b.last_time) - Date.parse(a.last_time)).slice(0, MOST_SESSIONS);
}

/** @param {Context} context */
export function board(context) {
  /** @type {Awaited<ReturnType<typeof sessionsOf>> | undefined} */
  let sessions;
  let chosen = "";
  const body = region(context.signal, async (signal) => {
    sessions ??= await sessionsOf(context, signal);
    const { scope } = sessions.find(({ scope }) => JSON.stringify(scope) === chosen) ?? sessions[0] ?? {};
    if (!scope) return empty("board", t("board.none"), t("board.noneHelp"));
    chosen = JSON.stringify(scope);
    const held = await call("get_board", { scope }, signal);
    const picker = menu(
      sessions.map(({ scope, last_time }) => [
        JSON.stringify(scope),
        [scope.session_id, scope.project, ago(last_time)].filter(Boolean).join(" · "),
      ]),
      chosen,
      (session) => {
        chosen = session;
        body.reload();
      },
      { "data-focus": "session" },
    );
    const erase = () =>
      void forget(context, t("forget.session"), { scope, entire: "ENTIRE_SESSION" }, () => (sessions = undefined));
    const sections = SECTIONS.filter((name) => held[name].length > 0).map((name) =>
      h(
        "section",
        { class: name },
        h("h2", { class: "caption" }, t(`board.${name}`)),
        memoryList(context, held[name], ({ time }) => h("p", { class: "tags" }, when(time))),
      ),
    );
    return [
      h(
        "div",
        { class: "inline" },
        field(t("memory.session"), picker),
        context.mayWrite && button(t("board.forget"), "forget", erase, { class: "danger" }),
      ),
      sections.length > 0
        ? h("div", { class: "board" }, sections)
        : empty("board", t("board.blank"), t("board.noneHelp")),
    ];
  });
  body.element.classList.add("stack");
  context.onChange(body.reload);
  return h("div", { class: "stack" }, heading(t("board.title"), t("board.lead")), body.element);
}
