// The instructions so far, the latest first: to all flights, or to the selected ones.
import { data } from "./data.js";
import { choosableRow, setChildren, setText } from "./elements.js";
import { clockText, wholeText } from "./format.js";
import { selection, show, shown } from "./state.js";

const FIRST_LINES = 100; // thousands would slow the playing, so the rest are a click away

export class InstructionLog {
  constructor(part, { instructions }) {
    Object.assign(this, { part, instructions, rows: new Map(), mostLines: FIRST_LINES });
    part(".more").onclick = () => {
      this.mostLines = this.mostLines === Infinity ? FIRST_LINES : Infinity;
      show();
    };
  }

  rowOf(instruction) {
    if (!this.rows.has(instruction)) {
      const [timeS, flight, words] = instruction;
      const texts = [clockText(timeS), data.callsigns[flight], words.replaceAll(" deg", "°")];
      const choose = () => show({ timeS, flight, partner: null, playing: false });
      this.rows.set(instruction, choosableRow(texts, choose));
    }
    return this.rows.get(instruction);
  }

  draw() {
    const { part, instructions, mostLines } = this;
    const count = instructions.findLastIndex(([timeS]) => timeS <= shown.timeS) + 1;
    const key = [count, shown.flight, shown.partner, mostLines].join();
    if (key === this.drawnFor) return;
    this.drawnFor = key;

    const chosen = selection();
    const given = instructions.slice(0, count)
      .filter(([, flight]) => !chosen.length || chosen.includes(flight));
    setChildren(part(".log tbody"), given.slice(-mostLines).reverse().map((i) => this.rowOf(i)));
    const whom = chosen.map((flight) => data.callsigns[flight]).join(" or ");
    const only = whom && `Only those to ${whom} are listed.`;
    setText(part(".log .note"), given.length ? only : `None so far${whom && ` to ${whom}`}.`);
    setText(part(".tab[value=log]"), `Instructions (${wholeText(given.length)})`);
    const earlier = given.length - mostLines;
    const offer = earlier > 0 ? `${wholeText(earlier)} earlier` : `only the last ${FIRST_LINES}`;
    setText(part(".more"), `Show ${offer}`);
    part(".more").hidden = given.length <= FIRST_LINES;
  }
}
