"""A policy in closed loop with BlueSky, which moves the aircraft and counts the losses.

Entries, clearances and observations follow our rules, on the positions that BlueSky reports.
"""

import contextlib
import functools
import importlib.util
import io
import itertools
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import filelock
import jax
import numpy as np
from jaxtyping import PRNGKeyArray

from jaxatc.atc.controllers.baselines import direct
from jaxatc.atc.env import AtcEnv
from jaxatc.atc.rules import flight
from jaxatc.atc.rules.fleet import PerAircraft
from jaxatc.atc.rules.geometry import Vector
from jaxatc.atc.rules.motion import Body
from jaxatc.atc.units import METRES_PER_FT, MPS_PER_KT
from jaxatc.atc.views.flown import Chart
from jaxatc.atc.views.flying import begin
from jaxatc.atc.views.frames import Frame
from jaxatc.atc.views.scn import Radio
from jaxatc.core.compiling import jit
from jaxatc.core.errors import InputError
from jaxatc.core.folders import cache_folder
from jaxatc.core.play import Episode
from jaxatc.core.types import take
from jaxatc.problem.scoring import Candidate, Totals

# The compiled detector reports wrong pairs, and plugins would open sockets.
SETTINGS = "\nenabled_plugins = []\nprefer_compiled = False\nsimdt = 1.0\n"


@functools.cache
def start() -> Any:
    """BlueSky, detached from the network, with its files in our cache folder."""
    package = importlib.util.find_spec("bluesky")
    defaults = Path(package.origin if package and package.origin else "x").with_name("resources")
    if not (defaults / "default.cfg").is_file():
        raise InputError('--bluesky needs that simulator: pip install "jaxatc[bluesky]".')
    folder = cache_folder() / "bluesky"
    folder.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(folder / ".lock"), contextlib.redirect_stdout(io.StringIO()):
        import bluesky

        (folder / "settings.cfg").write_text((defaults / "default.cfg").read_text() + SETTINGS)
        bluesky.init(mode="sim", detached=True, workdir=folder)
    return bluesky


class Simulator:
    """One episode. BlueSky is a singleton, so a new one ends the last."""

    def __init__(self) -> None:
        self.bluesky = start()
        self.bluesky.sim.reset()
        self.los_seconds, self.in_los = 0, set[str]()

    def tell(self, commands: Iterable[str]) -> None:
        for command in commands:
            self.bluesky.stack.stack(command)

    def fly(self, duration_s: int) -> None:
        traffic = self.bluesky.traf
        for _ in range(duration_s):
            self.bluesky.sim.step()
            if traffic.ntraf:
                self.los_seconds += len(traffic.cd.lospairs_unique)
                self.in_los.update(*traffic.cd.lospairs_unique)

    def resolving(self) -> list[str]:
        traffic = self.bluesky.traf
        return list(itertools.compress(traffic.id, traffic.cd.inconf))

    def losses(self) -> dict[str, int]:
        return {
            "los_events": len(self.bluesky.traf.cd.lospairs_all),
            "los_seconds": self.los_seconds,
            "flights_with_los": len(self.in_los),
        }

    def bodies(self, names: list[str], chart: Chart) -> Body:
        traffic = self.bluesky.traf
        place = {name: index for index, name in enumerate(traffic.id)}
        index = [place[name] for name in names]
        lat, lon = traffic.lat[index], traffic.lon[index]
        columns: Any = (
            Vector(*chart.plane.position_nm(lat, lon).T),
            traffic.alt[index] / METRES_PER_FT,
            chart.plane.heading_deg(lat, lon, traffic.hdg[index]),
            traffic.tas[index] / MPS_PER_KT,
        )
        return Body(*columns)


def play_in_bluesky(env: AtcEnv, candidate: Candidate) -> Totals:
    """As `play_all`, with the losses that BlueSky's detector finds each second."""
    loop = ClosedLoop(env, candidate)
    played = [loop.play(index) for index in range(candidate.evaluation.scenarios)]
    return jax.tree.map(lambda *each: np.array(each), *played)


class ClosedLoop:
    def __init__(self, env: AtcEnv, candidate: Candidate) -> None:
        if env.config.step_s % 1:
            raise InputError("BlueSky flies in steps of 1 s, so env.step_s must be a whole number.")
        self.env, self.candidate, player = env, candidate, candidate.player
        self.own_resolver = isinstance(player, str)
        self.policy = direct if isinstance(player, str) else player(env, candidate.params)
        self._decide, self._conclude = jit(self.decide), jit(self.conclude)

    def decide(self, key: PRNGKeyArray, episode: Episode) -> tuple[Episode, Frame, PerAircraft]:
        action, memory = episode.decide(self.policy, key)
        cleared, heard, instructions = self.env.clear(episode.state, action)
        frame = Frame.of(episode.state, cleared, heard)
        return episode._replace(state=cleared, memory=memory), frame, instructions

    def conclude(self, episode: Episode, body: Body, instructions: PerAircraft) -> Episode:
        moved = flight.move(episode.state, body, self.env.config.step_s, self.env.config)
        return episode.after(*self.env.conclude(*moved, instructions), episode.memory)

    def play(self, index: int) -> Totals:
        state, step, chart, key = begin(self.env, self.candidate, index)
        episode = Episode.begin(self.policy, state, step)
        # BlueSky prints as it goes, and its MVP divides by a vertical speed of zero.
        with contextlib.redirect_stdout(io.StringIO()), np.errstate(all="ignore"):
            simulator, radio = Simulator(), Radio(chart, self.candidate.options.performance)
            simulator.tell(radio.set_up())
            simulator.tell(["RESO MVP" if self.own_resolver else "RESO OFF"])
            while not episode.step.done:
                episode, frame, instructions = self._decide(key, episode)
                frame = jax.device_get(frame)
                moved = self._fly(simulator, radio, frame) if frame.airborne.any() else frame.body
                if self.own_resolver:  # a heading and a speed, as `mvp` counts them
                    names = np.array(radio.names)[frame.flight]
                    instructions += 2.0 * (frame.airborne & np.isin(names, simulator.resolving()))
                episode = self._conclude(episode, moved, instructions)
                simulator.tell(map(radio.delete, frame.flight[np.asarray(episode.step.terminated)]))
        return jax.device_get(episode.totals(self.env)) | simulator.losses()

    def _fly(self, simulator: Simulator, radio: Radio, frame: Frame) -> Body:
        slots = np.flatnonzero(frame.airborne)
        for row in radio.chart.rows(take(frame, slots)).itertuples():
            simulator.tell(radio.clear(row))
        simulator.fly(round(self.env.config.step_s))
        flown = simulator.bodies([radio.names[i] for i in frame.flight[slots]], radio.chart)
        moved = jax.tree.map(np.array, frame.body)
        jax.tree.map(lambda whole, part: whole.put(slots, part), moved, flown)
        return moved
