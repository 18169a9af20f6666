"""A replay's page in a browser, worked as a user would."""

from selenium.webdriver import ActionChains
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.support.wait import WebDriverWait

# Draws the page afresh, and gives each text on a canvas with its box.
PAINTED = """
const [canvas, found] = [arguments[0], []], pens = CanvasRenderingContext2D.prototype;
const fillText = pens.fillText;
pens.fillText = function (text, x, y) {
  if (this.canvas === canvas) found.push([text, [x, y, x + this.measureText(text).width, y + 10]]);
  fillText.call(this, text, x, y);
};
layOut();
pens.fillText = fillText;
return found;
"""
COUNT_PIXELS = """
const [canvas, rgb, least] = arguments;
const bytes = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
let count = 0;
for (let i = 0; i < bytes.length; i += 4) {
  count += bytes[i + 3] >= least && rgb.every((value, k) => Math.abs(bytes[i + k] - value) < 6);
}
return count;
"""


class Page:
    def __init__(self, browser, replay, folder):
        self.browser, self.run, self.path = browser, browser.execute_script, folder / "replay.html"
        if not self.path.exists():
            replay.save(self.path)
        browser.get_log("browser")
        browser.get(self.path.as_uri())

    def find(self, selector, panel=None):
        within = "" if panel is None else f"section:nth-child({panel + 1}) "
        return self.browser.find_element("css selector", within + selector)

    def text(self, selector, panel=None):
        return self.find(selector, panel).get_property("textContent")

    def rows(self, selector, panel):
        script = "return [...arguments[0].rows].map(r => [...r.cells].map(c => c.textContent))"
        return self.run(script, self.find(f"{selector} tbody", panel))

    def go_to(self, time_s):
        self.run("scrub.value = arguments[0]; scrub.dispatchEvent(new Event('input'))", time_s)

    def painted(self, canvas, panel=0):
        return self.run(PAINTED, self.find(canvas, panel))

    def pixels(self, rgb, canvas=".radar", panel=0, least_alpha=100):
        return self.run(COUNT_PIXELS, self.find(canvas, panel), rgb, least_alpha)

    def symbols(self, panel=0):
        """The pixel of each aircraft in view."""
        visible = f"panels[{panel}].radar.visible"
        return dict(self.run(f"return {visible}.map(a => [data.callsigns[a.flight], a.pixel])"))

    def pixel_of(self, callsign, panel=0):
        return self.symbols(panel)[callsign]

    def _from_middle(self, pixel, panel):
        radar = self.find(".radar", panel)
        size = radar.rect
        return radar, round(pixel[0] - size["width"] / 2), round(pixel[1] - size["height"] / 2)

    def pointing(self, pixel, panel=0):
        chain = ActionChains(self.browser, duration=0)
        return chain.move_to_element_with_offset(*self._from_middle(pixel, panel))

    def click(self, pixel, panel=0):
        self.pointing(pixel, panel).click().perform()

    def scroll(self, pixel, down_px):
        before = self.run("return shown.view")
        origin = ScrollOrigin.from_element(*self._from_middle(pixel, 0))
        ActionChains(self.browser, duration=0).scroll_from_origin(origin, 0, down_px).perform()
        self.wait_for(lambda: self.run("return shown.view") != before)

    def wait_for(self, condition):
        WebDriverWait(self.browser, 30, poll_frequency=0.05).until(lambda _: condition())
