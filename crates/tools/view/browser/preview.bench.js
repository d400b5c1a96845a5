// Times a slider's change until its picture is drawn, for the gallery's filters at 1080p.

import { readdirSync } from "node:fs";
import { Harness, testImage } from "./harness.js";

/** Runs in the page. Each time ends with the frame that follows the new pixels. */
async function timeChanges() {
  const [stage, slider] = ["#stage", "#controls [type=range]"].map((it) =>
    document.querySelector(it),
  );
  const [initial, runs] = [slider?.valueAsNumber, []];
  for (let run = 0; run < 15; run++) {
    await new Promise((resolve) => setTimeout(resolve, 100));
    const start = performance.now();
    if (slider) {
      slider.valueAsNumber = initial + (run % 2) * Number(slider.step);
      slider.dispatchEvent(new Event("input"));
    } else document.querySelector("#reset").click();
    await new Promise((done) => new MutationObserver(done).observe(stage, { attributes: true }));
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    const kernel = Number(document.querySelector("#timing").textContent.match(/[\d.]+/)[0]);
    runs.push({ whole: performance.now() - start, kernel });
  }
  return runs.sort((a, b) => a.whole - b.whole);
}

const harness = await Harness.start();
harness.write("image.npy", testImage(1920, 1080));
const gallery = readdirSync(new URL("../../../../docs/MFG", import.meta.url));
console.log("| Filter | Kernel, ms | Best, ms | Median, ms |\n|---|---|---|---|");
for (const name of gallery.filter((it) => it.endsWith(".mfg")).map((it) => it.slice(0, -4))) {
  await harness.preview([name, "image.npy"], async (page) => {
    const runs = await page.evaluate(timeChanges);
    const times = [Math.min(...runs.map((run) => run.kernel)), runs[0].whole, runs[7].whole];
    console.log(`| ${name} | ${times.map((time) => time.toFixed(0)).join(" | ")} |`);
  });
}
await harness.stop();
