"""The airspace as an environment."""

import dataclasses
import functools
from collections.abc import Callable, Mapping
from typing import Any

import chex
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, PRNGKeyArray

from jaxatc.atc.config import COSTS, AtcConfig
from jaxatc.atc.controllers import lookahead, mvp
from jaxatc.atc.controllers.lookahead import Lookahead
from jaxatc.atc.controllers.mvp import Mvp
from jaxatc.atc.generators.listed import Listed
from jaxatc.atc.generators.sectors import side_by_side
from jaxatc.atc.generators.stages import SHORTEST_STAGE_S, STAGES
from jaxatc.atc.metrics import ACCRUED, count_step
from jaxatc.atc.observing.observation import extra_of, observe
from jaxatc.atc.observing.world import world_state
from jaxatc.atc.own_terms import Terms, aircraft_of, measure
from jaxatc.atc.reward import reward_terms
from jaxatc.atc.rules import entries, flight, upkeep
from jaxatc.atc.rules.clearances import KINDS, NONE, Clearance, legal_actions
from jaxatc.atc.rules.conditions import Conditions
from jaxatc.atc.rules.fleet import Airspace, Fleet, PerAircraft
from jaxatc.atc.rules.terrain import Hazards, Rings
from jaxatc.atc.scenario import Scenario, rearranged
from jaxatc.core.errors import InputError
from jaxatc.core.fingerprint import fingerprint
from jaxatc.core.precision import in_float32
from jaxatc.core.programs import same_object
from jaxatc.core.settings import amend, with_traced
from jaxatc.core.types import Action, Env, TimeStep, take

LEARNING_REWARD_SCALE = 0.05
RESERVED = ("return", "actors")  # the totals that playing adds

AnyAction = Action | Mvp | Lookahead


# These are most of a step. As jits, they are traced once for all the programs that use them.
_fly = jax.jit(flight.fly, static_argnames="config")
_at_entry = jax.jit(Fleet.at_entry, static_argnames="config")


@functools.partial(jax.jit, static_argnames="config")
def _admit_and_observe(state: Airspace, config: AtcConfig) -> tuple:
    state = entries.skip_empty_sky(state)
    if state.obstacles is not None:
        time_s = state.step_count * jnp.float32(config.step_s)
        state = state._replace(obstacles=state.obstacles._replace(time_s=time_s))
    state, entered = entries.admit(upkeep.up_to_date(state), config)
    return state, entered, *observe(state, config)


def _legal_actions(state: Airspace) -> Array:
    fleet = state.fleet
    legal = legal_actions(fleet.clearance, *state.band_ft(), fleet.needs_detour())
    if fleet.uncontrolled is None:
        return legal
    return legal & (~fleet.uncontrolled[:, None, None] | (jnp.arange(legal.shape[-1]) == NONE))


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class AtcEnv(Env[Airspace]):
    """Flies the scenarios that `generate` draws, with at most `slots` aircraft to a sector."""

    generate: Callable[[PRNGKeyArray], Scenario]
    slots: int
    config: AtcConfig = dataclasses.field(default_factory=AtcConfig)
    rewards: Terms = dataclasses.field(default_factory=dict)
    metrics: Terms = dataclasses.field(default_factory=dict)
    in_entry_order: bool = True  # whether `generate` sees to that

    version = 1
    action_kinds = KINDS

    def __post_init__(self) -> None:
        listed = len(self.generate) if isinstance(self.generate, Listed) else None
        if listed and self.config.sectors > 1:
            raise InputError("env.sectors applies to generated traffic, not to your own flights.")
        object.__setattr__(self, "listed_scenarios", listed)
        object.__setattr__(self, "num_actors", self.slots * self.config.sectors)
        if any(self.generate is stage.generate for stage in STAGES.values()):
            steps = int(SHORTEST_STAGE_S / self.config.step_s)
            object.__setattr__(self, "shortest_episode_steps", steps)

    def __repr__(self) -> str:
        return f"<an airspace for {self.num_actors} aircraft>"

    def with_settings(self, **settings: Any) -> "AtcEnv":
        return dataclasses.replace(self, config=amend(self.config, settings))

    def run_time_values(self) -> dict[str, float]:
        # A user's subclass may branch on a cost, which it could not do on an array.
        return {name: getattr(self.config, name) for name in COSTS if type(self) is AtcEnv}

    def with_run_time_values(self, values: Mapping[str, ArrayLike]) -> "AtcEnv":
        config = with_traced(self.config, values)
        return dataclasses.replace(self, config=config) if values else self

    def program_identity(self) -> Any:
        if not self.run_time_values():
            return self
        return _code_of(self), self.slots, self._costless, self.in_entry_order

    @property
    def _costless(self) -> AtcConfig:
        return with_traced(self.config, dict.fromkeys(COSTS))

    def scenario(self, key: PRNGKeyArray, index: ArrayLike | None = None) -> Scenario:
        """What `reset` or `reset_listed` flies, with its flights as they were given."""
        return self._drawn(jax.random.split(key, 4)[0], index)

    def _drawn(self, key: PRNGKeyArray, index: ArrayLike | None) -> Scenario:
        if index is not None and isinstance(self.generate, Listed):
            return self.generate.at(index)
        sectors = self.config.sectors
        return side_by_side(self.generate, sectors, key) if sectors > 1 else self.generate(key)

    def reset(self, key: PRNGKeyArray) -> tuple[Airspace, TimeStep]:
        return self.reset_listed(key, None)

    @in_float32
    def reset_listed(self, key: PRNGKeyArray, index: Array | None) -> tuple[Airspace, TimeStep]:
        scenario_key, conditions_key, pilot_key, state_key = jax.random.split(key, 4)
        scenario = self._drawn(scenario_key, index)
        if not self.in_entry_order:
            scenario = jax.tree.map(jnp.asarray, scenario)
            scenario = rearranged(scenario, jnp.argsort(scenario.entry_time_s))
        conditions = Conditions.draw(conditions_key, self.config)
        schedule = _at_entry(pilot_key, scenario, conditions, self._costless)
        slots = self.num_actors
        state = Airspace(
            key=state_key,
            step_count=jnp.int32(0),
            conditions=conditions,
            floor_ft=jnp.asarray(scenario.floor_ft, jnp.float32),
            ceiling_ft=jnp.asarray(scenario.ceiling_ft, jnp.float32),
            schedule=schedule,
            next_flight=jnp.int32(0),
            fleet=schedule,
            waiting=jnp.zeros(slots, bool),
            airborne=jnp.zeros(slots, bool),
            totals={},
            performance=jax.tree.map(jnp.asarray, scenario.performance),
        )
        if scenario.sector_nm is not None:
            state = state._replace(sector=Rings.of(jnp.asarray(scenario.sector_nm)[None]))
        if scenario.areas is not None:
            state = upkeep.with_areas(state, Hazards.of(scenario.areas), self.config.step_s)
        state = state._replace(fleet=take(state.schedule, jnp.zeros(slots, jnp.int32)))
        return self._begin_decision(state, flight.Outcome.nothing(state), jnp.zeros(slots), True)

    @in_float32
    def step(self, state: Airspace, action: AnyAction) -> tuple[Airspace, TimeStep]:
        state, heard, instructions = self.clear(state, action)
        state, outcome = _fly(state, heard, self._costless)
        return self.conclude(state, outcome, instructions)

    def clear(self, state: Airspace, action: AnyAction) -> tuple[Airspace, Clearance, PerAircraft]:
        """Returns the clearance now flown, and how many instructions each aircraft got."""
        if isinstance(action, Lookahead):
            action = lookahead.choose(state, action, self._costless)
        if isinstance(action, Mvp):
            foreseen = flight.when_heard(state.as_measured(self.config), self.config.step_s)
            given, instructions, vectored = mvp.instruct(foreseen, action, self.config)
        else:
            chex.assert_shape(action, (self.num_actors, len(KINDS)))
            given, instructions = flight.instruct(state, action)
            vectored = action[:, 0] != NONE
        instructions = jnp.where(state.listening(), instructions, 0.0)
        return *flight.hear(state, given, vectored, self.config.step_s), instructions

    def conclude(
        self, state: Airspace, outcome: flight.Outcome, instructions: PerAircraft
    ) -> tuple[Airspace, TimeStep]:
        """The rest of a step, once the aircraft have flown, here or in another simulator."""
        state = state._replace(step_count=state.step_count + 1)
        slots_are_reused = len(state.schedule.flight) > self.num_actors
        return self._begin_decision(state, outcome, instructions, slots_are_reused)

    def _begin_decision(
        self, state: Airspace, outcome: flight.Outcome, instructions: PerAircraft, refill: bool
    ) -> tuple[Airspace, TimeStep]:
        """Admit, observe, reward and count."""
        flown = aircraft_of(state, outcome, instructions, self.config.step_s)
        before, reversals, state = state.totals, state.fleet.reversals, state._replace(totals={})
        state = entries.fill_slots(state) if refill else state
        state, entered, observation, survey, situation = _admit_and_observe(state, self._costless)
        risks = extra_of(observation).get("neighbour_foresight")
        loads = survey.threat_load, None if risks is None else risks[..., 0].sum(1)
        # `mvp` holds a track by small changes of its turn, which are not instructions.
        said = instructions, jnp.minimum(reversals, instructions)
        terms = reward_terms(state.fleet, outcome, *said, *loads, self.config)
        counts = count_step(state, outcome, *said, entered, survey, self.config.step_s)
        for name in sorted(
            {*self.rewards} & {*terms} | {*self.metrics} & {*counts, *ACCRUED, *RESERVED}
        ):
            raise InputError(
                f"The name {name!r} in rewards or metrics is built in. Choose another."
            )
        terms |= measure(self.rewards, flown, "rewards")
        counts |= {k: v.sum() for k, v in measure(self.metrics, flown, "metrics").items()}
        totals = {name: before.get(name, 0) + count for name, count in counts.items()}
        return state._replace(totals=totals), TimeStep(
            observation=observation,
            action_mask=_legal_actions(state),
            active=state.airborne,
            reward=sum(terms.values(), jnp.zeros(self.num_actors)),
            reward_terms=terms,
            terminated=outcome.ended,
            truncated=jnp.bool(False),  # every flight has its own time limit
            done=~(state.airborne | state.waiting).any(),
            situation=None if self.config.foresight else situation,
        )

    def learning_reward(self, step: TimeStep) -> PerAircraft:
        # Every flight gets the award in the end. Discounted, it would only teach them to hurry.
        costs = (term for name, term in step.reward_terms.items() if name != "award")
        return LEARNING_REWARD_SCALE * sum(costs, jnp.zeros_like(step.reward))

    def world_state(self, state: Airspace) -> Array:
        return world_state(state)

    def totals(self, state: Airspace) -> dict[str, Array]:
        return state.totals


@functools.lru_cache(maxsize=64)
def _code_of(env: AtcEnv) -> tuple:
    """The digest notices a function that stays the same object while what it reads changes."""
    functions = env.generate, *env.rewards.values(), *env.metrics.values()
    names = tuple(env.rewards), tuple(env.metrics)
    return *names, *map(same_object, functions), fingerprint(*functions)
