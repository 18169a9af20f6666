// The two charts against time: one with a row for each agent, and one with a row for each task.
import { choice, isOther, isPickedTask } from "./choice.js";
import { byId, classes, dot, drawKey, html, svg, ticks, tinted } from "./dom.js";

const MOST_ARROWS = 150; // beyond this, only the picked task's are drawn
const TICK_PX = 44, BESIDE_TRACK_PX = 300; // the least room for a time; the names and outcomes

const share = (time, plan) => `${(100 * time) / plan.horizon}%`;

const span = (start, end, plan) => `left:${share(start, plan)};width:${share(end - start, plan)}`;

function marks(plan, bars, meanings) {
  return bars.map(([kind, start, end, task, critical]) =>
    html("span", {
      class: classes(`mark ${kind}`, { critical, picked: isPickedTask(task) }),
      style: span(start, end, plan),
      title: task === null ? meanings[kind] : `${plan.tasks[task].name}: ${meanings[kind]}`,
      "data-task": task,
    })
  );
}

function agentRow(plan, agent, index) {
  const names = agent.labels.map(([text, start, until, task, late]) => {
    const flags = { "is-late": late, picked: isPickedTask(task) };
    const room = `--room:${share(until - start, plan)};--least:${Math.min(text.length + 1, 5)}ch`;
    const style = `left:${share(start, plan)};${room}`;
    return html(
      "span",
      { class: classes("label", flags), style, title: text, "data-task": task },
      text,
    );
  });
  const flags = { picked: index === choice.agent, faded: isOther(index) };
  return html(
    "div",
    { class: classes("row", flags), style: tinted(agent) },
    html(
      "button",
      { class: "who", title: agent.name, "data-agent": index },
      dot(agent),
      agent.name,
    ),
    html("div", { class: "track" }, marks(plan, agent.bars, plan.keys.team), names),
    html("span", { class: "outcome" }, agent.outcome),
  );
}

function taskRow(plan, index) {
  const task = plan.tasks[index];
  const flags = { picked: isPickedTask(index), faded: task.crew.every(isOther) };
  return html(
    "div",
    { class: classes("row", flags) },
    html("button", { class: "who", title: task.name, "data-task": index }, task.name),
    html("div", { class: "track" }, marks(plan, task.bars, plan.keys.order)),
    html("span", { class: classes("outcome", { "is-late": task.late }) }, task.outcome),
  );
}

function arrows(plan) {
  const rows = new Map(plan.constrained.map((task, row) => [task, row]));
  const height = (task, within) => `${(100 * (rows.get(task) + within)) / rows.size}%`;
  const links = plan.constrained.flatMap((task) => plan.tasks[task].after.map((e) => [e, task]));
  const shown = links.length > MOST_ARROWS ? links.filter((l) => l.some(isPickedTask)) : links;
  byId("arrows-hint").hidden = links.length <= MOST_ARROWS;
  return shown.map(([earlier, later]) =>
    svg("line", {
      class: classes("after", {
        faded: choice.task !== null && ![earlier, later].some(isPickedTask),
      }),
      x1: share(plan.tasks[earlier].end, plan),
      y1: height(earlier, 0.55),
      x2: share(plan.tasks[later].start, plan),
      y2: height(later, 0.3),
    })
  );
}

function drawChart(id, plan, rows, lines) {
  const stretch = 2 ** byId("stretch").valueAsNumber;
  const trackPx = byId("work").clientWidth * stretch - BESIDE_TRACK_PX;
  const times = ticks(0, plan.horizon, Math.min(Math.max(trackPx / TICK_PX, 2), 14 * stretch));
  const upright = (kind, time) =>
    svg("line", { class: kind, x1: share(time, plan), x2: share(time, plan), y2: "100%" });
  const numbers = times.map((time) =>
    html("span", { class: "tick", style: `left:${share(time, plan)}` }, time)
  );
  const axis = html(
    "div",
    { class: "row axis" },
    html("span", { class: "who" }, "Time"),
    html("div", { class: "track" }, numbers),
    html("span", { class: "outcome" }),
  );
  const overlay = svg(
    "svg",
    { class: "overlay" },
    times.map((time) => upright("grid", time)),
    plan.changes.map((time) => upright("change", time)),
    lines,
  );
  const sheet = html("div", { class: "sheet", style: `--stretch:${stretch}` }, axis, rows, overlay);
  byId(id).replaceChildren(sheet);
  drawKey(`${id}-key`, plan.keys[id]);
}

export function drawCharts(plan) {
  drawChart("team", plan, plan.agents.map((agent, index) => agentRow(plan, agent, index)), []);
  drawChart("order", plan, plan.constrained.map((task) => taskRow(plan, task)), arrows(plan));
  byId("rules").hidden = !plan.constrained.length;
}

/** Scrolls each chart, and not the page, to its picked row. */
export function revealPicked() {
  for (const chart of document.querySelectorAll(".chart")) {
    const row = chart.querySelector(".row.picked") ?? chart.querySelector(".row:has(.picked)");
    if (!row) continue;
    const top = row.offsetTop - chart.scrollTop;
    if (top < row.offsetHeight || top > chart.clientHeight - row.offsetHeight) {
      chart.scrollTop = row.offsetTop - chart.clientHeight / 2;
    }
  }
}
