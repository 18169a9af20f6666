"""Fly one scenario, and keep every decision."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxatc.atc.env import AtcEnv
from jaxatc.atc.metrics import summarise
from jaxatc.atc.network import attention_weights
from jaxatc.atc.rules import flight
from jaxatc.atc.rules.fleet import Flags, PerAircraft
from jaxatc.atc.slots import with_enough_slots
from jaxatc.atc.views.flown import Chart, Flown, instructions
from jaxatc.atc.views.frames import NOBODY, Frame, observed_flights
from jaxatc.core.errors import InputError
from jaxatc.core.play import Episode, play
from jaxatc.core.programs import program
from jaxatc.core.types import PyTree, TimeStep, take
from jaxatc.problem.scoring import Candidate, Player, Totals, start

CHUNK_STEPS = 32
MAX_ROWS = 500_000


class _Record(NamedTuple):
    frame: Frame
    neighbours: Int[Array, "aircraft k"]
    attention: Float[Array, "aircraft k"] | None
    los_s: PerAircraft
    ended: Flags  # the frame is where the flight ended, and no decision


def begin(
    env: AtcEnv, candidate: Candidate, index: int
) -> tuple[Any, TimeStep, Chart, PRNGKeyArray]:
    """The start of a scenario of those that `evaluate` plays, and the key for its actions."""

    def reset(key: PRNGKeyArray, index: Array) -> tuple:
        return *start(env, key, index), env.scenario(key, index % (env.listed_scenarios or 1))

    scenario_key, action_key = candidate.evaluation.keys(
        np.uint32(candidate.evaluation.seed), index
    )
    arguments = scenario_key, np.int32(index)
    state, step, scenario = program(env, "reset").compile(reset, *arguments)(*arguments)
    return state, step, Chart.of(jax.device_get(state), scenario, candidate.source), action_key


def fly(candidate: Candidate, index: int = 0) -> Flown:
    player, params = candidate.player, candidate.params
    assert isinstance(player, Player)

    def fly_in(env: AtcEnv) -> tuple[Totals, tuple[Chart, PyTree]]:
        def chunk(params: PyTree, key: PRNGKeyArray, episode: Episode) -> tuple:
            record = functools.partial(_record, env, player, params)
            return play(env, player(env, params), key, episode, CHUNK_STEPS, record)

        state, step, chart, key = begin(env, candidate, index)
        episode, parts = Episode.begin(player(env, params), state, step), []
        compiled = program(env, player, "record").compile(chunk, params, key, episode)
        while not episode.step.done:
            episode, records = compiled(params, key, episode)
            parts += [take(part, part.frame.airborne) for part in jax.device_get(records)]
            if sum(len(part.ended) for part in parts) > MAX_ROWS:
                raise InputError(
                    f"A replay holds at most {MAX_ROWS:,} decisions. "
                    "Cut the traffic with traffic.start and traffic.end."
                )
        return episode.totals(env), (chart, jax.tree.map(lambda *x: np.concatenate(x), *parts))

    totals, (chart, record) = with_enough_slots(candidate.source.env, fly_in)
    record = take(record, np.lexsort((record.frame.flight, ~record.ended, record.frame.step_count)))
    rows = chart.rows(record.frame).assign(los_s=record.los_s, ended=record.ended)
    rows["instruction"] = instructions(record.frame, rows.cleared_hdg_deg.to_numpy())
    episodes = {key: np.array([total]) for key, total in totals.items()}
    metrics = summarise(episodes, candidate.source.env.metrics)
    return Flown(candidate.name, chart, rows, record.neighbours, record.attention, metrics)


def _record(
    env: AtcEnv, player: Player, params: PyTree, episode: Episode, action: Any
) -> tuple[_Record, _Record]:
    """The decision, and the flights that end after it. The compiler shares this with the step."""
    state, no = episode.state, jnp.zeros(env.num_actors, bool)
    cleared, heard, _ = env.clear(state, action)
    moved, outcome = flight.fly(cleared, heard, env.config)
    neighbours = observed_flights(state, env.config)
    attention = attention_weights(player.network, params, episode.step.observation)
    ending = moved._replace(airborne=outcome.ended, step_count=moved.step_count + 1)
    return (
        _Record(Frame.of(state, cleared, heard), neighbours, attention, outcome.los_seconds, no),
        _Record(Frame.of(ending, ending, heard), 0 * neighbours + NOBODY, attention, 0.0 * no, ~no),
    )
