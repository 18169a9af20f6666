// A canvas in CSS pixels, and the colours of the style sheet.

const rootStyle = getComputedStyle(document.documentElement);
const styled = (name) => rootStyle.getPropertyValue(`--${name}`).trim();
const COLOUR_NAMES =
  "panel raised grid bright text faint flying loss chosen area weather coast border";
export const colours = Object.fromEntries(COLOUR_NAMES.split(" ").map((n) => [n, styled(n)]));
const FONT = `10px ${styled("mono")}`;

export class Surface {
  constructor(canvas) {
    this.canvas = canvas;
    this.pen = canvas.getContext("2d");
  }

  /** Reading a size makes the browser lay out the page, so no frame does it. */
  measure() {
    const { canvas, pen } = this, box = canvas.getBoundingClientRect();
    [this.width, this.height, this.drawnFor] = [box.width, box.height, undefined];
    // The browser snaps each edge to a pixel, and would blur a canvas of any other size.
    const snapped = (px) => Math.round(px * devicePixelRatio);
    canvas.width = snapped(box.right) - snapped(box.left);
    canvas.height = snapped(box.bottom) - snapped(box.top);
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, { font: FONT, textBaseline: "top", lineJoin: "round" });
    this.letterPx = pen.measureText("0").width;
  }

  clear() {
    this.pen.clearRect(0, 0, this.width + 1, this.height + 1);
  }

  /** Whether it must be drawn for these values. If so, it is cleared. */
  renew(...values) {
    if (this.drawnFor?.every((value, index) => value === values[index])) return false;
    this.drawnFor = values;
    this.clear();
    return true;
  }

  /** Lines, each a list of pixels. With `fill`, an opacity, they are closed and filled too. */
  lines(lines, colour, { opacity = 1, width = 1, dash = [], fill } = {}) {
    const { pen } = this;
    Object.assign(pen, { strokeStyle: colour, fillStyle: colour, lineWidth: width });
    pen.globalAlpha = opacity;
    pen.setLineDash(dash);
    for (const points of lines) {
      pen.beginPath();
      for (const point of points) pen.lineTo(point[0], point[1]);
      if (fill) {
        pen.closePath();
        pen.globalAlpha = fill;
        pen.fill();
        pen.globalAlpha = opacity;
      }
      pen.stroke();
    }
    pen.globalAlpha = 1;
    pen.setLineDash([]);
  }

  rings(centres, radiusPx, colour, opacity = 1) {
    const { pen } = this;
    Object.assign(pen, { strokeStyle: colour, globalAlpha: opacity, lineWidth: 1 });
    for (const [x, y] of centres) {
      pen.beginPath();
      pen.arc(x, y, radiusPx, 0, 2 * Math.PI);
      pen.stroke();
    }
    pen.globalAlpha = 1;
  }

  squares(centres, sidePx, colour, opacity = 1) {
    const { pen } = this;
    Object.assign(pen, { fillStyle: colour, globalAlpha: opacity });
    for (const [x, y] of centres) pen.fillRect(x - sidePx / 2, y - sidePx / 2, sidePx, sidePx);
    pen.globalAlpha = 1;
  }

  box([left, top, width, height], colour, opacity = 1) {
    Object.assign(this.pen, { fillStyle: colour, globalAlpha: opacity });
    this.pen.fillRect(left, top, width, height);
    this.pen.globalAlpha = 1;
  }

  /** `y` is the top of the text. */
  write(text, x, y, colour, align = "left") {
    const before = { left: 0, center: 0.5, right: 1 }[align];
    this.pen.fillStyle = colour;
    this.pen.fillText(text, Math.round(x - (before && before * this.textPx(text))), Math.round(y));
  }

  textPx(text) {
    return /^[ -~↑↓]*$/.test(text) ? text.length * this.letterPx : this.pen.measureText(text).width;
  }
}

export const shortened = (text, most) => text.length > most ? `${text.slice(0, most - 1)}…` : text;
