from pathlib import Path

from jaxatc.atc.files.recording import WHOLE, Recording


def read_traffic(path, config=WHOLE):
    return Recording(Path(path)).traffic(config)
