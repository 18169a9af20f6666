// The timetables, the list of tasks, and the chain that sets the makespan.
import { choice, isPickedTask } from "./choice.js";
import { byId, classes, dot, html } from "./dom.js";

const WORDS = new Set(["Task", "With", "Who", "Notes", "Must follow", "What happens", "Policy"]);

/** Each row has `cells` by heading. A column of `optional` is left out if it would be empty. */
export function table(headings, rows, optional = []) {
  const shown = headings.filter((h) => !optional.includes(h) || rows.some((row) => row.cells[h]));
  const cell = (tag, heading, content) =>
    html(tag, { class: WORDS.has(heading) ? null : "number" }, content ?? "");
  const line = ({ cells, task = null, kind = "", late = false }) =>
    html(
      "tr",
      { class: classes(kind, { picked: isPickedTask(task), "is-late": late }), "data-task": task },
      shown.map((heading) => cell("td", heading, cells[heading])),
    );
  const head = html("tr", {}, shown.map((heading) => cell("th", heading, heading)));
  return html("table", {}, html("thead", {}, head), html("tbody", {}, rows.map(line)));
}

function timetable(plan, headings, agent) {
  const isLate = (stop) => stop.kind === "work" && plan.tasks[stop.task].late;
  const rows = agent.stops.map((stop) => ({ ...stop, late: isLate(stop) }));
  return html(
    "div",
    { class: "timetable" },
    html("h3", {}, dot(agent), agent.name),
    html("p", { class: "hint" }, agent.totals),
    rows.length ? table(headings, rows) : [],
  );
}

export function drawTables(plan, headings) {
  const own = plan.agents[choice.agent];
  const each = (agents) => agents.map((agent) => timetable(plan, headings.timetable, agent));
  byId("own").replaceChildren(...each(own ? [own] : []));
  byId("timetables").replaceChildren(...each(own ? [] : plan.agents));
  byId("everyone").hidden = Boolean(own);
  const tasks = plan.byStart.map((task) => ({ ...plan.tasks[task], task }));
  byId("tasks").replaceChildren(table(headings.tasks, tasks, headings.tasks));
  byId("chain").replaceChildren(table(headings.chain, plan.chain));
}
