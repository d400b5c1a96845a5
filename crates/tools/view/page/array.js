// The projected array at work: its cells, the links between them, and the values on those.

import { WHOLE_ARRAY } from "./camera.js";
import { layOutCells } from "./cells.js";
import { find, html } from "./dom.js";
import { counted, grouped, shortened, valueText, vectorText } from "./format.js";
import { clamp, moved, unit } from "./geometry.js";
import { BRIGHT, MARKS, MUTED, PANEL, RED, RULE, colourOf, faded, pixelOf } from "./palette.js";
import { drawStubs, findStubs } from "./ports.js";
import { Raster } from "./raster.js";
import { remembering } from "./state.js";
import { MONO, SANS, Surface } from "./surface.js";
import { TILE_MAP, Tiles, tileColour } from "./tiles.js";

/** @import { Camera } from "./camera.js" */
/** @import { Projection } from "./scene.js" */
/** @import { State, Store } from "./state.js" */
/** @import { Timing } from "./timing.js" */
/** @typedef {{from: number, to: number, variable: number, isBuffered: boolean, edges: number[]}} Wire */

/** Below these distances between cells, in pixels, there is no room for links, and for values. */
const LINKED_PITCH = 20;
const WRITTEN_PITCH = 40;
const CELL_SHARE = 0.6;
/** The room that the ports take around the cells, in distances between cells. */
const PORT_ROOM = 1.1;

export class ArrayView {
  /** @param {Store} store @param {Projection} projection */
  constructor(store, projection) {
    find("#array", HTMLElement).hidden = false;
    this.store = store;
    this.projection = projection;
    this.layout = layOutCells(store.scene, projection);
    find("#panes", HTMLElement).classList.toggle("row-array", projection.rows.length < 2);
    this.cellOfValue = store.scene.values.point.map((point) => this.layout.cellOf[point]);
    this.surface = new Surface("#array", () => store.update({}));
    this.timingOf = (/** @type {State} */ state) => state.timing;
    this.rasterFor = remembering((/** @type {Surface["size"]} */ size) => new Raster(size));
    this.fitFor = remembering((/** @type {Parameters<ArrayView["fitInto"]>} */ ...given) =>
      this.fitInto(...given),
    );
    this.tilesFor = remembering((/** @type {Timing} */ timing) => new Tiles(store.scene, timing));
    this.wiresFor = remembering((/** @type {Timing} */ timing) => this.findWires(timing));
    this.stubsFor = remembering((/** @type {Timing} */ timing) =>
      findStubs(store.scene, timing, this.layout),
    );
    store.watch(
      ({ timing, clock, shown, hovered, playing, arrayCamera }) => [
        timing,
        clock,
        shown,
        hovered,
        playing,
        arrayCamera,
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

  get camera() {
    return this.store.state.arrayCamera;
  }

  set camera(arrayCamera) {
    this.store.update({ arrayCamera });
  }

  home() {
    this.camera = WHOLE_ARRAY;
  }

  /** @param {number} dx @param {number} dy */
  drag(dx, dy) {
    this.camera = { ...this.camera, x: this.camera.x + dx, y: this.camera.y + dy };
  }

  /** @param {number} point */
  locate(point) {
    return this.fit.centres[this.layout.cellOf[point]];
  }

  /** @param {Timing} timing */
  caption({ schedule: { array, linear, latency, legal, objection }, violated }) {
    const { direction, shape } = this.projection;
    const fixed = shape?.length === 1 ? `Line of ${shape[0]}` : `${shape?.join(" × ")} array`;
    const name = shape?.length ? fixed : "Array";
    const title = html("b", {}, [`${name} along u = ${vectorText(direction)}`]);
    if (!linear) return [title, "The free schedule may crowd a cell"];
    const fault = (/** @type {string} */ text) => [title, html("span", { class: "bad" }, [text])];
    if (violated.length) return fault("It does not work: cells read values that are not there yet");
    if (!legal) return fault("It is illegal: a face breaks the flux rule");
    if (!array) return fault(`There is no such array: ${objection}`);
    const busy = `${grouped(Number((100 * array.utilisation).toPrecision(3)))}% busy`;
    return [title, [counted(array.cells, "cell"), counted(latency, "step"), busy].join(" · ")];
  }

  /** Where the cells are in the canvas. */
  get fit() {
    return this.fitFor(this.surface.size, this.camera);
  }

  /** @param {Surface["size"]} size @param {Camera} camera */
  fitInto({ width, height }, { zoom, x, y }) {
    const { places, size } = this.layout;
    const below = this.projection.cuts && size[1] > 1 ? TILE_MAP.height : 0;
    const room = [
      (width - 16) / (size[0] + PORT_ROOM),
      (height - 56 - below) / (size[1] + (size[1] > 1 ? PORT_ROOM : 0.2)),
    ];
    const pitch = zoom * Math.max(1e-6, Math.min(...room, 120));
    const middle = [width / 2 + x, height / 2 + y + ((36 - below) / 2) * zoom];
    const corner = moved(middle, [size[0] - 1, size[1] - 1], -pitch / 2);
    return { pitch, centres: places.map((place) => moved(corner, place, pitch)) };
  }

  /**
   * The edges that leave their cell, gathered by their ends and their variable.
   * @param {Timing} timing
   */
  findWires(timing) {
    const { edges, variableOf, values } = this.store.scene;
    const { turnOf } = this.tilesFor(timing);
    /** @type {Map<string, Wire>} */
    const wires = new Map();
    edges.producer.forEach((producer, edge) => {
      const consumer = edges.consumer[edge];
      const [from, to] = [this.cellOfValue[producer], this.cellOfValue[consumer]];
      if (from === to || timing.isReread[edge]) return;
      const isBuffered = turnOf[values.point[producer]] !== turnOf[values.point[consumer]];
      const key = `${from} ${to} ${variableOf[producer]} ${isBuffered}`;
      const wire = wires.get(key) ?? {
        from,
        to,
        variable: variableOf[producer],
        isBuffered,
        edges: [],
      };
      wire.edges.push(edge);
      wires.set(key, wire);
    });
    return [...wires.values()];
  }

  draw() {
    if (!this.surface.begin()) return;
    const { surface, fit } = this;
    const { state } = this.store;
    const { pitch, centres } = fit;
    const fills = this.busyColours();
    if (pitch < LINKED_PITCH) {
      this.paintCells(fills);
    } else {
      for (const wire of this.wiresFor(state.timing))
        if (this.sees(wire.from) || this.sees(wire.to)) this.drawWire(wire);
      fills.forEach((fill, cell) => this.sees(cell) && this.drawCell(cell, fill));
      if (pitch >= WRITTEN_PITCH) this.writeValues(fills);
      drawStubs(
        surface,
        state,
        this.stubsFor(state.timing).filter(({ cell }) => this.sees(cell)),
        fit,
      );
    }
    const hovered = centres[this.layout.cellOf[state.hovered]];
    if (hovered) surface.ring(hovered[0], hovered[1], Math.max(4, pitch * 0.46), BRIGHT, 1.5);
    this.tilesFor(state.timing).draw(surface, Math.floor(state.clock));
    if (pitch >= WRITTEN_PITCH || fills.length === 0) return;
    surface.label("Zoom in for the values", surface.size.width - 44, surface.size.height - 34, {
      colour: MUTED,
      font: `11px ${SANS}`,
      align: "right",
    });
  }

  /** @param {number} cell */
  sees(cell) {
    const { pitch, centres } = this.fit;
    const [[x, y], { width, height }] = [centres[cell], this.surface.size];
    return x > -pitch && y > -pitch && x < width + pitch && y < height + pitch;
  }

  /** For each cell that works in this step, the colour of its tile, or that of a fault. */
  busyColours() {
    const {
      scene,
      state: { timing, clock },
    } = this.store;
    const { turnOf } = this.tilesFor(timing);
    /** @type {(string | null)[]} */
    const fills = this.layout.places.map(() => null);
    for (let value = 0; value < timing.steps.length; value++) {
      const cell = this.cellOfValue[value];
      if (timing.steps[value] !== Math.floor(clock) || fills[cell] === MARKS.broken) continue;
      fills[cell] = timing.isSpoilt[value]
        ? MARKS.broken
        : tileColour(turnOf[scene.values.point[value]]);
    }
    return fills;
  }

  /** @param {(string | null)[]} fills */
  paintCells(fills) {
    const { pitch, centres } = this.fit;
    const raster = this.rasterFor(this.surface.size);
    const [idle, first, second, broken] = [RULE, MARKS.reached, colourOf(2), RED].map(pixelOf);
    raster.clear();
    centres.forEach(([x, y], cell) => fills[cell] || raster.dot(x, y, pitch * 0.34, idle, 1));
    centres.forEach(([x, y], cell) => {
      const pixel =
        fills[cell] === MARKS.broken ? broken : fills[cell] === MARKS.busy ? first : second;
      if (fills[cell]) raster.dot(x, y, Math.max(1.2, pitch * 0.34), pixel, 1);
    });
    raster.copyTo(this.surface);
  }

  /** @param {number} cell @param {string | null} fill */
  drawCell(cell, fill) {
    const { pen } = this.surface;
    const { pitch, centres } = this.fit;
    const side = pitch * CELL_SHARE;
    pen.beginPath();
    pen.roundRect(centres[cell][0] - side / 2, centres[cell][1] - side / 2, side, side, side / 6);
    pen.fillStyle = fill ?? PANEL;
    pen.fill();
    this.surface.stroke(fill === MARKS.broken ? RED : fill ? BRIGHT : RULE, fill ? 1.5 : 1);
  }

  /**
   * One that goes through a buffer is dashed, and runs back beside the cells.
   * @param {Wire} wire
   */
  drawWire({ from, to, variable, isBuffered, edges }) {
    const {
      scene,
      state: {
        timing: { steps, isViolated },
        clock,
        shown,
        playing,
      },
    } = this.store;
    if (!shown[variable]) return;
    const { pitch, centres } = this.fit;
    const along = unit(moved(centres[to], centres[from], -1));
    const share = (variable + 0.5) / shown.length - 0.5;
    const lane = pitch * (isBuffered ? 0.42 + share * 0.12 : share * 0.3 * Math.sign(to - from));
    const toRim = isBuffered ? 0 : (pitch * CELL_SHARE) / 2 / Math.max(...along.map(Math.abs)) + 1;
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
    const colour = edges.some((edge) => isViolated[edge]) ? RED : own;
    this.surface.pen.setLineDash(isBuffered ? [4, 3] : []);
    this.surface.arrow(start, end, {
      colour,
      width: isActive ? 1.8 : 1.2,
      head: Math.min(7, pitch / 7),
      gap: 0,
    });
    this.surface.pen.setLineDash([]);
    for (const [sent, read] of playing ? spans : []) {
      if (clock <= sent || clock >= read) continue;
      const [x, y] = moved(start, moved(end, start, -1), (clock - sent) / (read - sent));
      this.surface.disc(x, y, Math.min(4, pitch / 12), colourOf(variable));
    }
  }

  /**
   * Each cell shows the last value of each variable that it has computed.
   * @param {(string | null)[]} fills
   */
  writeValues(fills) {
    const {
      scene,
      state: {
        timing: { steps, isSpoilt },
        clock,
        shown,
      },
    } = this.store;
    const { pitch, centres } = this.fit;
    /** @type {Map<number, number>[]} */
    const held = centres.map(() => new Map());
    steps.forEach((step, value) => {
      const [cell, variable] = [held[this.cellOfValue[value]], scene.variableOf[value]];
      if (shown[variable] && step <= clock && step >= steps[cell.get(variable) ?? value])
        cell.set(variable, value);
    });
    const side = pitch * CELL_SHARE;
    const size = clamp((side - 4) / Math.max(4, shown.filter(Boolean).length) - 2, 9.5, 16);
    held.forEach((cell, n) => {
      if (!this.sees(n)) return;
      const lines = [...cell].slice(-Math.floor((side - 2) / (size + 2)));
      lines.forEach(([variable, value], line) => {
        const number = scene.values.number?.[value];
        const known =
          number === undefined
            ? shortened(scene.variables[variable], 5)
            : valueText(number, side > 90 ? 5 : side > 50 ? 3 : 2);
        const [text, own] = isSpoilt[value] ? ["?", RED] : [known, colourOf(variable)];
        const colour = fills[n] ? own : faded(number === undefined ? MUTED : own, 0.6);
        const y = centres[n][1] + (line - (lines.length - 1) / 2) * (size + 2) + 1;
        this.surface.label(text, centres[n][0], y, {
          colour,
          font: `${size}px ${MONO}`,
          rim: fills[n] ?? PANEL,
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
    const { pitch, centres } = this.fit;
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
