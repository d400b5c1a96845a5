// Which values are in view, and where each one's dot is. None of this depends on the time.

import { clamp } from "./geometry.js";

/** @import { Lens } from "./camera.js" */
/** @import { Scene } from "./scene.js" */

/** Up to so many values in view, each is drawn in full. */
const MOST_DETAILED = 1500;

export class Glyphs {
  /** @param {Scene} scene @param {Lens} lens @param {boolean[]} shown */
  constructor(scene, lens, shown) {
    this.scene = scene;
    this.lens = lens;
    this.shown = shown;
    this.values = valuesInView(scene, lens, shown);
    this.isDetailed = this.values.length <= MOST_DETAILED;
    if (this.isDetailed) this.values.sort((a, b) => this.at(a, 2) - this.at(b, 2));

    // A point's values stand apart, so that no two variables' edges coincide.
    const { radius, places, isCrowded } = (lens.space.isChain ? inLanes : inRing)(
      shown.filter(Boolean).length,
      lens,
    );
    this.radius = radius;
    /** Whether there is no room to write a number beside each dot. */
    this.isCrowded = isCrowded;
    /** The radius of all of a point's dots together. */
    this.extent = radius + Math.max(0, ...places.map((place) => Math.hypot(...place)));
    this.offsets = shown.map((isOn) => (isOn && places.shift()) || [0, 0]);
  }

  /**
   * Whether an edge joins two values on show, and one of them is in view.
   * @param {number} edge
   */
  shows(edge) {
    const {
      edges,
      values: { point },
      variableOf,
    } = this.scene;
    const {
      sees,
      space: { holds },
    } = this.lens;
    const from = edges.producer[edge];
    const to = edges.consumer[edge];
    const isInView =
      sees[point[from]] + sees[point[to]] > 0 && holds[point[from]] + holds[point[to]] === 2;
    return isInView && this.shown[variableOf[from]] && this.shown[variableOf[to]];
  }

  /**
   * The x, y or nearness of a value's point.
   * @param {number} value @param {number} axis
   */
  at(value, axis) {
    return this.lens.screen[3 * this.scene.values.point[value] + axis];
  }

  /**
   * The x or y of a value's own dot.
   * @param {number} value @param {number} axis
   */
  along(value, axis) {
    return this.at(value, axis) + this.offsets[this.scene.variableOf[value]][axis];
  }

  /** @param {number} value */
  place(value) {
    return [this.along(value, 0), this.along(value, 1)];
  }
}

/** @param {Scene} scene @param {Lens} lens @param {boolean[]} shown */
function valuesInView({ values: { point }, variableOf }, { sees }, shown) {
  const values = new Int32Array(point.length);
  let count = 0;
  for (let value = 0; value < point.length; value++) {
    if (sees[point[value]] && shown[variableOf[value]]) values[count++] = value;
  }
  return values.subarray(0, count);
}

/** @param {number} count @param {Lens} lens */
function inRing(count, { scale, space }) {
  const spread = count > 1 ? 1.2 / Math.sin(Math.PI / count) : 0;
  const radius = clamp((scale * (space.isFlat ? 0.22 : 0.15)) / (1 + Math.max(1, spread)), 1.1, 7);
  const angles = Array.from({ length: count }, (_, n) => -2.2 + (2 * Math.PI * n) / count);
  return {
    radius,
    isCrowded: count > 4,
    places: angles.map((angle) => [
      Math.cos(angle) * spread * radius,
      Math.sin(angle) * spread * radius,
    ]),
  };
}

/**
 * A chain of points leaves room for a lane to each variable.
 * @param {number} count @param {Lens} lens
 */
function inLanes(count, { scale, space }) {
  const gap = Math.min(44, (scale * Math.max(...space.scales.slice(0, 2)) * 0.85) / count);
  const places = Array.from({ length: count }, (_, n) => (n - (count - 1) / 2) * gap);
  return {
    isCrowded: gap < 14,
    radius: clamp(Math.min(gap / 3, scale / 10), 1.1, 7),
    places: places.map((y) => [Math.min(0.12, scale / gap / 20) * y, y]),
  };
}
