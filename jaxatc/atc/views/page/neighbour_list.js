// The selected aircraft, and how far it is from each of those that it observes.
import { data } from "./data.js";
import { choosableRow, setChildren, setText } from "./elements.js";
import { aboveText, bearingText, clockText, levelsText, nmText } from "./format.js";
import { show, shown } from "./state.js";
import { entryS, exitS } from "./traffic.js";

export class NeighbourList {
  constructor(part, { flights }) {
    Object.assign(this, { part, flights, rows: new Map() });
    this.attends = flights[0].attention_percent !== null;
    part(".attention").hidden = !this.attends;
  }

  describe(own, neighbours) {
    if (shown.flight === null) return "Click an aircraft, or find its callsign.";
    const callsign = data.callsigns[shown.flight], track = this.flights[shown.flight];
    if (shown.timeS < entryS(track)) return `${callsign} enters at ${clockText(entryS(track))}.`;
    if (!own) return `${callsign} left at ${clockText(exitS(track))}.`;
    return [
      callsign,
      data.types?.[own.flight],
      `FL${levelsText(own)}`,
      `${own.speedKt} kt`,
      `track ${bearingText(track.track_deg[own.decision])}`,
      !neighbours.length && "no neighbours",
    ].filter(Boolean).join(" · ");
  }

  rowOf(flight) {
    if (!this.rows.has(flight)) {
      const measure = () => show({ partner: shown.partner === flight ? null : flight });
      const blanks = Array(this.attends ? 3 : 2).fill("");
      this.rows.set(flight, choosableRow([data.callsigns[flight], ...blanks], measure));
    }
    return this.rows.get(flight);
  }

  draw({ own, neighbours, pairsInLoss }) {
    const rows = neighbours.map(({ other, nm, aboveFt, percent }) => {
      const row = this.rowOf(other.flight);
      setText(row.cells[1], nmText(nm));
      setText(row.cells[2], aboveText(aboveFt));
      if (this.attends) {
        setText(row.cells[3], `${percent}%`);
        row.style.setProperty("--weight", `${percent}%`);
      }
      row.classList.toggle("loss", pairsInLoss.some((p) => p.includes(own) && p.includes(other)));
      row.classList.toggle("picked", other.flight === shown.partner);
      return row;
    });
    setChildren(this.part(".observed tbody"), rows);
    setText(this.part(".observed .note"), this.describe(own, neighbours));
    this.part(".observed table").hidden = !rows.length;
  }
}
