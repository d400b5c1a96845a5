// The values and the edges between them at one moment, each drawn in full.

import { moved } from "./geometry.js";
import { BRIGHT, MARKS, PAPER, RED, colourOf, faded } from "./palette.js";
import { MONO } from "./surface.js";
import { valueText } from "./format.js";

/** @import { Frame } from "./stage.js" */

/** Up to so many reads in view, those at rest are drawn too. */
const MOST_AT_REST = 800;
/** Past so many, arrows of one kind are thinned. */
const MOST_ARROWS = 2500;

/**
 * Visits `items`, or about `most` of them, picked so as to form no pattern in a lattice.
 * @param {number[]} items @param {number} most @param {(item: number) => void} visit
 */
export function thinned(items, most, visit) {
  const share = most / items.length;
  for (const item of items) if (share >= 1 || (item * 0.6180339887) % 1 < share) visit(item);
}

/**
 * The edges on show that bring `firing` values their operands in time.
 * @param {Frame} frame @param {Iterable<number>} firing
 */
export function arriving({ scene: { firstEdge }, glyphs, timing }, firing) {
  const found = [];
  for (const value of firing) {
    for (let edge = firstEdge[value]; edge < firstEdge[value + 1]; edge++) {
      if (!timing.isViolated[edge] && !timing.isReread[edge] && glyphs.shows(edge))
        found.push(edge);
    }
  }
  return found;
}

/**
 * Every value has a mark, and edges are arrows.
 * @param {Frame} frame
 */
export function drawDetail(frame) {
  const { glyphs, timing, state, step } = frame;
  if (state.arrows) {
    const firing = glyphs.values.filter((value) => timing.steps[value] === step);
    const violated = timing.violated.filter((edge) => glyphs.shows(edge));
    const width = glyphs.radius > 3 ? 1.7 : 1;
    drawAtRest(frame);
    thinned(violated, MOST_ARROWS, (edge) => drawEdge(frame, edge, 0.85, 1.5));
    thinned(arriving(frame, firing), MOST_ARROWS, (edge) => drawEdge(frame, edge, 0.9, width));
  }
  for (const value of glyphs.values) drawValue(frame, value);
  if (glyphs.lens.scale >= 60 && glyphs.lens.space.isFlat) drawNumbers(frame);
}

/**
 * All the reads in view, faintly, if they are few.
 * @param {Frame} frame
 */
function drawAtRest(frame) {
  const {
    scene: {
      equations,
      values,
      edges: { arc },
    },
    glyphs,
    state,
  } = frame;
  const reads = glyphs.values.reduce(
    (sum, n) => sum + equations[values.equation[n]].arcs.length,
    0,
  );
  if (reads > MOST_AT_REST) return;
  const edges = [];
  for (let edge = 0; edge < arc.length; edge++) if (glyphs.shows(edge)) edges.push(edge);
  const opacity = edges.length > 100 ? 0.12 : 0.3;
  thinned(edges, MOST_AT_REST, (edge) => drawEdge(frame, edge, opacity, 1));
  drawFeeds(frame, opacity);
  if (state.playing) thinned(edges, MOST_AT_REST, (edge) => drawToken(frame, edge));
}

/** @param {Frame} frame @param {number} edge @param {number} opacity @param {number} width */
function drawEdge({ scene, surface, glyphs, timing }, edge, opacity, width) {
  if (timing.isReread[edge]) return;
  const [from, to] = [scene.edges.producer[edge], scene.edges.consumer[edge]];
  const colour = faded(timing.isViolated[edge] ? RED : colourOf(scene.variableOf[from]), opacity);
  const head = Math.min(3 + 3 * width, glyphs.radius * 2 + 1);
  surface.arrow(glyphs.place(from), glyphs.place(to), {
    colour,
    width,
    head,
    gap: glyphs.radius + 1.5,
  });
}

/**
 * A uniform read that is not an edge takes its value from an input face.
 * @param {Frame} frame @param {number} opacity
 */
function drawFeeds({ scene, surface, lens, glyphs, timing, state, step }, opacity) {
  surface.pen.setLineDash([3, 3]);
  for (const value of state.planes ? glyphs.values : []) {
    const computed = scene.edges.arc.slice(scene.firstEdge[value], scene.firstEdge[value + 1]);
    for (const arc of scene.equations[scene.values.equation[value]].arcs) {
      const { from, theta } = scene.arcs[arc];
      const origin = theta && lens.space.before(scene.values.point[value], theta);
      if (!origin || !state.shown[from] || computed.includes(arc)) continue;
      const isNow = timing.steps[value] === step;
      const colour = faded(colourOf(from), isNow ? 0.9 : opacity);
      const style = { colour, width: isNow ? 1.4 : 1, head: 6, gap: glyphs.radius + 1.5 };
      surface.arrow(moved(glyphs.offsets[from], lens.at(origin), 1), glyphs.place(value), style);
    }
  }
  surface.pen.setLineDash([]);
}

/**
 * A value on its way to a reader.
 * @param {Frame} frame @param {number} edge
 */
function drawToken({ scene, surface, glyphs, timing: { steps, isReread }, state }, edge) {
  if (isReread[edge]) return;
  const [from, to] = [scene.edges.producer[edge], scene.edges.consumer[edge]];
  if (state.clock <= steps[from] || state.clock >= steps[to]) return;
  const [start, end] = [glyphs.place(from), glyphs.place(to)];
  const [x, y] = moved(
    start,
    moved(end, start, -1),
    (state.clock - steps[from]) / (steps[to] - steps[from]),
  );
  surface.disc(x, y, glyphs.radius * 0.5, colourOf(scene.variableOf[from]));
}

/** @param {Frame} frame @param {number} value */
function drawValue({ scene, surface, glyphs, timing, step }, value) {
  const [x, y] = glyphs.place(value);
  const radius = glyphs.radius * glyphs.at(value, 2);
  const isLost = timing.isSpoilt[value] && timing.steps[value] <= step;
  const colour = isLost ? RED : colourOf(scene.variableOf[value]);
  if (timing.steps[value] > step) {
    surface.ring(x, y, radius * 0.62, faded(colour, 0.4));
  } else if (timing.steps[value] === step) {
    surface.disc(x, y, radius * 2, faded(colour, 0.2));
    surface.disc(x, y, radius * 1.1, colour);
    surface.disc(x, y, radius * 0.55, MARKS.heart);
  } else if (timing.lastUse[value] >= step) {
    surface.disc(x, y, radius * 0.85, colour);
  } else {
    surface.disc(x, y, radius * 0.6, faded(colour, 0.35));
  }
}

/**
 * Where there is room, each computed value is written beside its dot.
 * @param {Frame} frame
 */
function drawNumbers({ scene, surface, glyphs, timing, step }) {
  const { number } = scene.values;
  if (!number || glyphs.isCrowded) return;
  for (const value of glyphs.values) {
    const isHeld = timing.steps[value] === step || timing.lastUse[value] >= step;
    if (timing.steps[value] > step || (!isHeld && glyphs.lens.scale < 110)) continue;
    const variable = scene.variableOf[value];
    const [dx, dy] = glyphs.lens.space.isChain ? [1, -1] : glyphs.offsets[variable];
    const [x, y] = glyphs.place(value);
    const side = dx < 0 ? -1 : 1;
    surface.label(
      timing.isSpoilt[value] ? "?" : valueText(number[value], 3),
      x + side * (glyphs.radius + 3),
      y + (dy > 0 ? 13 : -11),
      {
        colour: faded(timing.isSpoilt[value] ? RED : colourOf(variable), isHeld ? 1 : 0.5),
        font: `11px ${MONO}`,
        align: side < 0 ? "right" : "left",
      },
    );
  }
}

/**
 * Rings the hovered point, and brings out all that it reads and all that reads it.
 * @param {Frame} frame
 */
export function drawHovered(frame) {
  const {
    scene,
    surface,
    lens,
    glyphs,
    state: { hovered },
  } = frame;
  if (!lens.sees[hovered]) return;
  const { point } = scene.values;
  const { producer, consumer } = scene.edges;
  const edges = [];
  for (let edge = 0; edge < producer.length; edge++) {
    const touches = point[producer[edge]] === hovered || point[consumer[edge]] === hovered;
    if (touches && glyphs.shows(edge)) edges.push(edge);
  }
  thinned(edges, MOST_ARROWS, (edge) => drawEdge(frame, edge, 1, 2));
  const [x, y] = lens.screen.subarray(3 * hovered);
  surface.ring(x, y, glyphs.extent + 5, PAPER, 4);
  surface.ring(x, y, glyphs.extent + 5, BRIGHT, 1.5);
}
