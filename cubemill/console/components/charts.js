// Bar charts. Lengths are percentages, so a chart fits any width and its text keeps its size.

import { h, svg } from "../lib/dom.js";
import { count, dayName } from "../lib/format.js";
import { value } from "./cells.js";
import { scroller } from "./widgets.js";

const TOP = 10;
const HEIGHT = 190;
const MAX_GRID_LINES = 4;
const DAY_LABELS = 5;

const percent = (share) => `${100 * share}%`;

/** A column for each day, with its rejected rows on top of its accepted ones. */
export function dailyChart(days) {
  const highest = Math.max(1, ...days.map((day) => day.accepted + day.rejected));
  const step = roundStep(highest / MAX_GRID_LINES);
  const ticks = Array.from({ length: Math.ceil(highest / step) + 1 }, (_, index) => index * step);
  const y = (rows) => TOP + HEIGHT * (1 - rows / ticks.at(-1));
  const x = (index) => percent(index / days.length);
  // At least 2 pixels, so that a few rows among millions still show.
  const barHeight = (rows) => (rows ? Math.max(2, y(0) - y(rows)) : 0);
  const labelEvery = Math.ceil(days.length / DAY_LABELS);
  const compact = new Intl.NumberFormat("en", { notation: "compact" });

  const column = ({ day, accepted, rejected }, index) => {
    const bar = (kind, bottom, height) =>
      svg(`rect.${kind}`, { x: x(index + 0.15), width: x(0.7), y: bottom - height, height });
    return svg("g.day",
      svg("title", `${dayName(day)}: ${count(accepted)} accepted, ${count(rejected)} rejected`),
      svg("rect.band", { x: x(index), width: x(1), y: TOP, height: HEIGHT }),
      bar("accepted", y(0), barHeight(accepted)),
      bar("rejected", y(0) - barHeight(accepted), barHeight(rejected)),
      (days.length - 1 - index) % labelEvery === 0 &&
        svg("text", { x: x(index + 0.5), y: y(0) + 20, "text-anchor": "middle" }, dayName(day)),
    );
  };
  const gridLine = (rows) => [
    svg("line", { x1: 0, x2: "100%", y1: y(rows), y2: y(rows) }),
    svg("text", { x: -8, y: y(rows) + 4, "text-anchor": "end" }, compact.format(rows)),
  ];
  return h("div.daily-chart",
    svg("svg", { width: "100%", height: y(0) + 26, role: "img", "aria-label": "Rows accepted and rejected by day" },
      ticks.map(gridLine), days.map(column)),
  );
}

/** The first of 1, 2, 5, 10, 20 and so on that is at least `least`. */
function roundStep(least) {
  const power = 10 ** Math.max(0, Math.floor(Math.log10(least)));
  return [1, 2, 5, 10].map((each) => each * power).find((step) => step >= least);
}

/** A bar is {label, size, text}. The text is its size as it is written out, or null. */
export function barChart(title, bars) {
  const sizes = bars.map((bar) => bar.size);
  const low = Math.min(0, ...sizes);
  const span = Math.max(0, ...sizes) - low || 1;
  const line = ({ label, text }, index) => {
    const [start, length] = [Math.min(0, sizes[index]) - low, Math.abs(sizes[index])];
    return h("li",
      h("span", value(label)),
      svg("svg", { width: "100%", height: 18, "aria-hidden": "true" },
        svg("rect.accepted", { x: percent(start / span), width: percent(length / span), height: 18, rx: 3 })),
      h("span.numeric", value(text)),
    );
  };
  return h("figure.bar-chart", h("figcaption", title), scroller(title, h("ul", bars.map(line))));
}
