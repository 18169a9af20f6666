// What lies still under the traffic: the grid, coasts, borders, the sector and the scale.
import { data } from "./data.js";
import { colours } from "./surface.js";

const SCALE_PX = 90, LEAST_NAME_GAP_PX = 44;

/** Where a line passes a value of one axis, as the value of the other. */
function crossing(points, axis, value) {
  const index = points.findIndex((p, i) =>
    i > 0 && (p[axis] > value) !== (points[i - 1][axis] > value)
  );
  if (index < 0) return NaN;
  const [from, to] = [points[index - 1], points[index]];
  const share = (value - from[axis]) / (to[axis] - from[axis]);
  return from[1 - axis] + share * (to[1 - axis] - from[1 - axis]);
}

function drawGrid(surface, project) {
  const { width, height } = surface, named = [];
  for (const { name, line_nm } of data.grid) {
    const points = line_nm.map(project);
    surface.lines([points], colours.grid);
    const [x, y] = [crossing(points, 1, height), crossing(points, 0, 0)];
    const clearOfScale = x > SCALE_PX + 20 && x < width - 30;
    const at = clearOfScale ? [x + 3, height - 12] : y > 30 && y < height - 30 && [3, y - 11];
    const near = (other) => Math.hypot(other[0] - at[0], other[1] - at[1]) < LEAST_NAME_GAP_PX;
    if (!at || named.some(near)) continue;
    named.push([...at, surface.textPx(name), 10]);
    surface.write(name, ...at, colours.faint);
  }
  return named;
}

function drawScale(surface, pxPerNm) {
  const mostNm = SCALE_PX / pxPerNm, decadeNm = 10 ** Math.floor(Math.log10(mostNm));
  const lengthNm = decadeNm * [5, 2, 1].find((factor) => factor * decadeNm <= mostNm);
  const [right, y] = [8 + lengthNm * pxPerNm, surface.height - 7];
  const box = [0, y - 16, Math.max(right + 6, 56), 24];
  surface.box(box, colours.panel, 0.8);
  surface.lines([[[8, y - 4], [8, y], [right, y], [right, y - 4]]], colours.text);
  surface.write(`${Number(lengthNm.toPrecision(1))} NM`, 12, y - 14, colours.text);
  return box;
}

/** Returns the boxes of its texts. */
export function drawGround(surface, camera) {
  const project = camera.projection(), projected = (lines) => lines.map((l) => l.map(project));
  const names = drawGrid(surface, project);
  surface.lines(projected(data.borders_nm), colours.border, { dash: [4, 2] });
  surface.lines(projected(data.coasts_nm), colours.coast);
  if (data.sector_nm) {
    surface.lines(projected([data.sector_nm]), colours.bright, { opacity: 0.55, fill: 0.04 });
  }
  return [...names, drawScale(surface, camera.view.pxPerNm)];
}
