// A small chart, with the same figures as a table for those who cannot see it or want them exact.

import { fill, h, svg } from "../dom.js";
import { number, t } from "../words.js";

/**
 * @typedef {object} Chart
 * @property {string} title
 * @property {string} lead
 * @property {"lines" | "stacked" | "overlaid"} shape Overlaid bars are drawn in order, so the tallest goes first.
 * @property {string[]} labels
 * @property {{ name: string, colour: string, values: number[] }[]} series
 * @property {string} ifEmpty
 * @property {(value: number) => string} [format]
 */

/** The top of the axis: a round number whose half is round too. @param {number} highest */
function ceiling(highest) {
  const power = 10 ** Math.floor(Math.log10(Math.max(highest, 1)));
  const tops = [1, 2, 3, 4, 6, 8, 10].map((step) => step * power);
  return tops.find((top) => top >= highest && top % 2 === 0) ?? highest;
}

/** The height at which a series' bar starts. @param {Chart} chart @param {number} layer @param {number} n */
const base = ({ shape, series }, layer, n) =>
  shape === "stacked" ? series.slice(0, layer).reduce((sum, { values }) => sum + (values[n] ?? 0), 0) : 0;

/** On a grid of one unit a label, by 100. @param {Chart} chart @param {number} top */
function marks(chart, top) {
  const y = (/** @type {number} */ value) => 100 - (100 * value) / top;
  return chart.series.map(({ colour, values }, layer) => {
    const line = values.map((value, n) => `${n + 0.5},${y(value)}`).join(" ");
    const bar = (/** @type {number} */ value, /** @type {number} */ n) =>
      value > 0 &&
      svg("rect", { x: n + 0.15, width: 0.7, y: y(base(chart, layer, n) + value), height: 100 - y(value) });
    const shapes =
      chart.shape === "lines"
        ? [svg("polygon", { points: `0.5,100 ${line} ${values.length - 0.5},100` }), svg("polyline", { points: line })]
        : values.map(bar);
    return svg("g", { "--colour": `var(--${colour})` }, shapes);
  });
}

/** @param {Chart} chart */
function table({ title, labels, series, format = number }) {
  const head = h(
    "tr",
    {},
    [t("overview.when"), ...series.map(({ name }) => name)].map((name) => h("th", { scope: "col" }, name)),
  );
  const rows = labels.map((name, n) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, name),
      series.map(({ values }) => h("td", {}, format(values[n] ?? 0))),
    ),
  );
  const figures = h("table", {}, h("thead", {}, head), h("tbody", {}, rows.reverse()));
  const scroller = h("div", { class: "scroller", tabindex: 0, role: "group", "aria-label": title }, figures);
  return h("details", {}, h("summary", {}, t("overview.table")), scroller);
}

/** @param {Chart} chart */
export function drawChart(chart) {
  const { labels, series, format = number } = chart;
  const highest = Math.max(
    ...series.flatMap(({ values }, layer) => values.map((value, n) => base(chart, layer, n) + value)),
  );
  const [top, legend] = [ceiling(highest), h("p", { class: "legend" })];
  const cursor = svg("rect", { class: "cursor", width: 1, height: 100, visibility: "hidden" });
  const point = (/** @type {number} */ n) => {
    const keys = series.map(({ name, colour, values }) =>
      h("span", { "--colour": `var(--${colour})` }, name, n >= 0 && h("b", {}, format(values[n] ?? 0))),
    );
    fill(legend, keys, h("time", {}, labels[n]));
    cursor.setAttribute("x", String(n));
    cursor.setAttribute("visibility", n >= 0 ? "visible" : "hidden");
  };
  /** @type {SVGElement} */
  const plot = svg(
    "svg",
    { viewBox: `0 0 ${labels.length} 100`, preserveAspectRatio: "none" },
    cursor,
    marks(chart, top),
  );
  plot.addEventListener("pointermove", (event) => {
    const { left, width } = plot.getBoundingClientRect();
    point(Math.min(Math.floor(((event.clientX - left) / width) * labels.length), labels.length - 1));
  });
  plot.addEventListener("pointerleave", () => point(-1));
  point(-1);
  const spans = (/** @type {(string | undefined)[]} */ texts) => texts.map((text) => h("span", {}, text));
  const drawing = h(
    "div",
    { class: "plot", "aria-hidden": "true" },
    h("div", { class: "up" }, spans([top, top / 2, 0].map((value) => number(value, { notation: "compact" })))),
    plot,
    h("div", { class: "along" }, spans([labels[0], labels[labels.length >> 1], labels.at(-1)])),
  );
  const figures = highest > 0 ? [legend, drawing, table(chart)] : h("p", { class: "blank" }, chart.ifEmpty);
  return h(
    "section",
    { class: "panel chart" },
    h("h2", {}, chart.title),
    h("p", { class: "lead" }, chart.lead),
    figures,
  );
}
