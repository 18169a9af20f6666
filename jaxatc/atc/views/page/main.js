// Puts the page together.
import { keepInAddress } from "./address.js";
import { data } from "./data.js";
import { byId, setText } from "./elements.js";
import { bearingText, counted } from "./format.js";
import { listenToKeys } from "./keyboard.js";
import { RAD_PER_DEG } from "./numbers.js";
import { Panel } from "./panel.js";
import { setUpPlayback } from "./playback.js";
import { setUpSearch } from "./search.js";
import { show, shown, watch } from "./state.js";
import { Timeline } from "./timeline.js";

// From these widths on, a panel shows all its lists: under the radar, or beside it.
const COLUMNS_PX = 900, SIDE_PX = 980;

function factsText() {
  const [eastKt, northKt] = data.wind_kt, windKt = Math.round(Math.hypot(eastKt, northKt));
  const from = bearingText(Math.atan2(eastKt, northKt) / RAD_PER_DEG + 180);
  return [
    counted(data.callsigns.length, "flight"),
    `a decision every ${data.step_s} s`,
    windKt && `wind from ${from} at ${windKt} kt`,
  ].filter(Boolean).join(" · ");
}

const board = document.querySelector("main");
const panels = data.episodes.map((episode) => new Panel(episode, board));
const views = [new Timeline(), ...panels];

function layOut() {
  const widthPx = panels[0].section.clientWidth;
  board.dataset.layout = widthPx >= SIDE_PX ? "side" : widthPx >= COLUMNS_PX ? "columns" : "tabs";
  for (const view of views) view.measure();
  show();
}

setText(byId("facts"), factsText());
byId("labels").onchange = ({ target }) => show({ labels: target.checked });
watch(() => {
  byId("labels").checked = shown.labels;
  for (const view of views) view.draw();
});
setUpPlayback();
setUpSearch(panels[0].camera);
listenToKeys();
layOut();
keepInAddress();
const resizing = new ResizeObserver(layOut);
for (const element of [board, byId("timeline")]) resizing.observe(element);
