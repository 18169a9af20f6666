"use strict";
// Text from the data reaches the page only through textContent and fillText.
const data = JSON.parse(document.getElementById("data").textContent);
const COLOURS = { flying: "#6fd3a6", loss: "#ff4d4d", chosen: "#ffd24d", area: "#e0a458",
  grid: "#22303f", text: "#8fa1b4" };
const TRAIL_STEPS = 10, LOG_LINES = 60, CLICK_PX = 18, MOST_LABELLED = 150;
const [play, scrub, clock, speed, labels] =
  ["play", "scrub", "clock", "speed", "labels"].map((id) => document.getElementById(id));

function extent(column) {
  const range = [Infinity, -Infinity];
  for (const episode of data.episodes) {
    for (const value of episode[column]) {
      range[0] = Math.min(range[0], value);
      range[1] = Math.max(range[1], value);
    }
  }
  return range;
}

const [easts, norths, altitudes, times] = ["east_nm", "north_nm", "alt_ft", "time_s"].map(extent);
const wholeSector = () => ({ east: (easts[0] + easts[1]) / 2, north: (norths[0] + norths[1]) / 2, zoom: 1 });
const shown = { time: times[0], chosen: null, playing: false, view: wholeSector() };

const pad = (value, digits) => String(value).padStart(digits, "0");
const level = (ft) => pad(Math.round(ft / 100), 3);
const clockText = (s) =>
  `${Math.floor(s / 3600)}:${pad(Math.floor(s / 60) % 60, 2)}:${pad(Math.floor(s) % 60, 2)}`;

/** A 2D context in CSS pixels, cleared. */
function fresh(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "10px ui-monospace, monospace";
  return { pen, width, height };
}

function line(pen, points, colour, opacity = 1, width = 1) {
  Object.assign(pen, { strokeStyle: colour, globalAlpha: opacity, lineWidth: width });
  pen.beginPath();
  for (const point of points) pen.lineTo(...point);
  pen.stroke();
  Object.assign(pen, { globalAlpha: 1, lineWidth: 1 });
}

function write(pen, text, x, y, colour) {
  pen.fillStyle = colour;
  pen.fillText(text, x, y, 90);
}

function fill(list, items) {
  list.replaceChildren(...items.map(([text, percent]) => {
    const item = document.createElement("li");
    item.textContent = text;
    if (percent !== undefined) item.style.setProperty("--weight", `${percent}%`);
    return item;
  }));
}

class Panel {
  constructor(episode) {
    this.episode = episode;
    this.tracks = data.callsigns.map(() => []); // the rows of each flight
    episode.flight.forEach((flight, row) => this.tracks[flight].push(row));
    this.losses = episode.los_s.flatMap((seconds, row) => (seconds > 0 ? [row] : []));

    const section = document.getElementById("panel").content.firstElementChild.cloneNode(true);
    document.querySelector("main").append(section);
    this.part = (name) => section.querySelector(name);
    const m = episode.metrics;
    this.part("h2").textContent = episode.policy;
    this.part(".score").textContent =
      `Losses of separation: ${m.los_events}. Arrived: ${m.arrived} of ${m.flights}. ` +
      `Instructions a flight: ${m.instructions_per_flight.toFixed(1)}.`;
    this.listen(this.part(".radar"));
  }

  listen(radar) {
    let dragged = 0;
    radar.onpointerdown = () => { dragged = 0; };
    radar.onpointermove = (event) => {
      if (!event.buttons) return;
      dragged += Math.hypot(event.movementX, event.movementY);
      shown.view.east -= event.movementX / this.pxPerNm();
      shown.view.north += event.movementY / this.pxPerNm();
      draw();
    };
    radar.onclick = (event) => {
      if (dragged > 4) return;
      const off = (a) => Math.hypot(a.at[0] - event.offsetX, a.at[1] - event.offsetY);
      const [nearest] = this.aircraft().filter((a) => off(a) < CLICK_PX).sort((a, b) => off(a) - off(b));
      shown.chosen = nearest ? nearest.flight : null;
      draw();
    };
    radar.ondblclick = () => { shown.view = wholeSector(); draw(); };
    radar.onwheel = (event) => {
      event.preventDefault();
      shown.view.zoom = Math.min(Math.max(shown.view.zoom * 1.002 ** -event.deltaY, 0.5), 100);
      draw();
    };
  }

  pxPerNm() {
    const { clientWidth, clientHeight } = this.part(".radar"), margin = 4 * data.separation_nm;
    return shown.view.zoom * Math.min(
      clientWidth / (easts[1] - easts[0] + margin), clientHeight / (norths[1] - norths[0] + margin));
  }

  projection() {
    const { clientWidth, clientHeight } = this.part(".radar"), scale = this.pxPerNm();
    return (east, north) => [
      clientWidth / 2 + scale * (east - shown.view.east),
      clientHeight / 2 - scale * (north - shown.view.north),
    ];
  }

  /** Those airborne now, each between two of its rows. */
  aircraft() {
    const e = this.episode, project = this.projection();
    return this.tracks.flatMap((track, flight) => {
      const steps = (shown.time - e.time_s[track[0]]) / data.step_s, index = Math.floor(steps);
      if (!(index >= 0 && index + 1 < track.length)) return [];
      const row = track[index];
      const now = (column) => column[row] + (steps - index) * (column[track[index + 1]] - column[row]);
      const at = project(now(e.east_nm), now(e.north_nm));
      const past = track.slice(Math.max(index - TRAIL_STEPS, 0), index + 1);
      const trail = [...past.map((r) => project(e.east_nm[r], e.north_nm[r])), at];
      const colour = COLOURS[e.los_s[row] > 0 ? "loss" : flight === shown.chosen ? "chosen" : "flying"];
      return [{ flight, row, at, trail, colour, altitude: now(e.alt_ft) }];
    });
  }

  /** What the chosen aircraft observes, with the most attention first. */
  observed(aircraft) {
    const e = this.episode, own = aircraft.find((a) => a.flight === shown.chosen);
    const others = (own ? e.neighbours[own.row] : []).flatMap((flight, k) => {
      const other = aircraft.find((a) => a.flight === flight);
      return other ? [{ ...other, percent: e.attention_percent?.[own.row][k] }] : [];
    });
    return { own, others: others.sort((a, b) => (b.percent ?? 0) - (a.percent ?? 0)) };
  }

  draw() {
    const aircraft = this.aircraft(), observed = this.observed(aircraft);
    this.drawRadar(aircraft, observed);
    this.drawProfile();
    this.list(observed);
  }

  drawRadar(aircraft, { own, others }) {
    const { pen, height } = fresh(this.part(".radar")), e = this.episode, scale = this.pxPerNm();
    const barNm = 10 ** Math.floor(Math.log10(150 / scale));
    line(pen, [[10, height - 10], [10 + barNm * scale, height - 10]], COLOURS.text);
    write(pen, `${barNm} NM`, 10, height - 15, COLOURS.text);
    const project = this.projection(), closed = (ring) => [...ring, ring[0]];
    if (data.sector_nm) line(pen, closed(data.sector_nm).map((p) => project(...p)), COLOURS.text, 0.6);
    for (const { ring_nm, velocity_kt } of data.areas) {
      const [east, north] = velocity_kt.map((kt) => (kt * shown.time) / 3600);
      line(pen, closed(ring_nm).map(([x, y]) => project(x + east, y + north)), COLOURS.area, 0.7);
      pen.fillStyle = COLOURS.area + "26";
      pen.fill();
    }
    if (own) {
      pen.setLineDash([3, 4]);
      const track = this.tracks[own.flight][0], entry = [e.east_nm[track], e.north_nm[track]];
      line(pen, [entry, ...data.waypoints_nm[own.flight]].map((p) => project(...p)), COLOURS.text);
      pen.setLineDash([]);
    }
    for (const { at, percent = 5 } of others) {
      line(pen, [own.at, at], COLOURS.chosen, 0.25 + percent / 130, 0.5 + percent / 20);
    }
    for (const { flight, row, at: [x, y], trail, colour, altitude } of aircraft) {
      line(pen, trail, colour, 0.35);
      pen.beginPath();
      pen.arc(x, y, (scale * data.separation_nm) / 2, 0, 2 * Math.PI);
      pen.stroke();
      pen.fillStyle = colour;
      if (colour === COLOURS.loss) pen.fill();
      pen.fillRect(x - 1.5, y - 1.5, 3, 3);
      const crowded = aircraft.length > MOST_LABELLED * shown.view.zoom ** 2;
      if (flight !== shown.chosen && (!labels.checked || crowded)) continue;
      const cleared = e.cleared_level_ft[row], left = x + (scale * data.separation_nm) / 2 + 2;
      const change = Math.abs(cleared - altitude) < 50 ? "" : (cleared > altitude ? "↑" : "↓") + level(cleared);
      const knots = flight === shown.chosen ? ` ${e.ground_speed_kt[row]}kt` : "";
      write(pen, data.callsigns[flight], left, y - 2, colour);
      write(pen, level(altitude) + change + knots, left, y + 8, COLOURS.text);
    }
  }

  /** Flight level against time. It changes only with the chosen aircraft, so it is kept. */
  drawProfile() {
    const canvas = this.part(".profile"), { pen, width, height } = fresh(canvas), e = this.episode;
    const [low, high] = [altitudes[0] - 500, altitudes[1] + 500];
    const x = (time) => 40 + ((width - 46) * (time - times[0])) / (times[1] - times[0]);
    const y = (ft) => height - (height * (ft - low)) / (high - low);
    const point = (row) => [x(e.time_s[row]), y(e.alt_ft[row])];
    const key = [width, devicePixelRatio, shown.chosen].join();
    if (this.profile?.key !== key) {
      const every = 1000 * Math.ceil((high - low) / 8000);
      for (let ft = every * Math.ceil(low / every); ft < high; ft += every) {
        line(pen, [[40, y(ft)], [width, y(ft)]], COLOURS.grid);
        write(pen, `FL${level(ft)}`, 4, y(ft) + 3, COLOURS.text);
      }
      for (const track of this.tracks) line(pen, track.map(point), COLOURS.flying, 0.3);
      if (shown.chosen !== null) line(pen, this.tracks[shown.chosen].map(point), COLOURS.chosen, 1, 2);
      pen.fillStyle = COLOURS.loss;
      for (const [left, top] of this.losses.map(point)) pen.fillRect(left - 1.5, top - 1.5, 3, 3);
      this.profile = { key, picture: pen.getImageData(0, 0, canvas.width, canvas.height) };
    }
    pen.putImageData(this.profile.picture, 0, 0);
    line(pen, [[x(shown.time), 0], [x(shown.time), height]], "#ffffff", 0.7);
  }

  list({ own, others }) {
    const e = this.episode;
    const given = e.instructions.filter(([row]) =>
      e.time_s[row] <= shown.time && (shown.chosen === null || e.flight[row] === shown.chosen));
    fill(this.part(".log"), given.slice(-LOG_LINES).reverse().map(([row, words]) =>
      [`${clockText(e.time_s[row])} ${data.callsigns[e.flight[row]]} ${words}`]));
    const heading = e.attention_percent ? "Attention of" : "Observed by";
    this.part(".observer").textContent = own ? `${heading} ${data.callsigns[own.flight]}` : "Click an aircraft";
    fill(this.part(".observed"), others.map(({ flight, percent }) =>
      [(percent === undefined ? "" : `${String(percent).padStart(3)}% `) + data.callsigns[flight], percent]));
  }
}

function draw() {
  scrub.value = shown.time;
  clock.textContent = clockText(shown.time);
  play.textContent = shown.playing ? "Pause" : "Play";
  for (const panel of panels) panel.draw();
}

let pendingFrame;
function animate(lastMs) {
  pendingFrame = requestAnimationFrame((nowMs) => {
    shown.time = Math.min(shown.time + (speed.value * Math.max(nowMs - lastMs, 0)) / 1000, times[1]);
    shown.playing = shown.time < times[1];
    draw();
    if (shown.playing) animate(nowMs);
  });
}

document.title = document.querySelector("h1").textContent = data.title;
const panels = data.episodes.map((episode) => new Panel(episode));
[scrub.min, scrub.max] = times;
scrub.oninput = () => { shown.time = Number(scrub.value); draw(); };
labels.onchange = window.onresize = draw;
play.onclick = () => {
  cancelAnimationFrame(pendingFrame);
  shown.playing = !shown.playing;
  if (shown.time >= times[1]) shown.time = times[0];
  if (shown.playing) animate(performance.now());
  draw();
};
draw();
