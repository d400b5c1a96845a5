// Joins the parts, and asks the server several times a second whether the filter has changed.

import { find, html } from "../page/dom.js";
import { Painter } from "./painter.js";
import { fetchFile, fetchOriginal, fetchState, messageOf } from "./server.js";
import { Settings, baseName, commandParts, resultName } from "./settings.js";
import { Stage } from "./stage.js";

const POLL_MILLISECONDS = 150;
const ENDED = "This preview has ended. Start `foldwork preview` again, and open its new address.";

/** Text that stays the same is left alone, with its selection. @param {string} selector @param {string} text */
function write(selector, text) {
  const element = find(selector, HTMLElement);
  if (element.textContent !== text) element.textContent = text;
  element.hidden = text === "";
}

/** @param {boolean} isLight */
function chooseTheme(isLight) {
  document.documentElement.dataset.theme = isLight ? "light" : "dark";
  write("#theme", isLight ? "Dark theme" : "Light theme");
}

const systemTheme = matchMedia("(prefers-color-scheme: light)");
systemTheme.addEventListener("change", () => chooseTheme(systemTheme.matches));
find("#theme", HTMLElement).addEventListener("click", () =>
  chooseTheme(document.documentElement.dataset.theme === "dark"),
);
chooseTheme(systemTheme.matches);

let state = await fetchState();
let hasEnded = false;
let revision = 0;
const stage = new Stage(state);
const painter = new Painter(stage, describe);
const settings = new Settings(stage, repaint);
const formats = find("#format", HTMLSelectElement);
const saveButton = find("#save", HTMLButtonElement);

function command() {
  return commandParts(state, settings.pairs(), formats.value);
}

function showCommand() {
  const [element, parts] = [find("#command", HTMLElement), command()];
  if (element.textContent === parts.join(" ")) return;
  element.replaceChildren(...parts.flatMap((part) => [" ", html("span", {}, [part])]).slice(1));
}

function describe() {
  const title = state.filter?.title || baseName(state.filterPath);
  document.title = `${title} · Foldwork`;
  write("#title", title);
  write("#subject", `${baseName(state.imagePath)}, ${state.width} × ${state.height}`);
  write("#error", hasEnded ? ENDED : (state.error ?? painter.error ?? ""));
  write("#remarks", [...(state.filter?.remarks ?? []), ...painter.remarks].join("\n"));
  showCommand();
  saveButton.disabled = hasEnded || !state.filter;
}

function repaint() {
  painter.request({ revision, settings: settings.pairs() });
  describe();
}

async function save() {
  const format = formats.value;
  write("#unsaved", "");
  write("#save", "Saving…");
  try {
    const file = await fetchFile({ revision, settings: settings.pairs(), format });
    const href = URL.createObjectURL(file);
    html("a", { href, download: resultName(state, format) }).click();
    // The browser reads it after the click returns.
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    write("#unsaved", messageOf(error));
  }
  write("#save", "Save");
}

async function follow() {
  if (state.filter && state.filter.revision !== revision) {
    revision = state.filter.revision;
    settings.adopt(state.filter.parameters);
    repaint();
  }
  describe();
  await new Promise((resolve) => setTimeout(resolve, hasEnded ? 2000 : POLL_MILLISECONDS));
  try {
    state = await fetchState();
    hasEnded = false;
  } catch {
    hasEnded = true;
  }
}

formats.append(...state.formats.map((value) => html("option", { value }, [value.toUpperCase()])));
formats.addEventListener("input", describe);
saveButton.addEventListener("click", save);
find("#copy", HTMLElement).addEventListener("click", () =>
  navigator.clipboard.writeText(command().join(" ")),
);

const original = await fetchOriginal(state);
stage.show("before", original);
stage.show("after", original);
for (;;) await follow();
