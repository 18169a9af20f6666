// The top of the page: the outcome in words, and the controls that pick what is shown.
import { choice } from "./choice.js";
import { byId, dot, html } from "./dom.js";
import { table } from "./tables.js";

const MOST_BUTTONS = 24; // more agents or tasks than this are picked from a list

const option = (text, value, picked) =>
  html("option", { value, selected: picked ? "" : null }, text);

function policyTable(plans) {
  const rows = plans.map(({ score }, index) => {
    const attributes = { "data-policy": index, "aria-pressed": index === choice.policy };
    return {
      cells: {
        ...score,
        Policy: html("button", { ...attributes, title: score.Policy }, score.Policy),
      },
    };
  });
  return table(Object.keys(plans[0].score), rows, ["Late tasks", "Notes"]);
}

function list(id, prompt, entries) {
  const options = entries.map(({ name }, index) => option(name, index, index === choice[id]));
  return html("select", { id, "aria-label": prompt }, option(`${prompt}…`, "", false), options);
}

function agentPicker(agents) {
  const button = (index, ...content) =>
    html("button", { "data-agent": index ?? "", "aria-pressed": index === choice.agent }, content);
  const everyone = button(null, "Everyone");
  if (agents.length <= MOST_BUTTONS) {
    return [everyone, ...agents.map((agent, index) => button(index, dot(agent), agent.name))];
  }
  return [everyone, list("agent", "Pick one of the team", agents)];
}

function aboutTask(task) {
  const facts = Object.entries(task.cells).filter(([, text]) => text);
  const close = html("button", { "data-task": choice.task }, "Close");
  return [
    ...facts.map(([heading, text]) => html("span", {}, `${heading}: `, html("b", {}, text))),
    close,
  ];
}

export function drawHeading(sites) {
  const plans = sites[choice.site];
  const plan = plans[choice.policy];
  for (const part of ["name", "headline", "byline"]) byId(part).textContent = plan[part];
  byId("notices").replaceChildren(
    ...plan.notices.map(([kind, text]) => html("li", { class: kind }, text)),
  );
  byId("sites").hidden = sites.length === 1;
  byId("site").replaceChildren(
    ...sites.map(([{ name }], index) => option(name, index, index === choice.site)),
  );
  byId("policies").replaceChildren(...(plans.length > 1 ? [policyTable(plans)] : []));
  const finder = plan.tasks.length > MOST_BUTTONS ? [list("task", "Find a task", plan.tasks)] : [];
  byId("picker").replaceChildren(...agentPicker(plan.agents), ...finder);
  byId("about").hidden = choice.task === null;
  byId("about").replaceChildren(
    ...(choice.task === null ? [] : aboutTask(plan.tasks[choice.task])),
  );
}
