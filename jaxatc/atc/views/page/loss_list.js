// Every loss of one episode. Choosing one goes to its closest moment and its place.
import { data } from "./data.js";
import { choosableRow, setText } from "./elements.js";
import { clockText, nmText, wholeText } from "./format.js";
import { selection, show, shown } from "./state.js";
import { isUnderWay, positionNm } from "./traffic.js";

export class LossList {
  constructor(part, { losses, flights }, camera) {
    [this.losses, this.marks] = [losses, []];
    this.rows = losses.map(({ a, b, start_s, end_s, closest_s, closest_nm, vertical_ft }) => {
      const pair = `${data.callsigns[a]} ${data.callsigns[b]}`;
      const figures = [nmText(closest_nm), wholeText(vertical_ft)];
      const row = choosableRow([pair, clockText(start_s), clockText(end_s), ...figures], () => {
        const [one, other] = [a, b].map((flight) => positionNm(flights[flight], closest_s));
        const view = camera.closeUp(one.map((nm, axis) => (nm + other[axis]) / 2));
        show({ timeS: closest_s, playing: false, flight: a, partner: b, view });
      });
      row.title = `Lasts ${(end_s - start_s).toFixed(1)} s. Closest at ${clockText(closest_s)}.`;
      part(".losses tbody").append(row);
      return row;
    });
    setText(part(".tab[value=losses]"), `Losses (${wholeText(losses.length)})`);
    setText(part(".losses .note"), losses.length ? "" : "Separation was never lost.");
    part(".losses table").hidden = !losses.length;
  }

  draw() {
    const chosen = selection();
    this.losses.forEach((loss, index) => {
      const theirs = chosen.length > 0 && chosen.every((f) => f === loss.a || f === loss.b);
      const marks = (isUnderWay(loss, shown.timeS) ? "loss " : "") + (theirs ? "picked" : "");
      if (marks !== this.marks[index]) this.rows[index].className = this.marks[index] = marks;
    });
  }
}
