// Starts the page.

import { ArrayView } from "./array.js";
import { Chart } from "./chart.js";
import { find } from "./dom.js";
import { enableHover, enableOrbit } from "./pointer.js";
import { readScene } from "./scene.js";
import { buildSidebar } from "./sidebar.js";
import { buildSlicer } from "./slicer.js";
import { Stage } from "./stage.js";
import { Store } from "./state.js";
import { buildTransport } from "./transport.js";

start(new Store(readScene(find("#scene", HTMLScriptElement).text)));

/** @param {Store} store */
function start(store) {
  const { rank, projection } = store.scene;
  const chosen = () => store.state.timing;
  buildSidebar(store);
  buildTransport(store);
  if (rank > 3) buildSlicer(store);
  for (const [figure, timingOf] of Object.entries({
    "#stage": chosen,
    "#free": () => store.timings[0],
  })) {
    const stage = new Stage(figure, store, timingOf);
    enableHover(store, stage, timingOf);
    enableOrbit(store, stage.surface.canvas);
  }
  if (projection) enableHover(store, new ArrayView(store, projection), chosen);
  new Chart(store);
  store.update({});
}
