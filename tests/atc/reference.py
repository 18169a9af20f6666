"""The airspace again, slowly: float64, one aircraft at a time, in ticks of a tenth of a second.

Nothing here is solved in closed form. Motion is integrated, and losses are found by looking.
Only the constants that the design leaves open come from the package.
"""

import dataclasses
import itertools
import math

import numpy as np

from jaxatc.atc.rules.clearances import FADE_END_NM, FADE_START_NM, SPEED_NOTCH
from jaxatc.atc.rules.fleet import TIME_LIMIT_FACTOR, TIME_LIMIT_MARGIN_S
from jaxatc.atc.rules.flight import ON_LEVEL_FT, WAYPOINT_REACH_NM

TICK_S = 0.1
KT = 1852 / 3600  # in m/s
FLOOR_FT, CEILING_FT = 30_000.0, 36_000.0

LEFT, RIGHT, RESUME = 1, 2, 3
SLOWER, FASTER = 1, 2
UP, DOWN = 1, 2
NOTHING = (0, 0, 0)


@dataclasses.dataclass(frozen=True)
class Plan:
    """One flight. By default it heads for its first waypoint, and leaves at its own level."""

    start: tuple
    route: tuple
    speed_kt: float = 480.0
    altitude_ft: float = 33_000.0
    exit_ft: float | None = None
    time_s: float = 0.0
    heading_deg: float | None = None

    def __post_init__(self):
        if self.exit_ft is None:
            object.__setattr__(self, "exit_ft", self.altitude_ft)
        if self.heading_deg is None:
            object.__setattr__(self, "heading_deg", bearing_deg(self.start, self.route[0]))


def bearing_deg(origin, point):
    return math.degrees(math.atan2(point[0] - origin[0], point[1] - origin[1])) % 360


def towards(heading_deg):
    return np.array([math.sin(math.radians(heading_deg)), math.cos(math.radians(heading_deg))])


def signed_deg(angle_deg):
    return (angle_deg + 180) % 360 - 180


def limited(value, limit):
    return max(-limit, min(limit, value))


class Aircraft:
    def __init__(self, plan, step_s):
        self.plan = plan
        self.due_s = math.ceil(plan.time_s / step_s) * step_s
        early_h = (self.due_s - plan.time_s) / 3600
        self.x, self.y = plan.start + towards(plan.heading_deg) * plan.speed_kt * early_h
        self.altitude, self.heading, self.speed = plan.altitude_ft, plan.heading_deg, plan.speed_kt
        self.turn, self.notches, self.level = 0, 0, plan.altitude_ft
        self.route = list(plan.route)
        self.planned_nm = self.to_go_nm()
        self.limit_s = TIME_LIMIT_FACTOR * 3600 * self.planned_nm / self.speed + TIME_LIMIT_MARGIN_S
        self.flown_nm = self.flown_s = 0.0

    def to_go_nm(self):
        return sum(math.dist(*leg) for leg in itertools.pairwise([(self.x, self.y), *self.route]))

    def legal(self):
        return [
            [True, self.turn > -45, self.turn < 45, self.turn != 0],
            [True, self.notches > -2, self.notches < 2, False],
            [True, self.level < CEILING_FT, self.level > FLOOR_FT, False],
        ]

    def hear(self, action):
        lateral, speed, level = action
        self.turn = (self.turn, self.turn - 15, self.turn + 15, 0)[lateral]
        self.notches += (0, -1, 1)[speed]
        self.level += (0, 1000, -1000)[level]

    def fly(self, duration_s):
        """Follow the clearance, and return (x, y, altitude) after each tick."""
        here = (self.x, self.y)
        fade = np.interp(math.dist(here, self.route[0]), [FADE_END_NM, FADE_START_NM], [0, 1])
        heading = bearing_deg(here, self.route[0]) + self.turn * float(fade)
        speed = self.plan.speed_kt * (1 + SPEED_NOTCH * self.notches)
        track = []
        for _ in range(round(duration_s / TICK_S)):
            rate = math.degrees(9.80665 * math.tan(math.radians(25)) / (self.speed * KT))
            turned = limited(signed_deg(heading - self.heading), rate * TICK_S)
            gained = limited(speed - self.speed, 0.5 / KT * TICK_S)
            distance_nm = (self.speed + gained / 2) * TICK_S / 3600
            self.x += distance_nm * math.sin(math.radians(self.heading + turned / 2))
            self.y += distance_nm * math.cos(math.radians(self.heading + turned / 2))
            self.heading += turned
            self.speed += gained
            self.altitude += limited(self.level - self.altitude, 1500 / 60 * TICK_S)
            self.flown_nm += distance_nm
            track.append((self.x, self.y, self.altitude))
        self.flown_s += duration_s
        return np.array(track)

    def straight_on(self, duration_s):
        """(x, y, altitude) at each tick from now, on the present heading, levelling as cleared."""
        times_s = np.arange(0, duration_s, TICK_S)
        moved = np.outer(times_s, towards(self.heading)) * self.speed / 3600
        climbed = np.clip(self.level - self.altitude, -25 * times_s, 25 * times_s)
        return np.column_stack([moved + np.array([self.x, self.y]), self.altitude + climbed])


def in_loss(track, other, radius_nm=5):
    apart = track - other
    return (np.hypot(apart[:, 0], apart[:, 1]) < radius_nm) & (np.abs(apart[:, 2]) < 900)


def direct(aircraft):
    to_climb = aircraft.plan.exit_ft - aircraft.level
    return (0, 0, UP if to_climb > 0 else DOWN if to_climb < 0 else 0)


def at_random(seed):
    rng = np.random.default_rng(seed)
    return lambda aircraft: tuple(rng.choice(np.flatnonzero(kind)) for kind in aircraft.legal())


@dataclasses.dataclass
class Record:
    """Dictionaries are keyed by (step, flight), for the flights airborne at that decision."""

    bodies: dict  # x, y, altitude, heading, speed
    legal: dict
    actions: dict
    totals: dict


def simulate(plans, controller, step_s=15.0, counted_within_nm=5):
    fleet = [Aircraft(plan, step_s) for plan in plans]
    names = "los_events los_seconds arrived extra_nm instructions entry_delay_s"
    record = Record({}, {}, {}, dict.fromkeys(names.split(), 0.0))
    totals = record.totals
    waiting, airborne, losing, had_los = list(range(len(fleet))), [], set(), set()

    for step in itertools.count():
        for flight in [flight for flight in waiting if fleet[flight].due_s <= step * step_s]:
            ahead = fleet[flight].straight_on(60)
            if not any(in_loss(ahead, fleet[other].straight_on(60)).any() for other in airborne):
                waiting.remove(flight)
                airborne.append(flight)
                totals["entry_delay_s"] += step * step_s - fleet[flight].due_s
        if not waiting and not airborne:
            break

        tracks = {}
        for flight in airborne:
            one = fleet[flight]
            record.bodies[step, flight] = (one.x, one.y, one.altitude, one.heading, one.speed)
            record.legal[step, flight] = one.legal()
            record.actions[step, flight] = action = controller(one)
            totals["instructions"] += np.count_nonzero(action)
            one.hear(action)
            tracks[flight] = one.fly(step_s)

        for pair in itertools.combinations(sorted(airborne), 2):
            lost = in_loss(tracks[pair[0]], tracks[pair[1]], counted_within_nm)
            before = np.concatenate([[pair in losing], lost[:-1]])
            totals["los_events"] += (lost & ~before).sum()
            totals["los_seconds"] += lost.sum() * TICK_S
            (losing.add if lost[-1] else losing.discard)(pair)
            if lost.any():
                had_los.update(pair)

        for flight in list(airborne):
            one = fleet[flight]
            reach_nm = max(WAYPOINT_REACH_NM, one.speed * step_s / 3600)
            reached = math.dist((one.x, one.y), one.route[0]) <= reach_nm
            at_exit = reached and len(one.route) == 1
            if reached and not at_exit:
                one.route.pop(0)
            if at_exit or one.flown_s >= one.limit_s:
                airborne.remove(flight)
                totals["arrived"] += at_exit and abs(one.altitude - one.plan.exit_ft) <= ON_LEVEL_FT
                totals["extra_nm"] += one.flown_nm + one.to_go_nm() - one.planned_nm

    totals["flights"] = len(fleet)
    totals["flights_with_los"] = len(had_los)
    totals["flight_s"] = sum(one.flown_s for one in fleet)
    totals["planned_nm"] = sum(one.planned_nm for one in fleet)
    return record


def busy_sector(seed, flights=12, spread_s=200.0):
    """Flights that cross a small circle on two levels, some by a dog-leg or from a shared gate."""
    rng = np.random.default_rng(seed)
    plans = []
    for time_s in [0.0, *np.sort(rng.uniform(0, spread_s, flights - 1))]:
        heading = 45 * rng.integers(8) + rng.uniform(-3, 3)
        route = [tuple(rng.uniform(35, 50) * towards(heading + rng.uniform(-15, 15)))]
        if rng.random() < 0.4:
            route.insert(0, tuple(rng.uniform(-8, 8, 2)))
        altitude_ft, exit_ft = 1000.0 * rng.integers(33, 35, 2)
        start = tuple(-40 * towards(heading))
        plans.append(Plan(start, tuple(route), rng.uniform(380, 500), altitude_ft, exit_ft, time_s))
    return plans
