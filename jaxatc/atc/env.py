"""The airspace as an environment."""

from collections.abc import Callable

import chex
import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from jaxatc.atc.config import AtcConfig
from jaxatc.atc.controllers import mvp
from jaxatc.atc.controllers.mvp import Mvp
from jaxatc.atc.metrics import count_step
from jaxatc.atc.observing.observation import observe
from jaxatc.atc.reward import reward_terms
from jaxatc.atc.rules import entries, flight
from jaxatc.atc.rules.clearances import KINDS, Clearance, legal_actions
from jaxatc.atc.rules.conditions import Conditions
from jaxatc.atc.rules.fleet import Airspace, Fleet, PerAircraft
from jaxatc.atc.scenario import Scenario
from jaxatc.core.types import Action, Env, TimeStep, take

LEARNING_REWARD_SCALE = 0.05


class AtcEnv(Env[Airspace]):
    """Flies the scenarios that `generate` draws, with at most `slots` aircraft at once."""

    version = 1
    action_kinds = KINDS
    config: AtcConfig

    def __init__(
        self, generate: Callable[[PRNGKeyArray], Scenario], slots: int, config: AtcConfig
    ) -> None:
        self.generate = generate
        self.num_actors = slots
        self.config = config

    def reset(self, key: PRNGKeyArray) -> tuple[Airspace, TimeStep]:
        scenario_key, conditions_key, pilot_key, state_key = jax.random.split(key, 4)
        scenario = self.generate(scenario_key)
        conditions = Conditions.draw(conditions_key, self.config)
        schedule = Fleet.at_entry(pilot_key, scenario, conditions, self.config)
        slots = self.num_actors
        state = Airspace(
            key=state_key,
            step_count=jnp.int32(0),
            conditions=conditions,
            floor_ft=jnp.asarray(scenario.floor_ft, jnp.float32),
            ceiling_ft=jnp.asarray(scenario.ceiling_ft, jnp.float32),
            schedule=schedule,
            next_flight=jnp.int32(0),
            fleet=take(schedule, jnp.zeros(slots, jnp.int32)),
            waiting=jnp.zeros(slots, bool),
            airborne=jnp.zeros(slots, bool),
            totals={},
        )
        state = entries.fill_slots(state)
        return self._begin_decision(state, flight.Outcome.nothing(slots), jnp.zeros(slots))

    def step(self, state: Airspace, action: Action | Mvp) -> tuple[Airspace, TimeStep]:
        state, heard, instructions = self.clear(state, action)
        state, outcome = flight.fly(state, heard, self.config)
        return self.conclude(state, outcome, instructions)

    def clear(
        self, state: Airspace, action: Action | Mvp
    ) -> tuple[Airspace, Clearance, PerAircraft]:
        """Returns the clearance now flown, and how many instructions each aircraft got."""
        if isinstance(action, Mvp):
            foreseen = flight.when_heard(state.as_measured(self.config), self.config.step_s)
            given, instructions = mvp.instruct(foreseen, action)
        else:
            chex.assert_shape(action, (self.num_actors, len(KINDS)))
            given, instructions = flight.instruct(state, action)
        return *flight.hear(state, given), jnp.where(state.airborne, instructions, 0.0)

    def conclude(
        self, state: Airspace, outcome: flight.Outcome, instructions: PerAircraft
    ) -> tuple[Airspace, TimeStep]:
        """The rest of a step, once the aircraft have flown, here or in another simulator."""
        state = state._replace(step_count=state.step_count + 1)
        if len(state.schedule.flight) > self.num_actors:
            state = entries.fill_slots(state)
        return self._begin_decision(state, outcome, instructions)

    def _begin_decision(
        self, state: Airspace, outcome: flight.Outcome, instructions: PerAircraft
    ) -> tuple[Airspace, TimeStep]:
        """Admit, observe, reward and count."""
        state, entered = entries.admit(entries.skip_empty_sky(state))
        observation, survey = observe(state, self.config)
        terms = reward_terms(state.fleet, outcome, instructions, survey.threat_load, self.config)
        counts = count_step(state, outcome, instructions, entered, survey, self.config.step_s)
        totals = {name: state.totals.get(name, 0) + count for name, count in counts.items()}
        return state._replace(totals=totals), TimeStep(
            observation=observation,
            action_mask=legal_actions(state.fleet.clearance, state.floor_ft, state.ceiling_ft),
            active=state.airborne,
            reward=sum(terms.values(), jnp.zeros(self.num_actors)),
            reward_terms=terms,
            terminated=outcome.ended,
            truncated=jnp.bool(False),  # every flight has its own time limit
            done=~(state.airborne | state.waiting).any(),
        )

    def learning_reward(self, step: TimeStep) -> PerAircraft:
        # Every flight gets the award in the end. Discounted, it would only teach them to hurry.
        costs = (term for name, term in step.reward_terms.items() if name != "award")
        return LEARNING_REWARD_SCALE * sum(costs, jnp.zeros_like(step.reward))

    def totals(self, state: Airspace) -> dict[str, Array]:
        return state.totals
