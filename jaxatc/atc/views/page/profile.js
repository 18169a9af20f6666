// Flight level against time.
import { allFlights, data, extent, firstS, lastS } from "./data.js";
import { levelText, timeTicks } from "./format.js";
import { clamp } from "./numbers.js";
import { selection, show, shown } from "./state.js";
import { colours } from "./surface.js";
import { altitudeFt } from "./traffic.js";

const AXIS_LEFT_PX = 38, AXIS_BOTTOM_PX = 14, LEVEL_GAP_PX = 15, HEADROOM_FT = 700;

export class Profile {
  constructor(surface, cursor, episode) {
    Object.assign(this, { surface, cursor, episode });
    surface.canvas.onclick = ({ offsetX }) => {
      const share = clamp((offsetX - AXIS_LEFT_PX) / this.plotPx, 0, 1);
      show({ timeS: this.fromS + share * (this.untilS - this.fromS) });
    };
  }

  get plotPx() {
    return this.surface.width - AXIS_LEFT_PX - 4;
  }

  x(timeS) {
    return AXIS_LEFT_PX + this.plotPx * (timeS - this.fromS) / (this.untilS - this.fromS);
  }

  y(ft) {
    return (this.surface.height - AXIS_BOTTOM_PX) * (this.highFt - ft) / (this.highFt - this.lowFt);
  }

  draw() {
    if (this.surface.renew(shown.flight, shown.partner)) this.drawFlights();
    this.cursor.hidden = shown.timeS < this.fromS || shown.timeS > this.untilS;
    this.cursor.style.transform = `translateX(${this.x(shown.timeS)}px)`;
  }

  drawFlights() {
    const { surface, episode: { flights, losses } } = this;
    const chosen = selection();
    // All panels get the same axes, so that they can be compared.
    const framed = data.episodes.flatMap((episode) => chosen.map((f) => episode.flights[f]));
    [this.fromS, this.untilS] = chosen.length ? extent(framed, "time_s") : [firstS, lastS];
    const [lowFt, highFt] = extent(chosen.length ? framed : allFlights, "alt_ft");
    const roomFt = HEADROOM_FT * (chosen.length ? 2 : 1);
    [this.lowFt, this.highFt] = [lowFt - roomFt, highFt + roomFt];

    const line = (track, timesS = track.time_s) =>
      timesS.map((timeS) => [this.x(timeS), this.y(altitudeFt(track, timeS))]);
    const during = ({ start_s, end_s }, track) =>
      line(track, [start_s, ...track.time_s.filter((s) => s > start_s && s < end_s), end_s]);
    const inLoss = losses
      .filter(({ a, b }) => !chosen.length || chosen.includes(a) || chosen.includes(b))
      .flatMap((loss) => [during(loss, flights[loss.a]), during(loss, flights[loss.b])]);
    const opacity = clamp((chosen.length ? 6 : 15) / flights.length, 0.12, 0.6);
    surface.lines(flights.map((track) => line(track)), colours.flying, { opacity });
    surface.lines(chosen.map((flight) => line(flights[flight])), colours.chosen, { width: 1.5 });
    surface.lines(inLoss, colours.loss, { width: 3 });
    this.drawAxes();
  }

  drawAxes() {
    const { surface } = this, { width, height } = surface, bottom = height - AXIS_BOTTOM_PX;
    surface.box([0, 0, AXIS_LEFT_PX, height], colours.panel);
    surface.box([0, bottom, width, AXIS_BOTTOM_PX], colours.panel);
    const leastFt = (this.highFt - this.lowFt) * LEVEL_GAP_PX / bottom;
    const everyFt = [1000, 2000, 5000, 10_000].find((ft) => ft >= leastFt) ?? 20_000;
    const rule = (from, to) => surface.lines([[from, to]], colours.text, { opacity: 0.12 });
    for (let ft = everyFt * Math.ceil(this.lowFt / everyFt); ft < this.highFt; ft += everyFt) {
      const y = this.y(ft);
      rule([AXIS_LEFT_PX, y], [width, y]);
      if (ft >= 0) surface.write(`FL${levelText(ft)}`, 3, Math.max(y - 4, 0), colours.text);
    }
    for (const [timeS, text] of timeTicks(this.fromS, this.untilS, this.plotPx)) {
      const x = this.x(timeS), fits = x + surface.textPx(text) / 2 < width;
      rule([x, 0], [x, bottom + 2]);
      if (fits) surface.write(text, x, bottom + 3, colours.text, "center");
    }
  }
}
