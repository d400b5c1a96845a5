// What the reader has chosen. Controls change it, and views draw it.

import { WHOLE_ARRAY, homeCamera } from "./camera.js";
import { Space, middlePoint, tellingAxes } from "./space.js";
import { Timing } from "./timing.js";

/** @import { Scene } from "./scene.js" */

/**
 * No field is changed in place, so a view can tell by identity what it must draw again.
 * @typedef {object} State
 * @property {Timing} timing The chosen schedule.
 * @property {number} clock The step, and while playing the part of it that has passed.
 * @property {boolean} playing
 * @property {boolean} compare Whether the free schedule is shown as well.
 * @property {boolean} arrows
 * @property {boolean} planes
 * @property {boolean[]} shown For each variable.
 * @property {Space} space
 * @property {import("./camera.js").Camera} camera
 * @property {import("./camera.js").Camera} arrayCamera It only pans and zooms.
 * @property {import("./palette.js").Theme} theme
 * @property {number} hovered A point, or -1.
 */

export class Store {
  /** @param {Scene} scene */
  constructor(scene) {
    this.scene = scene;
    this.timings = scene.schedules.map((schedule) => new Timing(scene, schedule));
    const timing = this.timings.at(1) ?? this.timings[0];
    const space = new Space(scene, tellingAxes(scene), middlePoint(scene));
    /** @type {Readonly<State>} */
    this.state = {
      timing,
      // The page opens still, with the sweep under way.
      clock: Math.max(0, timing.neighbour(Math.floor(timing.schedule.latency * 0.45) + 1, -1)),
      playing: false,
      compare: false,
      arrows: true,
      planes: true,
      shown: scene.variables.map(() => true),
      space,
      camera: homeCamera(space, scene),
      arrayCamera: WHOLE_ARRAY,
      theme: "dark",
      hovered: -1,
    };
    /** @type {(() => void)[]} */
    this.views = [];
    this.isStale = false;
  }

  /** The steps of the longest schedule on show. */
  get length() {
    const { timing, compare } = this.state;
    return Math.max(1, timing.schedule.latency, compare ? this.scene.schedules[0].latency : 0);
  }

  /**
   * The nearest step, one way or the other, at which a schedule on show computes something.
   * @param {1 | -1} direction
   */
  neighbour(direction) {
    const { timing, compare, clock } = this.state;
    const now = Math.floor(clock);
    const shown = compare ? [timing, this.timings[0]] : [timing];
    const others = shown
      .map((each) => each.neighbour(now, direction))
      .filter((step) => step !== now);
    return others.length ? direction * Math.min(...others.map((step) => step * direction)) : now;
  }

  /** @param {Partial<State>} change */
  update(change) {
    this.state = { ...this.state, ...change };
    if (this.state.clock >= this.length) this.state = { ...this.state, clock: this.length - 1 };
    if (this.isStale) return;
    this.isStale = true;
    requestAnimationFrame(() => {
      this.isStale = false;
      for (const view of this.views) view();
    });
  }

  /**
   * Calls `draw` in each frame in which the theme or one of its `causes` has changed.
   * @param {(state: State) => unknown[]} causes @param {(state: State) => void} draw
   */
  watch(causes, draw) {
    const view = remembering((/** @type {unknown[]} */ ..._causes) => draw(this.state));
    this.views.push(() => view(this.state.theme, ...causes(this.state)));
  }
}

/**
 * A function that gives its last result again for the same arguments.
 * @template {unknown[]} Arguments @template Result @param {(...given: Arguments) => Result} compute
 * @returns {(...given: Arguments) => Result}
 */
export function remembering(compute) {
  /** @type {{given: Arguments, result: Result} | undefined} */
  let last;
  return (...given) => {
    if (!last?.given.every((each, n) => each === given[n]))
      last = { given, result: compute(...given) };
    return last.result;
  };
}
