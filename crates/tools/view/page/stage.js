// The domain in three dimensions, as one schedule sweeps it.

import { Lens, homeCamera, orbited } from "./camera.js";
import { paintCloud } from "./cloud.js";
import { find, html } from "./dom.js";
import { Glyphs } from "./glyphs.js";
import { drawDetail, drawHovered } from "./flow.js";
import { counted, signed } from "./format.js";
import { Raster } from "./raster.js";
import { scheduleName } from "./scene.js";
import { drawCompass, drawFaces, drawOutline, drawTags, drawWavefront } from "./scenery.js";
import { remembering } from "./state.js";
import { Surface } from "./surface.js";

/** @import { State, Store } from "./state.js" */
/** @import { Timing } from "./timing.js" */

/**
 * @typedef {object} Frame All that one picture depends on.
 * @property {import("./scene.js").Scene} scene
 * @property {State} state
 * @property {Timing} timing
 * @property {number} step
 * @property {Surface} surface
 * @property {Lens} lens
 * @property {Glyphs} glyphs
 */

export class Stage {
  /**
   * @param {string} figure A selector.
   * @param {Store} store @param {(state: State) => Timing} timingOf
   */
  constructor(figure, store, timingOf) {
    const { scene } = store;
    this.store = store;
    this.timingOf = timingOf;
    this.surface = new Surface(figure, () => store.update({}));
    this.rasterFor = remembering((/** @type {Surface["size"]} */ size) => new Raster(size));
    this.lensFor = remembering(
      (/** @type {ConstructorParameters<typeof Lens>} */ ...given) => new Lens(...given),
    );
    this.glyphsFor = remembering(
      (/** @type {Lens} */ lens, /** @type {boolean[]} */ shown) => new Glyphs(scene, lens, shown),
    );
    store.watch(
      (state) => [state, this.surface.size],
      () => this.draw(),
    );
    store.watch(
      (state) => [timingOf(state), state.space],
      () => {
        find(`${figure} figcaption`, HTMLElement).replaceChildren(...this.caption());
      },
    );
  }

  get camera() {
    return this.store.state.camera;
  }

  set camera(camera) {
    this.store.update({ camera });
  }

  home() {
    this.camera = homeCamera(this.store.state.space, this.store.scene);
  }

  /** @param {number} dx @param {number} dy */
  drag(dx, dy) {
    this.camera = orbited(this.camera, dx, dy);
  }

  /**
   * Where a point is in the canvas, if it is in the slice.
   * @param {number} point
   */
  locate(point) {
    const { screen, space } = this.frame().lens;
    return space.holds[point] ? [screen[3 * point], screen[3 * point + 1]] : null;
  }

  /** @returns {Frame} */
  frame() {
    const {
      surface,
      store: { scene, state },
    } = this;
    const lens = this.lensFor(scene, state.camera, state.space, surface.size);
    const glyphs = this.glyphsFor(lens, state.shown);
    return {
      scene,
      state,
      surface,
      lens,
      glyphs,
      timing: this.timingOf(state),
      step: Math.floor(state.clock),
    };
  }

  draw() {
    if (!this.surface.begin()) return;
    const frame = this.frame();
    if (!frame.glyphs.isDetailed) {
      const raster = this.rasterFor(this.surface.size);
      raster.clear();
      paintCloud(frame, raster);
      raster.copyTo(this.surface);
    }
    drawOutline(frame);
    const tags = frame.state.planes ? drawFaces(frame) : [];
    drawWavefront(frame);
    if (frame.glyphs.isDetailed) drawDetail(frame);
    drawHovered(frame);
    drawTags(frame, tags);
    drawCompass(frame);
  }

  caption() {
    const { scene, state } = this.store;
    const { schedule } = this.timingOf(state);
    const { axes, centre, points } = state.space;
    const ranges = scene.indices.map((name, index) => {
      const ends = axes.includes(index) ? [...new Set(scene.bounds[index])] : [centre[index]];
      return `${name} = ${ends.map(signed).join("…")}`;
    });
    const title = html("b", {}, [schedule.linear ? scheduleName(schedule) : "Free schedule"]);
    if (!schedule.legal) title.append(html("span", { class: "bad" }, [" is illegal"]));
    return [
      title,
      scene.points ? `${counted(points, "point")} · ${ranges.join(", ")}` : "Nothing is computed",
    ];
  }

  /**
   * The point at a place in the canvas, or -1. Of several, the wavefront's is preferred.
   * @param {number} x @param {number} y
   */
  pick(x, y) {
    const { scene, glyphs, timing, step } = this.frame();
    const reach = glyphs.radius + 10;
    let [best, least] = [-1, Infinity];
    for (const value of glyphs.values) {
      const [dx, dy] = [glyphs.along(value, 0) - x, glyphs.along(value, 1) - y];
      if (dx * dx + dy * dy > reach * reach) continue;
      const cost = Math.hypot(dx, dy) + (timing.steps[value] === step ? 0 : 4);
      if (cost < least) [best, least] = [scene.values.point[value], cost];
    }
    return best;
  }
}
