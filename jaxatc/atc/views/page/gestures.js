// The pointer on a radar: select, pan, zoom and read coordinates.
import { setText } from "./elements.js";
import { placeText } from "./globe.js";
import { show, shown } from "./state.js";

const DRAG_PX = 4, BUTTON_ZOOM = 1.6, ZOOM_PER_PX = 1.002, PX_PER_WHEEL_LINE = 30;

/** `part` finds an element of the radar's panel. */
export function listenToPointer(part, radar) {
  const { camera, surface: { canvas } } = radar;
  const pixelOf = (event) => {
    const { left, top } = canvas.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  };
  let grip = null;

  canvas.onpointerdown = (event) => {
    const pixel = pixelOf(event);
    // The aircraft may have flown on by the time that the button comes up.
    grip = { pixel, placeNm: camera.placeAt(pixel), flight: radar.flightAt(pixel), dragged: false };
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    const pixel = pixelOf(event), pointedAt = radar.flightAt(pixel);
    if (grip && event.buttons) {
      grip.dragged ||= Math.hypot(pixel[0] - grip.pixel[0], pixel[1] - grip.pixel[1]) > DRAG_PX;
      if (grip.dragged) show({ view: camera.placing(grip.placeNm, pixel) });
    } else if (pointedAt !== shown.pointedAt) show({ pointedAt });
    setText(part(".pointer"), placeText(camera.placeAt(pixel)));
  };
  canvas.onpointerup = () => {
    const clicked = grip && !grip.dragged && grip.flight !== null;
    if (clicked) show({ flight: grip.flight, partner: null, tab: "observed" });
    grip = null;
  };
  canvas.onpointerleave = () => {
    setText(part(".pointer"), "");
    if (shown.pointedAt !== null) show({ pointedAt: null });
  };
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    const px = event.deltaY * (event.deltaMode ? PX_PER_WHEEL_LINE : 1);
    show({ view: camera.zoomed(ZOOM_PER_PX ** -px, pixelOf(event)) });
  }, { passive: false });
  canvas.ondblclick = part(".zoom-fit").onclick = () => show({ view: null });
  part(".zoom-in").onclick = () => show({ view: camera.zoomed(BUTTON_ZOOM) });
  part(".zoom-out").onclick = () => show({ view: camera.zoomed(1 / BUTTON_ZOOM) });
}
