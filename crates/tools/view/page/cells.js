// Lays the cells of a projected array out in the plane, about one unit apart.

import { dot, moved, unit } from "./geometry.js";
import { coordinatesOf } from "./scene.js";

/** @import { Scene } from "./scene.js" */
/** @import { Vector } from "./geometry.js" */

/** @param {Scene} scene @param {number[][]} rows The projection's. */
export function layOutCells(scene, rows) {
  /** @type {Map<string, number>} */
  const known = new Map();
  /**
   * One point of each cell.
   * @type {Vector[]}
   */
  const samples = [];
  const cellOf = Int32Array.from({ length: scene.points }, (_, point) => {
    const coordinates = coordinatesOf(scene, point);
    const key = rows.map((row) => dot(row, coordinates)).join();
    if (!known.has(key)) known.set(key, samples.push(coordinates) - 1);
    return known.get(key) ?? 0;
  });
  const places = spaced(rows.length === 2 ? seenEndOn(samples, rows) : tiled(samples, rows));
  const size = [0, 1].map(
    (axis) => places.reduce((most, place) => Math.max(most, place[axis]), 0) + 1,
  );
  return { cellOf, places, size };
}

/**
 * The true shape of a plane array: square along an axis, and hexagonal along a diagonal.
 * @param {Vector[]} samples @param {number[][]} rows
 */
function seenEndOn(samples, rows) {
  const down = unit(rows[0]);
  const across = unit(moved(rows[1], down, -dot(rows[1], down)));
  return samples.map((sample) => [dot(across, sample), dot(down, sample)]);
}

/**
 * The last coordinate runs across and the one before it down. Earlier ones repeat the whole.
 * @param {Vector[]} samples @param {number[][]} rows
 */
function tiled(samples, rows) {
  const places = samples.map(() => [0, 0]);
  const strides = [1, 1];
  [...rows].reverse().forEach((row, n) => {
    const levels = fromZero(samples.map((sample) => dot(row, sample)));
    places.forEach((place, cell) => (place[n % 2] += levels[cell] * strides[n % 2]));
    strides[n % 2] = strides[n % 2] * (levels.reduce((a, b) => Math.max(a, b), 0) + 1) + 0.6;
  });
  return places;
}

/**
 * Moves the places to the origin, and scales them until neighbours are 1 apart.
 * @param {Vector[]} places
 */
function spaced(places) {
  const middle = places[places.length >> 1];
  const gap = places.reduce(
    (least, [x, y]) => Math.min(least, Math.hypot(x - middle[0], y - middle[1]) || Infinity),
    Infinity,
  );
  const [xs, ys] = [0, 1].map((axis) => fromZero(places.map((place) => place[axis] / gap)));
  return xs.map((x, cell) => [x, ys[cell]]);
}

/** @param {number[]} numbers */
function fromZero(numbers) {
  const least = numbers.reduce((a, b) => Math.min(a, b), Infinity);
  return numbers.map((number) => number - least);
}
