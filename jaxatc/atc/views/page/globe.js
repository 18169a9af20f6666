// A place on the plane as coordinates.
import { data } from "./data.js";
import { RAD_PER_DEG } from "./numbers.js";

const EARTH_RADIUS_NM = 6371000 / 1852;

/** The inverse of the azimuthal equidistant projection, in degrees. */
function latLon([eastNm, northNm]) {
  const { sin, cos, asin, atan2, hypot } = Math;
  const arc = hypot(eastNm, northNm) / EARTH_RADIUS_NM, course = atan2(eastNm, northNm);
  const middle = data.middle_deg.lat * RAD_PER_DEG;
  const lat = asin(sin(middle) * cos(arc) + cos(middle) * sin(arc) * cos(course));
  const east = atan2(sin(course) * sin(arc) * cos(middle), cos(arc) - sin(middle) * sin(lat));
  return [lat / RAD_PER_DEG, (data.middle_deg.lon + east / RAD_PER_DEG + 540) % 360 - 180];
}

export function placeText(placeNm) {
  const sided = (value, digits, unit, sides) =>
    Math.abs(value).toFixed(digits) + unit + sides[Number(value < 0)];
  if (!data.middle_deg) {
    return `${sided(placeNm[0], 1, " NM ", "EW")}, ${sided(placeNm[1], 1, " NM ", "NS")}`;
  }
  const [lat, lon] = latLon(placeNm);
  return `${sided(lat, 3, "°", "NS")} ${sided(lon, 3, "°", "EW")}`;
}
