"""The state of a set of aircraft, and of the whole airspace."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from jaxatc.atc.config import AtcConfig
from jaxatc.atc.rules.clearances import Clearance, targets_of
from jaxatc.atc.rules.conditions import Conditions
from jaxatc.atc.rules.detours import NO_CORNER, Detour, Obstacles
from jaxatc.atc.rules.geometry import Scalars, Vector, offset_after
from jaxatc.atc.rules.motion import Body, Targets, ground_velocity_kt
from jaxatc.atc.rules.performance import Performance
from jaxatc.atc.rules.route import Route
from jaxatc.atc.rules.terrain import Rings
from jaxatc.atc.scenario import Scenario
from jaxatc.atc.units import CLIMB_FT_PER_S, SECONDS_PER_HOUR
from jaxatc.core.types import select

PerAircraft = Float[Array, " aircraft"]
Flags = Bool[Array, " aircraft"]

# A flight may take twice its planned time, plus enough to turn full circle.
TIME_LIMIT_FACTOR, TIME_LIMIT_MARGIN_S = 2.0, 600.0
NEVER = 2**31 - 1  # the step at which padding is due


class Limits(NamedTuple):
    """What each aircraft's type can do at its present altitude."""

    kind: Int[Array, " aircraft"]
    ceiling_ft: PerAircraft
    climb_ft_per_s: PerAircraft
    descent_ft_per_s: PerAircraft
    slowest_kt: PerAircraft
    fastest_kt: PerAircraft

    @classmethod
    def of(cls, performance: Performance, kind: Array, altitude_ft: PerAircraft) -> "Limits":
        up = jnp.ones(kind.shape, bool)
        climb, descent = (
            performance.climb_ft_per_s(kind, altitude_ft, climbs) for climbs in (up, ~up)
        )
        speeds_kt = performance.speed_limits_kt(kind, altitude_ft)
        return cls(kind, performance.ceiling_ft[kind], climb, descent, *speeds_kt)

    def allowed_kt(self, wanted_kt: Scalars, planned_kt: PerAircraft) -> Scalars:
        return jnp.clip(wanted_kt, jnp.minimum(self.slowest_kt, planned_kt), self.fastest_kt)


def vertical_ft_per_s(limits: Limits | None, from_ft: Scalars, to_ft: Scalars) -> Scalars | float:
    if limits is None:
        return CLIMB_FT_PER_S
    return jnp.where(to_ft < from_ft, limits.descent_ft_per_s, limits.climb_ft_per_s)


class Schedule(NamedTuple):
    """Of flights that climb out or descend. `Fleet.exit_level_ft` is the cruise level at first."""

    speed_kt: Float[Array, "aircraft altitudes"]
    last_level_ft: PerAircraft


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
    # For each kind of instruction, how long undoing the last would still be a reversal. The sign
    # is that of the last.
    last_told_s: Clearance
    reversals: PerAircraft  # at the last decision
    # These are None unless the scenario or a setting asks for them.
    uncontrolled: Flags | None = None
    limits: Limits | None = None
    profile: Schedule | None = None
    detour: Detour | None = None
    just_entered: Flags | None = None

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
        fleet = cls(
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
            last_told_s=Clearance(*jnp.zeros((3, count))),
            reversals=jnp.zeros(count),
            just_entered=None if config.hold_entries else jnp.ones(count, bool),
        )
        if flights.uncontrolled is not None:
            named = flights.uncontrolled > 0
            ignoring = fleet.ignores_clearances | named
            fleet = fleet._replace(uncontrolled=named, ignores_clearances=ignoring)
        if flights.performance is not None:
            performance = jax.tree.map(jnp.asarray, scenario.performance)
            kind = jnp.asarray(scenario.type_index)
            limits = Limits.of(performance, kind, flights.altitude_ft)
            # A recorded flight may be above the ceiling of the type that stands in for its own.
            ceiling_ft = jnp.maximum(limits.ceiling_ft, flights.cleared_level_ft)
            fleet = fleet._replace(limits=limits._replace(ceiling_ft=ceiling_ft))
        if flights.profile is not None:
            profile = Schedule(flights.profile.speed_kt, flights.exit_level_ft)
            fleet = fleet._replace(profile=profile, exit_level_ft=flights.profile.cruise_level_ft)
        return fleet

    def is_padding(self) -> Flags:
        return self.due_step == NEVER

    def needs_detour(self) -> Flags:
        if self.detour is None:
            return jnp.zeros_like(self.had_los)
        return self.detour.is_needed(self.route)

    def aim_nm(self) -> Vector:
        """What each flight steers for: its next waypoint, or a corner on its way round an area."""
        if self.detour is None:
            return self.route.next_waypoint_nm()
        at_corner = self.detour.cleared & (self.detour.corner != NO_CORNER)
        return select(at_corner, self.detour.aim_nm, self.route.next_waypoint_nm())

    def vertical_ft_per_s(self, to_ft: PerAircraft) -> Scalars | float:
        return vertical_ft_per_s(self.limits, self.body.altitude_ft, to_ft)

    def targets(self, clearance: Clearance, wind_kt: Vector) -> Targets:
        waypoint_nm = self.route.next_waypoint_nm()
        corner_nm = None if self.detour is None else self.aim_nm()
        planned_kt = self.planned_speed_kt
        targets = targets_of(clearance, self.body, waypoint_nm, planned_kt, wind_kt, corner_nm)
        if self.limits is None:
            return targets
        return targets._replace(
            speed_kt=self.limits.allowed_kt(targets.speed_kt, planned_kt),
            vertical_ft_per_s=jnp.asarray(self.vertical_ft_per_s(clearance.level_ft)),
        )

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
    # These are None unless the scenario has them.
    performance: Performance | None = None
    sector: Rings | None = None
    obstacles: Obstacles | None = None

    @property
    def has_terrain(self) -> bool:
        return self.sector is not None or self.obstacles is not None

    def listening(self) -> Flags:
        """Who can be given an instruction."""
        uncontrolled = self.fleet.uncontrolled
        return self.airborne if uncontrolled is None else self.airborne & ~uncontrolled

    def band_ft(self) -> tuple[Scalars, Scalars]:
        """The lowest and highest level that each aircraft may be cleared to."""
        if self.fleet.limits is None:
            return self.floor_ft, self.ceiling_ft
        return self.floor_ft, jnp.minimum(self.ceiling_ft, self.fleet.limits.ceiling_ft)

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
