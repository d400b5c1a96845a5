// Keeps the picture up with the settings. One request is out at a time, and of the changes that
// come meanwhile only the last is asked for.

import { find } from "../page/dom.js";
import { fetchResult, messageOf } from "./server.js";

/** @import { Order } from "./server.js" */
/** @import { Stage } from "./stage.js" */

export class Painter {
  /** @type {Order?} */
  waiting = null;
  /** @type {{revision: number, controller: AbortController}?} */
  running = null;
  /** What the last run printed. @type {string[]} */
  remarks = [];
  /** Why the last run failed. @type {string?} */
  error = null;

  /** @param {Stage} stage @param {() => void} onDone */
  constructor(stage, onDone) {
    this.stage = stage;
    this.onDone = onDone;
  }

  /** @param {Order} order */
  request(order) {
    this.waiting = order;
    if (!this.running) this.drain();
    // The edit may be the cure for a run that takes for ever.
    else if (this.running.revision !== order.revision) this.running.controller.abort();
  }

  async drain() {
    this.stage.element.ariaBusy = "true";
    while (this.waiting) {
      const order = this.waiting;
      this.waiting = null;
      this.running = { revision: order.revision, controller: new AbortController() };
      await this.paint(order, this.running.controller.signal);
      this.onDone();
    }
    this.running = null;
    this.stage.element.ariaBusy = "false";
  }

  /** @param {Order} order @param {AbortSignal} signal */
  async paint(order, signal) {
    const timing = find("#timing", HTMLElement);
    const start = performance.now();
    const patience = setTimeout(() => (timing.textContent = "Working…"), 300);
    try {
      const result = await fetchResult(order, this.stage.size, signal);
      if (!result) return;
      this.stage.show("after", result.pixels);
      this.error = null;
      this.remarks = result.notes.remarks;
      const [own, whole] = [result.notes.milliseconds, performance.now() - start];
      timing.textContent = `Filtered in ${own.toFixed(1)} ms, shown in ${whole.toFixed(0)} ms`;
    } catch (error) {
      if (!signal.aborted) this.error = messageOf(error);
      timing.textContent = "";
    } finally {
      clearTimeout(patience);
    }
  }
}
