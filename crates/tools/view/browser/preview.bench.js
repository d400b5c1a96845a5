// Times a slider's change until its picture is drawn, for the gallery's filters at 1080p. It speaks
// to Chromium directly, since Playwright records every response, which doubles the time.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { executablePath, foldwork, testImage } from "./harness.js";

const RUNS = 15;

/** Runs in the page. Each time ends with the frame that follows the new pixels. */
async function timeChanges(count) {
  const drawn = async () => {
    while (!document.querySelector('#stage[aria-busy="false"]')) {
      await new Promise((done) =>
        new MutationObserver(done).observe(document, { attributes: true, subtree: true }),
      );
    }
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  };
  await drawn();
  const slider = document.querySelector("#controls [type=range]");
  const [initial, runs] = [slider?.valueAsNumber, []];
  for (let run = 0; run < count; run++) {
    const start = performance.now();
    if (slider) {
      slider.valueAsNumber = initial + (run % 2) * Number(slider.step);
      slider.dispatchEvent(new Event("input"));
    } else document.querySelector("#reset").click();
    await drawn();
    runs.push(performance.now() - start);
  }
  return runs.sort((a, b) => a - b);
}

/** Gives a function that sends one command of the DevTools protocol. */
function connect(browser) {
  const replies = [];
  let unread = "";
  browser.stdio[4].on("data", (chunk) => {
    const messages = (unread + chunk).split("\0");
    unread = messages.pop();
    for (const reply of messages.map((text) => JSON.parse(text))) replies[reply.id]?.(reply.result);
  });
  return (method, params, sessionId) =>
    new Promise((resolve) => {
      const id = replies.push(resolve) - 1;
      browser.stdio[3].write(`${JSON.stringify({ id, method, params, sessionId })}\0`);
    });
}

/** Milliseconds so far, of the server and of all the browser's processes. */
async function processorTimes(server) {
  const fields = readFileSync(`/proc/${server.pid}/stat`, "utf8").split(" ").map(Number);
  const { processInfo } = await send("SystemInfo.getProcessInfo");
  return [
    10 * (fields[13] + fields[14]),
    processInfo.reduce((sum, it) => sum + 1e3 * it.cpuTime, 0),
  ];
}

async function measure(name) {
  const server = spawn(foldwork, ["preview", name, "image.npy"], { cwd: folder });
  const url = String(await once(server.stdout, "data")).trim();
  await send("Page.navigate", { url }, sessionId);
  const time = async (count) => {
    const call = {
      expression: `(${timeChanges})(${count})`,
      awaitPromise: true,
      returnByValue: true,
    };
    return (await send("Runtime.evaluate", call, sessionId)).result.value;
  };
  await time(3);
  const before = await processorTimes(server);
  const elapsed = await time(RUNS);
  const spent = (await processorTimes(server)).map((after, n) => (after - before[n]) / RUNS);
  server.kill();
  return [...spent, spent[0] + spent[1], elapsed[RUNS >> 1]];
}

const folder = mkdtempSync(join(tmpdir(), "foldwork-"));
writeFileSync(join(folder, "image.npy"), testImage(1920, 1080));
const flags = [
  ...["--headless", "--no-sandbox", "--disable-gpu", "--window-size=1360,820"],
  ...["--remote-debugging-pipe", `--user-data-dir=${folder}`, "--disable-background-networking"],
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];
const browser = spawn(executablePath, flags, {
  stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"],
});
const send = connect(browser);
const { targetId } = await send("Target.createTarget", { url: "about:blank" });
const { sessionId } = await send("Target.attachToTarget", { targetId, flatten: true });

// A browser is busy for a while after it starts.
for (let round = 0; round < 3; round++) await measure("exposure");
console.log("| Filter | Server | Browser | Both | Elapsed |\n|---|---|---|---|---|");
const gallery = readdirSync(new URL("../../../../docs/MFG", import.meta.url));
for (const name of gallery.filter((it) => it.endsWith(".mfg")).map((it) => it.slice(0, -4))) {
  console.log(`| ${name} | ${(await measure(name)).map(Math.round).join(" | ")} |`);
}
send("Browser.close");
await once(browser, "close");
rmSync(folder, { recursive: true, maxRetries: 5 });
