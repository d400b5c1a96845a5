// From the space to the screen.

import { clamp } from "./geometry.js";

/** @import { Scene } from "./scene.js" */
/** @import { Space } from "./space.js" */
/** @import { Vector } from "./geometry.js" */
/** @typedef {{yaw: number, pitch: number, zoom: number, x: number, y: number}} Camera */

/** The eye's distance, in radii of what it looks at. */
const DISTANCE = 6;

/** @type {Camera} */
export const WHOLE_ARRAY = { yaw: 0, pitch: 0, zoom: 1, x: 0, y: 0 };

/**
 * Looks down on a plane, and at a solid from the corner toward which the wavefront moves.
 * @param {Space} space @param {Scene} scene
 * @returns {Camera}
 */
export function homeCamera({ axes }, { schedules }) {
  const view = { zoom: 1, x: 0, y: 0 };
  if (axes.length < 3) return { ...view, yaw: -0.22, pitch: 0.92 };
  const [a, b, up] = axes.map((index) => schedules.at(1)?.linear?.tau[index] ?? 1);
  const facing = (/** @type {number} */ yaw) =>
    -(a * Math.sin(yaw) + b * Math.cos(yaw)) * (up < 0 ? -1 : 1);
  const yaws = [0, 1, 2, 3].map((quarter) => -1.97 + (quarter * Math.PI) / 2);
  const front = yaws.reduce((best, yaw) => (facing(yaw) > facing(best) ? yaw : best));
  // Seen head on, a wavefront that moves along one axis would hide its own motion.
  const isHeadOn = up === 0 && a * b === 0;
  return { ...view, yaw: isHeadOn ? front + Math.PI / 2 : front, pitch: 0.3 };
}

/** @param {Camera} camera @param {number} dx @param {number} dy @returns {Camera} */
export function orbited(camera, dx, dy) {
  const pitch = clamp(camera.pitch + dy * 0.008, -Math.PI / 2, Math.PI / 2);
  return { ...camera, yaw: camera.yaw + dx * 0.008, pitch };
}

/**
 * Keeps still the place that is at (x, y) from the middle of the view.
 * @param {Camera} camera @param {number} factor @param {number} x @param {number} y
 * @returns {Camera}
 */
export function zoomed(camera, factor, x, y) {
  const zoom = clamp(camera.zoom * factor, 0.3, 1e5);
  const by = zoom / camera.zoom;
  return { ...camera, zoom, x: x + (camera.x - x) * by, y: y + (camera.y - y) * by };
}

/** A camera's view of a space, in a canvas of some size. */
export class Lens {
  /**
   * @param {Scene} scene @param {Camera} camera @param {Space} space
   * @param {{width: number, height: number}} size
   */
  constructor(scene, camera, space, { width, height }) {
    const eye = (DISTANCE * space.reach) / 2 / Math.SQRT2;
    // The fit is that of the home view, so that the picture keeps its size as it turns.
    const [across, down] = silhouette(space, optics(homeCamera(space, scene), eye, 1, [0, 0]));
    const room = [Math.max(width * 0.66, width - 230), Math.max(height * 0.6, height - 156)];
    this.space = space;
    /** Pixels to a unit of length at the origin. */
    this.scale = camera.zoom * Math.min(room[0] / across.size, room[1] / down.size, 170);
    this.optics = optics(camera, eye, this.scale, [
      width / 2 + camera.x - across.middle * this.scale,
      height / 2 + camera.y - down.middle * this.scale + 18,
    ]);
    /** The x, y and nearness of each point. Nearness is 1 at the origin, and scales sizes. */
    this.screen = project(this.optics, space.positions);
    /** For each point, whether it is in the slice and in or near the canvas. */
    this.sees = cull(this.screen, space.holds, width, height, Math.min(2 * this.scale, 400));
  }

  /** @param {Vector} position */
  at(position) {
    return [...project(this.optics, Float32Array.from(position))];
  }

  /**
   * The way that an axis runs on screen.
   * @param {number} axis
   */
  direction(axis) {
    return [this.optics[axis] / this.scale, this.optics[3 + axis] / this.scale];
  }
}

/**
 * The rows that give right, down and away, and then the origin's place on screen.
 * @param {Camera} camera @param {number} eye @param {number} scale @param {Vector} origin
 */
function optics({ yaw, pitch }, eye, scale, origin) {
  const [c, s, tilt, level] = [Math.cos(yaw), Math.sin(yaw), Math.sin(pitch), Math.cos(pitch)];
  const plane = [c, -s, 0, -s * tilt, -c * tilt, -level].map((entry) => entry * scale);
  const away = [s * level, c * level, -tilt].map((entry) => entry / eye);
  return Float64Array.of(...plane, ...away, ...origin);
}

/** @param {Float64Array} m From `optics`. @param {Float32Array} positions */
function project(m, positions) {
  const screen = new Float32Array(positions.length);
  for (let at = 0; at < positions.length; at += 3) {
    const x = positions[at];
    const y = positions[at + 1];
    const z = positions[at + 2];
    const nearness = 1 / (1 + m[6] * x + m[7] * y + m[8] * z);
    screen[at] = m[9] + (m[0] * x + m[1] * y + m[2] * z) * nearness;
    screen[at + 1] = m[10] + (m[3] * x + m[4] * y + m[5] * z) * nearness;
    screen[at + 2] = nearness;
  }
  return screen;
}

/**
 * @param {Float32Array} screen @param {Uint8Array} holds
 * @param {number} width @param {number} height @param {number} margin
 */
function cull(screen, holds, width, height, margin) {
  const sees = holds.slice();
  for (let point = 0; point < sees.length; point++) {
    const x = screen[3 * point];
    const y = screen[3 * point + 1];
    if (x < -margin || x > width + margin || y < -margin || y > height + margin) sees[point] = 0;
  }
  return sees;
}

/**
 * How far the outline and the faces spread, across and down.
 * @param {Space} space @param {Float64Array} view
 */
function silhouette(space, view) {
  const solids = [space.outline, ...space.faces.map((face) => face.polygons)];
  const screen = project(view, Float32Array.from([-1, 0, 0, 1, 0, 0, ...solids.flat(3)]));
  return [0, 1].map((axis) => {
    const ends = screen.filter((_, n) => n % 3 === axis).sort();
    const [least, most] = [ends[0], ends[ends.length - 1]];
    return { middle: (least + most) / 2, size: most - least };
  });
}
