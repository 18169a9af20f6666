// What the reader has picked. The address keeps it, so a link can open one agent's timetable.

export const choice = { site: 0, policy: 0, agent: null, task: null };

export function readChoice(sites) {
  const given = new URLSearchParams(location.hash.slice(1));
  const index = (name, list) => {
    const value = Number.parseInt(given.get(name), 10);
    return value in list ? value : null;
  };
  choice.site = index("site", sites) ?? 0;
  choice.policy = index("policy", sites[choice.site]) ?? 0;
  const plan = sites[choice.site][choice.policy];
  choice.agent = index("agent", plan.agents);
  choice.task = index("task", plan.tasks);
}

export function choose(changes) {
  Object.assign(choice, changes);
  // A notebook's frame has no address of its own.
  if (location.protocol === "about:") return;
  const picked = Object.entries(choice).filter(([, value]) => value !== null);
  history.replaceState(null, "", `#${new URLSearchParams(picked)}`);
}

/** Whether some other agent is picked. */
export const isOther = (agent) => choice.agent !== null && choice.agent !== agent;

export const isPickedTask = (task) => task !== null && task === choice.task;
