// Finds each label a place that covers no other label and no aircraft.
import { clamp } from "./numbers.js";
import { colours } from "./surface.js";

const CELL_PX = 3, LINE_PX = 11, SYMBOL_PX = 10;
const DIRECTIONS = [[1, -1], [1, 1], [-1, -1], [-1, 1], [1, 0], [-1, 0], [0, -1], [0, 1]];
const spotsAt = (gaps) =>
  gaps.flatMap((gapPx) => DIRECTIONS.map(([right, down]) => ({ right, down, gapPx })));
// Only a label of the first rank goes far for a place.
const NEAR_SPOTS = spotsAt([9, 20, 32]), ALL_SPOTS = [...NEAR_SPOTS, ...spotsAt([50, 70])];
const ON_TOP = { right: 0, down: 0, gapPx: 0 };

const cellOf = (px) => Math.floor(px / CELL_PX);

/** The cells of a radar that are taken. */
class Occupancy {
  constructor({ width, height }) {
    [this.width, this.height] = [width, height];
    this.columns = cellOf(width) + 1;
    this.taken = new Uint8Array(this.columns * (cellOf(height) + 1));
  }

  take(left, top, width, height) {
    const first = cellOf(Math.max(left, 0)), last = cellOf(Math.min(left + width, this.width));
    if (first > last) return;
    for (let row = cellOf(Math.max(top, 0)); row <= cellOf(top + height); row++) {
      this.taken.fill(1, row * this.columns + first, row * this.columns + last + 1);
    }
  }

  /** A crowded frame asks this thousands of times, so it allocates nothing. */
  isFree(left, top, width, height) {
    const right = left + width, bottom = top + height;
    if (left < 0 || top < 0 || right > this.width || bottom > this.height) return false;
    const { taken, columns } = this, first = cellOf(left), last = cellOf(right);
    for (let row = cellOf(top); row <= cellOf(bottom); row++) {
      for (let cell = first; cell <= last; cell++) if (taken[row * columns + cell]) return false;
    }
    return true;
  }
}

export class Labels {
  constructor(surface) {
    this.surface = surface;
    this.placed = new Map(); // by id: the `spot` and the `box` of the last frame
  }

  /**
   * Each of `wanted` has an `id`, a `pixel`, `lines`, a `colour` and a `rank`: 0 matters most.
   * One may name a pixel that it `shuns`, so that the labels of a pair do not cross.
   * They keep clear of the pixels of `symbols`, and of the boxes in `reserved`.
   */
  draw(wanted, symbols, reserved) {
    const occupancy = new Occupancy(this.surface), placed = new Map();
    for (const box of reserved) occupancy.take(...box);
    for (const [x, y] of symbols) {
      occupancy.take(x - SYMBOL_PX / 2, y - SYMBOL_PX / 2, SYMBOL_PX, SYMBOL_PX);
    }
    for (const label of wanted.toSorted((one, another) => one.rank - another.rank)) {
      const place = this.placeFor(label, occupancy);
      if (!place) continue;
      occupancy.take(...place.box);
      placed.set(label.id, place);
    }
    this.placed = placed;
    const drawn = wanted.filter(({ id }) => placed.has(id));
    this.surface.lines(drawn.map((label) => this.leader(label)), colours.text, { opacity: 0.55 });
    for (const label of drawn) this.print(label);
  }

  /** A label stays where it was if it can, so that it does not flicker. */
  placeFor({ id, pixel: [x, y], lines, rank, centred, shuns }, occupancy) {
    const width = Math.max(...lines.map((line) => this.surface.textPx(line))) + 2;
    const height = LINE_PX * lines.length;
    const left = ({ right, gapPx }) => x + right * gapPx + (right - 1) * width / 2;
    const top = ({ down, gapPx }) => y + down * gapPx + (down - 1) * height / 2;
    const leansAway = ({ right, down }) => right * (x - shuns[0]) + down * (y - shuns[1]) >= 0;
    const fits = (spot) => occupancy.isFree(left(spot), top(spot), width, height);
    const suits = shuns ? (spot) => leansAway(spot) && fits(spot) : fits;
    const last = this.placed.get(id)?.spot;
    const favourite = centred ? ON_TOP : NEAR_SPOTS.includes(last) && last;
    const spots = rank ? NEAR_SPOTS : ALL_SPOTS;
    const best = favourite && suits(favourite) ? favourite : spots.find(suits);
    const spot = best ?? (shuns && spots.find(fits));
    return spot && { spot, box: [left(spot), top(spot), width, height] };
  }

  leader({ id, pixel: [x, y] }) {
    const [left, top, width, height] = this.placed.get(id).box;
    return [[x, y], [clamp(x, left, left + width), clamp(y, top, top + height)]];
  }

  print({ id, lines, colour, rank }) {
    const { box } = this.placed.get(id);
    this.surface.box(box, colours.panel, rank ? 0.6 : 0.85);
    lines.forEach((line, index) => {
      const ink = index && rank ? colours.text : colour;
      this.surface.write(line, box[0] + 1, box[1] + 1 + index * LINE_PX, ink);
    });
  }
}
