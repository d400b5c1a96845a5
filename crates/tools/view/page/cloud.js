// Too many values to draw in full: points are dust, and only what is live or read now has a colour.

import { arriving, thinned } from "./flow.js";
import { clamp } from "./geometry.js";
import { MARKS, RED, colourOf, pixelOf } from "./palette.js";

/** @import { Frame } from "./stage.js" */
/** @import { Raster } from "./raster.js" */

/** Past these, marks of one kind are thinned, so that a frame takes about as long at any size. */
const MOST_HAIRLINES = 6000;
const MOST_DOTS = 15000;

/** @param {Frame} frame @param {Raster} raster */
export function paintCloud(frame, raster) {
  const { scene, timing, state } = frame;
  const { firing, live, isReached } = sortOut(frame);
  const pixels = scene.variables.map((_, variable) => pixelOf(colourOf(variable)));
  paintDust(frame, raster, isReached);
  paintDots(frame, raster, live, {
    pixels,
    size: 0.75,
    opacity: live.length > 8 * firing.length ? 0.3 : 0.6,
  });
  if (state.arrows) {
    paintEdges(
      frame,
      raster,
      timing.violated,
      pixels.map(() => pixelOf(RED)),
    );
    paintEdges(frame, raster, arriving(frame, firing), pixels);
  }
  paintDots(frame, raster, firing, { pixels, size: firing.length < 50 ? 3 : 1.2, opacity: 1 });
}

/** @param {Frame} frame */
function sortOut({ scene, glyphs: { values }, timing: { steps, lastUse }, step }) {
  const { point } = scene.values;
  const isReached = new Uint8Array(scene.points);
  const firing = [];
  const live = [];
  for (let n = 0; n < values.length; n++) {
    const value = values[n];
    if (steps[value] > step) continue;
    isReached[point[value]] = 1;
    if (steps[value] === step) firing.push(value);
    else if (lastUse[value] >= step) live.push(value);
  }
  return { firing, live, isReached };
}

/** @param {Frame} frame @param {Raster} raster @param {Uint8Array} isReached */
function paintDust({ lens: { screen, sees, scale, space } }, raster, isReached) {
  const radius = clamp(scale / 28, 0.3, 1.6);
  const opacity = space.isFlat ? 1 : clamp(110 / Math.sqrt(space.points), 0.4, 0.9);
  const [waiting, reached] = [MARKS.waiting, MARKS.reached].map(pixelOf);
  for (let point = 0; point < sees.length; point++) {
    if (!sees[point]) continue;
    const pixel = isReached[point] ? reached : waiting;
    raster.dot(screen[3 * point], screen[3 * point + 1], radius, pixel, opacity);
  }
}

/**
 * @param {Frame} frame @param {Raster} raster @param {number[]} values
 * @param {{pixels: number[], size: number, opacity: number}} style
 */
function paintDots({ scene, glyphs }, raster, values, { pixels, size, opacity }) {
  const radius = glyphs.radius * size;
  thinned(values, MOST_DOTS, (value) => {
    const pixel = pixels[scene.variableOf[value]];
    raster.dot(glyphs.along(value, 0), glyphs.along(value, 1), radius, pixel, opacity);
  });
}

/**
 * @param {Frame} frame @param {Raster} raster @param {number[]} edges
 * @param {number[]} pixels By producer.
 */
function paintEdges({ scene, glyphs }, raster, edges, pixels) {
  const { producer, consumer } = scene.edges;
  // Thinning comes second, so that zooming in brings back what it drops.
  thinned(
    edges.filter((edge) => glyphs.shows(edge)),
    MOST_HAIRLINES,
    (edge) => {
      const pixel = pixels[scene.variableOf[producer[edge]]];
      raster.line(glyphs.place(producer[edge]), glyphs.place(consumer[edge]), pixel, 0.6);
    },
  );
}
