// A schedule, indexed for drawing.

/** @import { Scene, Schedule } from "./scene.js" */

export class Timing {
  /** @param {Scene} scene @param {Schedule} schedule */
  constructor(scene, schedule) {
    const { steps } = schedule;
    const { producer, consumer, arc } = scene.edges;
    this.schedule = schedule;
    this.steps = steps;
    /** The last step at which each value is read, or -1. */
    this.lastUse = new Float64Array(steps.length).fill(-1);
    /** The least slack of each arc; infinite if it reads only faces. */
    this.slack = scene.arcs.map(() => Infinity);
    /**
     * The edges that read too early.
     * @type {number[]}
     */
    this.violated = [];
    for (let edge = 0; edge < arc.length; edge++) {
      const from = producer[edge];
      const readAt = steps[consumer[edge]];
      this.lastUse[from] = Math.max(this.lastUse[from], readAt);
      this.slack[arc[edge]] = Math.min(this.slack[arc[edge]], readAt - steps[from]);
      if (readAt - steps[from] < 1) this.violated.push(edge);
    }
  }

  /**
   * The nearest step, one way or the other, at which something is computed.
   * @param {number} step @param {1 | -1} direction
   */
  neighbour(step, direction) {
    let nearest = Infinity;
    for (const other of this.steps) {
      const distance = (other - step) * direction;
      if (distance > 0 && distance < nearest) nearest = distance;
    }
    return nearest < Infinity ? step + nearest * direction : step;
  }
}
