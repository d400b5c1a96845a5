// Light or dark: as the system says, until the reader chooses.

import { find } from "./dom.js";
import { usePalette } from "./palette.js";

/** @import { Store } from "./state.js" */

/** @param {Store} store */
export function buildTheme(store) {
  const button = find("#theme", HTMLButtonElement);
  const system = matchMedia("(prefers-color-scheme: light)");
  const choose = (/** @type {boolean} */ isLight) => {
    const theme = isLight ? "light" : "dark";
    usePalette(theme);
    button.textContent = isLight ? "Dark theme" : "Light theme";
    store.update({ theme });
  };
  system.addEventListener("change", () => choose(system.matches));
  button.addEventListener("click", () => choose(store.state.theme === "dark"));
  choose(system.matches);
}
