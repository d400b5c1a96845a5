// Convex polygons and solids in three dimensions, cut out by half-spaces.

/** @import { HalfSpace } from "./scene.js" */
/** @typedef {number[]} Vector */

/**
 * Over the entries of `a`.
 * @param {Vector} a @param {Vector} b
 */
export function dot(a, b) {
  return a.reduce((sum, entry, axis) => sum + entry * b[axis], 0);
}

/**
 * `a + by * b`
 * @param {Vector} a @param {Vector} b @param {number} by
 */
export function moved(a, b, by) {
  return a.map((entry, axis) => entry + by * b[axis]);
}

/** @param {Vector} a */
export function unit(a) {
  const length = Math.hypot(...a);
  return a.map((entry) => entry / length);
}

/** @param {Vector[]} corners */
export function centroid(corners) {
  return corners.reduce((sum, corner) => moved(sum, corner, 1 / corners.length), [0, 0, 0]);
}

/** @param {number} value @param {number} least @param {number} most */
export function clamp(value, least, most) {
  return Math.max(least, Math.min(most, value));
}

/**
 * The polygon in which the boundary of `plane` meets a solid that lies within `reach` of the
 * origin.
 * @param {HalfSpace} plane @param {HalfSpace[]} solid @param {number} reach
 * @returns {Vector[]}
 */
export function section(plane, solid, reach) {
  const length = Math.hypot(plane[0], plane[1], plane[2]);
  if (length === 0) return [];
  const normal = unit(plane.slice(0, 3));
  const across = unit(cross(normal, Math.abs(normal[0]) < 0.9 ? [1, 0, 0] : [0, 1, 0]));
  const along = cross(normal, across);
  const centre = moved([0, 0, 0], normal, -plane[3] / length);
  const square = [
    [1, 1],
    [-1, 1],
    [-1, -1],
    [1, -1],
  ].map(([a, b]) => moved(moved(centre, across, a * reach), along, b * reach));
  return solid.reduce(clip, square);
}

/**
 * The polygons that bound a solid.
 * @param {HalfSpace[]} solid @param {number} reach
 */
export function facets(solid, reach) {
  const facet = (/** @type {HalfSpace} */ side) =>
    section(
      side,
      solid.filter((other) => other !== side),
      reach,
    );
  return solid.map(facet).filter((corners) => corners.length > 2);
}

/** @param {Vector} a @param {Vector} b */
function cross([a, b, c], [x, y, z]) {
  return [b * z - c * y, c * x - a * z, a * y - b * x];
}

/** @param {Vector[]} corners @param {HalfSpace} side */
function clip(corners, side) {
  const heights = corners.map((corner) => dot(corner, side) + side[3] + 1e-9);
  return corners.flatMap((corner, n) => {
    const next = (n + 1) % corners.length;
    const kept = heights[n] >= 0 ? [corner] : [];
    if (heights[n] >= 0 === heights[next] >= 0) return kept;
    const part = heights[n] / (heights[n] - heights[next]);
    return [...kept, moved(corner, moved(corners[next], corner, -1), part)];
  });
}
