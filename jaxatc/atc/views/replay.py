"""Flown episodes as a web page, a picture, a table or a BlueSky scenario."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from jaxatc.atc.views.flown import Flown, write_csv
from jaxatc.atc.views.flying import fly
from jaxatc.atc.views.radar_figure import write_gif, write_picture
from jaxatc.atc.views.radar_page import page
from jaxatc.atc.views.scn import write_scn
from jaxatc.core.errors import InputError
from jaxatc.core.pages import in_a_frame
from jaxatc.core.settings import Settings
from jaxatc.core.writing import draft_of
from jaxatc.problem.metrics import counted
from jaxatc.problem.scoring import Candidate

SUFFIXES = (".html", ".gif", ".png", ".csv", ".scn")
MOST_POLICIES = 6


@dataclasses.dataclass(frozen=True, repr=False)
class Replay:
    """What `replay` returns for air traffic. A notebook shows it inline."""

    title: str
    episodes: Sequence[Flown]

    def save(self, path: str | Path) -> None:
        """Write it to a file.

        Args:
            path: Its suffix names the form: .html, .gif, .png, .csv or .scn.
        """
        path = Path(path)
        check_destination(path, len(self.episodes))
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft_of(path) as draft:
            match path.suffix.lower():
                case ".html":
                    draft.write_text(page(self.title, self.episodes), encoding="utf-8")
                case ".gif":
                    write_gif(draft, self.episodes)
                case ".png":
                    write_picture(draft, self.episodes)
                case ".csv":
                    write_csv(draft, self.episodes)
                case ".scn":
                    write_scn(draft, self.episodes[0])

    def result(self) -> dict[str, Any]:
        return {
            "results": [{"policy": flown.policy} | flown.metrics for flown in self.episodes],
            "losses": [loss for flown in self.episodes for loss in _named_losses(flown)],
        }

    def summary(self) -> str:
        return counted(int(self.episodes[0].metrics["flights"]), "flight")

    def _repr_html_(self) -> str:
        return in_a_frame(page(self.title, self.episodes))


def _named_losses(flown: Flown) -> list[dict[str, Any]]:
    names = flown.chart.callsigns
    return [
        {"policy": flown.policy, **loss, "a": names[loss["a"]], "b": names[loss["b"]]}
        for loss in cast(list[dict[str, Any]], flown.losses.round(3).to_dict("records"))
    ]


def replay(candidates: Sequence[Candidate], chosen: Settings, path: Path | None) -> Replay:
    if path:
        check_destination(path, len(candidates))
    if not 1 <= len(candidates) <= MOST_POLICIES:
        raise InputError(f"Name from 1 to {MOST_POLICIES} policies.")
    if path and chosen.get("evaluation.scenarios", 1) != 1:
        raise InputError("A replay shows one scenario. Choose it with --seed.")
    source, seed = candidates[0].source, candidates[0].evaluation.seed
    index = seed % (source.env.listed_scenarios or 1)  # the seed chooses among listed ones too
    return Replay(source.title, [fly(candidate, index) for candidate in candidates])


def check_destination(path: Path, policies: int) -> None:
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"Cannot write a replay to {path}. End it with {', '.join(SUFFIXES)}.")
    if policies > (most := 1 if suffix == ".scn" else MOST_POLICIES):
        raise InputError(f"{policies} policies are too many for a {suffix} file. Name {most}.")
