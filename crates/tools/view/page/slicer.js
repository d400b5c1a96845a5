// For a system of rank 4 or more: which three indices are shown, and where the others are fixed.

import { find, html } from "./dom.js";
import { signed } from "./format.js";
import { Space } from "./space.js";

/** @import { Store } from "./state.js" */

/** @param {Store} store */
export function buildSlicer(store) {
  const { scene } = store;
  const axes = [...store.state.space.axes];
  const fixed = store.state.space.centre.map(Math.floor);
  const reslice = () => store.update({ space: new Space(scene, [...axes], fixed), hovered: -1 });

  const sliders = scene.indices.map((name, index) => {
    const [min, max] = scene.bounds[index];
    const input = html("input", {
      type: "range",
      min,
      max,
      value: fixed[index],
      "aria-label": name,
    });
    const output = html("output", {}, [`${name} = ${signed(fixed[index])}`]);
    input.addEventListener("input", () => {
      fixed[index] = input.valueAsNumber;
      output.textContent = `${name} = ${signed(fixed[index])}`;
      reslice();
    });
    return html("label", {}, [output, input]);
  });
  const menus = ["across", "away", "up"].map((role, n) => {
    const menu = html(
      "select",
      { "aria-label": role },
      scene.indices.map((name) => html("option", {}, [name])),
    );
    menu.addEventListener("change", () => {
      const other = axes.indexOf(menu.selectedIndex);
      if (other >= 0) axes[other] = axes[n];
      axes[n] = menu.selectedIndex;
      reslice();
    });
    return menu;
  });

  const slicer = find("#slicer", HTMLElement);
  slicer.append("Show", html("label", {}, menus), "at", ...sliders);
  slicer.hidden = false;
  store.watch(
    ({ space }) => [space],
    () => {
      menus.forEach((menu, n) => (menu.selectedIndex = axes[n]));
      sliders.forEach((slider, index) => (slider.hidden = axes.includes(index)));
    },
  );
}
