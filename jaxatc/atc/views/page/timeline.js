// The scrubber, with a lane of losses for each policy.
import { data, firstS, lastS } from "./data.js";
import { byId } from "./elements.js";
import { timeTicks } from "./format.js";
import { show, shown } from "./state.js";
import { colours, Surface } from "./surface.js";

const LANE_PX = 11, NAMES_PX = 72;

/** Both ends are kept, since runs differ in their architecture or in their seed. */
function laneName(policy) {
  const name = policy.split("/").filter(Boolean).slice(-2).join("/");
  return name.length > 11 ? `${name.slice(0, 7)}…${name.slice(-3)}` : name;
}

export class Timeline {
  constructor() {
    const [box, scrub] = [byId("timeline"), byId("scrub")];
    this.surface = new Surface(box.querySelector("canvas"));
    box.style.setProperty("--lanes", data.episodes.length);
    box.style.setProperty("--names", `${NAMES_PX}px`);
    [scrub.min, scrub.max] = [firstS, lastS];
    scrub.oninput = () => show({ timeS: Number(scrub.value) });
  }

  measure() {
    this.surface.measure();
  }

  draw() {
    byId("scrub").value = shown.timeS;
    if (!this.surface.renew()) return;
    const { surface } = this, spanPx = surface.width - NAMES_PX - 2;
    const x = (timeS) => NAMES_PX + 1 + spanPx * (timeS - firstS) / (lastS - firstS);
    data.episodes.forEach(({ policy, losses }, lane) => {
      const top = 1 + lane * LANE_PX, name = laneName(policy);
      surface.write(name, NAMES_PX - 5, top, colours.text, "right");
      surface.box([NAMES_PX, top, spanPx + 2, LANE_PX - 2], colours.raised);
      for (const { start_s, end_s } of losses) {
        const width = Math.max(x(end_s) - x(start_s), 1.5);
        surface.box([x(start_s), top, width, LANE_PX - 2], colours.loss, 0.8);
      }
    });
    const bottom = data.episodes.length * LANE_PX;
    for (const [timeS, text] of timeTicks(firstS, lastS, spanPx)) {
      surface.box([x(timeS), bottom, 1, 4], colours.faint);
      if (x(timeS) + surface.textPx(text) / 2 > surface.width) continue;
      surface.write(text, x(timeS), bottom + 5, colours.text, "center");
    }
  }
}
