// Colours. Red means a fault and nothing else, so no variable is given a hue near it.

const THEMES = {
  dark: {
    inks: {
      paper: "#0c1017",
      panel: "#131924",
      rule: "#303c52",
      muted: "#93a0b5",
      bright: "#e6ebf3",
      red: "#ff5560",
    },
    marks: {
      heart: "#ffffff",
      busy: "#33476b",
      busyToo: "#2c5a55",
      broken: "#4a1c24",
      waiting: "#465268",
      reached: "#8fb8f0",
    },
    hues: "#56b9ff #ffc24d #4fe0a5 #b79bff #e3ee6b #5fe6ee #f0a6f0 #d2b48c #8be05f #7f93ff #f5efd8 #2fb5ab",
  },
  light: {
    inks: {
      paper: "#fcfdff",
      panel: "#f0f3f8",
      rule: "#b9c3d3",
      muted: "#566276",
      bright: "#151b26",
      red: "#d0202f",
    },
    marks: {
      heart: "#000000",
      busy: "#d3e2fb",
      busyToo: "#cfeee4",
      broken: "#fbdadd",
      waiting: "#b4bdcc",
      reached: "#3d6fb8",
    },
    hues: "#0b66c3 #996000 #087a4e #6f42d8 #6b7300 #007885 #a93ba9 #7d5a2e #3c7d12 #3949c9 #55503c #14706a",
  },
};

/** @typedef {keyof typeof THEMES} Theme */

// These follow the theme, so a view reads them each time that it draws.
export let {
  paper: PAPER,
  panel: PANEL,
  rule: RULE,
  muted: MUTED,
  bright: BRIGHT,
  red: RED,
} = THEMES.dark.inks;
export let MARKS = THEMES.dark.marks;
let hues = THEMES.dark.hues.split(" ");

/** @param {Theme} theme */
export function usePalette(theme) {
  ({
    paper: PAPER,
    panel: PANEL,
    rule: RULE,
    muted: MUTED,
    bright: BRIGHT,
    red: RED,
  } = THEMES[theme].inks);
  MARKS = THEMES[theme].marks;
  hues = THEMES[theme].hues.split(" ");
  const root = document.documentElement;
  root.dataset.theme = theme;
  hues.forEach((hue, n) => root.style.setProperty(`--hue${n}`, hue));
}

/** @param {number} variable */
export function colourOf(variable) {
  return hues[variable % hues.length];
}

/**
 * The same for an element's style, which then follows the theme by itself.
 * @param {number} variable
 */
export function styleColourOf(variable) {
  return `var(--hue${variable % hues.length})`;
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
