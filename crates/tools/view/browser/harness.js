// Makes pages with the real command, and opens them in a real browser.

import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const built = fileURLToPath(new URL("../../../../target/debug/foldwork", import.meta.url));
export const foldwork = resolve(process.env.FOLDWORK ?? built);
export const executablePath = process.env.CHROMIUM ?? "/usr/bin/chromium";

export class Harness {
  static async start() {
    const browser = await chromium.launch({ executablePath, args: ["--disable-gpu"] });
    return Object.assign(new Harness(), {
      browser,
      folder: mkdtempSync(join(tmpdir(), "foldwork-")),
    });
  }

  async stop() {
    await this.browser.close();
    rmSync(this.folder, { recursive: true });
  }

  write(name, text) {
    writeFileSync(join(this.folder, name), text);
  }

  /** Lends `use` the page of `foldwork view ...line`, which must fetch and log nothing. */
  async view(line, use, options = {}) {
    const words = Array.isArray(line) ? line : line.split(" ");
    const made = spawnSync(foldwork, ["view", ...words, "-o", "page.html"], { cwd: this.folder });
    assert.ok([0, 1].includes(made.status), String(made.error ?? made.stderr));
    const address = pathToFileURL(join(this.folder, "page.html")).href;
    const page = await this.browser.newPage({
      viewport: { width: 1360, height: 820 },
      colorScheme: "dark",
      ...options,
    });
    const complaints = [];
    page.on("console", (message) => complaints.push(message.text()));
    page.on("pageerror", (error) => complaints.push(error.stack));
    page.on("request", (request) => request.url() === address || complaints.push(request.url()));
    try {
      await page.goto(address);
      await settle(page);
      await use(page);
      await settle(page);
    } finally {
      await page.close();
      assert.deepEqual(complaints, []);
    }
  }

  /** Lends `use` the page of `foldwork preview ...words`, which must fetch from nowhere else. */
  async preview(words, use, options = {}) {
    const server = spawn(foldwork, ["preview", ...words], { cwd: this.folder });
    const page = await this.browser.newPage({ viewport: { width: 1360, height: 820 }, ...options });
    const complaints = [];
    try {
      const [printed] = await Promise.race([once(server.stdout, "data"), once(server, "close")]);
      const address = String(printed).trim();
      assert.match(address, /^http:/, String(server.stderr.read()));
      page.on("pageerror", (error) => complaints.push(error.stack));
      page.on("request", (it) => it.url().startsWith(address) || complaints.push(it.url()));
      await page.goto(address);
      await page.waitForSelector('#stage[aria-busy="false"], #error:not([hidden])');
      await use(page, server);
    } finally {
      await page.close();
      server.kill();
      assert.deepEqual(complaints, []);
    }
  }
}

/** A change can alter the layout, which is drawn in the frame after. */
export function settle(page) {
  return page.evaluate(async () => {
    for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
  });
}

/** The bytes of a `.npy` image of smooth colour with noise. */
export function testImage(width, height) {
  const header = `{'descr': '|u1', 'fortran_order': False, 'shape': (${height}, ${width}, 3), }`;
  const pixels = Buffer.alloc(3 * width * height);
  for (let n = 0; n < width * height; n++) {
    const noise = Math.imul(n, 2654435761) >>> 27;
    const [x, y] = [(n % width) / width, n / width / height];
    pixels.set([220 * x + noise, 220 * y + noise, 220 * x * y + noise], 3 * n);
  }
  const start = Buffer.from(`\x93NUMPY\x01\x00\x76\x00${header.padEnd(117)}\n`, "latin1");
  return Buffer.concat([start, pixels]);
}

export async function textOf(page, selector) {
  await settle(page);
  return (await page.innerText(selector)).replace(/\s+/g, " ").trim();
}

export async function pictureOf(page, parent) {
  await settle(page);
  return page.$eval(`${parent} canvas`, (canvas) => canvas.toDataURL());
}

/** The places on the page of a canvas's solid pixels that are near a colour. */
export async function pixelsOf(page, parent, colour, tolerance = 12) {
  await settle(page);
  const search = (canvas, [colour, tolerance]) => {
    const { width, height } = canvas;
    const copy = new OffscreenCanvas(width, height).getContext("2d");
    copy.drawImage(canvas, 0, 0);
    const { data } = copy.getImageData(0, 0, width, height);
    const box = canvas.getBoundingClientRect();
    const scale = box.width / width;
    const places = [];
    for (let n = 0; n < width * height; n++) {
      if (data[4 * n + 3] < 200) continue;
      if (colour.some((level, channel) => Math.abs(data[4 * n + channel] - level) > tolerance))
        continue;
      places.push([box.x + (n % width) * scale, box.y + Math.floor(n / width) * scale]);
    }
    return places;
  };
  return page.$eval(`${parent} canvas`, search, [colour, tolerance]);
}

/** The words that a picture writes when it is next drawn, which a change of theme brings about. */
export async function labelsOf(page, parent) {
  await settle(page);
  await page.$eval(`${parent} canvas`, (canvas) => {
    canvas.labels = [];
    canvas.getContext("2d").fillText = (text) => canvas.labels.push(text);
    document.querySelector("#theme").click();
  });
  await settle(page);
  return page.$eval(`${parent} canvas`, (canvas) => canvas.labels.join(" "));
}

export async function drag(page, [x, y], [dx, dy]) {
  await page.mouse.move(x, y);
  await page.mouse.down();
  await page.mouse.move(x + dx, y + dy, { steps: 3 });
  await page.mouse.up();
  await page.mouse.move(0, 0);
}

/** Clicks on the chart, above a step that is counted from 1. */
export async function scrubTo(page, step) {
  await settle(page);
  const { x, y, width } = await page.locator("#timeline").boundingBox();
  const steps = Number(await page.getAttribute("#scrub", "max")) + 1;
  await page.mouse.click(x + ((step - 0.5) / steps) * width, y + 50);
}
