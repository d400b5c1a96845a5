// What a frame of a large page costs, with no graphics card: `npm run bench`.

import { Harness } from "./harness.js";

const CUBE = "matmul --set M=37 --set N=37 --set K=37 --set A=1 --set B=1";
const LINES = [
  CUBE,
  `${CUBE} --free`,
  `${CUBE} --tau 1,1,-1`,
  `${CUBE} --project 0,0,1`,
  "edit_distance --set M=224 --set N=224 --set A=iota --set B=1",
  "asum --set N=50000 --set X=1",
];

const FRAMES = 60;

/**
 * The page's own processor time for a frame, in ms, which other work on the machine does not add
 * to.
 */
async function frameCost(page, isOrbiting) {
  const session = await page.context().newCDPSession(page);
  await session.send("Performance.enable", { timeDomain: "threadTicks" });
  const spent = async () => {
    const { metrics } = await session.send("Performance.getMetrics");
    return metrics.find(({ name }) => name === "TaskDuration").value;
  };
  await sweep(page, isOrbiting, 10);
  const before = await spent();
  await sweep(page, isOrbiting, FRAMES);
  return (((await spent()) - before) / FRAMES) * 1000;
}

/** Goes from the first step to the last in so many frames. */
function sweep(page, isOrbiting, frames) {
  const run = async ([isOrbiting, frames]) => {
    const [canvas, scrub] = ["#stage canvas", "#scrub"].map((each) => document.querySelector(each));
    for (let frame = 0; frame < frames; frame++) {
      const move = { pointerId: 1, buttons: 1, clientX: 100 + frame, clientY: 200 };
      if (isOrbiting) canvas.dispatchEvent(new PointerEvent("pointermove", move));
      scrub.value = (scrub.max * frame) / frames;
      scrub.dispatchEvent(new Event("input"));
      await new Promise(requestAnimationFrame);
    }
  };
  return page.evaluate(run, [isOrbiting, frames]);
}

const harness = await Harness.start();
console.log("ms a frame: sweeping, and orbiting too");
for (const line of LINES) {
  await harness.view(line, async (page) => {
    await page.mouse.move(100, 200);
    await page.mouse.down();
    const costs = [await frameCost(page, false), await frameCost(page, true)];
    console.log(...costs.map((cost) => cost.toFixed(1).padStart(6)), line);
  });
}
await harness.stop();
