"""Fly one scenario, and keep every decision."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from jaxatc.atc.env import AtcEnv
from jaxatc.atc.metrics import summarise
from jaxatc.atc.network import attention_weights
from jaxatc.atc.rules import flight
from jaxatc.atc.rules.fleet import Airspace, Flags, PerAircraft
from jaxatc.atc.slots import with_enough_slots
from jaxatc.atc.units import CLIMB_FT_PER_S
from jaxatc.atc.views.flown import Chart, Flown, instructions
from jaxatc.atc.views.frames import NOBODY, Frame, observed_flights
from jaxatc.atc.views.legs import Legs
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
    # The step that follows, in the pieces that the rules cut it into.
    flying: Bool[Array, "aircraft pieces"]
    fixes: Float[Array, "aircraft pieces+1 3"]  # NM east, NM north and feet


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

    def fly_in(env: AtcEnv) -> tuple[Totals, tuple[Chart, PyTree, bool]]:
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
        record = jax.tree.map(lambda *x: np.concatenate(x), *parts)
        return episode.totals(env), (chart, record, state.fleet.limits is None)

    totals, (chart, record, one_rate) = with_enough_slots(candidate.source.env, fly_in)
    record = take(record, np.lexsort((record.frame.flight, ~record.ended, record.frame.step_count)))
    rows = chart.rows(record.frame).assign(los_s=record.los_s, ended=record.ended)
    rows["instruction"] = instructions(record.frame, rows.cleared_hdg_deg.to_numpy())
    episodes = {key: np.array([total]) for key, total in totals.items()}
    metrics = summarise(episodes, candidate.source.env.metrics)
    legs = _legs(record, chart.step_s, one_rate)
    return Flown(candidate.name, chart, rows, record.neighbours, record.attention, metrics, legs)


def _legs(record: _Record, step_s: float, one_rate: bool) -> Legs:
    """Unless all climb at `one_rate`, each climbs evenly throughout, as in `losses_between`."""
    row, piece = np.nonzero(record.flying)
    fixes = np.asarray(record.fixes, float)
    first, change = fixes[row, piece], fixes[row, piece + 1] - fixes[row, piece]
    duration_s = np.full(len(row), step_s / record.flying.shape[1])
    climb_s = np.minimum(np.abs(change[:, 2]) / CLIMB_FT_PER_S, duration_s)
    return Legs(
        flight=np.asarray(record.frame.flight)[row],
        start_s=np.asarray(record.frame.step_count)[row] * step_s + piece * duration_s,
        duration_s=duration_s,
        climb_s=np.where(one_rate & (climb_s > 0), climb_s, duration_s),
        position_nm=first[:, :2],
        moved_nm=change[:, :2],
        alt_ft=first[:, 2],
        climbed_ft=change[:, 2],
    )


def _fix(state: Airspace) -> Float[Array, "aircraft 3"]:
    body = state.fleet.body
    return jnp.column_stack([body.position_nm.to_array(), body.altitude_ft])


def _record(
    env: AtcEnv, player: Player, params: PyTree, episode: Episode, action: Any
) -> tuple[_Record, _Record]:
    """The decision, and the flights that end after it. The compiler shares this with the step."""
    state, no = episode.state, jnp.zeros(env.num_actors, bool)
    cleared, heard, _ = env.clear(state, action)
    pieces = list(flight.fly_in_pieces(cleared, heard, env.config))
    (moved, outcome), states = pieces[-1], [cleared, *(after for after, _ in pieces)]
    flying = jnp.stack([before.airborne for before in states[:-1]], axis=1)
    fixes = jnp.stack([_fix(each) for each in states], axis=1)
    neighbours = observed_flights(state, env.config)
    attention = attention_weights(player.network, params, episode.step.observation)
    ending = moved._replace(airborne=outcome.ended, step_count=moved.step_count + 1)
    decision, end = Frame.of(state, cleared, heard), Frame.of(ending, ending, heard)
    return (
        _Record(decision, neighbours, attention, outcome.los_seconds, no, flying, fixes),
        _Record(end, 0 * neighbours + NOBODY, attention, 0.0 * no, ~no, flying & False, fixes),
    )
