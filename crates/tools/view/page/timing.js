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
    /** For each edge, whether a port stands in for it. */
    this.isReread = new Uint8Array(arc.length);
    for (const edge of schedule.reread ?? []) this.isReread[edge] = 1;
    for (let edge = 0; edge < arc.length; edge++) {
      if (this.isReread[edge]) continue;
      const from = producer[edge];
      const readAt = steps[consumer[edge]];
      this.lastUse[from] = Math.max(this.lastUse[from], readAt);
      this.slack[arc[edge]] = Math.min(this.slack[arc[edge]], readAt - steps[from]);
      if (readAt - steps[from] < scene.arcs[arc[edge]].needed) this.violated.push(edge);
    }
    /** For each edge, whether it is one of those. */
    this.isViolated = new Uint8Array(arc.length);
    for (const edge of this.violated) this.isViolated[edge] = 1;
    /** For each value, whether it comes of a read that is too early, and so is unknown. */
    this.isSpoilt = spoilt(scene, this.violated);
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

/** @param {Scene} scene @param {number[]} violated */
function spoilt({ edges: { producer, consumer }, variableOf }, violated) {
  const isSpoilt = new Uint8Array(variableOf.length);
  if (violated.length === 0) return isSpoilt;
  // The edges out of each value, as linked lists.
  const [first, next] = [new Int32Array(isSpoilt.length).fill(-1), new Int32Array(producer.length)];
  producer.forEach((from, edge) => ([next[edge], first[from]] = [first[from], edge]));
  const pending = violated.map((edge) => consumer[edge]);
  for (let value; (value = pending.pop()) !== undefined;) {
    if (isSpoilt[value]) continue;
    isSpoilt[value] = 1;
    for (let edge = first[value]; edge >= 0; edge = next[edge]) pending.push(consumer[edge]);
  }
  return isSpoilt;
}
