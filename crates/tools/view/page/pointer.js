// The mouse and the finger on a picture.

import { homeCamera, orbited, zoomed } from "./camera.js";
import { showTooltip } from "./tooltip.js";

/** @import { State, Store } from "./state.js" */
/** @import { Timing } from "./timing.js" */

/**
 * @param {Store} store
 * @param {{surface: {canvas: HTMLCanvasElement}, pick(x: number, y: number): number}} view
 * @param {(state: State) => Timing} timingOf
 */
export function enableHover(store, view, timingOf) {
  const { canvas } = view.surface;
  const show = (/** @type {MouseEvent} */ event, /** @type {boolean} */ isOver) =>
    showTooltip(
      store,
      timingOf(store.state),
      isOver ? view.pick(event.offsetX, event.offsetY) : -1,
      event,
    );
  canvas.addEventListener("pointermove", (event) => show(event, event.buttons === 0));
  canvas.addEventListener("pointerdown", (event) => show(event, true));
  canvas.addEventListener(
    "pointerleave",
    (event) => event.pointerType === "touch" || show(event, false),
  );
  canvas.addEventListener("wheel", (event) => show(event, false), { passive: true });
}

/**
 * One pointer orbits, or pans with shift held. Two pan and zoom.
 * @param {Store} store @param {HTMLCanvasElement} canvas
 */
export function enableOrbit(store, canvas) {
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
    const { camera } = store.state;
    if (other) {
      const [was, is] = [before, now].map(([x, y]) => Math.hypot(x - other[0], y - other[1]) || 1);
      store.update({ camera: zoomed(camera, is / was, other[0], other[1]) });
    } else if (event.shiftKey) {
      store.update({ camera: { ...camera, x: camera.x + dx, y: camera.y + dy } });
    } else {
      store.update({ camera: orbited(camera, dx, dy) });
    }
  });
  canvas.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      const [x, y] = placeOf(event);
      store.update({ camera: zoomed(store.state.camera, Math.exp(-event.deltaY / 500), x, y) });
    },
    { passive: false },
  );
  canvas.addEventListener("dblclick", () =>
    store.update({ camera: homeCamera(store.state.space, store.scene) }),
  );
}
