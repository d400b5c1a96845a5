// The two pictures, the line between them, and the zoom.

import { find } from "../page/dom.js";
import { clamp, onArrows, onDrag } from "./drag.js";

/** @import { Size } from "./server.js" */

const MARGIN = 16;
const MOST_ZOOM = 64;

export class Stage {
  element = find("#stage", HTMLElement);
  /** CSS pixels for each of the image's, or null to fit. @type {number?} */
  chosenZoom = null;
  /** The place in the middle of the stage, with the image from 0 to 1. */
  centre = [0.5, 0.5];

  /** @param {Size} size */
  constructor({ width, height }) {
    this.size = { width, height };
    for (const canvas of this.element.querySelectorAll("canvas")) Object.assign(canvas, this.size);
    new ResizeObserver(() => this.layOut()).observe(this.element);
    this.bindSplit();
    this.bindZoom();
    onDrag(this.element, (now, before) =>
      this.pan(before.clientX - now.clientX, before.clientY - now.clientY),
    );
    onArrows(this.element, (dx, dy) => this.pan(40 * dx, 40 * dy));
  }

  /** @param {"before" | "after"} side @param {ImageData} pixels */
  show(side, pixels) {
    find(`#${side} canvas`, HTMLCanvasElement).getContext("2d")?.putImageData(pixels, 0, 0);
  }

  /** Where a pointer is, with the image from 0 to 1. @param {MouseEvent} event */
  placeOf(event) {
    const box = find("#after canvas", HTMLElement).getBoundingClientRect();
    return [(event.clientX - box.x) / box.width, (event.clientY - box.y) / box.height];
  }

  get fittingZoom() {
    const across = (this.element.clientWidth - 2 * MARGIN) / this.size.width;
    const down = (this.element.clientHeight - 2 * MARGIN) / this.size.height;
    return clamp(Math.min(across, down), 1e-3, MOST_ZOOM);
  }

  get zoom() {
    return this.chosenZoom ?? this.fittingZoom;
  }

  layOut() {
    const [width, height] = [this.size.width * this.zoom, this.size.height * this.zoom];
    const left = Math.round(this.element.clientWidth / 2 - this.centre[0] * width);
    const top = Math.round(this.element.clientHeight / 2 - this.centre[1] * height);
    for (const [name, value] of Object.entries({ left, top, width, height })) {
      this.element.style.setProperty(`--${name}`, `${value}px`);
    }
    this.element.classList.toggle("magnified", this.zoom >= 2);
    find("#zoom", HTMLElement).textContent = `${Math.round(100 * this.zoom)}%`;
  }

  /** @param {number} dx @param {number} dy */
  pan(dx, dy) {
    const shift = [dx / this.size.width, dy / this.size.height];
    this.centre = this.centre.map((at, axis) => clamp(at + shift[axis] / this.zoom, 0, 1));
    this.layOut();
  }

  /** Keeps the place `fixed` where it is. @param {number} factor */
  magnify(factor, fixed = this.centre) {
    const old = this.zoom;
    this.chosenZoom = clamp(old * factor, Math.min(this.fittingZoom / 2, 1), MOST_ZOOM);
    const ratio = old / this.chosenZoom;
    this.centre = fixed.map((at, axis) => clamp(at + (this.centre[axis] - at) * ratio, 0, 1));
    this.layOut();
  }

  fit() {
    this.chosenZoom = null;
    this.centre = [0.5, 0.5];
    this.layOut();
  }

  bindZoom() {
    /** @type {[string, string, () => void][]} */
    const actions = [
      ["#zoom-in", "+=", () => this.magnify(Math.SQRT2)],
      ["#zoom-out", "-", () => this.magnify(Math.SQRT1_2)],
      ["#fit", "0", () => this.fit()],
      ["#actual", "1", () => this.magnify(1 / this.zoom)],
    ];
    for (const [button, keys, act] of actions) {
      find(button, HTMLElement).addEventListener("click", act);
      this.element.addEventListener("keydown", (event) => {
        if (keys.includes(event.key) && !event.ctrlKey && !event.metaKey) act();
      });
    }
    this.element.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.magnify(2 ** (-event.deltaY / 300), this.placeOf(event));
    });
  }

  bindSplit() {
    const slider = find("#split", HTMLInputElement);
    const split = (/** @type {number} */ percent) => {
      slider.valueAsNumber = percent;
      this.element.style.setProperty("--split", `${percent}%`);
    };
    slider.addEventListener("input", () => split(slider.valueAsNumber));
    onDrag(find("#divider", HTMLElement), (event) => {
      const box = this.element.getBoundingClientRect();
      split(100 * clamp((event.clientX - box.x) / box.width, 0, 1));
    });
    split(slider.valueAsNumber);
  }
}
