// A recall's hit, with its relevance and what made up its score.

/** @import { Context } from "../place.js" */
/** @import { Hit } from "../wire.js" */
import { h, said } from "../dom.js";
import { label, number, t } from "../words.js";
import { openMemory } from "./detail.js";
import { projectTag, statusTag, tag, when } from "./tags.js";

/** A smaller part would be shown as zero. */
const SMALLEST_PART = 0.005;
const TWO_PLACES = { minimumFractionDigits: 2, maximumFractionDigits: 2 };

/** The signals, summed by the group that their names begin with. @param {Hit} hit */
function scoreParts({ score_parts }) {
  const groups = [...Map.groupBy(score_parts, ({ signal }) => signal.split(/[._]/, 1).join())]
    .map(([name, parts]) => ({ name, parts, sum: parts.reduce((sum, part) => sum + part.contribution, 0) }))
    .filter(({ sum }) => Math.abs(sum) >= SMALLEST_PART)
    .sort((a, b) => b.sum - a.sum);
  const widest = Math.max(...groups.map(({ sum }) => Math.abs(sum)));
  const signed = (/** @type {number} */ value) => number(value, { ...TWO_PLACES, signDisplay: "exceptZero" });
  const rows = groups.flatMap(({ name, parts, sum }) => [
    h("dt", {}, label(`signal.${name}`).replace("signal.", "")),
    h(
      "dd",
      { title: parts.map((part) => `${part.signal} ${signed(part.contribution)}`).join("\n") },
      h("span", { class: sum < 0 ? "meter against" : "meter", "--share": Math.abs(sum) / widest }),
      h("span", {}, signed(sum)),
    ),
  ]);
  return h("dl", { class: "score" }, rows);
}

/** @param {Context} context @param {Hit} hit @param {number} rank @param {string} [cut] Why it was left out. */
export function hitRow(context, hit, rank, cut) {
  const [memory] = hit.memory_ids;
  const words = memory
    ? h(
        "button",
        { type: "button", class: "link words", "data-focus": memory, onclick: () => openMemory(context, memory) },
        said(hit.content),
      )
    : h("p", { class: "words" }, said(hit.content));
  const relevance = h(
    "p",
    { class: "relevance", "data-band": cut ?? hit.band, title: t("playground.relevance") },
    h("span", { class: "unseen" }, t("playground.relevance")),
    number(hit.relevance, TWO_PLACES),
  );
  const tags = h(
    "p",
    { class: "tags" },
    tag(hit.kind === "KIND_MEMORY" ? hit.category : hit.kind),
    statusTag(hit.status),
    h("span", {}, label(cut ?? hit.band)),
    projectTag(hit.project),
    when(hit.time),
  );
  const score = h("details", { open: rank === 0 && !cut }, h("summary", {}, t("playground.score")), scoreParts(hit));
  return h("li", { class: "hit", "--rank": rank }, relevance, h("div", {}, words, tags, score));
}
