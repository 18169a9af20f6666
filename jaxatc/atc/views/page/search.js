// Finding a flight by its callsign, and letting go of it.
import { data } from "./data.js";
import { byId, setText } from "./elements.js";
import { selection, show, shown, watch } from "./state.js";
import { entryS, isAirborne, positionNm } from "./traffic.js";

export const clearSelection = () => show({ flight: null, partner: null });

/** Those with just this callsign or, failing that, with it as a part. */
function flightsCalled(text) {
  const where = (test) => data.callsigns.flatMap((name, i) => test(name.toUpperCase()) ? [i] : []);
  const exact = where((name) => name === text);
  return exact.length ? exact : where((name) => name.includes(text));
}

/** The moment and the view change only if they would not show it. */
function goToFlight(flight, camera) {
  const tracks = data.episodes.map((episode) => episode.flights[flight]);
  const track = tracks.find((each) => isAirborne(each, shown.timeS)) ?? tracks[0];
  const timeS = isAirborne(track, shown.timeS) ? shown.timeS : entryS(track);
  const placeNm = positionNm(track, timeS);
  const view = camera.holds(camera.projection()(placeNm)) ? shown.view : camera.placing(placeNm);
  show({ flight, partner: null, timeS, view, tab: "observed" });
}

export function setUpSearch(camera) {
  const [box, found, chosen] = ["search", "found", "chosen"].map(byId);
  for (const name of new Set(data.callsigns.toSorted())) {
    byId("callsigns").append(new Option("", name));
  }
  function find() {
    const text = box.value.trim().toUpperCase();
    if (!text) return;
    const flights = flightsCalled(text);
    if (!flights.length) return setText(found, "No such callsign");
    const next = (flights.indexOf(shown.flight) + 1) % flights.length; // Enter again goes on
    setText(found, flights.length > 1 ? `${next + 1} of ${flights.length}` : "");
    goToFlight(flights[next], camera);
  }
  box.onkeydown = ({ key }) => {
    if (key === "Enter") find();
    if (key === "Escape") {
      clearSelection();
      box.blur(); // so that the other keys work again
    }
  };
  box.oninput = ({ inputType }) => {
    setText(found, "");
    if (!inputType || inputType === "insertReplacementText") find(); // picked from the list
  };
  chosen.onclick = clearSelection;
  watch(() => {
    const names = selection().map((flight) => data.callsigns[flight]);
    chosen.hidden = !names.length;
    setText(chosen, `× ${names.join(" and ")}`);
  });
}
