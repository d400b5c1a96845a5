// The mouse and the finger on a picture.

import { zoomed } from "./camera.js";
import { html } from "./dom.js";

/** @import { Camera } from "./camera.js" */
/** @import { State } from "./state.js" */
/** @import { Timing } from "./timing.js" */
/** @import { Tooltip } from "./tooltip.js" */

/**
 * @typedef {object} Picture The domain, or the array.
 * @property {{canvas: HTMLCanvasElement}} surface
 * @property {Camera} camera
 * @property {() => void} home
 * @property {(dx: number, dy: number) => void} drag
 * @property {(state: State) => Timing} timingOf
 * @property {(x: number, y: number) => number} pick
 * @property {(point: number) => number[] | null} locate
 */

/** What one press of a button or a key zooms by. */
export const ZOOM_STEP = 1.4;

/** @param {Tooltip} tooltip @param {Picture} picture */
export function enableHover(tooltip, picture) {
  const { canvas } = picture.surface;
  const show = (/** @type {MouseEvent} */ event) =>
    tooltip.follow(picture, event.offsetX, event.offsetY);
  canvas.addEventListener("pointermove", (event) =>
    event.buttons === 0 ? show(event) : tooltip.hide(),
  );
  canvas.addEventListener("pointerdown", show);
  canvas.addEventListener(
    "pointerleave",
    (event) => event.pointerType === "touch" || tooltip.hide(),
  );
  canvas.addEventListener("pointercancel", () => tooltip.hide());
  canvas.addEventListener("wheel", () => tooltip.hide(), { passive: true });
}

/**
 * One pointer drags, or pans with shift held. Two pan and zoom.
 * @param {Picture} picture
 */
export function enableCamera(picture) {
  const { canvas } = picture.surface;
  /**
   * Where each pointer that is down was last seen, from the canvas's middle.
   * @type {Map<number, number[]>}
   */
  const pointers = new Map();
  const placeOf = (/** @type {MouseEvent} */ event) => [
    event.offsetX - canvas.clientWidth / 2,
    event.offsetY - canvas.clientHeight / 2,
  ];
  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, placeOf(event));
  });
  canvas.addEventListener("lostpointercapture", (event) => pointers.delete(event.pointerId));
  canvas.addEventListener("pointermove", (event) => {
    const [before, now] = [pointers.get(event.pointerId), placeOf(event)];
    if (!before) return;
    pointers.set(event.pointerId, now);
    const other = [...pointers.values()].find((place) => place !== now);
    const [dx, dy] = [now[0] - before[0], now[1] - before[1]];
    const { camera } = picture;
    if (other) {
      const [was, is] = [before, now].map(([x, y]) => Math.hypot(x - other[0], y - other[1]) || 1);
      picture.camera = zoomed(camera, is / was, other[0], other[1]);
    } else if (event.shiftKey) {
      picture.camera = { ...camera, x: camera.x + dx, y: camera.y + dy };
    } else {
      picture.drag(dx, dy);
    }
  });
  canvas.addEventListener(
    "wheel",
    (event) => {
      // Where the page scrolls, the wheel is the page's, unless it stands for a pinch.
      if (document.documentElement.scrollHeight > innerHeight && !event.ctrlKey) return;
      event.preventDefault();
      const [x, y] = placeOf(event);
      picture.camera = zoomed(picture.camera, Math.exp(-event.deltaY / 500), x, y);
    },
    { passive: false },
  );
  canvas.addEventListener("dblclick", () => picture.home());
  canvas.after(zoomButtons(picture));
}

/** @param {Picture} picture @param {number} factor */
export function zoomBy(picture, factor) {
  picture.camera = zoomed(picture.camera, factor, 0, 0);
}

/** @param {Picture} picture */
function zoomButtons(picture) {
  const button = (
    /** @type {string} */ sign,
    /** @type {string} */ label,
    /** @type {() => void} */ act,
  ) => {
    const element = html("button", { "aria-label": label, title: label }, [sign]);
    element.addEventListener("click", act);
    return element;
  };
  return html("div", { class: "zoom" }, [
    button("+", "Zoom in", () => zoomBy(picture, ZOOM_STEP)),
    button("−", "Zoom out", () => zoomBy(picture, 1 / ZOOM_STEP)),
    button("⌂", "First view", () => picture.home()),
  ]);
}
