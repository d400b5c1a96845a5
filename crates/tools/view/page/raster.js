// Paints dots and hairlines straight into pixels. For tens of thousands of small marks this is many
// times as fast as a canvas's own paths, and it asks nothing of a graphics card.

import { PAPER, pixelOf } from "./palette.js";

/** @import { Surface } from "./surface.js" */

/** A longer line is dotted, with so many dots. */
const LONGEST_LINE = 48;

export class Raster {
  /** @param {Surface["size"]} size */
  constructor({ width, height, ratio }) {
    this.ratio = ratio;
    this.width = Math.round(width * ratio);
    this.height = Math.round(height * ratio);
    this.image = new ImageData(this.width, this.height);
    this.pixels = new Int32Array(this.image.data.buffer);
  }

  clear() {
    this.pixels.fill(pixelOf(PAPER));
  }

  /** @param {Surface} surface */
  copyTo(surface) {
    surface.pen.putImageData(this.image, 0, 0);
  }

  /**
   * A dot smaller than a pixel is shared among the four that it touches.
   * @param {number} x @param {number} y @param {number} radius @param {number} pixel
   * @param {number} opacity
   */
  dot(x, y, radius, pixel, opacity) {
    const { ratio, width, height } = this;
    const cx = x * ratio - 0.5;
    const cy = y * ratio - 0.5;
    const reach = radius * ratio + 0.5;
    if (cx < reach || cy < reach || cx >= width - reach - 1 || cy >= height - reach - 1) return;
    if (reach < 1.3) {
      this.speck(cx, cy, pixel, opacity);
      return;
    }
    for (let row = Math.ceil(cy - reach); row < cy + reach; row++) {
      for (let column = Math.ceil(cx - reach); column < cx + reach; column++) {
        const cover = reach - Math.sqrt((column - cx) * (column - cx) + (row - cy) * (row - cy));
        if (cover > 0)
          this.blend(row * width + column, pixel, cover < 1 ? cover * opacity : opacity);
      }
    }
  }

  /**
   * @param {number[]} from @param {number[]} to
   * @param {number} pixel @param {number} opacity
   */
  line([x0, y0], [x1, y1], pixel, opacity) {
    const { ratio, width, height } = this;
    const length = Math.max(Math.abs(x1 - x0), Math.abs(y1 - y0)) * ratio;
    const count = Math.ceil(Math.min(length, LONGEST_LINE));
    for (let n = 0; n < count; n++) {
      const x = (x0 + ((x1 - x0) * n) / count) * ratio - 0.5;
      const y = (y0 + ((y1 - y0) * n) / count) * ratio - 0.5;
      if (x >= 0 && y >= 0 && x < width - 1 && y < height - 1) this.speck(x, y, pixel, opacity);
    }
  }

  /** @param {number} x @param {number} y @param {number} pixel @param {number} opacity */
  speck(x, y, pixel, opacity) {
    const at = (y | 0) * this.width + (x | 0);
    const right = x - (x | 0);
    const lower = (y - (y | 0)) * opacity;
    const upper = opacity - lower;
    this.blend(at, pixel, (1 - right) * upper);
    this.blend(at + 1, pixel, right * upper);
    this.blend(at + this.width, pixel, (1 - right) * lower);
    this.blend(at + this.width + 1, pixel, right * lower);
  }

  /**
   * Mixes two channels at a time.
   * @param {number} at @param {number} pixel @param {number} opacity
   */
  blend(at, pixel, opacity) {
    const old = this.pixels[at];
    const part = (opacity * 256) | 0;
    const even = Math.imul(pixel & 0xff00ff, part) + Math.imul(old & 0xff00ff, 256 - part);
    const odd =
      Math.imul((pixel >> 8) & 0xff00ff, part) + Math.imul((old >> 8) & 0xff00ff, 256 - part);
    this.pixels[at] = ((even >> 8) & 0xff00ff) | (odd & 0xff00ff00);
  }
}
