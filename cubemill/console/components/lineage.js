// A picture of what feeds what, from events and dimensions on the left to datasets on the right.

import { specHref } from "../lib/catalog.js";
import { svg } from "../lib/dom.js";
import { scroller } from "./widgets.js";

const [WIDTH, HEIGHT, GAP_X, GAP_Y, MARGIN] = [220, 54, 64, 18, 4];
const MAX_NAME_LENGTH = 24;

/** With `focus`, shows only the specs upstream and downstream of that one. */
export function lineage(all, focus) {
  const inputs = (spec) => all.filter((each) => spec.inputs.includes(each.name));
  const outputs = (spec) => all.filter((each) => each.inputs.includes(spec.name));
  const specs = focus ? [...new Set([...reachable(focus, inputs), ...reachable(focus, outputs)])] : all;
  const places = arrange(specs);
  const edges = specs.flatMap((spec) =>
    inputs(spec).filter((input) => places.has(input.name)).map((input) => edge(input, spec, places)));
  const extent = (axis, size) => Math.max(...[...places.values()].map((place) => place[axis])) + size + MARGIN;
  return scroller("What feeds what",
    svg("svg.lineage", { width: extent("x", WIDTH), height: extent("y", HEIGHT) },
      edges, specs.map((spec) => node(spec, places.get(spec.name), spec === focus))),
  );
}

function reachable(start, neighbours) {
  const found = new Set([start]);
  for (const spec of found) {
    for (const neighbour of neighbours(spec)) found.add(neighbour);
  }
  return found;
}

/** Each spec goes in the first column after all its inputs, as near as it can to their height. */
function arrange(specs) {
  const [places, names] = [new Map(), new Set(specs.map((spec) => spec.name))];
  const inputs = (spec) => spec.inputs.filter((name) => names.has(name));
  const level = (spec) => inputs(spec).reduce((sum, name) => sum + places.get(name).y / inputs(spec).length, 0);
  for (let x = MARGIN; places.size < specs.length; x += WIDTH + GAP_X) {
    const ready = specs.filter((spec) => !places.has(spec.name) && inputs(spec).every((name) => places.has(name)));
    let free = MARGIN;
    for (const spec of ready.sort((a, b) => level(a) - level(b))) {
      const y = Math.max(free, level(spec));
      places.set(spec.name, { x, y });
      free = y + HEIGHT + GAP_Y;
    }
  }
  return places;
}

function edge(input, output, places) {
  const [from, to] = [places.get(input.name), places.get(output.name)];
  const [x1, y1, x2, y2] = [from.x + WIDTH, from.y + HEIGHT / 2, to.x - 7, to.y + HEIGHT / 2];
  return svg("g.edge", { class: input.kind },
    svg("title", `${input.name} feeds ${output.name}`),
    svg("path", { d: `M${x1} ${y1}C${x1 + GAP_X / 2} ${y1} ${x2 - GAP_X / 2} ${y2} ${x2} ${y2}` }),
    svg("polygon", { points: `${x2},${y2 - 4} ${x2 + 7},${y2} ${x2},${y2 + 4}` }),
  );
}

function node(spec, { x, y }, isFocus) {
  const letters = [...spec.name];
  const isTooLong = letters.length > MAX_NAME_LENGTH;
  const name = isTooLong ? `${letters.slice(0, MAX_NAME_LENGTH - 1).join("")}…` : spec.name;
  return svg("a.node", { href: specHref(spec.id), class: spec.kind, "aria-current": isFocus && "true" },
    svg("title", `${spec.name} (${spec.kind})`),
    svg("rect", { x, y, width: WIDTH, height: HEIGHT, rx: 8 }),
    svg("text.kind", { x: x + 14, y: y + 20 }, spec.kind),
    svg("text", { x: x + 14, y: y + 40 }, name),
  );
}
