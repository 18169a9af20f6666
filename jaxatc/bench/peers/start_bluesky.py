"""BlueSky with no network, window or plugin, and with its files in the peers' folder."""

import sys
from pathlib import Path

import bluesky


def start() -> None:
    folder = Path(sys.argv[1]) / "bluesky"
    if not (folder / "settings.cfg").exists():
        folder.mkdir(exist_ok=True)
        defaults = Path(bluesky.__file__).parent / "resources" / "default.cfg"
        (folder / "settings.cfg").write_text(defaults.read_text() + "\nenabled_plugins = []\n")
    bluesky.init(mode="sim", detached=True, workdir=folder)


if __name__ == "__main__":
    start()
