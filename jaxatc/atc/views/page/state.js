// What is shown. All panels share it, and it changes only through `show`.
import { firstS, lastS } from "./data.js";
import { clamp } from "./numbers.js";

export const shown = {
  timeS: firstS,
  playing: false,
  speed: 30,
  flight: null, // the selected one
  partner: null, // a second, to which the distance is measured
  pointedAt: null, // the flight under the pointer
  view: null, // { eastNm, northNm, pxPerNm }, or null for everything
  labels: true,
  tab: "losses",
};
const watchers = [];

export const selection = () => [shown.flight, shown.partner].filter((flight) => flight !== null);
export const watch = (watcher) => watchers.push(watcher);

export function show(changes = {}) {
  Object.assign(shown, changes);
  shown.timeS = clamp(shown.timeS, firstS, lastS);
  for (const watcher of watchers) watcher();
}
