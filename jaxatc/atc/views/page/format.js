// Times, levels and distances as text.
import { data } from "./data.js";
import { SECONDS_PER_HOUR } from "./numbers.js";

const TICKS_S = [15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400];
const TICK_PX = 64;
const grouped = new Intl.NumberFormat("en").format;

export const isUtc = data.start_utc_s !== null;
export const padded = (value, digits) => String(value).padStart(digits, "0");
export const wholeText = (value) => grouped(Math.round(value));
export const counted = (count, one, many = `${one}s`) =>
  `${grouped(count)} ${count === 1 ? one : many}`;
export const levelText = (ft) => padded(Math.round(ft / 100), 3);
export const bearingText = (deg) => `${padded((Math.round(deg) + 359) % 360 + 1, 3)}°`;
export const nmText = (nm) => nm.toFixed(nm < 10 ? 2 : 1);
export const aboveText = (ft) =>
  ["−", "", "+"][Math.sign(Math.round(ft)) + 1] + wholeText(Math.abs(ft));

const isoText = (timeS) => new Date(Math.round(1000 * (data.start_utc_s + timeS))).toISOString();
export const dateText = (timeS) => isoText(timeS).slice(0, 10);

/** UTC if the traffic has a date, and otherwise the time since its start. */
export function clockText(timeS) {
  const text = isoText(timeS).slice(11, 19);
  return isUtc ? text : Math.floor(timeS / SECONDS_PER_HOUR) + text.slice(2);
}

/** Round moments for an axis, each as [seconds, text]. */
export function timeTicks(fromS, untilS, widthPx) {
  const leastS = (untilS - fromS) * TICK_PX / Math.max(widthPx, TICK_PX);
  const dayS = TICKS_S.at(-1), zeroS = data.start_utc_s ?? 0;
  const everyS = TICKS_S.find((s) => s >= leastS) ?? dayS * Math.ceil(leastS / dayS);
  const ticks = [];
  for (let s = everyS * Math.ceil((zeroS + fromS) / everyS) - zeroS; s <= untilS; s += everyS) {
    const text = clockText(s).slice(0, isUtc && everyS >= 60 ? 5 : undefined);
    ticks.push([s, isUtc && everyS >= dayS ? dateText(s).slice(5) : text]);
  }
  return ticks;
}

/** Such as 318↑330: the level now, and the cleared one if that differs. */
export function levelsText({ altFt, clearedFt }) {
  if (Math.abs(clearedFt - altFt) < 50) return levelText(altFt);
  return levelText(altFt) + (clearedFt > altFt ? "↑" : "↓") + levelText(clearedFt);
}
