// Playing, pausing, stepping and the clock.
import { data, firstS, lastS } from "./data.js";
import { byId, setText } from "./elements.js";
import { clockText, dateText, isUtc } from "./format.js";
import { show, shown, watch } from "./state.js";

const LONGEST_FRAME_MS = 250; // a tab that was hidden goes on from where it was

export function togglePlaying() {
  const again = !shown.playing && shown.timeS >= lastS;
  show({ playing: !shown.playing, timeS: again ? firstS : shown.timeS });
}

/** To the next decision (1) or the one before (-1). */
export function stepBy(direction) {
  const steps = shown.timeS / data.step_s + direction * 1e-3;
  const next = direction > 0 ? Math.ceil(steps) : Math.floor(steps);
  show({ timeS: Number((next * data.step_s).toFixed(3)), playing: false });
}

export function setUpPlayback() {
  let pending = null, lastMs = null;
  function advance(nowMs) {
    const elapsedMs = Math.min(nowMs - (lastMs ?? nowMs), LONGEST_FRAME_MS);
    const timeS = shown.timeS + shown.speed * elapsedMs / 1000;
    [pending, lastMs] = [null, nowMs];
    show({ timeS, playing: timeS < lastS });
  }
  watch(() => {
    if (shown.playing) pending ??= requestAnimationFrame(advance);
    else {
      cancelAnimationFrame(pending);
      pending = lastMs = null;
    }
    setText(byId("play"), shown.playing ? "Pause" : "Play");
    setText(byId("clock"), clockText(shown.timeS));
    setText(byId("zone"), isUtc ? `${dateText(shown.timeS)} UTC` : "since the start");
    if (Number(byId("speed").value) !== shown.speed) byId("speed").value = shown.speed;
  });
  byId("play").onclick = togglePlaying;
  byId("back").onclick = () => stepBy(-1);
  byId("forward").onclick = () => stepBy(1);
  byId("speed").onchange = ({ target }) => show({ speed: Number(target.value) });
}
