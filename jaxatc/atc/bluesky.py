"""A policy in closed loop with BlueSky, which moves the aircraft and counts the losses.

Entries, clearances and observations follow our rules, on the positions that BlueSky reports.
"""

import contextlib
import functools
import importlib.util
import io
import itertools
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import filelock
import jax
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from jaxatc.atc.env import AtcEnv
from jaxatc.atc.rules import flight
from jaxatc.atc.rules.fleet import Airspace, PerAircraft
from jaxatc.atc.rules.geometry import Vector
from jaxatc.atc.rules.motion import Body
from jaxatc.atc.units import METRES_PER_FT, MPS_PER_KT, SEPARATION_NM
from jaxatc.atc.views.flown import Chart
from jaxatc.atc.views.frames import Frame
from jaxatc.atc.views.scn import Performance, Radio
from jaxatc.core.compiling import jit
from jaxatc.core.errors import InputError
from jaxatc.core.folders import cache_folder
from jaxatc.core.settings import settings
from jaxatc.core.types import Policy, TimeStep, take

OWN_RESOLVER = "bluesky-mvp"
# The compiled detector reports wrong pairs, and plugins would open sockets.
SETTINGS = "\nenabled_plugins = []\nprefer_compiled = False\nsimdt = 1.0\n"


@settings
class BlueskyConfig:
    performance: Performance = "openap"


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


class ClosedLoop:
    def __init__(
        self,
        env: AtcEnv,
        policy: Policy,
        chart_of: Callable[[Airspace], Chart],
        config: BlueskyConfig,
        own_resolver: bool = False,
    ) -> None:
        if env.config.step_s % 1:
            raise InputError("BlueSky flies in steps of 1 s, so env.step_s must be a whole number.")
        if env.config.los_radius_nm != SEPARATION_NM:
            raise InputError("BlueSky counts losses at 5 NM. Leave env.los_radius_nm out.")
        self.env, self.policy, self.chart_of = env, policy, chart_of
        self.config, self.own_resolver = config, own_resolver
        self._reset, self._decide = jit(env.reset), jit(self.decide)
        self._conclude = jit(self.conclude)

    def decide(
        self, key: PRNGKeyArray, state: Airspace, step: TimeStep
    ) -> tuple[Airspace, Frame, PerAircraft]:
        action = self.policy(jax.random.fold_in(key, state.step_count), step)
        cleared, heard, instructions = self.env.clear(state, action)
        return cleared, Frame.of(state, cleared, heard), instructions

    def conclude(
        self, state: Airspace, body: Body, instructions: PerAircraft
    ) -> tuple[Airspace, TimeStep]:
        return self.env.conclude(*flight.move(state, body, self.env.config.step_s), instructions)

    def play(self, scenario_key: PRNGKeyArray, action_key: PRNGKeyArray) -> dict[str, Array]:
        """As `play_episode`, with the losses that BlueSky's detector finds each second."""
        state, step = self._reset(scenario_key)
        chart, earned = self.chart_of(state), 0.0
        # BlueSky prints as it goes, and its MVP divides by a vertical speed of zero.
        with contextlib.redirect_stdout(io.StringIO()), np.errstate(all="ignore"):
            simulator, radio = Simulator(), Radio(chart, self.config.performance)
            simulator.tell(radio.set_up())
            simulator.tell(["RESO MVP" if self.own_resolver else "RESO OFF"])
            while not step.done:
                state, frame, instructions = self._decide(action_key, state, step)
                frame = jax.device_get(frame)
                moved = self._fly(simulator, radio, frame) if frame.airborne.any() else frame.body
                if self.own_resolver:  # a heading and a speed, as `mvp` counts them
                    names = np.array(radio.names)[frame.flight]
                    instructions += 2.0 * (frame.airborne & np.isin(names, simulator.resolving()))
                state, step = self._conclude(state, moved, instructions)
                simulator.tell(map(radio.delete, frame.flight[np.asarray(step.terminated)]))
                earned += np.sum(np.asarray(step.reward), where=frame.airborne)
        return jax.device_get(self.env.totals(state)) | simulator.losses() | {"return": earned}

    def _fly(self, simulator: Simulator, radio: Radio, frame: Frame) -> Body:
        slots = np.flatnonzero(frame.airborne)
        for row in radio.chart.rows(take(frame, slots)).itertuples():
            simulator.tell(radio.clear(row))
        simulator.fly(round(self.env.config.step_s))
        flown = simulator.bodies([radio.names[i] for i in frame.flight[slots]], radio.chart)
        moved = jax.tree.map(np.array, frame.body)
        jax.tree.map(lambda whole, part: whole.put(slots, part), moved, flown)
        return moved
