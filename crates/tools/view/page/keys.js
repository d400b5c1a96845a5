// The keyboard.

import { ZOOM_STEP, zoomBy } from "./pointer.js";

/** @import { Picture } from "./pointer.js" */
/** @import { Tooltip } from "./tooltip.js" */

/** One press of a key drags a picture by so many pixels. */
const KEY_DRAG = 24;

/**
 * @param {Picture[]} pictures
 * @param {Tooltip} tooltip @param {{toggle(): void, move(direction: 1 | -1): void}} transport
 */
export function enableKeys(pictures, tooltip, { toggle, move }) {
  // A control keeps its own keys if it was reached with Tab, but not if it was merely clicked.
  let wasClicked = false;
  addEventListener("pointerdown", () => (wasClicked = true), { capture: true });
  addEventListener("keydown", (event) => {
    if (event.key === "Tab") wasClicked = false;
    if (event.altKey || event.metaKey || event.ctrlKey) return;
    const focused = document.activeElement;
    const picture =
      pictures.find(({ surface }) => surface.canvas.parentElement?.contains(focused)) ??
      pictures[0];
    /** @type {Record<string, (() => void) | undefined>} */
    const actions = {
      " ": toggle,
      ArrowLeft: () => move(-1),
      ArrowRight: () => move(1),
      ...pictureKeys(picture, tooltip),
      ...(event.shiftKey ? dragKeys(picture) : {}),
    };
    const action = actions[event.key.length === 1 ? event.key.toLowerCase() : event.key];
    if (!action || (!wasClicked && focused?.matches(ownersOf(event.key)))) return;
    if (wasClicked && focused instanceof HTMLElement && focused.matches("input, select, button"))
      focused.blur();
    event.preventDefault();
    action();
  });
}

/**
 * The controls that have a use of their own for a key.
 * @param {string} key
 */
function ownersOf(key) {
  if (key === " ") return "button, select, input:not([type=range])";
  return key.startsWith("Arrow") ? "select, [type=range], [type=radio]" : "select";
}

/** @param {Picture} picture @param {Tooltip} tooltip */
function pictureKeys(picture, tooltip) {
  return {
    "+": () => zoomBy(picture, ZOOM_STEP),
    "=": () => zoomBy(picture, ZOOM_STEP),
    "-": () => zoomBy(picture, 1 / ZOOM_STEP),
    0: () => picture.home(),
    n: () => tooltip.walk(picture, 1),
    p: () => tooltip.walk(picture, -1),
    Escape: () => tooltip.hide(),
  };
}

/** @param {Picture} picture */
function dragKeys(picture) {
  return {
    ArrowUp: () => picture.drag(0, -KEY_DRAG),
    ArrowDown: () => picture.drag(0, KEY_DRAG),
    ArrowLeft: () => picture.drag(-KEY_DRAG, 0),
    ArrowRight: () => picture.drag(KEY_DRAG, 0),
  };
}
