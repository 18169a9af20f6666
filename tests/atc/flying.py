"""Fly hand-built flights through `AtcEnv`, with one compilation for each set of settings."""

import dataclasses
import functools

import jax
import numpy as np

from jaxatc.atc.config import AtcConfig
from jaxatc.atc.controllers import baselines
from jaxatc.atc.controllers.mvp import Mvp
from jaxatc.atc.env import AtcEnv
from jaxatc.atc.observing.observation import NEIGHBOUR_FEATURES, OWN_FEATURES
from jaxatc.atc.scenario import Scenario
from jaxatc.core.types import take
from tests.atc.reference import CEILING_FT, FLOOR_FT, NOTHING, Plan
from tests.compiling import quick_jit

FLIGHTS, WAYPOINTS = 12, 8
NEVER_DUE = Plan((900.0, 900.0), ((900.0, 990.0),), time_s=1e6)
MAX_STEPS = 2000


def scenario_of(plans, floor_ft=FLOOR_FT, ceiling_ft=CEILING_FT):
    """Padded to one shape, with flights that are not due until long after the others end."""
    plans = [*plans, *[NEVER_DUE] * (FLIGHTS - len(plans))]

    def column(name):
        return np.array([getattr(plan, name) for plan in plans], np.float32)

    routes = [[*plan.route, *[plan.route[-1]] * (WAYPOINTS - len(plan.route))] for plan in plans]
    return Scenario(
        entry_time_s=column("time_s"),
        position_nm=column("start"),
        altitude_ft=column("altitude_ft"),
        heading_deg=column("heading_deg"),
        speed_kt=column("speed_kt"),
        waypoints_nm=np.array(routes, np.float32),
        exit_level_ft=column("exit_ft"),
        cleared_turn_deg=np.zeros(FLIGHTS, np.float32),
        cleared_level_ft=column("altitude_ft"),
        floor_ft=np.float32(floor_ft),
        ceiling_ft=np.float32(ceiling_ft),
    )


@functools.cache
def _compiled(slots, config, jit):
    def with_view(env, state, step):
        body = state.fleet.body
        columns = [body.position_nm.east, body.position_nm.north]
        columns += [body.altitude_ft, body.heading_deg, body.speed_kt]
        view = (step, state.fleet.flight, jax.numpy.stack(columns, -1), env.totals(state))
        return state, (*view, baselines.direct(None, step), env.learning_reward(step))

    def reset(key, scenario):
        env = AtcEnv(lambda _: scenario, slots, config)
        return with_view(env, *env.reset(key))

    def step(state, action, scenario):
        env = AtcEnv(lambda _: scenario, slots, config)
        return with_view(env, *env.step(state, action))

    return quick_jit(reset), jit(step)


@dataclasses.dataclass
class Flown:
    """Dictionaries are keyed by (step, flight), for the flights airborne at that decision."""

    bodies: dict = dataclasses.field(default_factory=dict)  # x, y, altitude, heading, speed
    legal: dict = dataclasses.field(default_factory=dict)
    seen: dict = dataclasses.field(default_factory=dict)
    earned: dict = dataclasses.field(default_factory=dict)  # reward terms for that decision
    learned: dict = dataclasses.field(default_factory=dict)  # its learning reward
    done: list = dataclasses.field(default_factory=list)
    totals: dict = dataclasses.field(default_factory=dict)

    def steps_of(self, flight):
        return [step for step, who in self.bodies if who == flight]

    def track(self, flight=0):
        return np.array([self.bodies[step, flight] for step in self.steps_of(flight)])

    def term(self, name, flight=0):
        return sum(self.earned[step, flight][name] for step in self.steps_of(flight))

    def return_of(self, flight=0):
        return sum(sum(self.earned[step, flight].values()) for step in self.steps_of(flight))

    def own(self, name, step=0, flight=0):
        return self.seen[step, flight].own[OWN_FEATURES.index(name)]

    def neighbours(self, name, step=0, flight=0):
        seen = self.seen[step, flight]
        return seen.neighbours[seen.present, NEIGHBOUR_FEATURES.index(name)]


def fly(plans, actions=None, *, slots=FLIGHTS, seed=0, band=(), jit=quick_jit, **settings):
    """Fly until every plan has ended: under `direct`, an `Mvp` or {(step, flight): action}."""
    reset, advance = _compiled(slots, AtcConfig(**settings), jit)
    scenario = scenario_of(plans, *band)
    state, view = reset(jax.random.key(seed), scenario)
    step, flights, bodies, totals, direct, _ = jax.device_get(view)
    flown, ended = Flown(), 0
    for count in range(MAX_STEPS):
        acting = {slot: (count, int(flights[slot])) for slot in np.flatnonzero(step.active)}
        action = np.array(direct, np.int32)
        for slot, when in acting.items():
            flown.bodies[when] = bodies[slot].astype(float)
            flown.legal[when] = step.action_mask[slot].tolist()
            flown.seen[when] = take(step.observation, slot)
            if isinstance(actions, dict):
                action[slot] = actions.get(when, NOTHING)
        action = actions if isinstance(actions, Mvp) else action
        state, view = advance(state, action, scenario)
        step, flights, bodies, totals, direct, learned = jax.device_get(view)
        for slot, when in acting.items():
            flown.earned[when] = {name: float(x[slot]) for name, x in step.reward_terms.items()}
            flown.learned[when] = float(learned[slot])
        flown.done.append(bool(step.done))
        ended += step.terminated.sum()
        if ended >= len(plans):
            flown.totals = {name: float(total) for name, total in totals.items()}
            return flown
    raise AssertionError(f"only {ended} of {len(plans)} flights ever ended")


def eastbound(length_nm=61.0, y=0.0, **more):
    """From x = 0. At the default 480 kt it covers 2 NM in a step."""
    return Plan((0.0, y), ((length_nm, y),), **more)


def westbound(from_nm=61.0, y=0.0, **more):
    return Plan((from_nm, y), ((0.0, y),), **more)
