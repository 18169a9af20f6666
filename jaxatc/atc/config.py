"""Settings of the airspace: the `env.` and `bluesky.` keys."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from jaxatc.atc.units import SEPARATION_FT, SEPARATION_NM, WAYPOINT_REACH_NM
from jaxatc.core.settings import Fraction, Integer, NonNegative, Real, settings

Performance = Literal["openap", "legacy"]

COSTS = (
    "los_event_cost",
    "los_cost_per_minute",
    "conflict_cost_per_minute",
    "detour_cost_per_nm",
    "off_speed_cost_per_minute",
    "instruction_cost",
    "off_level_cost_per_minute",
    "missed_exit_cost",
    "area_cost_per_minute",
    "reversal_cost",
    "risk_cost_per_minute",
)


@settings
class BlueskyConfig:
    performance: Performance = "openap"


@settings
class AtcConfig:
    step_s: Annotated[Real, Field(ge=1, le=60)] = 15.0
    neighbours: Annotated[Integer, Field(ge=1, le=64)] | Literal["all"] = 10
    ranking: Literal["threat", "distance"] = "threat"
    # With "raw", a neighbour's row has its position, velocity and levels, and no forecast.
    features: Literal["engineered", "raw"] = "engineered"
    # With 2, each neighbour's row also has what that neighbour sees, as in a two-layer graph.
    hops: Annotated[Integer, Field(ge=1, le=2)] = 1
    # Whether the observation also says what each instruction would lead to.
    foresight: bool = False
    # Copies of the stage side by side, as one airspace of the same density.
    sectors: Annotated[Integer, Field(ge=1, le=400)] = 1

    wind_kt: Annotated[Real, Field(ge=0, le=150)] = 0.0
    position_noise_nm: Annotated[Real, Field(ge=0, le=5)] = 0.0
    pilot_delay_s: Annotated[Real, Field(ge=0, le=120)] = 0.0
    ignoring_share: Fraction = 0.0
    # Each episode draws those four, from nothing up to their settings.
    vary_conditions: bool = False

    # Within both of these is a loss of separation. Training above 5 NM teaches a margin.
    los_radius_nm: Annotated[Real, Field(ge=3, le=6.5)] = SEPARATION_NM
    los_height_ft: Annotated[Real, Field(ge=400, le=2000)] = SEPARATION_FT
    arrival_radius_nm: Annotated[Real, Field(gt=0, le=20)] = WAYPOINT_REACH_NM
    hold_entries: bool = True

    # Costs, against an award of 500 a flight. Those "per minute" do not depend on `step_s`.
    los_event_cost: NonNegative = 30.0
    los_cost_per_minute: NonNegative = 60.0
    conflict_cost_per_minute: NonNegative = 12.0
    detour_cost_per_nm: NonNegative = 2.0
    off_speed_cost_per_minute: NonNegative = 0.0  # for each notch away from the planned speed
    instruction_cost: NonNegative = 1.5
    off_level_cost_per_minute: NonNegative = 10.0
    missed_exit_cost: NonNegative = 150.0
    area_cost_per_minute: NonNegative = 120.0  # in an area to avoid, or outside the sector
    reversal_cost: NonNegative = (
        0.0  # on top, for an instruction that undoes one of the last minute
    )
    risk_cost_per_minute: NonNegative = 0.0  # for the conflicts that `foresight` predicts

    @property
    def minimum_nm(self) -> float:
        """What entries, forecasts and rules keep to. A larger radius only counts more losses."""
        return min(self.los_radius_nm, SEPARATION_NM)

    @property
    def delay_steps(self) -> int:
        return round(self.pilot_delay_s / self.step_s)

    @model_validator(mode="after")
    def _delay_is_whole_steps(self) -> Self:
        if abs(self.delay_steps * self.step_s - self.pilot_delay_s) > 1e-6:
            raise ValueError(f"pilot_delay_s must be a multiple of step_s, {self.step_s:g}")
        return self

    @model_validator(mode="after")
    def _risk_is_foreseen(self) -> Self:
        if self.risk_cost_per_minute and not self.foresight:
            raise ValueError("risk_cost_per_minute needs foresight=true")
        return self

    @model_validator(mode="after")
    def _raw_has_no_forecast(self) -> Self:
        if self.features == "raw" and self.foresight:
            raise ValueError("foresight adds engineered features, so it needs features=engineered")
        return self
