// Names on the map, each where it covers no mark and no other name.
import { svg } from "./dom.js";

const LINE = 14;
const GAP = 8;
const LONGEST = 28;
const SIDES = [[1, 0], [-1, 0], [0, -1], [0, 1], [1, -1], [-1, -1], [1, 1], [-1, 1]];
const ruler = document.createElement("canvas").getContext("2d");

const overlap = (a, b) => a.x < b.x + b.w && b.x < a.x + a.w && a.y < b.y + b.h && b.y < a.y + a.h;

/** The first of `wanted` choose first. One with no room is left out, until the reader zooms in. */
export function placeLabels(wanted, width, height) {
  const taken = wanted.map(({ x, y }) => ({ x: x - 7, y: y - 7, w: 14, h: 14 }));
  const isInside = ({ x, y, w, h }) => x >= 0 && y >= 0 && x + w <= width && y + h <= height;
  return wanted.flatMap(({ x, y, label, look, picked }) => {
    const letters = [...label];
    const text = letters.length > LONGEST ? `${letters.slice(0, LONGEST - 1).join("")}…` : label;
    ruler.font = `${/late|failed/.test(look) ? 600 : 400} 12px system-ui, sans-serif`;
    const w = ruler.measureText(text).width;
    const boxes = SIDES.map(([across, down]) => ({
      x: x - w / 2 + across * (w / 2 + GAP),
      y: y - LINE / 2 + down * (LINE / 2 + GAP),
      w,
      h: LINE,
    }));
    const free = boxes.filter((box) =>
      isInside(box) && !taken.some((other) => overlap(box, other))
    );
    // A name close beside another mark could be read as that one's.
    const isClear = (box) =>
      wanted.every((o) =>
        (o.x === x && o.y === y) || !overlap(box, { x: o.x - 18, y: o.y - 8, w: 36, h: 16 })
      );
    const box = free.find(isClear) ?? free[0] ?? (picked && boxes.find(isInside));
    if (!box) return [];
    taken.push(box);
    const middle = { x: box.x + w / 2, y: box.y + LINE - 3, "text-anchor": "middle" };
    return svg("text", { class: `name ${look}`, ...middle }, text);
  });
}
