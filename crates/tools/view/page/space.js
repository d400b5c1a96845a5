// The slice of the domain that is on show, placed in three dimensions about the origin.

import { clamp, facets, section, unit } from "./geometry.js";
import { coordinatesOf } from "./scene.js";

/** @import { Face, HalfSpace, Scene } from "./scene.js" */

/** How far outlines stand off the outermost points, in steps of an index. */
const MARGIN = 0.45;
/** A thin axis is stretched until the longest is no more than so many times as long. */
const MOST_ASPECT = 8;

export class Space {
  /**
   * @param {Scene} scene
   * @param {number[]} axes The indices that are shown, at most three.
   * @param {number[]} fixed The value of each index, of which those not shown count.
   */
  constructor(scene, axes, fixed) {
    this.axes = axes;
    /** The point of the domain that lies at the origin. */
    this.centre = scene.bounds.map(([least, most], index) =>
      axes.includes(index) ? (least + most) / 2 : fixed[index],
    );
    const widths = [0, 1, 2].map((n) =>
      n < axes.length ? scene.bounds[axes[n]][1] - scene.bounds[axes[n]][0] + 1 : 1,
    );
    const longest = Math.max(...widths);
    /** The length of a step along each axis. */
    this.scales = widths.map((width) => Math.max(1, longest / width / MOST_ASPECT));
    /** Holds the points, and the faces around them. */
    this.box = widths.map((width, n) => this.extent(scene, n, width));
    // A plane's faces and its wavefront are low walls that stand on it.
    this.isFlat = axes.length < 3;
    this.isChain = this.isFlat && widths[1] === 1;
    if (this.isFlat) this.box[2] = [0, Math.max(0.4, longest / 24)];
    this.reach = 2 * Math.hypot(...this.box.flat());
    this.solid = this.enclose(scene.domain);
    this.outline = this.bound(this.solid);
    this.faces = scene.faces.map((face) => this.sheet(face));

    /** How many points are in the slice, and for each point whether it is one of them. */
    this.points = 0;
    this.holds = new Uint8Array(scene.points);
    this.positions = new Float32Array(3 * scene.points);
    this.place(scene);
  }

  /** @param {Scene} scene @param {number} n @param {number} width */
  extent(scene, n, width) {
    const index = this.axes[n];
    const ends = [(1 - width) / 2, (width - 1) / 2];
    for (const { bounds } of n < this.axes.length ? scene.faces : []) {
      for (const end of bounds?.[index] ?? []) {
        ends.push(clamp(end - this.centre[index], -width - 2, width + 2));
      }
    }
    return [Math.min(...ends) - MARGIN, Math.max(...ends) + MARGIN].map(
      (end) => end * this.scales[n],
    );
  }

  /** @param {Scene} scene */
  place({ points, rank, values: { coordinates } }) {
    const hidden = [...this.centre.keys()].filter((index) => !this.axes.includes(index));
    for (let point = 0; point < points; point++) {
      const offset = (/** @type {number} */ index) =>
        coordinates[point * rank + index] - this.centre[index];
      if (hidden.some(offset)) continue;
      this.points++;
      this.holds[point] = 1;
      this.axes.forEach(
        (index, n) => (this.positions[3 * point + n] = offset(index) * this.scales[n]),
      );
    }
  }

  /**
   * A half-space of the domain as one of this space, widened by `margin`.
   * @param {HalfSpace} side @param {number} margin
   */
  restrict(side, margin = 0) {
    const shown = [0, 1, 2].map((n) => (n < this.axes.length ? side[this.axes[n]] : 0));
    const level = this.centre.reduce(
      (sum, at, index) => sum + at * side[index],
      side[this.centre.length],
    );
    return [
      ...shown.map((entry, n) => entry / this.scales[n]),
      level + margin * Math.hypot(...shown),
    ];
  }

  /** @param {HalfSpace[]} region */
  enclose(region) {
    const walls = this.box.flatMap(([least, most], n) => {
      const along = [0, 1, 2].map((axis) => Number(axis === n));
      return [
        [...along, -least],
        [...along.map((entry) => -entry), most],
      ];
    });
    return [...region.map((side) => this.restrict(side, MARGIN)), ...walls];
  }

  /** @param {HalfSpace[]} solid */
  bound(solid) {
    if (!this.isFlat) return facets(solid, this.reach);
    return [section([0, 0, 1, 0], solid, this.reach)].filter((corners) => corners.length > 2);
  }

  /**
   * Where a point would be after a move back by `theta`; `null` if that leaves the slice.
   * @param {number} point @param {number[]} theta
   */
  before(point, theta) {
    if (theta.some((entry, index) => entry !== 0 && !this.axes.includes(index))) return null;
    return this.scales.map(
      (scale, n) => this.positions[3 * point + n] - (theta[this.axes[n]] ?? 0) * scale,
    );
  }

  /**
   * A face's polygon and normal. A face that fills the slice has several polygons and no normal.
   * @param {Face} face
   */
  sheet({ normal, point, region }) {
    if (!point) return { polygons: [], normal: null };
    const solid = this.enclose(region);
    if (!normal || this.axes.every((index) => normal[index] === 0)) {
      return { polygons: this.bound(solid), normal: null };
    }
    const level = normal.reduce((sum, entry, index) => sum + entry * point[index], 0);
    const plane = this.restrict([...normal, -level]);
    const polygons = [section(plane, solid, this.reach)].filter((corners) => corners.length > 2);
    return { polygons, normal: unit(plane.slice(0, 3)) };
  }

  /**
   * Where `tau·p` is `time`.
   * @param {number[]} tau @param {number} time
   */
  wavefront(tau, time) {
    return section(this.restrict([...tau, -time]), this.solid, this.reach);
  }
}

/**
 * The three indices that show the most: those that more arcs cross, so that a slice keeps its
 * arrows; then the wider, and then the later.
 * @param {Scene} scene
 */
export function tellingAxes({ bounds, arcs }) {
  const width = (/** @type {number} */ index) => bounds[index][1] - bounds[index][0];
  const crossings = (/** @type {number} */ index) =>
    width(index) && arcs.filter(({ theta }) => theta?.[index]).length;
  const ranked = [...bounds.keys()].sort(
    (a, b) => crossings(b) - crossings(a) || width(b) - width(a) || b - a,
  );
  return ranked.slice(0, 3).sort((a, b) => a - b);
}

/**
 * The point nearest the middle of the bounds, so that the first slice is not empty.
 * @param {Scene} scene
 */
export function middlePoint(scene) {
  let [nearest, least] = [scene.bounds.map(() => 0), Infinity];
  for (let point = 0; point < scene.points; point++) {
    const coordinates = coordinatesOf(scene, point);
    const distance = scene.bounds.reduce(
      (sum, [a, b], n) => sum + Math.abs(coordinates[n] - (a + b) / 2),
      0,
    );
    if (distance < least) [nearest, least] = [coordinates, distance];
  }
  return nearest;
}
