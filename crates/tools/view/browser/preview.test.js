import assert from "node:assert/strict";
import { execSync, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, renameSync } from "node:fs";
import { get } from "node:http";
import { dirname, join } from "node:path";
import { after, before, test } from "node:test";
import { Harness, drag, foldwork, testImage, textOf } from "./harness.js";

/** The first three pixels of each row show the parameters. */
const PROBE = `@title "<b>Probe</b>"
@param_i32 level(SLIDER, label="Level", min=0, max=200, init=10)
@param_f32 gain(SLIDER, label="Gain", min=0.1, max=2.0, init=1.0)
@param_i32 flag(CHECKBOX, label="Flag")
@param_i32 mode(DROPDOWN, label="Mode", items=["plain", "two words", "it's $0"])
@param_f32 angle(DIRECTION)
@param_pos place(POINTER, label="Place")
@param_f32v4 tint(COLOR_PICKER, label="Tint")
def result_u8 |x, y| {
  let first = [level, i32(gain * 100.0), 10 * mode + flag, 255]
  let second = i32(round([place.x * 100.0, place.y * 100.0, angle * 100.0, 255.0]))
  let third = i32(round([tint.x, tint.y, tint.w, 1.0] * 255.0))
  u8(ifel(x == 0, first, ...) elif(x == 1, second, ...) elif(x == 2, third, ...) else(i32(input_u8(x, y))))
}`;

const flat = (blue, most = 200) => `@param_i32 level(SLIDER, min=0, max=${most}, init=10)
def result_u8 |x, y| { u8([${blue}, level, 0, 255]) }`;

let harness;
before(async () => {
  harness = await Harness.start();
  harness.write("my photo.npy", testImage(64, 48));
});
after(() => harness.stop());

function preview(program, use, options) {
  harness.write("filter.mfg", program);
  return harness.preview(["filter.mfg", "my photo.npy"], use, options);
}

/** Waits until a pixel of the result has this blue, green and red. */
async function shows(page, x, expected) {
  const read = (canvas, x) => [...canvas.getContext("2d").getImageData(x, 0, 1, 1).data];
  let seen;
  for (let tries = 0; tries < 600 && String(seen) !== String(expected); tries++) {
    if (tries > 0) await page.waitForTimeout(50);
    seen = (await page.$eval("#after canvas", read, x)).slice(0, 3).reverse();
  }
  assert.deepEqual(seen, expected);
}

async function middleOf(page, selector) {
  const { x, y, width, height } = await page.locator(selector).boundingBox();
  return [x + width / 2, y + height / 2];
}

test("every kind of control reaches the filter, and the command writes the saved file", () =>
  preview(PROBE, async (page) => {
    assert.equal(await textOf(page, "#title"), "<b>Probe</b>");
    await shows(page, 0, [10, 100, 0]);
    await page.getByRole("slider", { name: "Level" }).fill("77");
    await page.getByRole("spinbutton", { name: "Gain" }).fill("1.5");
    await page.getByLabel("Flag").check();
    await page.getByLabel("Mode").selectOption("it's $0");
    await shows(page, 0, [77, 150, 21]);

    const { width, height } = await page.locator("#after canvas").boundingBox();
    await drag(page, await middleOf(page, ".point"), [width / 4, -height / 10]);
    await drag(page, await middleOf(page, ".dial"), [0, 60]);
    await shows(page, 1, [75, 40, 157]);
    await page.getByLabel("Tint", { exact: true }).fill("#102030");
    await page.getByLabel("Tint: opacity").fill("128");
    await shows(page, 2, [0x30, 0x20, 128]);

    const [download] = await Promise.all([page.waitForEvent("download"), page.click("#save")]);
    const env = { ...process.env, PATH: `${dirname(foldwork)}:${process.env.PATH}` };
    execSync(await page.innerText("#command"), { cwd: harness.folder, env });
    const written = readFileSync(join(harness.folder, download.suggestedFilename()));
    assert.deepEqual(readFileSync(await download.path()), written);

    await page.click("#reset");
    await shows(page, 0, [10, 100, 0]);
    const command = "foldwork run filter.mfg 'my photo.npy' --out 'my photo-filter.png'";
    assert.equal(await textOf(page, "#command"), command);
  }));

test("the keyboard sets parameters, compares and zooms", () =>
  preview(PROBE, async (page) => {
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    await press("Tab", "Tab", "1");
    assert.equal(await textOf(page, "#zoom"), "100%");
    await press("+", "+");
    assert.equal((await page.locator("#after canvas").boundingBox()).width, 128);
    await press("0", "Tab", "ArrowRight", "Shift+ArrowUp");
    await shows(page, 1, [51, 40, 0]);
    await press("Tab", "Home");
    const stage = await page.locator("#stage").boundingBox();
    assert.equal((await middleOf(page, "#divider"))[0], stage.x);
    await press(...Array(7).fill("Tab"), "ArrowRight", "Tab", "Tab", "Tab", "Space");
    await shows(page, 0, [11, 100, 1]);
  }));

test("a save updates the picture, and an error lies over the last good one", () =>
  preview(flat(1), async (page) => {
    await page.getByRole("slider", { name: "level" }).fill("150");
    harness.write("filter.mfg", flat(2));
    await shows(page, 0, [2, 150, 0]);

    harness.write("filter.mfg", flat("nothing"));
    await page.waitForSelector("#error");
    assert.match(await textOf(page, "#error"), /filter.mfg:2.*u8\(\[nothing, level.*\^\^\^/);
    await page.getByRole("slider", { name: "level" }).fill("160");
    await shows(page, 0, [2, 160, 0]);

    // As editors save. The slider no longer reaches 160.
    harness.write("draft", flat(3, 100));
    renameSync(join(harness.folder, "draft"), join(harness.folder, "filter.mfg"));
    await shows(page, 0, [3, 10, 0]);
    assert.ok(await page.isHidden("#error"));
  }));

test("a project that starts with an error is shown once it is mended, until the end", () => {
  mkdirSync(join(harness.folder, "project"));
  harness.write("project/a.mfg", "def");
  return harness.preview(["project", "my photo.npy"], async (page, server) => {
    assert.match(await textOf(page, "#error"), /a.mfg:1/);
    harness.write("project/a.mfg", flat(4));
    await shows(page, 0, [4, 10, 0]);
    server.kill();
    await page.waitForSelector("#error:has-text('has ended')");
  });
});

test("an edit gets past a run that takes for ever", () =>
  preview(flat(1), async (page) => {
    harness.write("filter.mfg", flat("reduce(init=x, 0..<level * 100000000) |i, a| { a * a + i }"));
    await page.waitForSelector("#timing:has-text('Working')");
    harness.write("filter.mfg", flat(5));
    await shows(page, 0, [5, 10, 0]);
  }));

test("of many changes only the first and the last are drawn", () =>
  preview(flat(1), async (page) => {
    const orders = [];
    page.on("request", (it) => it.url().endsWith("/result") && orders.push(it.postDataJSON()));
    await page.$eval("#controls [type=range]", (slider) => {
      for (let level = 20; level <= 120; level++) {
        slider.value = level;
        slider.dispatchEvent(new Event("input"));
      }
    });
    await shows(page, 0, [1, 120, 0]);
    assert.deepEqual(
      orders.map((order) => order.settings[0][1]),
      ["20", "120"],
    );
    const status = async (order) =>
      (await page.request.post(`${page.url()}result`, { data: order })).status();
    assert.equal(await status(orders[0]), 204);
    assert.equal(await status(orders[1]), 200);
    assert.equal(await status({ ...orders[1], settings: [["level", "201"]] }), 422);
    assert.equal(await status("{"), 422);
  }));

test("the theme follows the system, and then the button", async () => {
  const paper = (page) => page.$eval("body", (body) => getComputedStyle(body).backgroundColor);
  const use = async (page) => {
    assert.equal(await paper(page), "rgb(12, 16, 23)");
    await page.click("#theme");
    assert.equal(await paper(page), "rgb(252, 253, 255)");
  };
  await preview(flat(1), use, { colorScheme: "dark" });
});

test("the server wants its token and its host, and serves no files", () =>
  preview(flat(1), async (page) => {
    const { hostname, port, pathname } = new URL(page.url());
    assert.equal(hostname, "127.0.0.1");
    assert.match(pathname, /^\/[0-9a-f]{32}\/$/);
    const status = async (path, host = `localhost:${port}`) => {
      const [response] = await once(get({ hostname, port, path, headers: { host } }), "response");
      return response.resume().statusCode;
    };
    assert.equal(await status(`${pathname}state`), 200);
    for (const path of ["/", "/state", "//state", `/${"0".repeat(32)}/state`]) {
      assert.equal(await status(path), 403, path);
    }
    for (const host of [`other.test:${port}`, `localhost.test:${port}`, "localhost:1"]) {
      assert.equal(await status(`${pathname}state`, host), 403, host);
    }
    for (const file of ["filter.mfg", "../filter.mfg"]) {
      assert.equal(await status(pathname + file), 404, file);
    }

    const refusals = [
      [["filter.mfg", "my photo.npy", "--port", port], /cannot listen on port/],
      [["absent.mfg", "my photo.npy"], /absent.mfg/],
      [["filter.mfg", "absent.png"], /absent.png/],
      [["filter.mfg", "-"], /needs a file/],
      [["iamax", "my photo.npy"], /not an image filter/],
    ];
    for (const [words, message] of refusals) {
      const options = { cwd: harness.folder, timeout: 30_000 };
      const { status, stderr } = spawnSync(foldwork, ["preview", ...words], options);
      assert.equal(status, 2);
      assert.match(String(stderr), message);
    }
  }));
