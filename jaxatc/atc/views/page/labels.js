// Finds each label a place that covers no other label and no aircraft.
import { clamp } from "./numbers.js";
import { colours } from "./surface.js";

const CELL_PX = 3, LINE_PX = 11, SYMBOL_PX = 10;
const DIRECTIONS = [[1, -1], [1, 1], [-1, -1], [-1, 1], [1, 0], [-1, 0], [0, -1], [0, 1]];
// Each is a direction and a gap in pixels. Only a label that matters goes far for a place.
const spotsAt = (gaps) => gaps.flatMap((gapPx) => DIRECTIONS.map((to) => [...to, gapPx]));
const NEAR_SPOTS = spotsAt([9, 20, 32]),
  ALL_SPOTS = spotsAt([9, 20, 32, 50, 70]),
  ON_TOP = [0, 0, 0];

/** The cells of a radar that are taken. Boxes are [left, top, width, height]. */
class Occupancy {
  constructor({ width, height }) {
    [this.width, this.height] = [width, height];
    this.columns = Math.ceil(width / CELL_PX) + 1;
    this.taken = new Uint8Array(this.columns * (Math.ceil(height / CELL_PX) + 1));
  }

  /** Whether a test holds for any row of a box, as a range of cells. */
  someRow([left, top, width, height], test) {
    const cell = (px, most) => Math.floor(clamp(px, 0, most) / CELL_PX);
    const [first, last] = [cell(left, this.width), cell(left + width, this.width)];
    for (let row = cell(top, this.height); row <= cell(top + height, this.height); row++) {
      if (test(row * this.columns + first, row * this.columns + last + 1)) return true;
    }
    return false;
  }

  take(box) {
    this.someRow(box, (from, until) => void this.taken.fill(1, from, until));
  }

  isFree(box) {
    const [left, top, width, height] = box;
    if (left < 0 || top < 0 || left + width > this.width || top + height > this.height) {
      return false;
    }
    return !this.someRow(box, (from, until) => {
      while (from < until && !this.taken[from]) from++;
      return from < until;
    });
  }
}

export class Labels {
  constructor(surface) {
    this.surface = surface;
    this.placed = new Map(); // by id: the `spot` and the `box` of the last frame
  }

  /**
   * Each of `wanted` has an `id`, a `pixel`, `lines`, a `colour` and a `rank`: 0 matters most.
   * They keep clear of the pixels of `symbols`, and of the boxes in `reserved`.
   */
  draw(wanted, symbols, reserved) {
    const occupancy = new Occupancy(this.surface), placed = new Map();
    for (const box of reserved) occupancy.take(box);
    for (const [x, y] of symbols) {
      occupancy.take([x - SYMBOL_PX / 2, y - SYMBOL_PX / 2, SYMBOL_PX, SYMBOL_PX]);
    }
    for (const label of wanted.toSorted((one, another) => one.rank - another.rank)) {
      const place = this.placeFor(label, occupancy);
      if (!place) continue;
      occupancy.take(place.box);
      placed.set(label.id, place);
    }
    this.placed = placed;
    const drawn = wanted.filter(({ id }) => placed.has(id));
    for (const label of drawn) this.lead(label);
    for (const label of drawn) this.print(label);
  }

  /** A label stays where it was if it can, so that it does not flicker. */
  placeFor({ id, pixel: [x, y], lines, rank, centred }, occupancy) {
    const width = Math.max(...lines.map((line) => this.surface.textPx(line))) + 2;
    const height = LINE_PX * lines.length;
    const boxAt = ([right, down, gapPx]) => [
      x + right * gapPx + (right - 1) * width / 2,
      y + down * gapPx + (down - 1) * height / 2,
      width,
      height,
    ];
    const spots = rank ? NEAR_SPOTS : ALL_SPOTS, last = this.placed.get(id)?.spot;
    const favourites = [centred && ON_TOP, NEAR_SPOTS.includes(last) && last].filter(Boolean);
    const fits = (spot) => occupancy.isFree(boxAt(spot));
    const spot = favourites.find(fits) ?? spots.find(fits);
    return spot && { spot, box: boxAt(spot) };
  }

  lead({ id, pixel: [x, y] }) {
    const [left, top, width, height] = this.placed.get(id).box;
    const end = [clamp(x, left, left + width), clamp(y, top, top + height)];
    this.surface.lines([[[x, y], end]], colours.text, { opacity: 0.55 });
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
