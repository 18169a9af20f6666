"""Fly one scenario, and keep every decision."""

from collections.abc import Sequence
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
from jaxatc.atc.views.flown import Chart, Flown, instructions
from jaxatc.atc.views.frames import NOBODY, Frame, observed_flights
from jaxatc.core.errors import InputError
from jaxatc.core.programs import program
from jaxatc.core.settings import Settings
from jaxatc.core.types import PyTree, take
from jaxatc.runs.policies import Player
from jaxatc.runs.scoring import Entrant, Totals, enter
from jaxatc.runs.sources import Source

CHUNK_STEPS = 32
MAX_ROWS = 500_000


class _Record(NamedTuple):
    frame: Frame
    neighbours: Int[Array, "aircraft k"]
    attention: Float[Array, "aircraft k"] | None
    los_s: PerAircraft
    ended: Flags  # the frame is where the flight ended, and no decision


def fly_policies(
    names: Sequence[str], source: Source, values: Settings, *, sample: bool = False
) -> list[Flown]:
    """The first scenario of those that `evaluate` plays, under each policy."""
    return [_fly(entrant) for entrant in enter(names, source, values, sample=sample)]


def _fly(entrant: Entrant) -> Flown:
    name, exam, player, params = entrant
    scenario_key, action_key = exam.keys(np.uint32(exam.evaluation.seed), 0)

    def play(env: AtcEnv) -> tuple[Totals, tuple[Chart, PyTree]]:
        def chunk(params: PyTree, key: PRNGKeyArray, carry: tuple) -> tuple:
            return jax.lax.scan(
                lambda carry, _: _advance(env, player, params, key, *carry),
                carry,
                length=CHUNK_STEPS,
            )

        state, step = program(env, "reset").compile(env.reset, scenario_key)(scenario_key)
        carry, parts = (np.int32(0), np.float32(0), state, step), []
        compiled = program(env, player, "record").compile(chunk, params, action_key, carry)
        while not carry[-1].done:
            carry, records = compiled(params, action_key, carry)
            parts += [take(part, part.frame.airborne) for part in jax.device_get(records)]
            if sum(len(part.ended) for part in parts) > MAX_ROWS:
                raise InputError(
                    f"A replay holds at most {MAX_ROWS:,} decisions. "
                    "Cut the traffic with traffic.start and traffic.end."
                )
        record = jax.tree.map(lambda *leaves: np.concatenate(leaves), *parts)
        return env.totals(carry[2]) | {"return": carry[1]}, (exam.chart(state), record)

    totals, (chart, record) = exam.with_enough_slots(play)
    record = take(record, np.lexsort((record.frame.flight, ~record.ended, record.frame.step_count)))
    rows = chart.rows(record.frame).assign(los_s=record.los_s, ended=record.ended)
    rows["instruction"] = instructions(record.frame, rows.cleared_hdg_deg.to_numpy())
    metrics = summarise({key: np.array([total]) for key, total in totals.items()})
    return Flown(name, chart, rows, record.neighbours, record.attention, metrics)


def _advance(env: AtcEnv, player: Player, params: PyTree, key: PRNGKeyArray, *carry: Any) -> tuple:
    """`env.step` in its three parts, with a record of the decision and one of those that end."""
    count, earned, state, step = carry
    action = player(env, params)(jax.random.fold_in(key, count), step)
    cleared, heard, given = env.clear(state, action)
    moved, outcome = flight.fly(cleared, heard, env.config)
    after, then = env.conclude(moved, outcome, given)

    neighbours, no = observed_flights(state, env.config), jnp.zeros(env.num_actors, bool)
    attention = (
        attention_weights(player.network, params, step.observation) if player.network else None
    )
    decision = _Record(
        Frame.of(state, cleared, heard), neighbours, attention, outcome.los_seconds, no
    )
    ending = moved._replace(airborne=outcome.ended, step_count=moved.step_count + 1)
    last = _Record(
        Frame.of(ending, ending, heard), 0 * neighbours + NOBODY, attention, 0.0 * no, ~no
    )
    earned += then.reward.sum(where=step.active)
    return (count + 1, earned, after, then), (decision, last)
