// The values and the edges between them, at one moment.

import { clamp, moved } from "./geometry.js";
import { BRIGHT, NIGHT, RED, colourOf, faded, pixelOf } from "./palette.js";
import { MONO } from "./surface.js";
import { valueText } from "./format.js";

/** @import { Frame } from "./stage.js" */
/** @import { Raster } from "./raster.js" */

/** Up to so many edges in view, those at rest are drawn too. */
const MOST_AT_REST = 700;
/** Past these, marks of one kind are thinned evenly. */
const MOST_ARROWS = 2500;
const MOST_HAIRLINES = 12000;
const MOST_DOTS = 30000;

/** Visits `items`, or about `most` of them, picked so as to form no pattern in a lattice.
 * @param {number[]} items @param {number} most @param {(item: number) => void} visit */
function thinned(items, most, visit) {
  const share = most / items.length;
  for (const item of items) if (share >= 1 || (item * 0.6180339887) % 1 < share) visit(item);
}

/** The edges in view that are read in this step, in time. @param {Frame} frame */
function arriving({ scene, glyphs, timing: { steps }, step }) {
  const { producer, consumer } = scene.edges;
  const edges = [];
  for (let edge = 0; edge < consumer.length; edge++) {
    if (steps[consumer[edge]] === step && steps[producer[edge]] < step && glyphs.shows(edge))
      edges.push(edge);
  }
  return edges;
}

/** Every value has a mark, and edges are arrows. @param {Frame} frame */
export function drawDetail(frame) {
  const { scene, glyphs, timing, state } = frame;
  if (state.arrows) {
    const edges = [];
    for (let edge = 0; edge < scene.edges.arc.length; edge++)
      if (glyphs.shows(edge)) edges.push(edge);
    if (edges.length <= MOST_AT_REST) {
      const opacity = edges.length > 100 ? 0.12 : 0.3;
      for (const edge of edges) drawEdge(frame, edge, opacity, 1);
      drawFeeds(frame, edges, opacity);
      if (state.playing) for (const edge of edges) drawToken(frame, edge);
    }
    thinned(
      timing.violated.filter((edge) => glyphs.shows(edge)),
      MOST_ARROWS,
      (edge) => drawEdge(frame, edge, 0.85, 1.5),
    );
    thinned(arriving(frame), MOST_ARROWS, (edge) =>
      drawEdge(frame, edge, 0.9, glyphs.radius > 3 ? 1.7 : 1),
    );
  }
  for (const value of glyphs.values) drawValue(frame, value);
  if (glyphs.lens.scale >= 60 && glyphs.lens.space.isFlat) drawNumbers(frame);
}

/** @param {Frame} frame @param {number} edge @param {number} opacity @param {number} width */
function drawEdge({ scene, surface, glyphs, timing: { steps } }, edge, opacity, width) {
  const [from, to] = [scene.edges.producer[edge], scene.edges.consumer[edge]];
  const colour = faded(steps[to] > steps[from] ? colourOf(scene.variableOf[from]) : RED, opacity);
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
 * @param {Frame} frame @param {number[]} edges Those in view. @param {number} opacity
 */
function drawFeeds({ scene, surface, lens, glyphs, timing, state, step }, edges, opacity) {
  const { consumer, arc: arcOf } = scene.edges;
  const computed = new Set(edges.map((edge) => consumer[edge] * scene.arcs.length + arcOf[edge]));
  surface.pen.setLineDash([3, 3]);
  for (const value of state.planes ? glyphs.values : []) {
    for (const arc of scene.equations[scene.values.equation[value]].arcs) {
      const { from, theta } = scene.arcs[arc];
      const origin = theta && lens.space.before(scene.values.point[value], theta);
      if (!origin || !state.shown[from] || computed.has(value * scene.arcs.length + arc)) continue;
      const isNow = timing.steps[value] === step;
      const colour = faded(colourOf(from), isNow ? 0.9 : opacity);
      const style = { colour, width: isNow ? 1.4 : 1, head: 6, gap: glyphs.radius + 1.5 };
      surface.arrow(moved(glyphs.offsets[from], lens.at(origin), 1), glyphs.place(value), style);
    }
  }
  surface.pen.setLineDash([]);
}

/** A value on its way to a reader. @param {Frame} frame @param {number} edge */
function drawToken({ scene, surface, glyphs, timing: { steps }, state }, edge) {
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
  const colour = colourOf(scene.variableOf[value]);
  if (timing.steps[value] > step) {
    surface.ring(x, y, radius * 0.62, faded(colour, 0.4));
  } else if (timing.steps[value] === step) {
    surface.disc(x, y, radius * 2, faded(colour, 0.2));
    surface.disc(x, y, radius * 1.1, colour);
    surface.disc(x, y, radius * 0.55, "#ffffff");
  } else if (timing.lastUse[value] >= step) {
    surface.disc(x, y, radius * 0.85, colour);
  } else {
    surface.disc(x, y, radius * 0.6, faded(colour, 0.35));
  }
}

/** Where there is room, each computed value is written beside its dot. @param {Frame} frame */
function drawNumbers({ scene, surface, glyphs, timing, step }) {
  const { number } = scene.values;
  if (!number || (!glyphs.lens.space.isChain && glyphs.extent > 3 * glyphs.radius)) return;
  for (const value of glyphs.values) {
    const isHeld = timing.steps[value] === step || timing.lastUse[value] >= step;
    if (timing.steps[value] > step || (!isHeld && glyphs.lens.scale < 110)) continue;
    const variable = scene.variableOf[value];
    const [dx, dy] = glyphs.lens.space.isChain ? [1, -1] : glyphs.offsets[variable];
    const [x, y] = glyphs.place(value);
    const side = dx < 0 ? -1 : 1;
    surface.label(
      valueText(number[value], 3),
      x + side * (glyphs.radius + 3),
      y + (dy > 0 ? 13 : -11),
      {
        colour: faded(colourOf(variable), isHeld ? 1 : 0.5),
        font: `11px ${MONO}`,
        align: side < 0 ? "right" : "left",
      },
    );
  }
}

/** Points are dust, and only what is live or read now has a colour. @param {Frame} frame @param {Raster} raster */
export function paintCloud(frame, raster) {
  const { scene, glyphs, timing, state, step } = frame;
  const { steps, lastUse } = timing;
  const isReached = new Uint8Array(scene.points);
  /** @type {number[][]} */
  const [firing, live] = [[], []];
  for (const value of glyphs.values) {
    if (steps[value] > step) continue;
    isReached[scene.values.point[value]] = 1;
    if (steps[value] === step) firing.push(value);
    else if (lastUse[value] >= step) live.push(value);
  }
  paintDust(frame, raster, isReached);

  const pixels = scene.variables.map((_, variable) => pixelOf(colourOf(variable)));
  const hairline = (/** @type {number} */ edge, /** @type {number} */ pixel) => {
    const [from, to] = [scene.edges.producer[edge], scene.edges.consumer[edge]];
    raster.line(
      glyphs.along(from, 0),
      glyphs.along(from, 1),
      glyphs.along(to, 0),
      glyphs.along(to, 1),
      pixel,
      0.6,
    );
  };
  const speck = (
    /** @type {number} */ value,
    /** @type {number} */ size,
    /** @type {number} */ opacity,
  ) =>
    raster.dot(
      glyphs.along(value, 0),
      glyphs.along(value, 1),
      glyphs.radius * size,
      pixels[scene.variableOf[value]],
      opacity,
    );
  thinned(live, MOST_DOTS, (value) =>
    speck(value, 0.75, live.length > 8 * firing.length ? 0.3 : 0.6),
  );
  if (state.arrows) {
    const red = pixelOf(RED);
    thinned(timing.violated, MOST_HAIRLINES, (edge) => glyphs.shows(edge) && hairline(edge, red));
    thinned(arriving(frame), MOST_HAIRLINES, (edge) =>
      hairline(edge, pixels[scene.variableOf[scene.edges.producer[edge]]]),
    );
  }
  thinned(firing, MOST_DOTS, (value) => speck(value, firing.length < 50 ? 3 : 1.2, 1));
}

/** @param {Frame} frame @param {Raster} raster @param {Uint8Array} isReached */
function paintDust({ lens }, raster, isReached) {
  const { screen, sees } = lens;
  const [ahead, behind] = [pixelOf("#56637a"), pixelOf("#8fb0dc")];
  const radius = clamp(lens.scale / 28, 0.3, 1.6);
  const opacity = clamp(90 / Math.sqrt(lens.seen), 0.4, 0.8);
  for (const point of lens.space.members) {
    if (sees[point])
      raster.dot(
        screen[3 * point],
        screen[3 * point + 1],
        radius,
        isReached[point] ? behind : ahead,
        opacity,
      );
  }
}

/** Rings the hovered point, and brings out all that it reads and all that reads it. @param {Frame} frame */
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
  surface.ring(x, y, glyphs.extent + 5, NIGHT, 4);
  surface.ring(x, y, glyphs.extent + 5, BRIGHT, 1.5);
}
