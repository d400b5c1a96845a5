// The tiles that take turns on a fixed array: when each runs, and a small map of them.

import { cutInTwo, inBlocks } from "./cells.js";
import { grouped } from "./format.js";
import { dot } from "./geometry.js";
import { BRIGHT, MARKS, MUTED, PAPER, RULE, faded } from "./palette.js";
import { coordinatesOf } from "./scene.js";
import { MONO } from "./surface.js";

/** @import { Scene } from "./scene.js" */
/** @import { Surface } from "./surface.js" */
/** @import { Timing } from "./timing.js" */

/** The most room that the map takes, in pixels. */
export const TILE_MAP = { width: 150, height: 56 };

/**
 * Tiles that follow each other differ in colour, so that their overlap can be seen.
 * @param {number} turn
 */
export function tileColour(turn) {
  return turn % 2 ? MARKS.busyToo : MARKS.busy;
}

export class Tiles {
  /** @param {Scene} scene @param {Timing} timing */
  constructor(scene, { steps, schedule }) {
    const { rows = [], cuts = null } = scene.projection ?? {};
    const order = cuts && schedule.array?.machine?.turn;
    /**
     * By turn.
     * @type {Map<number, {place: number[], first: number, last: number}>}
     */
    this.all = new Map();
    /** For each point, its tile's place in their order. */
    this.turnOf = new Float64Array(scene.points);
    this.count = cuts?.reduce((count, { tiles }) => count * tiles, 1) ?? 1;
    if (!order) return;
    for (let point = 0; point < scene.points; point++) {
      const coordinates = coordinatesOf(scene, point);
      const tile = rows.map((row, n) => cutInTwo(dot(row, coordinates), cuts[n]).tile);
      const place = tile.map((at, n) => (cuts[n].pitch < 0 ? cuts[n].tiles - 1 - at : at));
      this.turnOf[point] = dot(order, tile);
      this.all.set(this.turnOf[point], { place, first: Infinity, last: -Infinity });
    }
    steps.forEach((step, value) => {
      const tile = this.all.get(this.turnOf[scene.values.point[value]]);
      if (tile)
        Object.assign(tile, { first: Math.min(tile.first, step), last: Math.max(tile.last, step) });
    });
    const flatten = inBlocks(
      [...this.all.values()].map(({ place }) => place),
      rows.length,
    );
    for (const tile of this.all.values()) tile.place = flatten(tile.place);
  }

  /**
   * Such as "Tiles 2–3 of 4".
   * @param {number} step
   */
  text(step) {
    const running = [...this.all].filter(([, { first, last }]) => first <= step && step <= last);
    const turns = running.map(([turn]) => turn + 1).sort((a, b) => a - b);
    const ends = [...new Set([turns[0], turns[turns.length - 1]])];
    if (turns.length === 0) return "Between tiles";
    return `Tile${ends.length > 1 ? "s" : ""} ${ends.map(grouped).join("–")} of ${grouped(this.count)}`;
  }

  /**
   * In the bottom left corner.
   * @param {Surface} surface @param {number} step
   */
  draw(surface, step) {
    if (this.all.size === 0) return;
    const { pen, size } = surface;
    const places = [...this.all.values()].map(({ place }) => place);
    const [across, down] = [0, 1].map(
      (axis) => places.reduce((most, place) => Math.max(most, place[axis]), 0) + 1,
    );
    const side = Math.min(TILE_MAP.width / across, TILE_MAP.height / down, 22);
    const [left, top, gap] = [20, size.height - 6 - down * side, side > 5 ? 2 : 0];
    pen.fillStyle = faded(PAPER, 0.85);
    pen.fillRect(left - 4, top - 4, across * side + 6, down * side + 6);
    for (const [turn, { place, first, last }] of this.all) {
      const [x, y, isRunning] = [
        left + place[0] * side,
        top + place[1] * side,
        first <= step && step <= last,
      ];
      pen.beginPath();
      pen.rect(x, y, side - gap, side - gap);
      pen.fillStyle = isRunning ? tileColour(turn) : last < step ? RULE : PAPER;
      pen.fill();
      surface.stroke(isRunning ? BRIGHT : RULE, 1);
      const style = { colour: isRunning ? BRIGHT : MUTED, font: `9px ${MONO}`, rim: "#0000" };
      if (side >= 16) surface.label(String(turn + 1), x + side / 2 - 1, y + side / 2, style);
    }
    surface.label(this.text(step), left + across * side + 8, size.height - 16, {
      colour: BRIGHT,
      font: `11px ${MONO}`,
      align: "left",
    });
  }
}
