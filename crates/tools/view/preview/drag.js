// Moving things, by the pointer and by the arrow keys.

/** @param {number} value @param {number} least @param {number} most */
export function clamp(value, least, most) {
  return Math.min(Math.max(value, least), most);
}

/**
 * @param {HTMLElement} element
 * @param {(now: PointerEvent, before: PointerEvent) => void} move
 */
export function onDrag(element, move) {
  /** @type {PointerEvent} */
  let before;
  element.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    event.stopPropagation();
    element.setPointerCapture(event.pointerId);
    before = event;
  });
  element.addEventListener("pointermove", (event) => {
    if (!element.hasPointerCapture(event.pointerId)) return;
    move(event, before);
    before = event;
  });
}

/** @type {Record<string, number[] | undefined>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/**
 * A step is 1, or 10 with Shift.
 * @param {HTMLElement} element @param {(dx: number, dy: number) => void} move
 */
export function onArrows(element, move) {
  element.addEventListener("keydown", (event) => {
    const arrow = ARROWS[event.key];
    if (!arrow || event.target !== element || event.altKey || event.metaKey) return;
    event.preventDefault();
    const step = event.shiftKey ? 10 : 1;
    move(arrow[0] * step, arrow[1] * step);
  });
}
