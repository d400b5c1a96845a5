// Live values over time: the chosen schedule by variable, and its rival as a line. It is also the
// scrubber.

import { grouped, signed } from "./format.js";
import { clamp } from "./geometry.js";
import { BRIGHT, MUTED, PANEL, RED, RULE, colourOf, faded } from "./palette.js";
import { scheduleName } from "./scene.js";
import { remembering } from "./state.js";
import { SANS, Surface } from "./surface.js";

/** @import { Scene } from "./scene.js" */
/** @import { Store } from "./state.js" */
/** @import { Timing } from "./timing.js" */

/** A longer schedule is sampled at so many steps. */
const MOST_COLUMNS = 400;
/** A rival that is higher than so many times the chosen schedule runs off the top. */
const MOST_DWARFED = 2.5;
const PLOT_TOP = 22;
const PLOT_BOTTOM = 16;

export class Chart {
  /** @param {Store} store */
  constructor(store) {
    this.store = store;
    this.surface = new Surface("#timeline", () => store.update({}));
    this.plotFor = remembering((/** @type {Parameters<Chart["plot"]>} */ ...given) =>
      this.plot(...given),
    );
    store.watch(
      ({ timing, shown, clock }) => [timing, shown, clock, store.length, this.surface.size],
      () => this.draw(),
    );
    const { canvas } = this.surface;
    const scrub = (/** @type {PointerEvent} */ event) => {
      const step = Math.floor((event.offsetX / canvas.clientWidth) * store.length);
      store.update({ clock: clamp(step, 0, store.length - 1), playing: false });
    };
    canvas.addEventListener("pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      scrub(event);
    });
    canvas.addEventListener(
      "pointermove",
      (event) => canvas.hasPointerCapture(event.pointerId) && scrub(event),
    );
  }

  /**
   * @param {Timing} chosen @param {boolean[]} shown @param {number} length
   * @param {string} _theme The colours depend on it.
   */
  plot(chosen, shown, length, _theme) {
    const { scene, timings } = this.store;
    const stride = Math.ceil(length / MOST_COLUMNS);
    const grid = { stride, columns: Math.ceil(length / stride) };
    const isOrdered = chosen.violated.length === 0;
    const layers = isOrdered
      ? liveLayers(scene, chosen, shown, grid)
      : [earlyReads(scene, chosen, grid)];
    const other = chosen === timings[0] ? timings.at(1) : timings[0];
    const isComparable = isOrdered && other && other.violated.length === 0;
    const line = isComparable ? liveLayers(scene, other, shown, grid).at(-1)?.tops : undefined;
    const peak = Math.max(0, ...(layers.at(-1)?.tops ?? []));
    const own = Math.max(1, peak);
    const most = Math.min(MOST_DWARFED * own, Math.max(own, ...(line ?? [])));
    const upTo = (/** @type {Timing} */ { schedule }, /** @type {number} */ sampled) =>
      shown.every(Boolean)
        ? `, up to ${grouped(schedule.peak ?? sampled)}`
        : `, up to ${stride > 1 ? "about " : ""}${grouped(sampled)}`;
    const title = isOrdered ? `Live values${upTo(chosen, peak)}` : "Reads that come too early";
    return {
      stride,
      layers,
      most,
      title,
      rival: other &&
        line && { name: scheduleName(other.schedule) + upTo(other, Math.max(...line)), line },
    };
  }

  draw() {
    if (!this.surface.begin()) return;
    const {
      surface,
      store: { state, length },
    } = this;
    const {
      pen,
      size: { width, height },
    } = surface;
    const { stride, layers, most, title, rival } = this.plotFor(
      state.timing,
      state.shown,
      length,
      state.theme,
    );
    const floor = height - PLOT_BOTTOM;
    const xOf = (/** @type {number} */ step) => (Math.min(step, length) / length) * width;
    const trace = (/** @type {number[]} */ tops) => {
      pen.beginPath();
      pen.moveTo(0, floor);
      tops.forEach((top, column) => {
        const y = floor - (top / most) * (floor - PLOT_TOP);
        pen.lineTo(xOf(column * stride), y);
        pen.lineTo(xOf((column + 1) * stride), y);
      });
      pen.lineTo(width, floor);
    };
    for (const { colour, tops } of [...layers].reverse()) {
      trace(tops);
      pen.fillStyle = colour;
      pen.fill();
    }
    const step = Math.floor(state.clock);
    pen.fillStyle = faded(PANEL, 0.25);
    pen.fillRect(0, 0, xOf(step), floor);
    pen.fillStyle = faded(PANEL, 0.6);
    pen.fillRect(xOf(step + 1), 0, width, floor);
    if (rival) {
      pen.save();
      pen.setLineDash([4, 3]);
      pen.beginPath();
      pen.rect(0, PLOT_TOP - 4, width, height);
      pen.clip();
      trace(rival.line);
      surface.stroke(faded(BRIGHT, 0.8), 1);
      pen.restore();
    }
    surface.polygon(
      [
        [0, floor + 0.5],
        [width, floor + 0.5],
      ],
      RULE,
    );
    const head = clamp(xOf(state.playing ? state.clock : step + 0.5), 5, width - 5);
    surface.polygon(
      [
        [head, PLOT_TOP - 4],
        [head, floor],
      ],
      BRIGHT,
    );
    surface.disc(head, floor, 5, BRIGHT);
    this.annotate(title, rival ? `╌ ${rival.name}` : "");
  }

  /** @param {string} title @param {string} legend */
  annotate(title, legend) {
    const { width, height } = this.surface.size;
    const style = { colour: MUTED, font: `11.5px ${SANS}`, rim: PANEL };
    this.surface.label(title, 0, 8, { ...style, align: "left" });
    this.surface.label(legend, width, 8, { ...style, colour: BRIGHT, align: "right" });
    const { first } = this.store.state.timing.schedule;
    this.surface.label(`time ${signed(first)}`, 0, height - 5, { ...style, align: "left" });
    this.surface.label(signed(first + this.store.length - 1), width, height - 5, {
      ...style,
      align: "right",
    });
  }
}

/**
 * For each variable on show, the live values of it and of those before it.
 * @param {Scene} scene @param {Timing} timing @param {boolean[]} shown
 * @param {{stride: number, columns: number}} grid
 */
function liveLayers(scene, { steps, lastUse }, shown, { stride, columns }) {
  const changes = shown.map(() => new Int32Array(columns + 1));
  steps.forEach((step, value) => {
    if (lastUse[value] < step) return;
    changes[scene.variableOf[value]][Math.min(columns, Math.ceil(step / stride))]++;
    changes[scene.variableOf[value]][Math.min(columns, Math.floor(lastUse[value] / stride) + 1)]--;
  });
  let tops = Array.from({ length: columns }, () => 0);
  return changes.flatMap((change, variable) => {
    if (!shown[variable]) return [];
    let live = 0;
    tops = tops.map((below, column) => below + (live += change[column]));
    return [{ colour: colourOf(variable), tops }];
  });
}

/** @param {Scene} scene @param {Timing} timing @param {{stride: number, columns: number}} grid */
function earlyReads(scene, { steps, violated }, { stride, columns }) {
  const tops = Array.from({ length: columns }, () => 0);
  for (const edge of violated) tops[Math.floor(steps[scene.edges.consumer[edge]] / stride)]++;
  return { colour: RED, tops };
}
