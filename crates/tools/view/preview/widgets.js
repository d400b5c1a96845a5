// One control for each kind of parameter. A value is text, in a form that `--set` takes.

import { find, html } from "../page/dom.js";
import { clamp, onArrows, onDrag } from "./drag.js";

/** @import { Parameter } from "./server.js" */
/** @import { Stage } from "./stage.js" */

/**
 * @typedef {object} Widget
 * @property {HTMLElement[]} beside What shares the label's row. The label is for the first.
 * @property {HTMLElement} [below]
 * @property {(value: string) => void} show
 *
 * @typedef {(parameter: Parameter, set: (value: string) => void, stage: Stage) => Widget} Maker
 */

/**
 * An input that reports each number that it may hold, and passes over one that is half typed.
 * @param {Record<string, string | number>} attributes @param {(value: number) => void} set
 */
function numeric(attributes, set) {
  const input = html("input", { type: "number", step: "any", ...attributes });
  input.addEventListener("input", () => {
    if (input.value !== "" && input.validity.valid) set(input.valueAsNumber);
  });
  return input;
}

/** Leaves `1.0` alone while the user types `1.05`. @param {HTMLInputElement} input @param {number} value */
function showNumber(input, value) {
  if (input.valueAsNumber !== value) input.value = String(value);
}

/** @type {Maker} */
function slider({ kind, label, options }, set) {
  const [min, max] = options.map(Number);
  const isWhole = kind === "integer";
  const step = isWhole ? 1 : 10 ** Math.floor(Math.log10((max - min) / 100 || 1));
  const report = (/** @type {number} */ value) => set(String(value));
  const box = numeric({ min, max, step: isWhole ? 1 : "any" }, report);
  const range = numeric({ type: "range", min, max, step, "aria-label": label }, report);
  const show = (/** @type {string} */ value) => {
    for (const input of [box, range]) showNumber(input, Number(value));
  };
  return { beside: [box], below: range, show };
}

/** @type {Maker} */
function checkbox(_parameter, set) {
  const box = html("input", { type: "checkbox" });
  box.addEventListener("input", () => set(box.checked ? "1" : "0"));
  return { beside: [box], show: (value) => (box.checked = value !== "0") };
}

/** @type {Maker} */
function dropdown({ options }, set) {
  const items = options.map((item) => html("option", {}, [item]));
  const list = html("select", {}, items);
  list.addEventListener("input", () => set(String(list.selectedIndex)));
  return { beside: [list], show: (value) => (list.selectedIndex = Number(value)) };
}

/** The dial points along (cos, sin), with y downwards as in the image. @type {Maker} */
function direction(_parameter, set) {
  const turn = (/** @type {number} */ angle) => set(String(Number(angle.toFixed(3))));
  const box = numeric({ title: "Radians" }, (angle) => set(String(angle)));
  const dial = html("div", { class: "dial", "aria-hidden": "true" });
  onDrag(dial, (event) => {
    const { x, y, width, height } = dial.getBoundingClientRect();
    turn(Math.atan2(event.clientY - y - height / 2, event.clientX - x - width / 2));
  });
  stepBy(box, 0.05, turn);
  const show = (/** @type {string} */ value) => {
    showNumber(box, Number(value));
    dial.style.rotate = `${value}rad`;
  };
  return { beside: [box, dial], show };
}

/**
 * A box that takes any number would step by 1 at an arrow key.
 * @param {HTMLInputElement} box @param {number} step @param {(value: number) => void} set
 */
function stepBy(box, step, set) {
  box.addEventListener("keydown", (event) => {
    if (event.key !== "ArrowUp" && event.key !== "ArrowDown") return;
    event.preventDefault();
    set(Number(box.value) + (event.key === "ArrowUp" ? step : -step));
  });
}

/** @type {Maker} */
function point({ label }, set, stage) {
  let place = [0, 0];
  const move = (/** @type {number[]} */ to) =>
    set(to.map((at) => Number(clamp(at, 0, 1).toFixed(4))).join(","));
  const boxes = ["x", "y"].map((name, axis) => {
    const along = (/** @type {number} */ to) => place.map((at, n) => (n === axis ? to : at));
    const box = numeric({ "aria-label": `${label}: ${name}` }, (to) => set(along(to).join(",")));
    stepBy(box, 0.01, (to) => move(along(to)));
    return box;
  });
  const handle = html("button", { class: "point" }, [html("span", {}, [label])]);
  onDrag(handle, (now, before) => {
    const [to, from] = [stage.placeOf(now), stage.placeOf(before)];
    // Outside the image, the point waits at the edge for the pointer to come back.
    move(place.map((at, axis) => at + clamp(to[axis], 0, 1) - clamp(from[axis], 0, 1)));
  });
  onArrows(handle, (dx, dy) => move([place[0] + dx / 100, place[1] + dy / 100]));
  find("#points", HTMLElement).append(handle);
  const show = (/** @type {string} */ value) => {
    place = value.split(",").map(Number);
    boxes.forEach((box, axis) => showNumber(box, place[axis]));
    handle.style.setProperty("--x", String(place[0]));
    handle.style.setProperty("--y", String(place[1]));
  };
  return { beside: boxes, show };
}

/** @param {number} level */
function hex(level) {
  return clamp(Math.round(level), 0, 255).toString(16).padStart(2, "0");
}

/** A filter's own default is B,G,R,A from 0 to 1. @param {string} value */
function asHex(value) {
  if (value.startsWith("#")) return value;
  const [b, g, r, a] = value.split(",").map((share) => hex(255 * Number(share)));
  return `#${r}${g}${b}${a}`;
}

/** @type {Maker} */
function colour({ label }, set) {
  const picker = html("input", { type: "color" });
  const report = () => set(picker.value + hex(alpha.valueAsNumber));
  const about = { "aria-label": `${label}: opacity` };
  const alpha = numeric({ type: "range", min: 0, max: 255, step: 1, ...about }, report);
  picker.addEventListener("input", report);
  const show = (/** @type {string} */ value) => {
    picker.value = asHex(value).slice(0, 7);
    alpha.valueAsNumber = parseInt(asHex(value).slice(7), 16);
  };
  const below = html("label", { class: "row minor" }, [html("span", {}, ["Opacity"]), alpha]);
  return { beside: [picker], below, show };
}

export const WIDGETS = {
  integer: slider,
  float: slider,
  checkbox,
  dropdown,
  direction,
  point,
  colour,
};
