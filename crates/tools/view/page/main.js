// Starts the page.

import { ArrayView } from "./array.js";
import { Chart } from "./chart.js";
import { find } from "./dom.js";
import { enableKeys } from "./keys.js";
import { enableCamera, enableHover } from "./pointer.js";
import { readScene } from "./scene.js";
import { buildSidebar } from "./sidebar.js";
import { buildSlicer } from "./slicer.js";
import { Stage } from "./stage.js";
import { Store } from "./state.js";
import { buildTheme } from "./theme.js";
import { Tooltip } from "./tooltip.js";
import { buildTransport } from "./transport.js";

start(new Store(readScene(find("#scene", HTMLScriptElement).text)));

/** @param {Store} store */
function start(store) {
  const { rank, projection } = store.scene;
  buildTheme(store);
  buildSidebar(store);
  const transport = buildTransport(store);
  if (rank > 3) buildSlicer(store);
  const pictures = [
    new Stage("#stage", store, (state) => state.timing),
    new Stage("#free", store, () => store.timings[0]),
    ...(projection ? [new ArrayView(store, projection)] : []),
  ];
  const tooltip = new Tooltip(store);
  for (const picture of pictures) {
    enableHover(tooltip, picture);
    enableCamera(picture);
  }
  enableKeys(pictures, tooltip, transport);
  new Chart(store);
  store.update({});
}
