// One policy's column of the page.
import { Camera } from "./camera.js";
import { byId, setText } from "./elements.js";
import { counted, wholeText } from "./format.js";
import { listenToPointer } from "./gestures.js";
import { drawGround } from "./ground.js";
import { InstructionLog } from "./instruction_log.js";
import { LossList } from "./loss_list.js";
import { NeighbourList } from "./neighbour_list.js";
import { Profile } from "./profile.js";
import { Radar } from "./radar.js";
import { show, shown } from "./state.js";
import { Surface } from "./surface.js";
import { situationOf } from "./traffic.js";

export class Panel {
  constructor(episode, parent) {
    const section = parent.appendChild(byId("panel").content.firstElementChild.cloneNode(true));
    const found = {}, part = (selector) => found[selector] ??= section.querySelector(selector);
    Object.assign(this, { episode, section, part, tabs: section.querySelectorAll(".tab") });
    this.surfaces = [".ground", ".radar", ".profile"].map((name) => new Surface(part(name)));
    const [ground, radar, profile] = this.surfaces;
    this.ground = ground;
    this.camera = new Camera(radar);
    this.radar = new Radar(radar, this.camera);
    this.profile = new Profile(profile, part(".cursor"), episode);
    this.lists = [
      new LossList(part, episode, this.camera),
      new NeighbourList(part, episode),
      new InstructionLog(part, episode),
    ];
    listenToPointer(part, this.radar);
    for (const tab of this.tabs) tab.onclick = () => show({ tab: tab.value });
    this.writeHeading();
  }

  writeHeading() {
    const { part, episode: { policy, about, losses, metrics } } = this;
    setText(part("h2"), policy);
    setText(part(".about"), about);
    setText(part(".score b"), counted(losses.length, "loss", "losses"));
    part(".score b").className = losses.length ? "loss" : "flying";
    const arrived = `${wholeText(metrics.arrived)}/${wholeText(metrics.flights)} arrived`;
    const said = `${metrics.instructions_per_flight.toFixed(1)} instructions each`;
    setText(part(".score span"), ` · ${arrived} · ${said}`);
  }

  measure() {
    for (const surface of this.surfaces) surface.measure();
  }

  draw() {
    if (!(this.ground.width > 0)) return; // as in a notebook's folded cell
    const situation = situationOf(this.episode, shown);
    if (this.ground.renew(shown.view)) this.groundTexts = drawGround(this.ground, this.camera);
    const left = this.radar.draw(situation, this.groundTexts);
    setText(this.part(".unlabelled"), left ? `${counted(left, "label")} hidden: zoom in` : "");
    this.profile.draw();
    for (const list of this.lists) list.draw(situation);
    for (const tab of this.tabs) {
      for (const element of [tab, tab.nextElementSibling]) {
        element.classList.toggle("open", tab.value === shown.tab);
      }
    }
  }
}
