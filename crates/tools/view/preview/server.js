// What the page asks of `foldwork preview`. Addresses are relative, and so carry the token.

/**
 * @typedef {object} Parameter
 * @property {string} name
 * @property {string} label
 * @property {"integer" | "float" | "checkbox" | "dropdown" | "direction" | "point" | "colour"} kind
 * @property {string[]} options A slider's ends, or a dropdown's items.
 * @property {string} initial
 *
 * @typedef {{revision: number, title: string?, remarks: string[], parameters: Parameter[]}} Filter
 *
 * @typedef {object} State
 * @property {string} filterPath
 * @property {string} imagePath
 * @property {number} width
 * @property {number} height
 * @property {string[]} formats
 * @property {string?} error
 * @property {Filter?} filter The last that compiled.
 *
 * @typedef {{revision: number, settings: [string, string][], format?: string}} Order
 * @typedef {{milliseconds: number, remarks: string[]}} Notes
 * @typedef {{width: number, height: number}} Size
 */

const PAGE = crypto.randomUUID();
let ticket = 0;

/** @param {string} route @param {RequestInit} options */
async function ask(route, options = {}) {
  const response = await fetch(route, options);
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/** @param {string} route @param {Order} order @param {AbortSignal} [signal] */
function post(route, order, signal) {
  const body = JSON.stringify({ ...order, page: PAGE, ticket: ++ticket });
  return ask(route, { method: "POST", body, signal });
}

/** @param {ArrayBuffer} bytes @param {Size} size */
function pixelsIn(bytes, { width, height }) {
  return new ImageData(new Uint8ClampedArray(bytes, 0, 4 * width * height), width, height);
}

/** @returns {Promise<State>} */
export async function fetchState() {
  return (await ask("state")).json();
}

/** @param {Size} size */
export async function fetchOriginal(size) {
  return pixelsIn(await (await ask("original")).arrayBuffer(), size);
}

/**
 * Gives nothing if the order was overtaken.
 * @param {Order} order @param {Size} size @param {AbortSignal} signal
 */
export async function fetchResult(order, size, signal) {
  const response = await post("result", order, signal);
  if (response.status === 204) return null;
  const bytes = await response.arrayBuffer();
  const pixels = pixelsIn(bytes, size);
  /** @type {Notes} */
  const notes = JSON.parse(new TextDecoder().decode(bytes.slice(pixels.data.length)));
  return { pixels, notes };
}

/** @param {Order} order */
export async function fetchFile(order) {
  return (await post("file", order)).blob();
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}
