// Colours. Red means a fault and nothing else, so no variable is given a hue near it.

export const NIGHT = "#0c1017";
export const PANEL = "#131924";
export const RULE = "#303c52";
export const MUTED = "#93a0b5";
export const BRIGHT = "#e6ebf3";
export const RED = "#ff5560";

const HUES = [
  "#56b9ff",
  "#ffc24d",
  "#4fe0a5",
  "#b79bff",
  "#e3ee6b",
  "#5fe6ee",
  "#f0a6f0",
  "#d2b48c",
  "#8be05f",
  "#7f93ff",
  "#f5efd8",
  "#2fb5ab",
];

/** @param {number} variable */
export function colourOf(variable) {
  return HUES[variable % HUES.length];
}

/** @param {string} colour @param {number} opacity */
export function faded(colour, opacity) {
  return (
    colour +
    Math.round(opacity * 255)
      .toString(16)
      .padStart(2, "0")
  );
}

/**
 * The colour as a canvas stores a pixel of it.
 * @param {string} colour
 */
export function pixelOf(colour) {
  const channels = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  return new Int32Array(Uint8Array.of(...channels, 255).buffer)[0];
}
