// Play, pause and step.

import { find } from "./dom.js";
import { grouped } from "./format.js";
import { clamp } from "./geometry.js";

/** @import { Store } from "./state.js" */

/**
 * At normal speed a step takes this long, unless the whole sweep would then take longer than that.
 */
const STEP_SECONDS = 0.8;
const SWEEP_SECONDS = 14;

/**
 * Gives the actions that keys can take too.
 * @param {Store} store
 */
export function buildTransport(store) {
  const [play, scrub] = [find("#play", HTMLButtonElement), find("#scrub", HTMLInputElement)];
  const toggle = playback(store);
  const move = (/** @type {1 | -1} */ direction) =>
    store.update({
      playing: false,
      clock: store.neighbour(direction),
    });
  play.addEventListener("click", toggle);
  find("#back", HTMLElement).addEventListener("click", () => move(-1));
  find("#forward", HTMLElement).addEventListener("click", () => move(1));
  scrub.addEventListener("input", () =>
    store.update({ playing: false, clock: scrub.valueAsNumber }),
  );

  store.watch(
    ({ playing }) => [playing],
    ({ playing }) => play.setAttribute("aria-label", playing ? "Pause" : "Play"),
  );
  store.watch(
    ({ timing, clock, shown }) => [timing, Math.floor(clock), shown, store.length],
    ({ timing, clock }) => {
      const step = Math.floor(clock);
      Object.assign(scrub, { max: store.length - 1, value: step });
      const position = `Step ${grouped(step + 1)} of ${grouped(store.length)}`;
      find("#step", HTMLElement).textContent = timing.schedule.latency ? position : "No steps";
      find("#census", HTMLElement).textContent = census(store, step);
    },
  );
  return { toggle, move };
}

/**
 * Gives the function that starts and stops the clock.
 * @param {Store} store
 */
function playback(store) {
  const speed = find("#speed", HTMLSelectElement);
  let [request, before] = [0, 0];
  const tick = (/** @type {number} */ now) => {
    if (!store.state.playing) return;
    request = requestAnimationFrame(tick);
    const seconds = clamp((now - before) / 1000, 0, 0.25) * Number(speed.value);
    const steps = seconds * Math.max(1 / STEP_SECONDS, store.length / SWEEP_SECONDS);
    before = now;
    store.update({ clock: (store.state.clock + steps) % store.length });
  };
  return () => {
    cancelAnimationFrame(request);
    store.update({ playing: !store.state.playing, clock: Math.floor(store.state.clock) });
    before = performance.now();
    request = requestAnimationFrame(tick);
  };
}

/** @param {Store} store @param {number} step */
function census({ scene, state: { timing, shown } }, step) {
  let [computed, live] = [0, 0];
  for (let value = 0; value < timing.steps.length; value++) {
    if (timing.steps[value] > step || !shown[scene.variableOf[value]]) continue;
    if (timing.steps[value] === step) computed++;
    if (timing.lastUse[value] >= step) live++;
  }
  return `${grouped(computed)} computed${timing.violated.length ? "" : ` · ${grouped(live)} live`}`;
}
