// The values that the user has chosen, the controls that show them, and the command that has them.

import { find, html } from "../page/dom.js";
import { WIDGETS } from "./widgets.js";

/** @import { Parameter, State } from "./server.js" */
/** @import { Stage } from "./stage.js" */

export class Settings {
  /** @type {Parameter[]} */
  parameters = [];
  /** Only what differs from the filter's own default. @type {Map<string, string>} */
  chosen = new Map();

  /** @param {Stage} stage @param {() => void} onChange */
  constructor(stage, onChange) {
    this.stage = stage;
    this.onChange = onChange;
    find("#reset", HTMLElement).addEventListener("click", () => {
      this.chosen.clear();
      this.build();
      onChange();
    });
  }

  /** After an edit, keeps the values that still fit. @param {Parameter[]} parameters */
  adopt(parameters) {
    if (JSON.stringify(parameters) === JSON.stringify(this.parameters)) return;
    for (const { name, kind } of this.parameters) {
      const heir = parameters.find((other) => other.name === name && other.kind === kind);
      if (!heir || !admits(heir, Number(this.chosen.get(name)))) this.chosen.delete(name);
    }
    this.parameters = parameters;
    this.build();
  }

  build() {
    find("#points", HTMLElement).replaceChildren();
    const controls = this.parameters.map((parameter) => this.control(parameter));
    find("#controls", HTMLElement).replaceChildren(...controls);
  }

  /** @param {Parameter} parameter */
  control(parameter) {
    const { name, label, kind, initial } = parameter;
    const set = (/** @type {string} */ value) => {
      if (value === initial) this.chosen.delete(name);
      else this.chosen.set(name, value);
      show(value);
      this.onChange();
    };
    const { beside, below, show } = WIDGETS[kind](parameter, set, this.stage);
    const showChosen = () => show(this.chosen.get(name) ?? initial);
    showChosen();
    beside[0].id = `parameter-${name}`;
    const caption = html("label", { for: beside[0].id, title: name }, [label]);
    const row = html("div", { class: "row" }, [caption, ...beside]);
    const control = html("div", { class: "control" }, below ? [row, below] : [row]);
    // A box that is left with a number that was not taken goes back to the one that was.
    control.addEventListener("focusout", showChosen);
    return control;
  }

  /** As `--set` takes them. @returns {[string, string][]} */
  pairs() {
    return this.parameters.flatMap(({ name, kind, options }) => {
      const value = this.chosen.get(name);
      if (value === undefined) return [];
      return [[name, kind === "dropdown" ? itemName(options, Number(value)) : value]];
    });
  }
}

/** @param {Parameter} parameter @param {number} value */
function admits({ kind, options }, value) {
  if (kind === "dropdown") return value < options.length;
  if (kind !== "integer" && kind !== "float") return true;
  return Number(options[0]) <= value && value <= Number(options[1]);
}

/** An item's label if that can mean nothing else. @param {string[]} items @param {number} index */
function itemName(items, index) {
  const item = items[index];
  const isPlain = /^[\p{L}\p{N}]([\p{L}\p{N} -]*[\p{L}\p{N}])?$/u.test(item);
  return isPlain && items.indexOf(item) === index ? item : `[${index}]`;
}

/** For a POSIX shell. @param {string} word */
function quoted(word) {
  return /^[\w./-][\w./,=+-]*$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** @param {string} path */
export function baseName(path) {
  return path.split("/").filter(Boolean).at(-1) ?? path;
}

/** It has no `=`, which `--out` would take for the end of a name. @param {State} state @param {string} format */
export function resultName({ imagePath, filterPath }, format) {
  const stems = [imagePath, filterPath].map((path) => baseName(path).replace(/\.[^.]*$/, ""));
  return `${stems.map((stem) => stem || "result").join("-")}.${format}`.replaceAll("=", "-");
}

/**
 * In parts that belong on one line.
 * @param {State} state @param {[string, string][]} pairs @param {string} format
 */
export function commandParts(state, pairs, format) {
  const paths = [state.filterPath, state.imagePath, resultName(state, format)];
  const [filter, image, result] = paths.map((path) => (/^-./.test(path) ? `./${path}` : path));
  const settings = pairs.map(([name, value]) => `--set ${quoted(`${name}=${value}`)}`);
  return ["foldwork run", quoted(filter), quoted(image), ...settings, `--out ${quoted(result)}`];
}
