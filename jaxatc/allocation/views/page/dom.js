// Making elements. Children are appended as nodes or as text, so a name is never read as markup.

export const byId = (id) => document.getElementById(id);

/** The names whose values are true, as one class attribute. */
export const classes = (always, flags) =>
  [always, ...Object.keys(flags).filter((name) => flags[name])].join(" ");

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== null && value !== undefined) element.setAttribute(name, value);
  }
  for (const child of children.flat()) element.append(child);
  return element;
}

export const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const tinted = (agent) => `--own:${agent.colour}`;

export const dot = (agent) => html("span", { class: "dot", style: tinted(agent) });

export function drawKey(id, meanings) {
  const entry = ([kind, text]) => html("li", {}, html("span", { class: `mark ${kind}` }), text);
  byId(id).replaceChildren(...Object.entries(meanings).map(entry));
}

/** About `count` round numbers from `low` to `high`. */
export function ticks(low, high, count) {
  const rough = (high - low) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / step);
  const length = Math.floor(high / step) - first + 1;
  return Array.from({ length }, (_, index) => Number(((first + index) * step).toPrecision(12)));
}
