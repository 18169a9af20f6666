// The marks on the map, as the reader's choice shows them.
import { choice, isOther, isPickedTask } from "./choice.js";
import { classes, svg, tinted } from "./dom.js";

/** From the bottom up: a task lies over a home, so that it can be clicked. */
export const SHAPES = {
  finish: "M0-6 6 0 0 6-6 0z",
  start: "M-5-5h10v10h-10z",
  task: "M-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0",
  failed: "M-5-5 5 5M5-5-5 5",
};

/** A picked agent's tasks are numbered in its order. */
function taskPlace(plan, members, label) {
  const stops = plan.agents[choice.agent]?.stops.filter((stop) => stop.task !== null) ?? [];
  const order = [...new Set(stops.map((stop) => stop.task))];
  const visits = order.filter((task) => members.includes(task));
  const numbered = visits.map((task) => `${order.indexOf(task) + 1}. ${plan.tasks[task].name}`);
  const picked = members.some(isPickedTask);
  return {
    label: numbered.join(", ") || label,
    names: members.map((task) => plan.tasks[task].name),
    task: visits[0] ?? members[0],
    picked,
    faded: choice.agent !== null && !visits.length && !picked,
  };
}

function agentPlace(plan, members, label, kind) {
  const isOwn = members.includes(choice.agent);
  const only = members.length === 1 ? members[0] : null;
  return {
    label: isOwn ? kind : label,
    names: members.map((agent) => plan.agents[agent].name),
    owner: plan.agents[isOwn ? choice.agent : only],
    picked: false,
    faded: members.every(isOther),
  };
}

/** On a crowded map, the marks that need no attention are small. */
export function spot(plan, [kind, point, members, wholeLabel, late], toScreen, isCrowded) {
  const [x, y] = toScreen(point);
  const describe = kind === "task" ? taskPlace : agentPlace;
  const { label, names, task, owner, picked, faded } = describe(plan, members, wholeLabel, kind);
  const look = classes(kind, { "is-late": late, picked, faded });
  const stands = picked || late || (choice.agent !== null && !faded);
  const attributes = {
    class: `place ${look}`,
    d: SHAPES[kind],
    transform: `translate(${x} ${y}) scale(${isCrowded && !stands ? 0.5 : 1})`,
    style: owner && tinted(owner),
    "data-task": task,
  };
  const mark = svg("path", attributes, svg("title", {}, names.join(", ")));
  return { kind, x, y, label, look, mark, faded, picked, late };
}
