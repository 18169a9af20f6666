// The page's address keeps what is shown, so that a reload or a link comes back to it.
import { data } from "./data.js";
import { show, shown, watch } from "./state.js";

const WRITE_EVERY_MS = 400; // browsers refuse a flood of changes

function addressNow() {
  const { timeS, speed, flight, partner, view, tab, labels } = shown;
  const parts = { t: timeS, speed, flight, partner, tab, labels: Number(labels), ...view };
  const short = (value) => typeof value === "number" ? Number(value.toFixed(3)) : value;
  const given = Object.entries(parts).filter(([, value]) => value !== null);
  return `#${new URLSearchParams(given.map(([name, value]) => [name, short(value)]))}`;
}

/** Anyone may have typed it, so what makes no sense is left out. */
function readAddress() {
  const parts = new URLSearchParams(location.hash.slice(1));
  const number = (name) => Number.parseFloat(parts.get(name));
  const flightOf = (name) => number(name) in data.callsigns ? number(name) : null;
  const offered = (selector, name) =>
    [...document.querySelectorAll(selector)].some(({ value }) => value === parts.get(name));
  const view = { eastNm: number("eastNm"), northNm: number("northNm"), pxPerNm: number("pxPerNm") };
  show({
    timeS: Number.isFinite(number("t")) ? number("t") : shown.timeS,
    speed: offered("#speed option", "speed") ? number("speed") : shown.speed,
    tab: offered(".tab", "tab") ? parts.get("tab") : shown.tab,
    flight: flightOf("flight"),
    partner: flightOf("flight") === null ? null : flightOf("partner"),
    view: Object.values(view).every(Number.isFinite) && view.pxPerNm > 0 ? view : null,
    labels: number("labels") !== 0,
  });
}

export function keepInAddress() {
  if (location.protocol === "about:") return; // a notebook's frame has no address
  readAddress();
  let written = addressNow(), resting = false;
  function writeAddress() {
    if (resting || written === addressNow()) return;
    [written, resting] = [addressNow(), true];
    history.replaceState(null, "", written);
    setTimeout(() => {
      resting = false;
      writeAddress();
    }, WRITE_EVERY_MS);
  }
  watch(writeAddress);
  addEventListener("hashchange", readAddress);
}
