// The traffic of one episode at one moment.
import { data } from "./data.js";
import { between, clamp } from "./numbers.js";

const INSTANT_S = 0.01;

export const entryS = (track) => track.time_s[0];
export const exitS = (track) => track.time_s.at(-1);
export const isAirborne = (track, timeS) => entryS(track) <= timeS && timeS <= exitS(track);
export const isUnderWay = (loss, timeS) => loss.start_s <= timeS && timeS <= loss.end_s;

export function positionNm(track, timeS) {
  const legs = (timeS - entryS(track)) / data.leg_s;
  return [between(track.east_nm, legs), between(track.north_nm, legs)];
}

/** Where it would be after a time, if it kept to its present leg. */
export function straightOnNm(track, timeS, afterS) {
  const nowNm = positionNm(track, timeS), soonNm = positionNm(track, timeS + INSTANT_S);
  return nowNm.map((nm, axis) => nm + (soonNm[axis] - nm) * afterS / INSTANT_S);
}

export function altitudeFt({ time_s, alt_ft }, timeS) {
  const corner = clamp(time_s.findLastIndex((s) => s <= timeS), 0, time_s.length - 2);
  const share = (timeS - time_s[corner]) / (time_s[corner + 1] - time_s[corner]);
  return between(alt_ft, corner + share);
}

/** How far one aircraft is from another. */
export function gapBetween(own, other) {
  const [eastNm, northNm] = other.placeNm.map((nm, axis) => nm - own.placeNm[axis]);
  return { nm: Math.hypot(eastNm, northNm), aboveFt: other.altFt - own.altFt };
}

function aircraftAt(track, flight, timeS) {
  const steps = Math.floor((timeS - entryS(track)) / data.step_s + 1e-3); // times are rounded
  const decision = Math.min(steps, track.neighbours.length - 1);
  return {
    flight,
    track,
    decision,
    placeNm: positionNm(track, timeS),
    pixel: null, // the radar fills it in
    altFt: altitudeFt(track, timeS),
    clearedFt: track.cleared_level_ft[decision],
    speedKt: track.ground_speed_kt[decision],
    inLoss: false,
  };
}

/** What an aircraft observed at its last decision, the nearest first. */
function neighboursOf(own, airborne) {
  const { neighbours, attention_percent } = own.track;
  return neighbours[own.decision].flatMap((flight, k) => {
    const other = airborne.get(flight), percent = attention_percent?.[own.decision][k];
    return other ? [{ other, percent, ...gapBetween(own, other) }] : [];
  }).sort((one, another) => one.nm - another.nm);
}

export function situationOf(episode, { timeS, flight, partner }) {
  const airborne = new Map();
  episode.flights.forEach((track, index) => {
    if (isAirborne(track, timeS)) airborne.set(index, aircraftAt(track, index, timeS));
  });
  const pairsInLoss = episode.losses.filter((loss) => isUnderWay(loss, timeS))
    .map(({ a, b }) => [airborne.get(a), airborne.get(b)]);
  for (const aircraft of pairsInLoss.flat()) aircraft.inLoss = true;
  const own = airborne.get(flight), neighbours = own ? neighboursOf(own, airborne) : [];
  return { airborne, pairsInLoss, own, partner: airborne.get(partner), neighbours };
}
