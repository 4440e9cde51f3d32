// A picture of what feeds what, from events and dimensions on the left to datasets on the right.

import { specHref } from "../lib/catalog.js";
import { svg } from "../lib/dom.js";
import { Graph, layout } from "../vendor/dagre.esm.js";
import { scroller } from "./widgets.js";

const [MIN_TEXT_WIDTH, PADDING, LINE_HEIGHT, ARROW_LENGTH, GAP] = [110, 14, 19, 7, 64];
const LINE_LENGTH = 26;

/** With `focus`, shows only the specs upstream and downstream of that one. */
export function lineage(all, focus) {
  const inputs = (spec) => all.filter((each) => spec.inputs.includes(each.name));
  const outputs = (spec) => all.filter((each) => each.inputs.includes(spec.name));
  const specs = focus ? [...new Set([...reachable(focus, inputs), ...reachable(focus, outputs)])] : all;
  const graph = arrange(specs, inputs);
  const { width, height } = graph.graph();
  const boxes = graph.nodes().map((key) => graph.node(key)).sort((a, b) => a.x - b.x || a.y - b.y); // the order for Tab
  return scroller("What feeds what",
    svg("svg.lineage", { width, height },
      graph.edges().map((ends) => edge(graph.edge(ends), graph.node(ends.v), graph.node(ends.w))),
      boxes.map((box) => node(box, focus))),
  );
}

function reachable(start, neighbours) {
  const found = new Set([start]);
  for (const spec of found) {
    for (const neighbour of neighbours(spec)) found.add(neighbour);
  }
  return found;
}

/** Has dagre place a box for each spec, and lead each arrow between the boxes. */
function arrange(specs, inputs) {
  const graph = new Graph().setGraph({ rankdir: "LR", nodesep: 18, ranksep: GAP, marginx: 4, marginy: 4 });
  const key = (spec) => `spec ${spec.id}`; // a bare name could be "constructor"
  const lines = new Map(specs.map((spec) => [spec, linesOf(spec.name)]));
  // All boxes are equally wide, so that the space between two columns is free for arrows.
  const width = Math.max(MIN_TEXT_WIDTH, ...[...lines.values()].flat().map(textWidth)) + 2 * PADDING;
  for (const spec of specs) {
    const height = (lines.get(spec).length + 1) * LINE_HEIGHT + PADDING;
    graph.setNode(key(spec), { spec, lines: lines.get(spec), width, height });
  }
  for (const spec of specs) {
    for (const input of inputs(spec).filter((each) => lines.has(each))) graph.setEdge(key(input), key(spec), {});
  }
  layout(graph);
  return graph;
}

/** A whole name on lines of bounded length, broken after a space or an underscore where it has one. */
const linesOf = (name) =>
  name.match(new RegExp(`.{1,${LINE_LENGTH}}$|.{1,${LINE_LENGTH - 1}}[ _]|.{${LINE_LENGTH}}`, "gsu"));

function textWidth(text) {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d");
  const { fontSize, fontFamily } = getComputedStyle(document.body);
  canvas.font = `600 ${fontSize} ${fontFamily}`;
  return Math.ceil(canvas.measureText(text).width);
}

/** An arrow. It bends only between columns, and crosses a column level, in the lane that dagre has kept free. */
function edge({ points }, from, to) {
  const half = from.width / 2;
  const lanes = points.slice(1, -1).filter((_, index) => index % 2 === 1); // the others lie between two columns
  const steps = [from, ...lanes, to].map(({ x, y }, index, stops) => {
    if (index === 0) return `M${x + half} ${y}`;
    const bend = x - half - GAP / 2;
    const curve = `C${bend} ${stops[index - 1].y} ${bend} ${y} ${x - half - ARROW_LENGTH} ${y}`;
    return index < stops.length - 1 ? `${curve}H${x + half}` : curve;
  });
  const [tip, base] = [to.x - half, to.x - half - ARROW_LENGTH];
  return svg("g.edge", { class: from.spec.kind },
    svg("title", `${from.spec.name} feeds ${to.spec.name}`),
    svg("path", { d: steps.join("") }),
    svg("polygon", { points: `${base},${to.y - 4} ${tip},${to.y} ${base},${to.y + 4}` }),
  );
}

function node({ spec, lines, x, y, width, height }, focus) {
  const [left, top] = [x - width / 2, y - height / 2];
  const line = (text, index) => svg("tspan", { x: left + PADDING, y: top + (index + 2) * LINE_HEIGHT + 1 }, text);
  return svg("a.node", { href: specHref(spec.id), class: spec.kind, "aria-current": spec === focus && "true" },
    svg("title", `${spec.name} (${spec.kind})`),
    svg("rect", { x: left, y: top, width, height, rx: 8 }),
    svg("text.kind", { x: left + PADDING, y: top + LINE_HEIGHT + 1 }, spec.kind),
    svg("text", lines.map(line)),
  );
}
