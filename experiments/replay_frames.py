"""How long Chromium takes over a frame of a replay, at 1,920 by 1,080 px and without a GPU.

    python experiments/replay_frames.py PAGE.html...

It plays from a third of the way in. The times are processor time, not time on the wall.
"""

import shutil
import sys
from pathlib import Path

from selenium import webdriver

FRAMES = 240
# Each frame moves on as far as one of 60 a second does at 60x.
PLAY = """
const [frames, done] = arguments, startS = firstS + (lastS - firstS) / 3;
const next = (frame) => {
  show({ timeS: startS + frame });
  requestAnimationFrame(() => frame < frames ? next(frame + 1) : done());
};
next(0);
"""


def frame_ms(browser: webdriver.Chrome) -> dict[str, float]:
    """`ThreadTime` is the page's own thread: script, layout and painting."""

    def totals_s() -> dict[str, float]:
        metrics = browser.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
        return {metric["name"]: metric["value"] for metric in metrics}

    browser.execute_cdp_cmd("Performance.enable", {"timeDomain": "threadTicks"})
    before = totals_s()
    browser.execute_async_script(PLAY, FRAMES)
    after = totals_s()
    browser.execute_cdp_cmd("Performance.disable", {})
    names = ("ThreadTime", "ScriptDuration", "LayoutDuration")
    return {name: round(1000 * (after[name] - before[name]) / FRAMES, 1) for name in names}


def main(pages: list[Path]) -> None:
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    for flag in ("headless", "no-sandbox", "disable-dev-shm-usage", "window-size=1920,1080"):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(
        options, webdriver.ChromeService(shutil.which("chromedriver"))
    ) as browser:
        browser.set_script_timeout(600)
        for page in pages:
            browser.get(page.absolute().as_uri())
            print(
                f"{page.name}: {page.stat().st_size / 1e6:.1f} MB, ms a frame:", frame_ms(browser)
            )


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]])
