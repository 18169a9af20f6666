// Between nautical miles and the pixels of a radar.
import { allFlights, data, extent } from "./data.js";
import { clamp } from "./numbers.js";
import { shown } from "./state.js";

const MOST_PX_PER_NM = 200, LEAST_ZOOM = 0.4, CLOSE_UP_NM = 36;
const corners = (data.sector_nm ?? []).map(([x, y]) => ({ east_nm: [x], north_nm: [y] }));
const [westNm, eastNm] = extent([...allFlights, ...corners], "east_nm");
const [southNm, northNm] = extent([...allFlights, ...corners], "north_nm");

export class Camera {
  /** `size` has the radar's current `width` and `height`. */
  constructor(size) {
    this.size = size;
  }

  get everything() {
    const { width, height } = this.size, marginNm = 4 * data.separation_nm;
    const pxPerNm = Math.min(
      width / (eastNm - westNm + marginNm),
      height / (northNm - southNm + marginNm),
    );
    return { eastNm: (westNm + eastNm) / 2, northNm: (southNm + northNm) / 2, pxPerNm };
  }

  get view() {
    return shown.view ?? this.everything;
  }

  /** A function from a place to its pixel. */
  projection() {
    const { view, size: { width, height } } = this;
    return (placeNm) => [
      width / 2 + view.pxPerNm * (placeNm[0] - view.eastNm),
      height / 2 - view.pxPerNm * (placeNm[1] - view.northNm),
    ];
  }

  placeAt([x, y]) {
    const { view, size: { width, height } } = this;
    return [
      view.eastNm + (x - width / 2) / view.pxPerNm,
      view.northNm - (y - height / 2) / view.pxPerNm,
    ];
  }

  holds([x, y], marginPx = 0) {
    const { width, height } = this.size;
    return x >= -marginPx && x <= width + marginPx && y >= -marginPx && y <= height + marginPx;
  }

  /** The view that has a place under a pixel, by default the middle one. */
  placing(placeNm, pixel = this.middle, pxPerNm = this.view.pxPerNm) {
    return {
      eastNm: placeNm[0] - (pixel[0] - this.middle[0]) / pxPerNm,
      northNm: placeNm[1] + (pixel[1] - this.middle[1]) / pxPerNm,
      pxPerNm,
    };
  }

  get middle() {
    return [this.size.width / 2, this.size.height / 2];
  }

  zoomed(factor, pixel = this.middle) {
    const least = LEAST_ZOOM * this.everything.pxPerNm;
    const pxPerNm = clamp(factor * this.view.pxPerNm, least, MOST_PX_PER_NM);
    return this.placing(this.placeAt(pixel), pixel, pxPerNm);
  }

  closeUp(placeNm) {
    const { width, height } = this.size;
    return this.placing(placeNm, this.middle, Math.min(width, height) / CLOSE_UP_NM);
  }
}
