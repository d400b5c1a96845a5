// What stands around the points: the domain's outline, its axes, its faces and the wavefront.

import { centroid, clamp, moved, unit } from "./geometry.js";
import { BRIGHT, MUTED, RED, colourOf, faded } from "./palette.js";
import { MONO } from "./surface.js";
import { faceName } from "./scene.js";
import { shortened, vectorText } from "./format.js";

/** @import { Frame } from "./stage.js" */
/** @import { Vector } from "./geometry.js" */
/** @typedef {{names: {text: string, colour: string}[], normal: string, x: number, y: number, toward: Vector}} Tag */

const NORMAL_PIXELS = 38;
const LINE_PIXELS = 14;

/** @param {Frame} frame */
export function drawOutline({ surface, lens }) {
  const fill = lens.space.isFlat ? faded(MUTED, 0.05) : undefined;
  for (const corners of lens.space.outline) {
    surface.polygon(
      corners.map((corner) => lens.at(corner)),
      faded(MUTED, lens.space.isFlat ? 0.3 : 0.15),
      fill,
    );
  }
}

/** @param {Frame} frame */
export function drawWavefront({ surface, lens, timing, state }) {
  const { linear, first, latency, reread } = timing.schedule;
  // Each tile has a wavefront of its own, so there is no one plane.
  if (!linear || reread || state.clock >= latency) return;
  const offsets = new Set(linear.offsets.filter((_, variable) => state.shown[variable]));
  for (const offset of offsets) {
    const corners = lens.space.wavefront(linear.tau, first + state.clock - offset);
    surface.polygon(
      corners.map((corner) => lens.at(corner)),
      faded(BRIGHT, 0.5),
      faded(BRIGHT, 0.07),
    );
  }
}

/**
 * Draws the faces and their normals, and gives the tags that go on top of everything.
 * @param {Frame} frame
 */
export function drawFaces({ scene, surface, lens, timing, state }) {
  /** @type {Tag[]} */
  const tags = [];
  scene.faces.forEach((face, n) => {
    const { polygons, normal } = lens.space.faces[n];
    const variable = scene.variables.indexOf(face.variable ?? "");
    if (polygons.length === 0 || state.shown[variable] === false) return;
    const own = variable < 0 ? MUTED : colourOf(variable);
    const colour = timing.schedule.badFaces.includes(n) ? RED : own;
    surface.pen.setLineDash(face.isInput ? [] : [5, 4]);
    for (const corners of polygons) {
      const fill = faded(colour, normal ? 0.07 : 0.015);
      surface.polygon(
        corners.map((corner) => lens.at(corner)),
        faded(colour, 0.45),
        fill,
      );
    }
    surface.pen.setLineDash([]);
    const name = { text: shortened(faceName(face), 24), colour };
    if (!normal || !face.normal) {
      const [x, y] = polygons
        .flat()
        .map((corner) => lens.at(corner))
        .reduce((a, b) => (b[1] < a[1] ? b : a));
      tags.push({ names: [name], normal: "", x, y, toward: [0, -1] });
      return;
    }
    const foot = footOfNormal(polygons[0], normal, lens);
    const [from, to] = [foot, moved(foot, normal, NORMAL_PIXELS / lens.scale)].map((end) =>
      lens.at(end),
    );
    surface.disc(from[0], from[1], 2, colour);
    surface.arrow(from, to, { colour, width: 1.5, head: 8, gap: 0 });
    const toward = unit([to[0] - from[0], to[1] - from[1] + 1e-6]);
    const tag = {
      names: [name],
      normal: `n = ${vectorText(face.normal)}`,
      x: to[0],
      y: to[1],
      toward,
    };
    const twin = tags.find(
      ({ normal, x, y }) => normal === tag.normal && Math.hypot(x - tag.x, y - tag.y) < 30,
    );
    if (twin) twin.names.push(name);
    else tags.push(tag);
  });
  return tags;
}

/**
 * Near the corner that lies farthest the way the normal points on screen, so that the arrow and its
 * tag stand clear of the points. A face seen edge on has no such corner, and uses its middle.
 * @param {Vector[]} corners @param {Vector} normal @param {Frame["lens"]} lens
 */
function footOfNormal(corners, normal, lens) {
  const middle = centroid(corners);
  const [from, to] = [middle, moved(middle, normal, 1 / lens.scale)].map((end) => lens.at(end));
  const lead = (/** @type {Vector} */ corner) => {
    const [x, y] = lens.at(corner);
    return (x - from[0]) * (to[0] - from[0]) + (y - from[1]) * (to[1] - from[1]);
  };
  const farthest = corners.reduce((a, b) => (lead(b) > lead(a) ? b : a));
  return lens.space.isFlat ? middle : moved(middle, moved(farthest, middle, -1), 0.8);
}

/**
 * Tags that would overlap are stacked.
 * @param {Frame} frame @param {Tag[]} tags
 */
export function drawTags({ surface }, tags) {
  const font = `11.5px ${MONO}`;
  /** @type {{x: number, y: number, width: number, height: number}[]} */
  const taken = [];
  surface.pen.font = font;
  for (const { names, normal, toward, ...tip } of tags) {
    const lines = normal ? [...names, { text: normal, colour: MUTED }] : names;
    const width = Math.max(...lines.map((line) => surface.pen.measureText(line.text).width)) + 10;
    const height = lines.length * LINE_PIXELS + 6;
    const reach = Math.max(Math.abs(toward[0]), Math.abs(toward[1]));
    const [x, y] = [
      tip.x + ((toward[0] / reach) * width) / 2,
      tip.y + ((toward[1] / reach) * height) / 2,
    ];
    if (tip.x < 0 || tip.x > surface.size.width) continue;
    const box = { x: clamp(x, width / 2, surface.size.width - width / 2), y, width, height };
    // Pushed back by the canvas's edge, it would lie on its own arrow.
    if (Math.abs(box.x - x) > 4) box.y = tip.y - height / 2 - 4;
    const overlaps = (/** @type {typeof box} */ other) =>
      Math.abs(other.x - box.x) < (other.width + width) / 2 &&
      Math.abs(other.y - box.y) < (other.height + height) / 2;
    while (taken.some(overlaps)) box.y += toward[1] < -0.7 ? -2 : 2;
    taken.push(box);
    lines.forEach(({ text, colour }, n) => {
      surface.label(text, box.x, box.y + (n - (lines.length - 1) / 2) * LINE_PIXELS, {
        colour,
        font,
      });
    });
  }
}

/**
 * A small set of axes in the corner, which turns with the domain.
 * @param {Frame} frame
 */
export function drawCompass({ scene, surface, lens }) {
  const origin = [60, surface.size.height - 36];
  lens.space.axes.forEach((index, n) => {
    const along = lens.direction(n);
    surface.arrow(origin, moved(origin, along, 28), { colour: MUTED, width: 1, head: 5, gap: 0 });
    const [x, y] = moved(origin, along, 28 + 9 / Math.max(0.3, Math.hypot(...along)));
    surface.label(shortened(scene.indices[index], 6), x, y, {
      colour: BRIGHT,
      font: `12px ${MONO}`,
    });
  });
}
