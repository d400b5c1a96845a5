import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import {
  Harness,
  drag,
  labelsOf,
  pictureOf,
  pixelsOf,
  scrubTo,
  settle,
  textOf,
} from "./harness.js";

const RED = [255, 85, 96];
/** Only the heart of a value that is being computed is pure white. */
const WHITE = [255, 255, 255];
const FIRST_VARIABLE = [86, 185, 255];
const THIRD_VARIABLE = [79, 224, 165];
const BUSY_CELL = [51, 71, 107];

let harness;
before(async () => (harness = await Harness.start()));
after(() => harness.stop());

async function hoverOnWavefront(page) {
  await page.mouse.move(0, 0);
  const [place] = await pixelsOf(page, "#stage", WHITE, 0);
  await page.mouse.move(...place);
  return textOf(page, "#tooltip");
}

test("the sweep plays, pauses, steps and scrubs", () =>
  harness.view("matmul", async (page) => {
    await scrubTo(page, 1);
    assert.equal(await textOf(page, "#step"), "Step 1 of 10");
    const start = await pictureOf(page, "#stage");
    await page.keyboard.press("ArrowRight");
    await page.click("#forward");
    assert.equal(await textOf(page, "#census"), "18 computed · 27 live");
    await page.click("#back");
    assert.equal(await textOf(page, "#step"), "Step 2 of 10");
    assert.ok((await pictureOf(page, "#stage")) !== start);

    await page.getByRole("button", { name: "Play" }).click();
    await page.waitForFunction(() => document.querySelector("#scrub").value > 1);
    await page.getByRole("button", { name: "Pause" }).click();
    const paused = await pictureOf(page, "#stage");
    await settle(page);
    assert.ok(paused === (await pictureOf(page, "#stage")));

    const { x, y, width } = await page.locator("#timeline").boundingBox();
    await drag(page, [x + 5, y + 50], [width, 0]);
    assert.equal(await textOf(page, "#step"), "Step 10 of 10");
  }));

test("dragging orbits, the wheel zooms, and a double click undoes both", () =>
  harness.view("lu", async (page) => {
    const pictures = [await pictureOf(page, "#stage")];
    await drag(page, [200, 200], [90, 40]);
    pictures.push(await pictureOf(page, "#stage"));
    await page.mouse.move(30, 200);
    const wheel = page.evaluate(
      () => new Promise((done) => addEventListener("wheel", () => done())),
    );
    await settle(page);
    await page.mouse.wheel(0, -300);
    await wheel;
    pictures.push(await pictureOf(page, "#stage"));
    assert.equal(new Set(pictures).size, 3);
    await page.mouse.dblclick(30, 200);
    await page.mouse.move(0, 0);
    assert.ok((await pictureOf(page, "#stage")) === pictures[0]);
  }));

test("hovering tells a point's values", () =>
  harness.view("asum", async (page) => {
    await scrubTo(page, 3);
    assert.equal(
      await hoverOnWavefront(page),
      "i = 2, j = 0 s = 6 step 3, last read in 4 x = 3 step 3",
    );
    await page.mouse.move(30, 200);
    assert.ok(await page.isHidden("#tooltip"));
  }));

test("variables, arrows and faces can be put away", () =>
  harness.view("matmul", async (page) => {
    const counts = [(await pixelsOf(page, "#stage", FIRST_VARIABLE)).length];
    for (const name of ["Arrows", "Faces", "a"]) {
      await page.getByRole("checkbox", { name, exact: true }).uncheck();
      counts.push((await pixelsOf(page, "#stage", FIRST_VARIABLE)).length);
    }
    assert.ok(
      counts.slice(1).every((count, n) => count < counts[n]),
      String(counts),
    );
    assert.equal(counts.at(-1), 0);
    assert.doesNotMatch(await hoverOnWavefront(page), /\ba =/);
  }));

test("the live count peaks where the analysis says, free or linear", () =>
  harness.view("trsv", async (page) => {
    for (const choice of await page.locator("#schedules label").all()) {
      await choice.click();
      const [steps, peak] = (await choice.locator("data").allInnerTexts()).map(Number);
      const live = [];
      for (let step = 1; step <= steps; step++) {
        await scrubTo(page, step);
        live.push(Number((await textOf(page, "#census")).match(/(\d+) live/)[1]));
      }
      assert.equal(Math.max(...live), peak);
      assert.ok((await pixelsOf(page, "#timeline", FIRST_VARIABLE, 90)).length > 1000);
    }
  }));

test("the free schedule runs beside the linear one", () =>
  harness.view("matmul", async (page) => {
    await page.getByLabel("Beside free").check();
    await scrubTo(page, 1);
    const linear = (await pixelsOf(page, "#stage", WHITE, 0)).length;
    assert.ok(linear > 0 && (await pixelsOf(page, "#free", WHITE, 0)).length > 5 * linear);
    await page.getByRole("radio", { name: "Free" }).check();
    assert.equal(await textOf(page, "#step"), "Step 1 of 7");
    assert.ok(await page.isHidden("#free"));
  }));

test("violations are red, and only they", () =>
  harness.view("matmul --tau 1,1,-1", async (page) => {
    assert.match(await textOf(page, "#fault"), /c\(.*\) reads c\(.*\) too early.*48 such reads/);
    assert.equal(await textOf(page, "#arcs .bad"), "c → c (0,0,1) −1");
    assert.deepEqual(await page.locator(`#graph text[fill="#ff5560"]`).allTextContents(), [
      "(0,0,1)",
    ]);
    assert.equal(await page.locator("#faces .bad").count(), 2);
    await page.getByRole("checkbox", { name: "Faces" }).uncheck();
    assert.ok((await pixelsOf(page, "#stage", RED)).length > 300);
    await page.getByRole("radio", { name: "suggested" }).check();
    assert.equal((await pixelsOf(page, "#stage", RED)).length, 0);
    assert.ok(await page.isHidden("#fault"));
  }));

test("rank 4 is sliced, along any indices", () =>
  harness.view("conv2d", async (page) => {
    assert.match(
      await textOf(page, "#stage figcaption"),
      /48 points · i = 1, j = 0…3, p = 0…2, q = 0…3/,
    );
    const middle = await pictureOf(page, "#stage");
    await page.getByRole("slider", { name: "i", exact: true }).press("Home");
    assert.ok((await pictureOf(page, "#stage")) !== middle);
    assert.match(await hoverOnWavefront(page), /^i = 0,/);
    await page.getByLabel("across").selectOption("i");
    assert.match(await textOf(page, "#stage figcaption"), /36 points · i = 0…2, j = 1,/);
  }));

test("the first slice is one that keeps its arrows", () => {
  harness.write(
    "steps.sure",
    `system ((t,x,y,z) | 0 <= t < 2, 0 <= x,y,z < 4) {
       u(t,x,y,z | t < 1) = 1;
       u(t,x,y,z | t > 0) = u(t-1,x,y,z);
     }`,
  );
  return harness.view("steps.sure", async (page) => {
    assert.match(await textOf(page, "#stage figcaption"), /t = 0…1, x = 1, y = 0…3, z = 0…3/);
  });
});

test("the projected array works through the product", () =>
  harness.view("matmul --project 0,0,1", async (page) => {
    assert.match(await textOf(page, "#array figcaption"), /16 cells · 10 steps · 40% busy/);
    assert.match(await textOf(page, "#links"), /a → a \(0,1\) 1 b → b \(1,0\) 1 c → c stays 1/);
    await scrubTo(page, 10);
    const last = await pixelsOf(page, "#array", BUSY_CELL, 0);
    await page.mouse.move(...last[last.length >> 1]);
    assert.match(await textOf(page, "#tooltip"), /^i = 3, j = 3, k = 3 .* c = −4 step 10$/);
    await scrubTo(page, 5);
    const busy = await pixelsOf(page, "#array", BUSY_CELL, 0);
    assert.equal(Math.round(busy.length / last.length), 12);
  }));

test("50,000 points are drawn, and answer to the pointer", () =>
  harness.view(
    "matmul --set M=37 --set N=37 --set K=37 --set A=1 --set B=1 --project 0,0,1",
    async (page) => {
      assert.match(await textOf(page, "#stage figcaption"), /50,653 points/);
      await page.getByRole("checkbox", { name: "Faces" }).uncheck();
      await scrubTo(page, 109);
      await page.mouse.move(...(await pixelsOf(page, "#stage", THIRD_VARIABLE))[0]);
      assert.match(await textOf(page, "#tooltip"), /^i = 36, j = 36, k = 36 .* c = 37 step 109$/);
    },
  ));

test("names and comments stay text", () => {
  const comment = `</script><!-- <b id="x">bold</b> & "quoted" \\u003c`;
  harness.write(
    "<i>a&amp;b.sure",
    `// ${comment}\nsystem ((i) | 0 <= i < 3) { constructor(i | i<2) = 1; }`,
  );
  return harness.view(["<i>a&amp;b.sure"], async (page) => {
    assert.equal(await textOf(page, "#name"), "<i>a&amp;b");
    assert.equal(await textOf(page, "#summary"), comment);
    assert.equal(await textOf(page, "#variables"), "constructor(i | i<2) = 1");
  });
});

test("odd systems play without a fault", async () => {
  const indices = "a,b,c,d,e,f";
  harness.write("six.sure", `system ((${indices}) | 0 <= ${indices} < 2) { v(${indices}) = 1; }`);
  for (const [line, step] of [
    ["asum --set N=0 --project 1,0", /^No steps/],
    ["asum --set N=1 --project 1,0", /of 1$/],
    ["asum --tau 1000000000000,1", /of 3,000,000,000,001$/],
    ["softmax", /of \d+$/],
    ["running_sum --tau 1 --project 1", /of 4$/],
    ["matmul --project 1,-1,0", /of 10$/],
    ["six.sure --tau 1,1,1,1,1,1 --project 1,0,0,0,0,0", /of 7$/],
  ]) {
    await harness.view(line, async (page) => {
      await page.keyboard.press("Space");
      assert.match(await textOf(page, "#step"), step, line);
      await page.mouse.move(300, 350);
    });
  }
});

test("a phone needs no sideways scrolling", () =>
  harness.view(
    "qr --project 1,0,0",
    async (page) => {
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 380);
      assert.ok((await pixelsOf(page, "#stage", WHITE, 0)).length > 0);
    },
    { viewport: { width: 380, height: 740 }, deviceScaleFactor: 2 },
  ));

test("after Back the controls agree with the picture", () =>
  harness.view("matmul", async (page) => {
    await page.getByRole("radio", { name: "Free" }).check();
    await page.getByRole("checkbox", { name: "a", exact: true }).uncheck();
    await page.goto("about:blank");
    await page.goBack();
    const isFree = /Free/.test(await textOf(page, "#stage figcaption"));
    assert.equal(await page.getByRole("radio", { name: "Free" }).isChecked(), isFree);
    const isDrawn = (await pixelsOf(page, "#stage", FIRST_VARIABLE)).length > 0;
    assert.equal(await page.getByRole("checkbox", { name: "a", exact: true }).isChecked(), isDrawn);
  }));

test("a cell's tooltip follows the step", () =>
  harness.view("matmul --project 0,0,1", async (page) => {
    await scrubTo(page, 1);
    const busy = await pixelsOf(page, "#array", BUSY_CELL, 0);
    await page.mouse.move(...busy[busy.length >> 1]);
    assert.match(await textOf(page, "#tooltip"), /^i = 0, j = 0, k = 0 /);
    await page.keyboard.press("ArrowRight");
    assert.match(await textOf(page, "#tooltip"), /^i = 0, j = 0, k = 1 /);
  }));

test("an illegal schedule has no answers, and its array is broken", () =>
  harness.view("matmul --tau 1,1,-1 --project 0,0,1", async (page) => {
    assert.match(await textOf(page, "#array figcaption"), /does not work/);
    await scrubTo(page, 1);
    await page.keyboard.press("n");
    assert.match(await textOf(page, "#tooltip"), /k = 3 a = −1 .* c = \? /);
    assert.equal((await pixelsOf(page, "#array", BUSY_CELL, 0)).length, 0);
    assert.match(await textOf(page, "#flux"), /into the domain.*--no-flux/);
  }));

test("a chained read is no fault", () => {
  harness.write("chain.sure", "system ((i) | 0 <= i < 3) { a(i) = 1; b(i) = a(i); }");
  return harness.view("chain.sure --tau 1 --project 1 --chain", async (page) => {
    assert.equal(await page.locator(".bad").count(), 0);
    assert.equal((await pixelsOf(page, "#stage", RED)).length, 0);
  });
});

test("keys orbit, zoom and read, whatever was clicked last", () =>
  harness.view("matmul", async (page) => {
    await scrubTo(page, 2);
    const pictures = [await pictureOf(page, "#stage")];
    for (const key of ["Shift+ArrowLeft", "Shift+ArrowUp", "+", "0"]) {
      await page.keyboard.press(key);
      pictures.push(await pictureOf(page, "#stage"));
    }
    assert.ok(new Set(pictures).size === 4 && pictures[0] === pictures[4]);
    const points = new Set();
    for (let press = 0; press < 4; press++) {
      await page.keyboard.press("n");
      points.add(await textOf(page, "#tooltip h3"));
    }
    assert.equal(points.size, 3);

    await page.getByRole("radio", { name: "declared" }).click();
    await page.keyboard.press("ArrowRight");
    assert.equal(await textOf(page, "#step"), "Step 3 of 10");
    await page.getByLabel("Arrows").click();
    await page.keyboard.press("Space");
    await page.getByRole("button", { name: "Pause" }).waitFor();
    assert.ok(!(await page.getByLabel("Arrows").isChecked()));
  }));

test("tiles take turns on a fixed array, and words go through its ports", () =>
  harness.view("matmul --project 0,0,1 --array 2x2", async (page) => {
    assert.match(await textOf(page, "#array figcaption"), /2 × 2 array.* 4 cells · 18 steps/);
    assert.match(await textOf(page, "#ports"), /A in reread 2 32 2 .* C out drained 2 16 2/);
    await scrubTo(page, 4);
    assert.match(await labelsOf(page, "#array"), /A\[0,3\] = −1 .*C\[0,0\]=0 .*Tile 1 of 4/);
    await scrubTo(page, 5);
    assert.match(await labelsOf(page, "#array"), /Tiles 1–2 of 4/);
  }));

test("the array's values show at 1000 px, and a larger one zooms to them", async () => {
  const options = { viewport: { width: 1000, height: 700 } };
  const showsValues = async (page) => !/Zoom in/.test(await labelsOf(page, "#array"));
  await harness.view(
    "matmul --project 0,0,1",
    async (page) => assert.ok(await showsValues(page)),
    options,
  );
  const zoom = async (page) => {
    assert.ok(!(await showsValues(page)));
    await page.locator("#array").getByLabel("Zoom in").click({ clickCount: 3 });
    assert.ok(await showsValues(page));
  };
  await harness.view(
    "matmul --set M=12 --set N=12 --set A=1 --set B=1 --project 0,0,1",
    zoom,
    options,
  );
});

test("a narrow page keeps its controls in view, and scrolls over the picture", () =>
  harness.view(
    "matmul --project 0,0,1",
    async (page) => {
      await page.mouse.move(200, 250);
      await page.mouse.wheel(0, 400);
      await page.waitForFunction(() => scrollY > 0);
      const { y, height } = await page.locator("#play").boundingBox();
      assert.ok(y > 0 && y + height < 700);
    },
    { viewport: { width: 700, height: 700 } },
  ));

test("beside a longer free schedule, the steps go on to its end", () => {
  harness.write(
    "late.sure",
    `system ((i) | 0 <= i < 3) { a(i) = 1; b(i) = a(i) + b(i-1); }
     input ((i) | i = -1) : b(i) = 0;`,
  );
  return harness.view("late.sure --tau 0 --no-flux", async (page) => {
    await page.getByLabel("Beside free").check();
    for (let press = 0; press < 5; press++) await page.click("#forward");
    assert.equal(await textOf(page, "#step"), "Step 4 of 4");
  });
});

test("the theme follows the system, and then the button", () =>
  harness.view(
    "matmul",
    async (page) => {
      const paper = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
      assert.equal(await paper(), "rgb(252, 253, 255)");
      assert.equal((await pixelsOf(page, "#timeline", FIRST_VARIABLE)).length, 0);
      await page.getByRole("button", { name: "Dark theme" }).click();
      assert.equal(await paper(), "rgb(12, 16, 23)");
      assert.ok((await pixelsOf(page, "#timeline", FIRST_VARIABLE)).length > 0);
    },
    { colorScheme: "light" },
  ));
