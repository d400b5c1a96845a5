// Lays the cells of a projected array out in the plane, about one unit apart.

import { dot, moved, unit } from "./geometry.js";
import { coordinatesOf } from "./scene.js";

/** @import { Projection, Scene } from "./scene.js" */
/** @import { Vector } from "./geometry.js" */

/** @typedef {ReturnType<typeof layOutCells>} CellLayout */

/** @param {Scene} scene @param {Projection} projection */
export function layOutCells(scene, { rows, shape, cuts }) {
  /** @type {Map<string, number>} */
  const known = new Map();
  /**
   * The coordinates of each cell.
   * @type {Vector[]}
   */
  const cells = [];
  const cellOf = Int32Array.from({ length: scene.points }, (_, point) => {
    const coordinates = coordinatesOf(scene, point);
    const cell = rows.map((row, n) => cutInTwo(dot(row, coordinates), cuts?.[n]).cell);
    if (!known.has(cell.join())) known.set(cell.join(), cells.push(cell) - 1);
    return known.get(cell.join()) ?? 0;
  });
  const flatten = rows.length === 2 && !shape ? seenEndOn(rows) : inBlocks(cells, rows.length);
  const places = spaced(cells.map(flatten));
  const size = [0, 1].map(
    (axis) => places.reduce((most, place) => Math.max(most, place[axis]), 0) + 1,
  );
  /** The way that a step between points runs in the picture, unless it stays in its cell. */
  const heading = (/** @type {Vector} */ theta) => {
    const step = rows.map((row) => dot(row, theta));
    return step.some(Boolean) ? unit(flatten(step)) : null;
  };
  return { cellOf, places, size, heading };
}

/**
 * A coordinate of a cell of the uncut array, as one of a tile and one of the fixed array.
 * @param {number} coordinate @param {{origin: number, pitch: number}} [cut]
 */
export function cutInTwo(coordinate, cut) {
  if (!cut) return { tile: 0, cell: coordinate };
  const tile = Math.abs(Math.floor((coordinate - cut.origin) / Math.abs(cut.pitch)));
  return { tile, cell: coordinate - cut.origin - tile * cut.pitch };
}

/**
 * The true shape of a plane array: square along an axis, and hexagonal along a diagonal.
 * @param {number[][]} rows
 */
function seenEndOn([first, second]) {
  const length = Math.hypot(...first);
  const overlap = dot(second, first) / length;
  const rest = Math.hypot(...moved(second, first, -overlap / length));
  return (/** @type {Vector} */ [a, b]) => [(b - (overlap * a) / length) / rest, a / length];
}

/**
 * The last coordinate runs across and the one before it down. Earlier ones repeat the whole.
 * @param {Vector[]} cells @param {number} rank
 */
export function inBlocks(cells, rank) {
  const [across, down, strides] = [Array(rank).fill(0), Array(rank).fill(0), [1, 1]];
  for (let n = 0; n < rank; n++) {
    const levels = fromZero(cells.map((cell) => cell[rank - 1 - n]));
    [across, down][n % 2][rank - 1 - n] = strides[n % 2];
    strides[n % 2] = strides[n % 2] * (levels.reduce((a, b) => Math.max(a, b), 0) + 1) + 0.6;
  }
  return (/** @type {Vector} */ cell) => [dot(across, cell), dot(down, cell)];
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
