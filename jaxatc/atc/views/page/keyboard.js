// The keys that work anywhere on the page.
import { byId } from "./elements.js";
import { stepBy, togglePlaying } from "./playback.js";
import { clearSelection } from "./search.js";

const KEYS = {
  " ": togglePlaying,
  "ArrowLeft": () => stepBy(-1),
  "ArrowRight": () => stepBy(1),
  "/": () => byId("search").select(),
  "Escape": clearSelection,
};

export function listenToKeys() {
  document.addEventListener("keydown", (event) => {
    const { key, target, altKey, ctrlKey, metaKey } = event;
    const takesIt = key === " " ? "#search, select, button, #labels" : "#search, select";
    const busy = target.matches(takesIt) || byId("key").matches(":popover-open");
    if (!(key in KEYS) || busy || altKey || ctrlKey || metaKey) return;
    event.preventDefault();
    KEYS[key]();
  });
}
