// What the page is given to draw. `src/scene.rs` writes it.

import { vectorText } from "./format.js";

/** @typedef {number[]} HalfSpace `a` and then `c`, for `a·p + c >= 0`. */

/**
 * @typedef {object} Face
 * @property {string | null} tensor
 * @property {string | null} variable
 * @property {boolean} isInput
 * @property {number[] | null} normal
 * @property {HalfSpace[]} region
 * @property {number[] | null} point One of its points, unless it is empty.
 * @property {[number, number][] | null} bounds
 */

/** @typedef {{from: number, to: number, theta: number[] | null, map: string[], needed: number}} Arc */
/** @typedef {{from: number, to: number, direction: number[], delay: number}} Link */

/**
 * @typedef {object} Projection
 * @property {number[]} direction
 * @property {number[][]} rows
 * @property {number[] | null} shape That of a fixed array.
 * @property {{origin: number, pitch: number, tiles: number}[] | null} cuts For each row, if there are tiles.
 */

/**
 * @typedef {object} Machine An array that works has one.
 * @property {number[]} turn Gives a tile's place in their order from its coordinates.
 * @property {{name: string, isInput: boolean, figures: (number | null)[], ways: string}[]} traffic
 * @property {{isInput: boolean, variable: number | null, way: string}[]} accesses
 * @property {Words} words
 */

/**
 * @typedef {object} Words Each that goes through a port.
 * @property {number[]} access
 * @property {number[]} point
 * @property {number[]} step
 * @property {string[]} element
 * @property {(number | string | null)[]} number
 */

/**
 * @typedef {object} Schedule
 * @property {string} origin
 * @property {{tau: number[], offsets: number[]} | null} linear Absent from the free schedule.
 * @property {number} first The time of step 0.
 * @property {number[]} steps The step at which each value is computed.
 * @property {number} latency
 * @property {number | null} peak Absent if some value is read too early.
 * @property {boolean} legal
 * @property {number[]} badFaces
 * @property {string | null} objection
 * @property {number[] | null} reread If it runs in tiles, the edges for which a port stands in.
 * @property {{cells: number, utilisation: number, links: Link[], machine: Machine | null} | null} array
 */

/**
 * @typedef {object} Values A value is one variable at one point.
 * @property {number[]} coordinates Those of each point in turn.
 * @property {number[]} point
 * @property {number[]} equation
 * @property {(number | string)[] | null} number Absent without data.
 */

/**
 * @typedef {object} Written
 * @property {string} name
 * @property {string | null} summary
 * @property {string[]} parameters
 * @property {string[]} indices
 * @property {HalfSpace[]} domain
 * @property {string[]} variables
 * @property {{variable: number, text: string, arcs: number[]}[]} equations
 * @property {Arc[]} arcs
 * @property {Face[]} faces
 * @property {Values} values
 * @property {{producer: number[], consumer: number[], arc: number[]}} edges
 * @property {Schedule[]} schedules The first is the free one.
 * @property {Projection | null} projection
 * @property {string | null} fault
 * @property {boolean} keepsFlux Whether the flux rule is in force.
 */

/** @typedef {ReturnType<typeof readScene>} Scene */

/** @param {string} json */
export function readScene(json) {
  /** @type {Written} */
  const written = JSON.parse(json);
  const { indices, values, equations } = written;
  const rank = indices.length;
  const points = values.coordinates.length / rank;
  const bounds = indices.map(() => (points ? [Infinity, -Infinity] : [0, 0]));
  values.coordinates.forEach((coordinate, n) => {
    const range = bounds[n % rank];
    range[0] = Math.min(range[0], coordinate);
    range[1] = Math.max(range[1], coordinate);
  });
  const variableOf = Int32Array.from(values.equation, (n) => equations[n].variable);
  // Edges come in the order of their consumers.
  const firstEdge = new Int32Array(variableOf.length + 1);
  for (const consumer of written.edges.consumer) firstEdge[consumer + 1]++;
  for (let value = 0; value < variableOf.length; value++) firstEdge[value + 1] += firstEdge[value];
  return { ...written, rank, points, bounds, variableOf, firstEdge };
}

/** @param {Scene} scene @param {number} point */
export function coordinatesOf({ values, rank }, point) {
  return values.coordinates.slice(point * rank, (point + 1) * rank);
}

/** @param {Schedule} schedule */
export function scheduleName({ linear }) {
  return linear ? `τ = ${vectorText(linear.tau)}` : "Free";
}

/** @param {Face} face */
export function faceName({ tensor, variable, isInput }) {
  const ends = [tensor ?? "const", variable ?? "const"];
  return (isInput ? ends : ends.reverse()).join(" → ");
}

/**
 * A uniform arc's vector, or the point that an affine one reads.
 * @param {Arc} arc
 */
export function arcText({ theta, map }) {
  return theta ? vectorText(theta) : `at (${map.join(",").replaceAll(" ", "")})`;
}
