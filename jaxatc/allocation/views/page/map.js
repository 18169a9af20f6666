// The map of the routes, which can be zoomed and dragged.
import { choice, isOther } from "./choice.js";
import { byId, classes, drawKey, svg, ticks, tinted } from "./dom.js";
import { placeLabels } from "./labels.js";
import { SHAPES, spot } from "./places.js";

const MARGIN = 42;
const MOST_ZOOM = 256;
const CROWDED_LEGS = 200;
const CROWDED_PLACES = 150;
const camera = { zoom: 1, x: 0, y: 0 }; // the shift is in pixels

/** Between the site and the screen, with one scale for both axes and y upwards. */
function projection(plan, width, height) {
  const [across, up] = [0, 1].map((axis) => {
    const values = plan.places.map(([, point]) => point[axis]);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    return { middle: (low + high) / 2, size: high - low };
  });
  const fit = Math.min((width - 2 * MARGIN) / across.size, (height - 2 * MARGIN) / up.size);
  const scale = camera.zoom * (Number.isFinite(fit) ? fit : MARGIN);
  const [x0, y0] = [width / 2 + camera.x, height / 2 + camera.y];
  return {
    toScreen: ([x, y]) => [x0 + (x - across.middle) * scale, y0 - (y - up.middle) * scale],
    toSite: ([x, y]) => [across.middle + (x - x0) / scale, up.middle - (y - y0) / scale],
  };
}

function coordinates({ toScreen, toSite }, width, height) {
  const [[left, bottom], [right, top]] = [toSite([20, height - 20]), toSite([width - 10, 10])];
  const line = (ends, at, value) => [
    svg("line", { class: "grid", ...ends }),
    svg("text", { class: "coordinate", ...at }, value),
  ];
  return [
    ...ticks(left, right, 7).flatMap((value) => {
      const [x] = toScreen([value, 0]);
      return line({ x1: x, x2: x, y2: height }, { x: x + 2, y: height - 4 }, value);
    }),
    ...ticks(bottom, top, 7).flatMap((value) => {
      const [, y] = toScreen([0, value]);
      return line({ y1: y, y2: y, x2: width }, { x: 3, y: y - 2 }, value);
    }),
  ];
}

function route(plan, index, toScreen) {
  const agent = plan.agents[index];
  const picked = index === choice.agent;
  // Agents who travel together are drawn a little apart, or only one would show.
  const turn = (2 * Math.PI * index) / plan.agents.length;
  const shift = picked ? null : `translate(${4 * Math.cos(turn)} ${4 * Math.sin(turn)})`;
  const legs = agent.legs.flatMap(([points, homeward]) => {
    const [[x1, y1], [x2, y2]] = points.map(toScreen);
    const line = svg("line", { class: homeward ? "homeward" : null, x1, y1, x2, y2 });
    if (Math.hypot(x2 - x1, y2 - y1) < 22) return line;
    const degrees = (Math.atan2(y2 - y1, x2 - x1) * 180) / Math.PI;
    const [x, y] = [x1 + 0.6 * (x2 - x1), y1 + 0.6 * (y2 - y1)];
    const transform = `translate(${x} ${y}) rotate(${degrees})`;
    return [line, svg("path", { class: "direction", d: "M4 0-4 3v-6z", transform })];
  });
  const look = classes("route", { picked, faded: isOther(index) });
  return svg("g", { class: look, style: tinted(agent), transform: shift }, legs);
}

export function drawMap(plan) {
  const map = byId("map");
  const { width, height } = map.getBoundingClientRect();
  if (width <= 2 * MARGIN) return; // as in a notebook's hidden cell
  const view = projection(plan, width, height);
  const order = [...plan.agents.keys()].sort((a, b) => isOther(b) - isOther(a));
  const isDense = plan.places.length / camera.zoom ** 2 > CROWDED_PLACES;
  const spots = plan.places.map((place) => spot(plan, place, view.toScreen, isDense));
  const inSight = ({ x, y }) => x > 0 && x < width && y > 0 && y < height;
  const named = spots.filter((each) => !each.faded && inSight(each));
  named.sort((a, b) => b.picked - a.picked || b.late - a.late);
  const names = placeLabels(named, width, height);
  byId("names-hint").hidden = names.length === named.length;
  const crowded = plan.agents.flatMap((agent) => agent.legs).length > CROWDED_LEGS;
  map.classList.toggle("crowded", crowded);
  map.setAttribute("viewBox", `0 0 ${width} ${height}`);
  map.replaceChildren(
    ...coordinates(view, width, height),
    ...order.map((index) => route(plan, index, view.toScreen)),
    ...Object.keys(SHAPES).flatMap((kind) =>
      spots.filter((each) => each.kind === kind).map((each) => each.mark)
    ),
    ...names,
  );
  drawKey("map-key", plan.keys.map);
}

export function resetMap() {
  Object.assign(camera, { zoom: 1, x: 0, y: 0 });
}

export function steerMap(redraw) {
  const zoomBy = (wanted) => {
    const factor = Math.min(Math.max(camera.zoom * wanted, 1), MOST_ZOOM) / camera.zoom;
    for (const key of Object.keys(camera)) camera[key] *= factor;
    redraw();
  };
  byId("zoom-in").addEventListener("click", () => zoomBy(2));
  byId("zoom-out").addEventListener("click", () => zoomBy(0.5));
  byId("zoom-all").addEventListener("click", () => {
    resetMap();
    redraw();
  });
  byId("map").addEventListener("pointermove", (event) => {
    if (event.buttons !== 1 || camera.zoom === 1) return;
    camera.x += event.movementX;
    camera.y += event.movementY;
    redraw();
  });
  new ResizeObserver(redraw).observe(byId("map"));
}
