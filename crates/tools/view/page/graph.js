// The reduced dependency graph: variables on a circle, and an arrow for each pair that are joined.

import { find, svg } from "./dom.js";
import { shortened } from "./format.js";
import { moved, unit } from "./geometry.js";
import { PAPER, PANEL, RED, colourOf } from "./palette.js";
import { arcText } from "./scene.js";

/** @import { Scene } from "./scene.js" */
/** @import { State } from "./state.js" */
/** @import { Vector } from "./geometry.js" */

const NODE_RADIUS = 15;
const LABEL_HEIGHT = 14;
/** With more arrows, or more vectors on one, the vectors are left to the table beneath. */
const MOST_LABELLED = 14;
const MOST_VECTORS = 5;

/** @param {Scene} scene @param {State} state */
export function drawGraph(scene, { timing, shown }) {
  const count = scene.variables.length;
  const centres = nodeCentres(count);
  /**
   * The arcs that join each pair of variables.
   * @type {Map<number, number[]>}
   */
  const bundles = new Map();
  scene.arcs.forEach(({ from, to }, n) =>
    bundles.set(from * count + to, [...(bundles.get(from * count + to) ?? []), n]),
  );

  /** @type {Element[][]} */
  const [arrows, labels] = [[], []];
  const taken = [...centres];
  for (const bundle of bundles.values()) {
    const { from, to } = scene.arcs[bundle[0]];
    const isMutual = bundles.has(to * count + from);
    const { points, places } =
      from === to
        ? loopRoute(centres[from], bundle.length)
        : arcRoute(centres[from], centres[to], isMutual);
    const colours = bundle.map((arc) =>
      timing.slack[arc] < scene.arcs[arc].needed ? RED : colourOf(from),
    );
    const opacity = shown[from] && shown[to] ? 1 : 0.25;
    arrows.push(
      svg("g", { opacity }, curvedArrow(points, colours.includes(RED) ? RED : colours[0])),
    );
    if (bundles.size > MOST_LABELLED || bundle.length > MOST_VECTORS) continue;
    const [x, y] = clearest(places, taken);
    taken.push([x, y]);
    labels.push(
      svg(
        "g",
        { opacity },
        bundle.flatMap((arc, line) =>
          arcLabel(
            arcText(scene.arcs[arc]),
            x,
            y + (line - (bundle.length - 1) / 2) * LABEL_HEIGHT,
            colours[line],
          ),
        ),
      ),
    );
  }
  const nodes = centres.map(([x, y], n) =>
    svg("g", { opacity: shown[n] ? 1 : 0.25 }, [
      svg("title", {}, [scene.variables[n]]),
      ...graphNode(shortened(scene.variables[n], 6), x, y, colourOf(n)),
    ]),
  );

  const graph = find("#graph", SVGSVGElement);
  graph.replaceChildren(svg("g", {}, [...arrows, ...labels, ...nodes]));
  const box = graph.getBBox();
  const width = Math.max(box.width + 8, 308);
  graph.setAttribute(
    "viewBox",
    `${box.x + (box.width - width) / 2} ${box.y - 4} ${width} ${box.height + 16}`,
  );
}

/**
 * On an ellipse, whose top is level.
 * @param {number} count
 */
function nodeCentres(count) {
  const radius = count < 2 ? 0 : Math.max(count === 2 ? 60 : 84, count * 14);
  return Array.from({ length: count }, (_, n) => {
    const angle = -Math.PI / 2 + (2 * Math.PI * (n - 0.5)) / count;
    return [Math.cos(angle) * radius * 1.4, Math.sin(angle) * radius * (count === 3 ? 0.85 : 1.1)];
  });
}

/**
 * The first place at which a label touches nothing, or else the roomiest.
 * @param {Vector[]} places @param {Vector[]} taken
 */
function clearest(places, taken) {
  const room = (/** @type {Vector} */ [x, y]) =>
    Math.min(
      1,
      ...taken.map((other) => Math.max(Math.abs(other[0] - x) / 56, Math.abs(other[1] - y) / 22)),
    );
  return places.reduce((best, place) => (room(place) > room(best) ? place : best));
}

/** @param {string} whole @param {number} x @param {number} y @param {string} fill */
function arcLabel(whole, x, y, fill) {
  const text = shortened(whole, 16);
  const width = text.length * 6.4;
  return [
    svg("rect", {
      x: x - width / 2,
      y: y - LABEL_HEIGHT / 2,
      width,
      height: LABEL_HEIGHT,
      fill: PANEL,
    }),
    svg("text", { x, y, fill }, [text]),
  ];
}

/** @param {string} name @param {number} x @param {number} y @param {string} fill */
function graphNode(name, x, y, fill) {
  const style = `font-size: ${Math.min(13, 46 / name.length)}px`;
  return [
    svg("circle", { cx: x, cy: y, r: NODE_RADIUS, fill }),
    svg("text", { x, y, class: "node", fill: PAPER, style }, [name]),
  ];
}

/**
 * Above or below the node, whichever is outside.
 * @param {Vector} centre @param {number} lines Of its label.
 */
function loopRoute(centre, lines) {
  const side = centre[1] > 1 ? 1 : -1;
  const at = (/** @type {number} */ across, /** @type {number} */ away) =>
    moved(centre, [across, side * away], 1);
  return {
    points: [at(-8, 14), at(-26, 48), at(26, 48), at(8, 15)],
    places: [at(0, 44 + (lines * LABEL_HEIGHT) / 2)],
  };
}

/**
 * Two arrows between the same nodes bow apart.
 * @param {Vector} from @param {Vector} to @param {boolean} isMutual
 */
function arcRoute(from, to, isMutual) {
  const span = moved(to, from, -1);
  const aside = unit([span[1], -span[0]]);
  const bow = isMutual ? 20 : 0;
  const [first, second] = [1 / 3, 2 / 3].map((part) => moved(moved(from, span, part), aside, bow));
  const rim = (/** @type {Vector} */ centre, /** @type {Vector} */ toward) =>
    moved(centre, unit(moved(toward, centre, -1)), NODE_RADIUS + 2);
  const places = [0.5, 0.4, 0.6, 0.3, 0.7].map((part) =>
    moved(moved(from, span, part), aside, 3.3 * bow * part * (1 - part)),
  );
  return { points: [rim(from, first), first, second, rim(to, second)], places };
}

/** @param {Vector[]} points Those of a cubic curve. @param {string} colour */
function curvedArrow([start, first, second, tip], colour) {
  const along = unit(moved(tip, second, -1));
  const base = moved(tip, along, -7);
  const barbs = [3.2, -3.2].map((by) => moved(base, [along[1], -along[0]], by));
  return [
    svg("path", {
      d: `M${start}C${first} ${second} ${base}`,
      fill: "none",
      stroke: colour,
      "stroke-width": 1.3,
    }),
    svg("path", { d: `M${tip}L${barbs.join(" ")}z`, fill: colour }),
  ];
}
