// From the space to the screen.

import { clamp } from "./geometry.js";

/** @import { Scene } from "./scene.js" */
/** @import { Space } from "./space.js" */
/** @import { Vector } from "./geometry.js" */
/** @typedef {{yaw: number, pitch: number, zoom: number, x: number, y: number}} Camera */

/** The eye's distance, in radii of what it looks at. */
const DISTANCE = 6;

/**
 * Looks down on a plane, and at a solid from the corner toward which the wavefront moves.
 * @param {Space} space @param {Scene} scene @returns {Camera}
 */
export function homeCamera({ axes }, { schedules }) {
  const view = { zoom: 1, x: 0, y: 0 };
  if (axes.length < 3) return { ...view, yaw: -0.22, pitch: 0.92 };
  const [a, b, up] = axes.map((index) => schedules.at(1)?.linear?.tau[index] ?? 1);
  const facing = (/** @type {number} */ yaw) =>
    -(a * Math.sin(yaw) + b * Math.cos(yaw)) * (up < 0 ? -1 : 1);
  const yaws = [0, 1, 2, 3].map((quarter) => -1.97 + (quarter * Math.PI) / 2);
  return {
    ...view,
    yaw: yaws.reduce((best, yaw) => (facing(yaw) > facing(best) ? yaw : best)),
    pitch: 0.3,
  };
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
  /** @param {Scene} scene @param {Camera} camera @param {Space} space @param {{width: number, height: number}} size */
  constructor(scene, camera, space, { width, height }) {
    this.camera = camera;
    this.space = space;
    this.width = width;
    this.height = height;
    this.eye = (DISTANCE * space.reach) / 2 / Math.SQRT2;

    // The fit is that of the home view, so that the picture keeps its size as it turns.
    this.turn = rotation(homeCamera(space, scene));
    /** Pixels to a unit of length at the origin. */
    this.scale = 1;
    this.x = this.y = 0;
    const solids = [space.outline, ...space.faces.map((face) => face.polygons)];
    const corners = [[-1, 0, 0], [1, 0, 0], ...solids.flat(2)].map((corner) => this.at(corner));
    const [across, down] = [0, 1].map((axis) => {
      const ends = corners.map((corner) => corner[axis]);
      const [least, most] = [Math.min(...ends), Math.max(...ends)];
      return { middle: (least + most) / 2, size: most - least };
    });
    const room = [Math.max(width * 0.66, width - 230), Math.max(height * 0.6, height - 140)];
    this.scale = camera.zoom * Math.min(room[0] / across.size, room[1] / down.size, 170);
    this.x = width / 2 + camera.x - across.middle * this.scale;
    this.y = height / 2 + camera.y - down.middle * this.scale + 8;
    this.turn = rotation(camera);

    /** The x, y and nearness of each point. Nearness is 1 at the origin, and scales sizes. */
    this.screen = new Float32Array(space.positions.length);
    /** For each point, whether it is in the slice and in or near the canvas. */
    this.sees = new Uint8Array(space.holds.length);
    this.seen = 0;
    this.projectPoints();
  }

  projectPoints() {
    const { screen, width, height } = this;
    const { members, positions } = this.space;
    const margin = Math.min(2 * this.scale, 400);
    for (const point of members) {
      const at = 3 * point;
      this.project(positions[at], positions[at + 1], positions[at + 2], screen, at);
      if (Math.abs(screen[at] - width / 2) > width / 2 + margin) continue;
      if (Math.abs(screen[at + 1] - height / 2) > height / 2 + margin) continue;
      this.sees[point] = 1;
      this.seen++;
    }
  }

  /** @param {Vector} position */
  at([x, y, z]) {
    const place = [0, 0, 0];
    this.project(x, y, z, place, 0);
    return place;
  }

  /**
   * @param {number} x @param {number} y @param {number} z
   * @param {Float32Array | number[]} into @param {number} at
   */
  project(x, y, z, into, at) {
    const { turn } = this;
    const nearness = this.eye / (this.eye + turn[6] * x + turn[7] * y + turn[8] * z);
    into[at] = this.x + (turn[0] * x + turn[1] * y) * nearness * this.scale;
    into[at + 1] = this.y - (turn[3] * x + turn[4] * y + turn[5] * z) * nearness * this.scale;
    into[at + 2] = nearness;
  }
}

/** The rows that give right, up and away. @param {Camera} camera */
function rotation({ yaw, pitch }) {
  const [c, s, up, away] = [Math.cos(yaw), Math.sin(yaw), Math.sin(pitch), Math.cos(pitch)];
  return [c, -s, 0, s * up, c * up, away, s * away, c * away, -up];
}
