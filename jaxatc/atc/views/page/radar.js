// Draws the traffic of one episode.
import { drawAreas } from "./areas.js";
import { data } from "./data.js";
import { levelsText, nmText, wholeText } from "./format.js";
import { Labels } from "./labels.js";
import { shown } from "./state.js";
import { colours, shortened } from "./surface.js";
import { entryS, gapBetween, positionNm, straightOnNm } from "./traffic.js";

const TRAIL_S = [15, 30, 45, 60, 75, 90], VECTOR_S = 60, REACH_PX = 16;
const LEAST_RING_PX = 5, LEAST_DETAIL_PX = 1.8; // of a ring's radius; less would be a smudge
const MOST_CLEAR_PX = 36; // labels keep off the ring of a selected aircraft, up to this size

const isChosen = ({ flight }) => flight === shown.flight || flight === shown.partner;
const colourOf = (aircraft) =>
  aircraft.inLoss ? colours.loss : isChosen(aircraft) ? colours.chosen : colours.flying;

export class Radar {
  constructor(surface, camera) {
    Object.assign(this, { surface, camera, labels: new Labels(surface), visible: [] });
  }

  /** The flight whose symbol is nearest to a pixel, or whose label is under it, or null. */
  flightAt([x, y]) {
    const offPx = ({ pixel }) => Math.hypot(pixel[0] - x, pixel[1] - y);
    const [nearest] = this.visible.filter((a) => offPx(a) < REACH_PX)
      .sort((one, another) => offPx(one) - offPx(another));
    const labelled = () =>
      this.visible.find(({ flight }) => {
        const [left, top, width, height] = this.labels.placed.get(flight)?.box ?? [];
        return x >= left && x <= left + width && y >= top && y <= top + height;
      });
    return (nearest ?? labelled())?.flight ?? null;
  }

  /** Returns how many aircraft in view found no room for a label, clear of the boxes `taken`. */
  draw(situation, taken) {
    const { surface, camera } = this, project = camera.projection();
    const ringPx = camera.view.pxPerNm * data.separation_nm / 2;
    const airborne = [...situation.airborne.values()];
    for (const aircraft of airborne) aircraft.pixel = project(aircraft.placeNm);
    this.visible = airborne.filter(({ pixel }) => camera.holds(pixel));

    surface.clear();
    const areaLabels = drawAreas(surface, project).filter(({ pixel }) => camera.holds(pixel));
    if (situation.own) this.drawSelection(situation, project);
    const near = airborne.filter(({ pixel }) => camera.holds(pixel, 5 * ringPx));
    for (const colour of [colours.flying, colours.chosen, colours.loss]) {
      this.drawAircraft(near.filter((a) => colourOf(a) === colour), colour, project, ringPx);
    }
    const links = situation.pairsInLoss.map((pair) => pair.map(({ pixel }) => pixel));
    surface.lines(links, colours.loss, { width: 1.5 });
    surface.rings(near.filter(isChosen).map(({ pixel }) => pixel), 6, colours.chosen);
    return this.drawLabels(situation, shown.labels ? areaLabels : [], ringPx, taken);
  }

  drawAircraft(group, colour, project, ringPx) {
    const { surface } = this, pixels = group.map(({ pixel }) => pixel);
    const ahead = ({ track }) => project(straightOnNm(track, shown.timeS, VECTOR_S));
    const trail = ({ track }) =>
      TRAIL_S.map((agoS) => shown.timeS - agoS).filter((timeS) => timeS >= entryS(track))
        .map((timeS) => project(positionNm(track, timeS)));
    const detailed = ringPx >= LEAST_DETAIL_PX;
    if (detailed) {
      surface.squares(group.flatMap(trail), ringPx > 15 ? 2.5 : 1.5, colour, 0.5);
      surface.lines(group.map((a) => [a.pixel, ahead(a)]), colour, { opacity: 0.75 });
    }
    if (ringPx >= LEAST_RING_PX) {
      surface.rings(pixels, ringPx, colour, colour === colours.flying ? 0.25 : 0.7);
    }
    surface.squares(pixels, detailed ? 5 : 3, colour);
  }

  drawSelection({ own, partner, neighbours }, project) {
    const { surface } = this, entryNm = positionNm(own.track, entryS(own.track));
    const route = [entryNm, ...data.waypoints_nm[own.flight]].map(project);
    surface.lines([route], colours.chosen, { dash: [7, 5], opacity: 0.55 });
    surface.rings(route.slice(1), 3, colours.chosen);
    if (partner) return surface.lines([[own.pixel, partner.pixel]], colours.chosen);
    for (const { other, percent = 5 } of neighbours) {
      const style = { opacity: 0.25 + percent / 140, width: 0.7 + percent / 30 };
      surface.lines([[own.pixel, other.pixel]], colours.chosen, style);
    }
  }

  drawLabels({ own, partner, neighbours }, areaLabels, ringPx, taken) {
    const observed = new Set(neighbours.map(({ other }) => other));
    const asked = (a) => isChosen(a) || a.flight === shown.pointedAt;
    const rank = (a) => asked(a) ? 0 : a.inLoss ? 2 : observed.has(a) ? 3 : 4;
    const labelled = this.visible.filter((a) => shown.labels || asked(a));
    const wanted = labelled.map((aircraft) => ({
      id: aircraft.flight,
      pixel: aircraft.pixel,
      lines: [
        shortened(data.callsigns[aircraft.flight], 12),
        levelsText(aircraft) + (isChosen(aircraft) ? ` ${aircraft.speedKt} kt` : ""),
      ],
      colour: colourOf(aircraft),
      rank: rank(aircraft),
      shuns: (aircraft === own ? partner : aircraft === partner ? own : null)?.pixel,
    }));
    const measure = own && partner ? [measureLabel(own, partner)] : [];
    const { width } = this.surface;
    // The count of hidden labels, and the buttons.
    const corners = [[0, 0, 190, 16], [width - 90, 0, 90, 30]];
    const clearPx = Math.min(ringPx, MOST_CLEAR_PX);
    const rings = this.visible.filter(isChosen)
      .map(({ pixel: [x, y] }) => [x - clearPx, y - clearPx, 2 * clearPx, 2 * clearPx]);
    this.labels.draw(
      [...measure, ...wanted, ...areaLabels],
      this.visible.map(({ pixel }) => pixel),
      [...taken, ...corners, ...rings],
    );
    return wanted.filter(({ id }) => !this.labels.placed.has(id)).length;
  }
}

function measureLabel(own, partner) {
  const { nm, aboveFt } = gapBetween(own, partner);
  return {
    id: "measure",
    pixel: own.pixel.map((px, axis) => (px + partner.pixel[axis]) / 2),
    lines: [`${nmText(nm)} NM`, `${wholeText(Math.abs(aboveFt))} ft`],
    colour: colours.bright,
    rank: 0,
  };
}
