// The ports of the array, and the words that enter and leave by them.

import { valueText } from "./format.js";
import { moved } from "./geometry.js";
import { BRIGHT, colourOf, faded } from "./palette.js";
import { MONO } from "./surface.js";

/** @import { CellLayout } from "./cells.js" */
/** @import { Scene } from "./scene.js" */
/** @import { State } from "./state.js" */
/** @import { Surface } from "./surface.js" */
/** @import { Timing } from "./timing.js" */

/**
 * @typedef {object} Stub Where one access meets one cell.
 * @property {number} cell
 * @property {boolean} isInput
 * @property {number | null} variable
 * @property {number[]} outwards From the cell's centre towards the port.
 * @property {boolean} isAtEdge Whether there is room beyond it.
 * @property {Map<number, number>} words By step.
 */

/** Below this distance between cells, in pixels, words are not named. */
const NAMED_PITCH = 44;
const CORNERS = [
  [-0.75, -0.75],
  [0.75, -0.75],
  [-0.75, 0.75],
  [0.75, 0.75],
];

/**
 * A stream enters against its variable's links and leaves along them. The rest use a corner.
 * @param {Scene} scene @param {Timing} timing @param {CellLayout} layout
 */
export function findStubs(scene, { schedule }, { cellOf, heading }) {
  const { accesses = [], words } = schedule.array?.machine ?? {};
  let inputCorners = 0;
  const sides = accesses.map(({ isInput, variable, way }) => {
    const own = scene.arcs.filter(({ from, to }) => from === variable && to === variable);
    const along = own.map(({ theta }) => theta && heading(theta)).find(Boolean);
    if (along && (way === "streamed" || way === "reread"))
      return { outwards: along.map((entry) => (isInput ? -entry : entry)), isAtEdge: true };
    return { outwards: CORNERS[isInput ? inputCorners++ % 3 : 3], isAtEdge: false };
  });
  /** @type {Map<string, Stub>} */
  const stubs = new Map();
  words?.access.forEach((access, word) => {
    const cell = cellOf[words.point[word]];
    const stub = stubs.get(`${access} ${cell}`) ?? {
      ...accesses[access],
      ...sides[access],
      cell,
      words: new Map(),
    };
    stub.words.set(words.step[word], word);
    stubs.set(`${access} ${cell}`, stub);
  });
  return [...stubs.values()];
}

/**
 * @param {Surface} surface @param {State} state @param {Stub[]} stubs
 * @param {{pitch: number, centres: number[][]}} fit
 */
export function drawStubs(surface, { timing, clock, shown, playing }, stubs, { pitch, centres }) {
  const words = timing.schedule.array?.machine?.words;
  for (const { cell, isInput, variable, outwards, isAtEdge, words: moving } of stubs) {
    if (variable !== null && !shown[variable]) continue;
    const word = moving.get(Math.floor(clock));
    const colour = variable === null ? BRIGHT : colourOf(variable);
    const [near, far] = (isAtEdge ? [0.32, 0.72] : [0.39, 0.64]).map((reach) =>
      moved(centres[cell], outwards, reach * pitch),
    );
    const [start, end] = isInput ? [far, near] : [near, far];
    const style =
      word === undefined ? { colour: faded(colour, 0.3), width: 1 } : { colour, width: 2.2 };
    surface.arrow(start, end, { ...style, head: Math.min(7, pitch / 7), gap: 0 });
    surface.ring(far[0], far[1], Math.min(3, pitch / 20), style.colour);
    if (word === undefined || !words) continue;
    const [x, y] = moved(start, moved(end, start, -1), playing ? clock % 1 : Number(!isInput));
    surface.disc(x, y, Math.min(4, pitch / 10), colour);
    if (pitch < NAMED_PITCH) continue;
    const number = words.number[word];
    const lines = [words.element[word], ...(number === null ? [] : [`= ${valueText(number, 3)}`])];
    nameWord(
      surface,
      isAtEdge ? lines : [lines.join("").replace("= ", "=")],
      far,
      outwards,
      colour,
    );
  }
}

/**
 * @param {Surface} surface @param {string[]} lines @param {number[]} port @param {number[]} outwards
 * @param {string} colour
 */
function nameWord(surface, lines, [x, y], [dx, dy], colour) {
  const isLevel = Math.abs(dy) < 0.3;
  const isCorner = lines.length === 1 && Math.abs(dx) === Math.abs(dy);
  // A level stub has its word above it, and one at a corner has it in the gap between two rows.
  const middle = isCorner ? y : y + (isLevel ? -1 : Math.sign(dy)) * (6 + 5.5 * lines.length);
  const align = isCorner ? (dx < 0 ? "left" : "right") : "center";
  lines.forEach((line, n) =>
    surface.label(
      line,
      isCorner ? x - 7 * Math.sign(dx) : x,
      middle + (n - (lines.length - 1) / 2) * 11,
      { colour, font: `9.5px ${MONO}`, align },
    ),
  );
}
