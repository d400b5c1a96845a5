// The projected array at work: its cells, the links between them, and the values on those.

import { layOutCells } from "./cells.js";
import { find, html } from "./dom.js";
import { counted, grouped, shortened, valueText, vectorText } from "./format.js";
import { moved, unit } from "./geometry.js";
import { BRIGHT, MUTED, PANEL, RED, RULE, colourOf, faded, pixelOf } from "./palette.js";
import { Raster } from "./raster.js";
import { remembering } from "./state.js";
import { MONO, Surface } from "./surface.js";

/** @import { Store } from "./state.js" */
/** @import { Timing } from "./timing.js" */
/** @typedef {{from: number, to: number, variable: number, edges: number[]}} Wire */

/** Below these distances between cells, in pixels, there is no room for links, and for values. */
const LINKED_PITCH = 20;
const WRITTEN_PITCH = 64;
const CELL_SHARE = 0.6;
const BUSY = "#33476b";

export class ArrayView {
  /** @param {Store} store @param {{direction: number[], rows: number[][]}} projection */
  constructor(store, { direction, rows }) {
    find("#array", HTMLElement).hidden = false;
    this.store = store;
    this.direction = direction;
    this.layout = layOutCells(store.scene, rows);
    find("#panes", HTMLElement).classList.toggle("row-array", rows.length < 2);
    this.cellOfValue = store.scene.values.point.map((point) => this.layout.cellOf[point]);
    this.surface = new Surface("#array", () => store.update({}));
    this.rasterFor = remembering((/** @type {Surface["size"]} */ size) => new Raster(size));
    this.fitFor = remembering((/** @type {Surface["size"]} */ size) => this.fit(size));
    this.wires = remembering(() => this.findWires());
    store.watch(
      ({ timing, clock, shown, hovered, playing }) => [
        timing,
        clock,
        shown,
        hovered,
        playing,
        this.surface.size,
      ],
      () => this.draw(),
    );
    store.watch(
      ({ timing }) => [timing],
      ({ timing }) => {
        find("#array figcaption", HTMLElement).replaceChildren(...this.caption(timing));
      },
    );
  }

  /** @param {Timing} timing */
  caption({ schedule: { array, linear, latency } }) {
    const title = html("b", {}, [`Array along u = ${vectorText(this.direction)}`]);
    if (!array)
      return [
        title,
        linear ? "τ·u is 0: there is no such array" : "The free schedule may crowd a cell",
      ];
    const busy = `${grouped(Number((100 * array.utilisation).toPrecision(3)))}% busy`;
    return [title, [counted(array.cells, "cell"), counted(latency, "step"), busy].join(" · ")];
  }

  /** @param {Surface["size"]} size */
  fit({ width, height }) {
    const { places, size } = this.layout;
    const pitch = Math.max(1e-6, Math.min((width - 32) / size[0], (height - 60) / size[1], 120));
    const corner = [(width - (size[0] - 1) * pitch) / 2, (height + 36 - (size[1] - 1) * pitch) / 2];
    return { pitch, centres: places.map((place) => moved(corner, place, pitch)) };
  }

  /** The edges that leave their cell, gathered by their ends and their variable. */
  findWires() {
    const { edges, variableOf } = this.store.scene;
    /** @type {Map<string, Wire>} */
    const wires = new Map();
    edges.producer.forEach((producer, edge) => {
      const [from, to] = [this.cellOfValue[producer], this.cellOfValue[edges.consumer[edge]]];
      if (from === to) return;
      const key = `${from} ${to} ${variableOf[producer]}`;
      const wire = wires.get(key) ?? { from, to, variable: variableOf[producer], edges: [] };
      wire.edges.push(edge);
      wires.set(key, wire);
    });
    return [...wires.values()];
  }

  draw() {
    if (!this.surface.begin()) return;
    const { pitch, centres } = this.fitFor(this.surface.size);
    const latest = this.latestSteps();
    if (pitch < LINKED_PITCH) {
      this.paintCells(latest);
    } else {
      for (const wire of this.wires()) this.drawWire(wire);
      latest.forEach((step, cell) => this.drawCell(cell, step));
      if (pitch >= WRITTEN_PITCH) this.writeValues(latest);
    }
    const hovered = centres[this.layout.cellOf[this.store.state.hovered]];
    if (hovered) this.surface.ring(hovered[0], hovered[1], Math.max(4, pitch * 0.46), BRIGHT, 1.5);
  }

  /** The last step so far in which each cell has worked, or -1. */
  latestSteps() {
    const {
      timing: { steps },
      clock,
    } = this.store.state;
    const latest = new Float64Array(this.layout.places.length).fill(-1);
    for (let value = 0; value < steps.length; value++) {
      const cell = this.cellOfValue[value];
      if (steps[value] <= clock && steps[value] > latest[cell]) latest[cell] = steps[value];
    }
    return latest;
  }

  /** @param {Float64Array} latest */
  paintCells(latest) {
    const { pitch, centres } = this.fitFor(this.surface.size);
    const raster = this.rasterFor(this.surface.size);
    const [busy, idle, step] = [
      pixelOf("#b9d4ff"),
      pixelOf(RULE),
      Math.floor(this.store.state.clock),
    ];
    raster.clear();
    centres.forEach(
      ([x, y], cell) => latest[cell] !== step && raster.dot(x, y, pitch * 0.34, idle, 1),
    );
    centres.forEach(
      ([x, y], cell) =>
        latest[cell] === step && raster.dot(x, y, Math.max(1.2, pitch * 0.34), busy, 1),
    );
    raster.copyTo(this.surface);
  }

  /** @param {number} cell @param {number} latest */
  drawCell(cell, latest) {
    const { pen, size } = this.surface;
    const { pitch, centres } = this.fitFor(size);
    const isBusy = latest === Math.floor(this.store.state.clock);
    const side = pitch * CELL_SHARE;
    pen.beginPath();
    pen.roundRect(centres[cell][0] - side / 2, centres[cell][1] - side / 2, side, side, side / 6);
    pen.fillStyle = isBusy ? BUSY : PANEL;
    pen.fill();
    this.surface.stroke(isBusy ? BRIGHT : RULE, isBusy ? 1.5 : 1);
  }

  /** @param {Wire} wire */
  drawWire({ from, to, variable, edges }) {
    const {
      scene,
      state: {
        timing: { steps },
        clock,
        shown,
        playing,
      },
    } = this.store;
    if (!shown[variable]) return;
    const { pitch, centres } = this.fitFor(this.surface.size);
    const along = unit(moved(centres[to], centres[from], -1));
    const lane = ((variable + 0.5) / shown.length - 0.5) * pitch * 0.3 * Math.sign(to - from);
    const toRim = (pitch * CELL_SHARE) / 2 / Math.max(...along.map(Math.abs)) + 1;
    const [start, end] = [
      moved(centres[from], along, toRim),
      moved(centres[to], along, -toRim),
    ].map((place) => moved(place, [-along[1], along[0]], lane));
    const spans = edges.map((edge) => [
      steps[scene.edges.producer[edge]],
      steps[scene.edges.consumer[edge]],
    ]);
    const isActive = spans.some(
      ([sent, read]) => sent < Math.floor(clock) && Math.floor(clock) <= read,
    );
    const own = faded(colourOf(variable), isActive ? 1 : 0.3);
    const colour = spans.some(([sent, read]) => read <= sent) ? RED : own;
    this.surface.arrow(start, end, {
      colour,
      width: isActive ? 1.8 : 1.2,
      head: Math.min(7, pitch / 7),
      gap: 0,
    });
    for (const [sent, read] of playing ? spans : []) {
      if (clock <= sent || clock >= read) continue;
      const [x, y] = moved(start, moved(end, start, -1), (clock - sent) / (read - sent));
      this.surface.disc(x, y, Math.min(4, pitch / 12), colourOf(variable));
    }
  }

  /**
   * Each cell shows the last value of each variable that it has computed.
   * @param {Float64Array} latest
   */
  writeValues(latest) {
    const {
      scene,
      state: {
        timing: { steps },
        clock,
        shown,
      },
    } = this.store;
    const { pitch, centres } = this.fitFor(this.surface.size);
    /** @type {Map<number, number>[]} */
    const held = centres.map(() => new Map());
    steps.forEach((step, value) => {
      const [cell, variable] = [held[this.cellOfValue[value]], scene.variableOf[value]];
      if (shown[variable] && step <= clock && step >= steps[cell.get(variable) ?? value])
        cell.set(variable, value);
    });
    const side = pitch * CELL_SHARE;
    const size = side > 50 ? 11 : 9.5;
    held.forEach((cell, n) => {
      const isBusy = latest[n] === Math.floor(clock);
      const lines = [...cell].slice(-Math.floor((side - 2) / (size + 2)));
      lines.forEach(([variable, value], line) => {
        const number = scene.values.number?.[value];
        const text =
          number === undefined
            ? shortened(scene.variables[variable], 5)
            : valueText(number, side > 50 ? 3 : 2);
        const colour = isBusy
          ? colourOf(variable)
          : faded(number === undefined ? MUTED : colourOf(variable), 0.5);
        const y = centres[n][1] + (line - (lines.length - 1) / 2) * (size + 2) + 1;
        this.surface.label(text, centres[n][0], y, {
          colour,
          font: `${size}px ${MONO}`,
          rim: isBusy ? BUSY : PANEL,
        });
      });
    });
  }

  /**
   * The point, nearest in time, of the cell at a place in the canvas; or -1.
   * @param {number} x @param {number} y
   */
  pick(x, y) {
    const {
      scene,
      state: { timing, clock },
    } = this.store;
    const { pitch, centres } = this.fitFor(this.surface.size);
    const cell = centres.findIndex(
      (centre) => Math.hypot(centre[0] - x, centre[1] - y) < Math.max(1, pitch / 2),
    );
    let [best, least] = [-1, Infinity];
    timing.steps.forEach((step, value) => {
      const distance = Math.abs(step - Math.floor(clock));
      if (this.cellOfValue[value] === cell && distance < least)
        [best, least] = [scene.values.point[value], distance];
    });
    return best;
  }
}
