// The words around the pictures: the heading, the choices, and the tables.

import { fillTable, find, html, tableRow, tinted } from "./dom.js";
import { counted, grouped, signed, vectorText } from "./format.js";
import { dot } from "./geometry.js";
import { drawGraph } from "./graph.js";
import { colourOf, styleColourOf } from "./palette.js";
import { arcText, faceName, scheduleName } from "./scene.js";

/** @import { Link, Machine, Scene } from "./scene.js" */
/** @import { Store } from "./state.js" */
/** @import { Timing } from "./timing.js" */

/** @param {Store} store */
export function buildSidebar(store) {
  const { scene } = store;
  document.title = `${scene.name} · Foldwork`;
  find("#name", HTMLElement).textContent = scene.name;
  find("#summary", HTMLElement).textContent = scene.summary;
  const lack = scene.values.number ? [] : ["no data at these sizes"];
  find("#sizes", HTMLElement).textContent = [...scene.parameters, ...lack].join(" · ");
  find("#schedules", HTMLElement).append(
    ...store.timings.map((timing) => scheduleChoice(store, timing)),
  );
  find("#lone", HTMLElement).hidden = store.timings.length > 1 || scene.fault !== null;
  find("#variables", HTMLElement).append(
    ...scene.variables.map((_, variable) => variableChoice(store, variable)),
  );
  for (const name of /** @type {const} */ (["compare", "arrows", "planes"])) {
    const input = find(`#${name}`, HTMLInputElement);
    input.checked = store.state[name];
    input.addEventListener("change", () => store.update({ [name]: input.checked }));
  }
  store.watch(
    ({ timing, shown }) => [timing, shown],
    (state) => drawGraph(scene, state),
  );
  store.watch(
    ({ timing }) => [timing],
    ({ timing }) => {
      showFault(scene, timing);
      fillTables(scene, timing);
    },
  );
  store.watch(
    ({ timing, compare }) => [timing, compare],
    ({ timing, compare }) => {
      find("#compare", HTMLInputElement).disabled = !timing.schedule.linear;
      find("#free", HTMLElement).hidden = !compare || !timing.schedule.linear;
    },
  );
}

/** @param {Store} store @param {Timing} timing */
function scheduleChoice(store, timing) {
  const { schedule } = timing;
  const input = html("input", { type: "radio", name: "schedule" });
  input.checked = timing === store.state.timing;
  input.addEventListener("change", () => store.update({ timing }));
  const offsets = (schedule.linear?.offsets ?? []).flatMap((offset, variable) =>
    offset ? [`${store.scene.variables[variable]}${offset > 0 ? "+" : ""}${signed(offset)}`] : [],
  );
  const remarks = [
    schedule.origin,
    schedule.legal ? "legal" : "illegal",
    schedule.reread && "in tiles",
    offsets.join(" "),
  ];
  const remark = schedule.linear ? remarks.filter(Boolean).join(" · ") : "as soon as possible";
  return html("label", {}, [
    input,
    html("span", {}, [
      scheduleName(schedule),
      html("small", schedule.legal ? {} : { class: "bad" }, [remark]),
    ]),
    html("data", {}, [grouped(schedule.latency)]),
    html("data", {}, [schedule.peak === null ? "–" : grouped(schedule.peak)]),
  ]);
}

/** @param {Store} store @param {number} variable */
function variableChoice(store, variable) {
  const { variables, equations } = store.scene;
  const [name, colour] = [variables[variable], styleColourOf(variable)];
  const input = html("input", {
    type: "checkbox",
    checked: "",
    "aria-label": name,
    style: `--colour: ${colour}`,
  });
  input.addEventListener("change", () =>
    store.update({
      shown: store.state.shown.map((isOn, n) => (n === variable ? input.checked : isOn)),
    }),
  );
  const texts = equations
    .filter((equation) => equation.variable === variable)
    .map(({ text }) => text);
  const lines = (texts.length ? texts : [name]).map((text) =>
    html("code", { title: text }, [
      tinted(colour, name),
      text.slice(name.length).replaceAll("-", "−"),
    ]),
  );
  return html("label", {}, [input, html("span", {}, lines)]);
}

/** @param {Scene} scene @param {Timing} timing */
function showFault(scene, { schedule, violated }) {
  const isOfSearch = scene.schedules.every(({ objection }) => objection !== scene.fault);
  const tally = violated.length > 1 ? ` (one of ${counted(violated.length, "such read")})` : "";
  const faults = [
    isOfSearch && scene.fault,
    schedule.objection && schedule.objection + tally,
  ].filter(Boolean);
  const banner = find("#fault", HTMLElement);
  banner.hidden = faults.length === 0;
  banner.textContent = faults.join("; ");
  find("#early", HTMLElement).hidden = violated.length === 0;
}

/** @param {Scene} scene @param {Timing} timing */
function fillTables(scene, { schedule, slack }) {
  const ends = (/** @type {{from: number, to: number}} */ { from, to }) => [
    tinted(colourOf(from), scene.variables[from]),
    " → ",
    tinted(colourOf(to), scene.variables[to]),
  ];
  fillTable(
    "#arcs",
    ["arc", "vector", "least slack"],
    scene.arcs.map((arc, n) =>
      tableRow(
        [ends(arc), arcText(arc), slack[n] < Infinity ? signed(slack[n]) : "face only"],
        slack[n] < arc.needed,
      ),
    ),
  );

  fillTable(
    "#faces",
    ["face", "", "normal n", "flux τ·n"],
    scene.faces.map((face, n) => {
      const { normal, isInput } = face;
      const flux = normal && schedule.linear ? signed(dot(normal, schedule.linear.tau)) : "–";
      const cells = [
        faceName(face),
        isInput ? "in" : "out",
        normal ? vectorText(normal) : "–",
        flux,
      ];
      return tableRow(cells, schedule.badFaces.includes(n));
    }),
  );

  find("#waived", HTMLElement).hidden = scene.keepsFlux;
  fillPorts(schedule.array?.machine?.traffic ?? []);

  const leastDelay = (/** @type {Link} */ { from, to, direction }) =>
    direction.some(Boolean)
      ? 1
      : Math.min(
          1,
          ...scene.arcs
            .filter((arc) => arc.from === from && arc.to === to)
            .map((arc) => arc.needed),
        );
  find("#wiring", HTMLElement).hidden = !schedule.array;
  fillTable(
    "#links",
    ["link", "direction", "delay"],
    (schedule.array?.links ?? []).map((link) => {
      const direction = link.direction.some(Boolean) ? vectorText(link.direction) : "stays";
      return tableRow([ends(link), direction, signed(link.delay)], link.delay < leastDelay(link));
    }),
  );
}

/** @param {Machine["traffic"]} traffic */
function fillPorts(traffic) {
  find("#traffic", HTMLElement).hidden = traffic.length === 0;
  fillTable(
    "#ports",
    ["tensor", "", "ports", "words", "peak"],
    traffic.map(({ name, isInput, figures, ways }) =>
      tableRow([
        `${name} ${isInput ? "in" : "out"}`,
        ways,
        ...figures.map((figure) => (figure === null ? "–" : grouped(figure))),
      ]),
    ),
  );
}
