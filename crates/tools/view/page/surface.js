// A canvas that follows its size on the page, and the marks that every view makes on one.

import { PAPER } from "./palette.js";
import { find } from "./dom.js";

/** @import { Vector } from "./geometry.js" */

export const SANS = 'system-ui, "Segoe UI", Helvetica, Arial, sans-serif';
export const MONO = 'ui-monospace, "SF Mono", Menlo, Consolas, "DejaVu Sans Mono", monospace';

export class Surface {
  /** @param {string} parent A selector. @param {() => void} onResize */
  constructor(parent, onResize) {
    this.canvas = find(`${parent} canvas`, HTMLCanvasElement);
    this.pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
    /** In CSS pixels, each of which is `ratio` of the canvas's own. */
    this.size = { width: 0, height: 0, ratio: 1 };
    new ResizeObserver(() => {
      const { clientWidth: width, clientHeight: height } = this.canvas;
      this.size = { width, height, ratio: Math.min(devicePixelRatio, 2) };
      onResize();
    }).observe(this.canvas);
  }

  /** Starts a picture, and says whether there is any room for one. */
  begin() {
    const { canvas, pen } = this;
    const { width, height, ratio } = this.size;
    const [across, down] = [Math.round(width * ratio), Math.round(height * ratio)];
    if (canvas.width !== across || canvas.height !== down)
      Object.assign(canvas, { width: across, height: down });
    pen.setTransform(ratio, 0, 0, ratio, 0, 0);
    pen.clearRect(0, 0, width, height);
    pen.lineJoin = "round";
    pen.textBaseline = "middle";
    return across > 0 && down > 0;
  }

  /** @param {number} x @param {number} y @param {number} radius @param {string} colour */
  disc(x, y, radius, colour) {
    this.pen.beginPath();
    this.pen.arc(x, y, radius, 0, 2 * Math.PI);
    this.pen.fillStyle = colour;
    this.pen.fill();
  }

  /** @param {number} x @param {number} y @param {number} radius @param {string} colour */
  ring(x, y, radius, colour, width = 1) {
    this.pen.beginPath();
    this.pen.arc(x, y, radius, 0, 2 * Math.PI);
    this.stroke(colour, width);
  }

  /** @param {Vector[]} corners @param {string} edge @param {string} [fill] */
  polygon(corners, edge, fill) {
    const { pen } = this;
    pen.beginPath();
    for (const [x, y] of corners) pen.lineTo(x, y);
    pen.closePath();
    if (fill) {
      pen.fillStyle = fill;
      pen.fill();
    }
    this.stroke(edge, 1);
  }

  /**
   * An arrow that stops `gap` short of both ends.
   * @param {Vector} from @param {Vector} to
   * @param {{colour: string, width: number, head: number, gap: number}} style
   */
  arrow([x0, y0], [x1, y1], { colour, width, head, gap }) {
    const { pen } = this;
    const length = Math.hypot(x1 - x0, y1 - y0);
    if (length < 0.5) return;
    const [dx, dy] = [(x1 - x0) / length, (y1 - y0) / length];
    const short = Math.min(gap, length / 4);
    const barb = Math.min(head, length / 2);
    const [x, y] = [x1 - dx * short, y1 - dy * short];
    const [baseX, baseY] = [x - dx * barb, y - dy * barb];
    pen.beginPath();
    pen.moveTo(x0 + dx * short, y0 + dy * short);
    pen.lineTo(baseX, baseY);
    this.stroke(colour, width);
    if (barb === 0) return;
    pen.beginPath();
    pen.moveTo(x, y);
    pen.lineTo(baseX - dy * barb * 0.4, baseY + dx * barb * 0.4);
    pen.lineTo(baseX + dy * barb * 0.4, baseY - dx * barb * 0.4);
    pen.fillStyle = colour;
    pen.fill();
  }

  /** @param {string} colour @param {number} width */
  stroke(colour, width) {
    this.pen.strokeStyle = colour;
    this.pen.lineWidth = width;
    this.pen.stroke();
  }

  /**
   * Text with a rim of the background, so that it can be read over anything.
   * @param {string} text @param {number} x @param {number} y
   * @param {{colour: string, font: string, align?: CanvasTextAlign, rim?: string}} style
   */
  label(text, x, y, { colour, font, align = "center", rim = PAPER }) {
    const { pen } = this;
    Object.assign(pen, {
      font,
      textAlign: align,
      strokeStyle: rim,
      lineWidth: 3,
      fillStyle: colour,
    });
    pen.strokeText(text, x, y);
    pen.fillText(text, x, y);
  }
}
