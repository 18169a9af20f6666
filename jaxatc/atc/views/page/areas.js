// Areas to avoid and weather, where they are now.
import { data } from "./data.js";
import { levelText } from "./format.js";
import { SECONDS_PER_HOUR } from "./numbers.js";
import { shown } from "./state.js";
import { colours, shortened } from "./surface.js";

const DRIFT_S = 900, UNLIMITED_FT = 99_000;

function limitsText({ floor_ft, ceiling_ft }) {
  const floor = floor_ft > 0 ? `FL${levelText(floor_ft)}` : "ground";
  if (ceiling_ft < UNLIMITED_FT) return `${floor}–FL${levelText(ceiling_ft)}`;
  return floor_ft > 0 ? `${floor} and up` : "all levels";
}

/** Returns the labels that they would like. */
export function drawAreas(surface, project) {
  return data.areas.map((area, index) => {
    const { ring_nm, velocity_kt, name } = area, moves = velocity_kt.some(Boolean);
    const at = (timeS) => (placeNm) =>
      project(placeNm.map((nm, axis) => nm + velocity_kt[axis] * timeS / SECONDS_PER_HOUR));
    const colour = moves ? colours.weather : colours.area;
    const middleNm = [0, 1].map((axis) =>
      ring_nm.reduce((sum, corner) => sum + corner[axis], 0) / ring_nm.length
    );
    const [pixel, later] = [0, DRIFT_S].map((afterS) => at(shown.timeS + afterS)(middleNm));
    surface.lines([ring_nm.map(at(shown.timeS))], colour, { opacity: 0.7, fill: 0.13 });
    if (moves) {
      surface.lines([[pixel, later]], colour);
      surface.squares([pixel], 3, colour);
    }
    const lines = [shortened(name, 18), limitsText(area)].filter(Boolean);
    return { id: `area ${index}`, pixel, lines, colour, rank: 1, centred: !moves };
  });
}
