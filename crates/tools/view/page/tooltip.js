// The values at the point under the pointer.

import { find, html, tableRow, tinted } from "./dom.js";
import { grouped, signed, valueText } from "./format.js";
import { clamp } from "./geometry.js";
import { colourOf } from "./palette.js";
import { coordinatesOf } from "./scene.js";

/** @import { Store } from "./state.js" */
/** @import { Timing } from "./timing.js" */

/**
 * Shows a point beside the pointer, or nothing for -1.
 * @param {Store} store @param {Timing} timing @param {number} point @param {MouseEvent} pointer
 */
export function showTooltip(store, timing, point, { clientX, clientY }) {
  const { scene, state } = store;
  const tooltip = find("#tooltip", HTMLElement);
  if (point !== state.hovered) store.update({ hovered: point });
  tooltip.hidden = point < 0;
  if (point < 0) return;
  const place = coordinatesOf(scene, point).map(
    (at, index) => `${scene.indices[index]} = ${signed(at)}`,
  );
  const rows = [];
  for (let value = -1; (value = scene.values.point.indexOf(point, value + 1)) >= 0;) {
    const variable = scene.variableOf[value];
    if (!state.shown[variable]) continue;
    const number = scene.values.number?.[value];
    const name = tinted(colourOf(variable), scene.variables[variable]);
    rows.push(
      tableRow([
        [name, number === undefined ? "" : ` = ${valueText(number, 6)}`],
        lifeOf(timing, value),
      ]),
    );
  }
  tooltip.replaceChildren(html("h3", {}, [place.join(", ")]), html("table", {}, rows));
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const left = clientX + 22 + width < innerWidth ? clientX + 22 : Math.max(0, clientX - 22 - width);
  Object.assign(tooltip.style, {
    left: `${left}px`,
    top: `${clamp(clientY + 18, 0, innerHeight - height)}px`,
  });
}

/**
 * Steps are shown from 1.
 * @param {Timing} timing @param {number} value
 */
function lifeOf({ steps, lastUse }, value) {
  const read = lastUse[value] < 0 ? "" : `, last read in ${grouped(lastUse[value] + 1)}`;
  return `step ${grouped(steps[value] + 1)}${read}`;
}
