// Frame rates of large pages, with no graphics card: `npm run bench`.

import { Harness } from "./harness.js";

const CUBE = "matmul --set M=37 --set N=37 --set K=37 --set A=1 --set B=1";
const LINES = [
  CUBE,
  `${CUBE} --free`,
  `${CUBE} --tau 1,1,-1`,
  `${CUBE} --project 0,0,1`,
  "edit_distance --set M=224 --set N=224 --set A=iota --set B=1",
  "asum --set N=50000 --set X=1",
  "matmul --set M=7 --set N=7 --set K=7 --project 0,0,1",
];

/** Frames a second over two seconds, in each of which the view is drawn again. */
async function frameRate(page, turning) {
  if (turning) await page.mouse.move(100, 200).then(() => page.mouse.down());
  return page.evaluate(async (turning) => {
    const canvas = document.querySelector("#stage canvas");
    const start = await new Promise(requestAnimationFrame);
    for (let frames = 1; ; frames++) {
      const move = { pointerId: 1, buttons: 1, clientX: 100 + frames, clientY: 200 };
      if (turning) canvas.dispatchEvent(new PointerEvent("pointermove", move));
      const elapsed = (await new Promise(requestAnimationFrame)) - start;
      if (elapsed > 2000) return Math.round((1000 * frames) / elapsed);
    }
  }, turning);
}

const harness = await Harness.start();
console.log("playing  and orbiting");
for (const line of LINES) {
  await harness.view(line, async (page) => {
    await page.click("#play");
    const rates = [await frameRate(page, false), await frameRate(page, true)];
    console.log(`${String(rates[0]).padStart(7)}${String(rates[1]).padStart(14)}  ${line}`);
  });
}
await harness.stop();
