// Reads the plans, draws them, and answers the reader.
import { drawCharts, revealPicked } from "./charts.js";
import { choice, choose, readChoice } from "./choice.js";
import { byId } from "./dom.js";
import { drawHeading } from "./heading.js";
import { drawMap, resetMap, steerMap } from "./map.js";
import { drawTables } from "./tables.js";

const data = JSON.parse(byId("data").textContent);
const current = () => data.sites[choice.site][choice.policy];

function draw() {
  document.body.classList.toggle("one-picked", choice.agent !== null);
  drawHeading(data.sites);
  drawCharts(current());
  drawTables(current(), data.headings);
  drawMap(current());
  revealPicked();
}

/** Drawing replaces the control that was used, so the keyboard is handed to its successor. */
function pick(changes, control) {
  choose(changes);
  draw();
  // The agent's timetable is at the top.
  if (Number.isInteger(changes.agent)) scrollTo(0, Math.min(scrollY, byId("summary").offsetHeight));
  document.querySelector(control)?.focus({ preventScroll: true });
}

function readAddress() {
  readChoice(data.sites);
  draw();
}

document.addEventListener("click", ({ target }) => {
  const control = target.closest("[data-agent], [data-task], [data-policy]");
  if (!control) return;
  const [[name, text]] = Object.entries(control.dataset);
  const value = text === "" ? null : Number(text);
  const again = name !== "policy" && choice[name] === value;
  const successor = `#${control.parentElement.closest("[id]").id} [data-${name}="${text}"]`;
  pick({ [name]: again ? null : value }, successor);
});
document.addEventListener("change", ({ target: { id, value } }) => {
  if (id === "agent" || id === "task") {
    pick({ [id]: value === "" ? null : Number(value) }, `#${id}`);
  }
  if (id === "site") {
    resetMap();
    pick({ site: Number(value), agent: null, task: null }, "#site");
  }
});
document.addEventListener("keydown", ({ key }) => {
  if (key === "Escape") pick({ agent: null, task: null }, "#picker button");
});
byId("stretch").addEventListener("input", () => drawCharts(current()));
window.addEventListener("resize", () => drawCharts(current()));
window.addEventListener("hashchange", readAddress);
steerMap(() => drawMap(current()));
readAddress();
