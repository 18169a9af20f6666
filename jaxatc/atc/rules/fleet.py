"""The state of a set of aircraft, and of the whole airspace."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from jaxatc.atc.config import AtcConfig
from jaxatc.atc.rules.clearances import Clearance, targets_of
from jaxatc.atc.rules.conditions import Conditions
from jaxatc.atc.rules.geometry import Vector, offset_after
from jaxatc.atc.rules.motion import Body, Targets, ground_velocity_kt
from jaxatc.atc.rules.route import Route
from jaxatc.atc.scenario import Scenario
from jaxatc.atc.units import SECONDS_PER_HOUR

PerAircraft = Float[Array, " aircraft"]
Flags = Bool[Array, " aircraft"]

# A flight may take twice its planned time, plus enough to turn full circle.
TIME_LIMIT_FACTOR, TIME_LIMIT_MARGIN_S = 2.0, 600.0
NEVER = 2**31 - 1  # the step at which padding is due


class Fleet(NamedTuple):
    """Every leaf has a leading axis over aircraft: the scenario's flights, or the slots."""

    flight: Int[Array, " aircraft"]  # index in the scenario
    due_step: Int[Array, " aircraft"]
    body: Body
    route: Route
    planned_speed_kt: PerAircraft
    planned_nm: PerAircraft
    exit_level_ft: PerAircraft
    clearance: Clearance  # as given
    unheard: Clearance  # [aircraft, delay steps]: earlier ones still to be flown, oldest first
    ignores_clearances: Flags
    time_left_s: PerAircraft
    had_los: Flags

    @classmethod
    def at_entry(
        cls, key: PRNGKeyArray, scenario: Scenario, conditions: Conditions, config: AtcConfig
    ) -> "Fleet":
        """Every flight of a scenario, as it will be at its first decision."""
        flights = jax.tree.map(lambda leaf: jnp.asarray(leaf, jnp.float32), scenario)
        count = len(flights.entry_time_s)
        padding = jnp.isinf(flights.entry_time_s)
        flights = flights._replace(entry_time_s=jnp.where(padding, 0.0, flights.entry_time_s))
        # Not a ceiling: XLA divides by a reciprocal, which can round a late entry past its step.
        nearest = jnp.round(flights.entry_time_s / config.step_s).astype(jnp.int32)
        due_step = nearest + (flights.entry_time_s - nearest * config.step_s > 1e-4 * config.step_s)
        # An entry between steps flies on to the next one, which keeps recorded timing exact.
        position_nm = offset_after(
            Vector.from_array(flights.position_nm),
            ground_velocity_kt(flights.heading_deg, flights.speed_kt, conditions.wind_kt),
            due_step * config.step_s - flights.entry_time_s,
        )
        route = Route.through(flights.waypoints_nm)
        planned_nm = route.distance_to_go_nm(position_nm)
        planned_s = SECONDS_PER_HOUR * planned_nm / flights.speed_kt
        clearance = Clearance(flights.cleared_turn_deg, jnp.zeros(count), flights.cleared_level_ft)
        return cls(
            flight=jnp.arange(count),
            due_step=jnp.where(padding, NEVER, due_step),
            body=Body(position_nm, flights.altitude_ft, flights.heading_deg, flights.speed_kt),
            route=route,
            planned_speed_kt=flights.speed_kt,
            planned_nm=planned_nm,
            exit_level_ft=flights.exit_level_ft,
            clearance=clearance,
            unheard=jax.tree.map(lambda x: x[:, None].repeat(config.delay_steps, 1), clearance),
            ignores_clearances=jax.random.bernoulli(key, conditions.ignoring_share, (count,)),
            time_left_s=TIME_LIMIT_FACTOR * planned_s + TIME_LIMIT_MARGIN_S,
            had_los=jnp.zeros(count, bool),
        )

    def targets(self, clearance: Clearance, wind_kt: Vector) -> Targets:
        waypoint_nm = self.route.next_waypoint_nm()
        return targets_of(clearance, self.body, waypoint_nm, self.planned_speed_kt, wind_kt)

    def distance_to_go_nm(self) -> PerAircraft:
        return self.route.distance_to_go_nm(self.body.position_nm)

    def time_to_go_s(self) -> PerAircraft:
        return SECONDS_PER_HOUR * self.distance_to_go_nm() / self.body.speed_kt


class Airspace(NamedTuple):
    """The state of one episode."""

    key: PRNGKeyArray
    step_count: Int[Array, ""]
    conditions: Conditions
    floor_ft: Float[Array, ""]
    ceiling_ft: Float[Array, ""]
    schedule: Fleet  # every flight, in order of entry
    next_flight: Int[Array, ""]  # the first that has not been given a slot
    fleet: Fleet  # the slots
    waiting: Flags  # the slot holds a flight that is yet to enter
    airborne: Flags
    totals: dict[str, Array]

    @property
    def wind_kt(self) -> Vector:
        return self.conditions.wind_kt

    def as_measured(self, config: AtcConfig) -> "Airspace":
        """With the radar's errors at this decision."""
        if config.position_noise_nm == 0:
            return self
        body, key = self.fleet.body, jax.random.fold_in(self.key, self.step_count)
        error_nm = self.conditions.noise_nm * jax.random.normal(key, (len(self.airborne), 2))
        body = body._replace(position_nm=body.position_nm + Vector.from_array(error_nm))
        return self._replace(fleet=self.fleet._replace(body=body))
