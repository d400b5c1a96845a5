// The values at the point under the pointer, or at one that the keys have chosen.

import { find, html, tableRow, tinted } from "./dom.js";
import { grouped, signed, valueText } from "./format.js";
import { clamp } from "./geometry.js";
import { RED, colourOf } from "./palette.js";
import { coordinatesOf } from "./scene.js";

/** @import { Picture } from "./pointer.js" */
/** @import { Store } from "./state.js" */
/** @import { Timing } from "./timing.js" */

/** It remembers how its point was chosen, and chooses again when the step or the view changes. */
export class Tooltip {
  /** @param {Store} store */
  constructor(store) {
    this.store = store;
    this.element = find("#tooltip", HTMLElement);
    /** @type {{picture: Picture, place?: number[], ordinal?: number} | null} */
    this.aim = null;
    store.watch(
      ({ timing, clock, shown, space, camera, arrayCamera }) => [
        timing,
        Math.floor(clock),
        shown,
        space,
        camera,
        arrayCamera,
      ],
      () => this.refresh(),
    );
    addEventListener("scroll", () => this.hide());
  }

  /** @param {Picture} picture @param {number} x @param {number} y */
  follow(picture, x, y) {
    this.aim = { picture, place: [x, y] };
    this.refresh();
  }

  /**
   * Moves on among the points of this step.
   * @param {Picture} picture @param {1 | -1} direction
   */
  walk(picture, direction) {
    const from = this.aim?.ordinal ?? (direction > 0 ? -1 : 0);
    this.aim = { picture, ordinal: from + direction };
    this.refresh();
  }

  hide() {
    this.aim = null;
    this.refresh();
  }

  refresh() {
    const { store, aim, element } = this;
    const point = aim?.place ? aim.picture.pick(aim.place[0], aim.place[1]) : this.walkedTo();
    if (point !== store.state.hovered) store.update({ hovered: point });
    const place = aim?.place ?? aim?.picture.locate(point);
    element.hidden = point < 0;
    if (!aim || !place || point < 0) return;
    element.replaceChildren(...describePoint(store, aim.picture.timingOf(store.state), point));
    const box = aim.picture.surface.canvas.getBoundingClientRect();
    const [x, y] = [box.x + clamp(place[0], 0, box.width), box.y + clamp(place[1], 0, box.height)];
    const { offsetWidth: width, offsetHeight: height } = element;
    const left = x + 22 + width < innerWidth ? x + 22 : Math.max(0, x - 22 - width);
    Object.assign(element.style, {
      left: `${left}px`,
      top: `${clamp(y + 18, 0, innerHeight - height)}px`,
    });
  }

  /** The point that the keys have reached, or -1. */
  walkedTo() {
    if (!this.aim) return -1;
    const { picture, ordinal = 0 } = this.aim;
    const { scene, state } = this.store;
    const { steps } = picture.timingOf(state);
    const isNow = (/** @type {number} */ _, /** @type {number} */ value) =>
      steps[value] === Math.floor(state.clock) && state.shown[scene.variableOf[value]];
    const points = [...new Set(scene.values.point.filter(isNow))].filter((point) =>
      picture.locate(point),
    );
    return points.at(ordinal % points.length) ?? -1;
  }
}

/** @param {Store} store @param {Timing} timing @param {number} point */
function describePoint({ scene, state }, timing, point) {
  const place = coordinatesOf(scene, point).map(
    (at, index) => `${scene.indices[index]} = ${signed(at)}`,
  );
  const rows = [];
  for (let value = -1; (value = scene.values.point.indexOf(point, value + 1)) >= 0;) {
    const variable = scene.variableOf[value];
    if (!state.shown[variable]) continue;
    const number = scene.values.number?.[value];
    const known = number === undefined ? "" : ` = ${valueText(number, 6)}`;
    const text = timing.isSpoilt[value] ? tinted(RED, " = ? (from an early read)") : known;
    rows.push(
      tableRow([
        [tinted(colourOf(variable), scene.variables[variable]), text],
        lifeOf(timing, value),
      ]),
    );
  }
  return [html("h3", {}, [place.join(", ")]), html("table", {}, rows)];
}

/**
 * Steps are shown from 1.
 * @param {Timing} timing @param {number} value
 */
function lifeOf({ steps, lastUse }, value) {
  const read = lastUse[value] < 0 ? "" : `, last read in ${grouped(lastUse[value] + 1)}`;
  return `step ${grouped(steps[value] + 1)}${read}`;
}
