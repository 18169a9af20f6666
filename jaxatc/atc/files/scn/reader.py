"""Run a scenario's commands in time order, without flying in between."""

import contextlib
import dataclasses
import itertools
import re
from collections.abc import Callable
from pathlib import Path

from jaxatc.atc.files.airspeed import BLUESKY_POWER, STANDARD_POWER, true_kt
from jaxatc.atc.files.globe import signed_deg
from jaxatc.atc.files.scn import drawing, navdata, syntax, synthetic
from jaxatc.atc.files.scn.aircraft import (
    MAX_WAYPOINTS,
    Aircraft,
    Waypoint,
    nearest,
    start_of_intruder,
)
from jaxatc.atc.files.scn.navdata import Point
from jaxatc.atc.files.scn.script import Script
from jaxatc.atc.files.scn.syntax import Command, Unreadable, Words
from jaxatc.atc.files.traffic import MIN_FLYING_KT, Skipped, Traffic
from jaxatc.atc.rules.flight import WAYPOINT_REACH_NM
from jaxatc.core.errors import InputError

# Display, logging, the clock and BlueSky's own conflict resolution: none of them makes traffic.
IGNORED = """ASAS BENCHMARK CDMETHOD COLOR COLOUR CRELOG DATE DIST DT DTLOOK DTMULT
DTNOLOOK ECHO FF FILTERALT FIXDT GETWIND HELP HOLD INSEDIT LEGEND LINE LINES LISTRTE LOG ND NORESO
OP PAN PAUSE PERF PLOT PLUGIN PLUGINS POLYLINE POLYLINES POS PRIORULES QUIT REALTIME RESO
RESOOFF RFACH RFACV RMETHH RMETHV RSZONEDH RSZONER RTF RUN SAVEIC SCEN SCREENSHOT SEED SHOWAC
SHOWAPT SHOWPZ SHOWWPT SSD START STOP SWRAD SYMBOL TIME TRAIL TRAILS ZONEDH ZONER
ZOOM""".split()  # noqa: SIM905
SYNONYMS = {
    "CREATE": "CRE",
    "DELETE": "DEL",
    "DELROUTE": "DELRTE",
    "DELWP": "DELWPT",
    "DIRECTTO": "DIRECT",
    "DIRTO": "DIRECT",
    "HEADING": "HDG",
    "POLYGON": "POLY",
    "SPEED": "SPD",
    "SYNTHETIC": "SYN",
    "TURN": "HDG",
}
CREATING = ("CRE", "CRECONFS", "IC", "LOAD", "MCRE", "OPEN", "SYN", "TRAFGEN")
UNTIMED_CREATION = re.compile(r".*\bCRE\b.* does not start with", re.IGNORECASE)
OFF = ("OFF", "FALSE", "NO", "N", "0")
SAME_SPEED_KT, SAME_HEADING_DEG = 2.0, 0.5
TURN_MODE = re.compile(r"FLY(BY|TURN)|TURN(RAD|RADIUS|SPD|SPEED|HDG|HDGR|HDGRATE|BANK|PHI)")
LAST_ALTITUDE = "only the last altitude of a route is kept"
MAX_NAMESAKES = 20  # of one DEFWPT name; the latest are kept


def read_scn(path: Path) -> Traffic:
    script = Script(path)
    sky, skipped = _Sky(script), script.skipped
    for command in script.commands:
        sky.obey(command)
    flights = [aircraft.as_flight() for aircraft in sky.created]
    for aircraft, flight in zip(sky.created, flights, strict=True):
        if not flight.path:
            least = f"under {MIN_FLYING_KT:g} kt, or for under {WAYPOINT_REACH_NM:g} NM"
            skipped.append(Skipped(aircraft.line, f"{flight.callsign} is not flown: {least}"))
            sky.failures.append(skipped[-1])
        cruise = ", and the highest as the cruise level" * (flight.cruise_alt_ft is not None)
        skipped += (
            Skipped(w.line, f"{flight.callsign}: {LAST_ALTITUDE}{cruise}")
            for w in aircraft.waypoints
            if w.altitude_ft not in (None, flight.exit_alt_ft)
        )
    layout = sky.drawing.layout(flights, skipped)
    traffic = Traffic.of(flights, script.places.told(skipped), _cause(script, sky))
    return dataclasses.replace(traffic, layout=layout)


def _cause(script: Script, sky: "_Sky") -> str:
    """Only a command that would have made an aircraft is to blame."""
    untimed = (entry for entry in script.skipped if UNTIMED_CREATION.match(entry.reason))
    for failure in itertools.chain(sky.failures, script.failed_calls, untimed):
        return script.places.quoted(failure)
    return "no command creates an aircraft" if script.commands or script.skipped else "it is empty"


class _Sky:
    """A method for each command. One that raises `Unreadable` is reported with its line."""

    def __init__(self, script: Script) -> None:
        self.places, self.skipped = script.places, script.skipped
        self.failures: list[Skipped] = []  # of commands that make aircraft
        self.created: list[Aircraft] = []
        self.present: dict[str, Aircraft] = {}
        self.defined: dict[str, list[Point]] = {}
        self.last_point: Point = (0.0, 0.0)  # settles which of two fixes a name means
        self.command = Command(0.0, 0, "")
        self.drawing = drawing.Drawing(
            str(self.places.files[0]), lambda words: self.position(words, self.last_point)[1]
        )
        self.general: dict[str, Callable[[Words], None]] = {
            "CRE": self.create,
            "CRECONFS": self.create_in_conflict,
            "DEFWPT": self.define,
            "PAN": self.pan,
            "SYN": self.synthesise,
        }
        self.addressed: dict[str, Callable[[Aircraft, Words], None]] = {
            "ADDWPT": self.add_waypoint,
            "AFTER": lambda aircraft, words: self.add_beside(aircraft, words, 1),
            "ALT": self.altitude,
            "BEFORE": lambda aircraft, words: self.add_beside(aircraft, words, 0),
            "DEL": self.delete,
            "DELRTE": self.delete_route,
            "DELWPT": self.delete_waypoint,
            "DEST": self.destination,
            "DIRECT": self.direct,
            "HDG": self.heading,
            "LNAV": self.lateral_navigation,
            "ORIG": self.origin,
            "SPD": self.speed,
            "VNAV": self.vertical_navigation,
        }

    def obey(self, command: Command) -> None:
        self.command, words = command, Words.of(command.text)
        name = words.take()
        if name in self.present and name not in self.general and name not in self.addressed:
            callsign, name = name, words.take()
            words.appendleft(callsign)
        name = SYNONYMS.get(name, name)
        try:
            if name in self.general:
                self.general[name](words)
            elif name in drawing.COMMANDS:
                self.drawing.obey(name, words, command)
            elif name == "DEL" and words and self.is_shape(words[0]):
                self.drawing.delete(words[0], command)
            elif name in self.addressed:
                self.addressed[name](self.aircraft(words), words)
            elif name.strip("+-=") and name not in IGNORED:
                raise Unreadable("jaxatc does not carry out this command")
        except Unreadable as reason:
            self.report(str(reason))
            self.failures += self.skipped[-1:] * (name in CREATING)

    def is_shape(self, name: str) -> bool:
        return name in self.drawing.shapes and name not in self.present

    def report(self, reason: str) -> None:
        self.skipped.append(
            Skipped(self.command.line, f"{self.command.text.strip()[:60]}: {reason}")
        )

    def refusal(self, reason: str) -> InputError:
        return InputError(f"{self.places.where(self.command.line)}: {reason}")

    def aircraft(self, words: Words) -> Aircraft:
        callsign = words.need("callsign")
        if callsign not in self.present:
            raise Unreadable(f"there is no aircraft {callsign[:20]!r} at that time")
        return self.present[callsign]

    def position(self, words: Words, near: Point) -> tuple[str, Point]:
        """A name, or "" for coordinates, and where it is."""
        name = words.need("position")
        if name in self.present:
            return "", self.present[name].point
        if syntax.is_angle(name):
            lat = syntax.angle_deg(name, "latitude")
            return "", (lat, syntax.angle_deg(words.need("longitude"), "longitude"))
        if words and words[0].startswith("RW"):
            name += "/" + words.take()
        name = name.replace("/RWY", "/RW")
        point, _ = navdata.runways().get(name, (None, 0)) if "/RW" in name else (None, 0)
        fixes = navdata.fixes().get(name, []) + self.defined.get(name, [])
        if point := point or navdata.airports().get(name) or nearest(fixes, near):
            return name, point
        if navdata.folder() is None:
            raise self.refusal(
                f"{name[:20]!r} needs BlueSky's navigation data, which is not installed. "
                "Run `pip install bluesky-simulator`, or use DEFWPT."
            )
        raise Unreadable(f"{name[:20]!r} is no known fix, airport or runway")

    def pan(self, words: Words) -> None:
        with contextlib.suppress(Unreadable, InputError):
            self.last_point = self.position(words, self.last_point)[1]

    def define(self, words: Words) -> None:
        name = words.need("name")
        self.last_point = self.position(words, self.last_point)[1]
        self.defined[name] = [self.last_point, *self.defined.get(name, [])][:MAX_NAMESAKES]

    def create(self, words: Words) -> None:
        callsign, typecode = words.need("callsign"), words.take()
        place, self.last_point = self.position(words, self.last_point)
        if words and words[0].startswith("FL"):
            words.appendleft("")  # for the heading that is left out
        if "/RW" in place and (not words or words[0] in ("", "*")):
            hdg_deg, _ = navdata.runways()[place][1], words.take()
        else:
            hdg_deg = syntax.heading_deg(words.need("heading"))
        alt_ft = syntax.altitude_ft(words.take() or "0")
        tas_kt = syntax.true_airspeed_kt(words.take() or "0", alt_ft)
        words.finish()
        self.add(callsign, typecode, self.last_point, alt_ft, hdg_deg, tas_kt)

    def create_in_conflict(self, words: Words) -> None:
        callsign, typecode, target = words.need("callsign"), words.take(), self.aircraft(words)
        hdg_deg = (target.hdg_deg + syntax.heading_deg(words.need("angle"))) % 360
        miss_nm = syntax.number(words.need("miss distance"), "distance", -1000, 1000)
        loss_in_s = syntax.seconds(words.need("time"))
        alt_ft, _ = target.alt_ft + syntax.altitude_ft(words.take() or "0"), words.take()
        speed = words.take()
        tas_kt, placed_for_kt = (  # BlueSky places it by the standard atmosphere, not by its own
            syntax.true_airspeed_kt(speed, alt_ft, power) if speed else target.tas_kt
            for power in (BLUESKY_POWER, STANDARD_POWER)
        )
        if self.command.time_s > target.time_s:
            self.report(f"placed against {target.callsign} as that was created")
        point = start_of_intruder(target, hdg_deg, placed_for_kt, miss_nm, loss_in_s)
        self.add(callsign, typecode, point, alt_ft, hdg_deg, tas_kt).selected_ft = target.alt_ft

    def synthesise(self, words: Words) -> None:
        """As in BlueSky, it clears the sky first."""
        starts = synthetic.formation(words, self.report)
        if len(self.created) + len(starts) > synthetic.MAX_AIRCRAFT:
            raise self.refusal(f"SYN makes over {synthetic.MAX_AIRCRAFT:,} aircraft. Use fewer.")
        for aircraft in list(self.present.values()):
            self.delete(aircraft, words)
        for start in starts:
            point, tas_kt = (start.lat, start.lon), true_kt(start.calibrated_kt, start.alt_ft)
            state = (start.alt_ft, start.hdg_deg % 360, tas_kt)
            self.add(start.callsign, start.typecode, point, *state).selected_ft = start.exit_alt_ft

    def add(self, callsign: str, typecode: str, point: Point, *state: float) -> Aircraft:
        if callsign in self.present:
            raise Unreadable("that callsign is in use")
        alt_ft, hdg_deg, tas_kt = state
        time_s, line, _ = self.command
        aircraft = Aircraft(callsign, line, time_s, point, alt_ft, hdg_deg, tas_kt, typecode)
        self.created.append(aircraft)
        return self.present.setdefault(callsign, aircraft)

    def delete(self, aircraft: Aircraft, words: Words) -> None:
        self.present.pop(aircraft.callsign).deleted_s = self.command.time_s

    def add_waypoint(self, aircraft: Aircraft, words: Words, index: int | None = None) -> None:
        mode = words[0].replace("-", "") if words else ""
        if mode == "FLYOVER":
            return
        if TURN_MODE.fullmatch(mode):
            raise Unreadable("every waypoint is flown over, with 25 degrees of bank")
        name, point = self.position(words, aircraft.last_point())
        altitude, speed, after, before = (words.take() for _ in range(4))
        words.finish()
        alt_ft = max(syntax.altitude_ft(altitude or "0"), 0) or None  # 0 and -999 mean none
        if index is None and (after or before):
            index = aircraft.index_of(after or before) + bool(after)
        count = len(aircraft.waypoints)
        if count >= MAX_WAYPOINTS:
            raise self.refusal(f"a route holds at most {MAX_WAYPOINTS} waypoints. Remove some.")
        name = name or f"{aircraft.callsign}{count + 1:03}"
        waypoint = Waypoint(name, point, self.command.line, alt_ft)
        aircraft.insert(count if index is None else index, waypoint)
        self.note_timing(aircraft)
        if speed.strip("0.") and not speed.startswith("-"):
            self.speed(aircraft, Words([speed]))

    def add_beside(self, aircraft: Aircraft, words: Words, offset: int) -> None:
        index = aircraft.index_of(words.need("waypoint")) + offset
        if words.take() != "ADDWPT":
            raise Unreadable("ADDWPT should follow the waypoint")
        self.add_waypoint(aircraft, words, index)

    def origin(self, aircraft: Aircraft, words: Words) -> None:
        if any(words):
            aircraft.origin = self.position(words, aircraft.point)[1]

    def destination(self, aircraft: Aircraft, words: Words) -> None:
        if any(words):
            aircraft.destination = self.position(words, aircraft.last_point())[1]
            aircraft.follows_route = True
            self.note_timing(aircraft)
        if any(words):
            self.speed(aircraft, words)

    def delete_waypoint(self, aircraft: Aircraft, words: Words) -> None:
        del aircraft.waypoints[aircraft.index_of(words.need("waypoint"))]
        self.note_timing(aircraft)

    def delete_route(self, aircraft: Aircraft, words: Words) -> None:
        aircraft.origin, aircraft.waypoints, aircraft.destination = None, [], None
        self.note_timing(aircraft)

    def altitude(self, aircraft: Aircraft, words: Words) -> None:
        aircraft.selected_ft = syntax.altitude_ft(words.need("altitude"))
        if aircraft.exit_alt_ft() != aircraft.selected_ft:
            raise Unreadable("the last altitude on the route stays the exit level")
        aircraft.ever_selected_ft.append(aircraft.selected_ft)
        self.note_timing(aircraft)
        if any(words):
            raise Unreadable("the altitude is kept, but not the rate of climb or descent")

    def note_timing(self, aircraft: Aircraft) -> None:
        if self.command.time_s > aircraft.time_s:
            self.report("taken as part of the flight plan, not at its time")

    def at_creation(self, aircraft: Aircraft) -> None:
        if self.command.time_s > aircraft.time_s:
            raise Unreadable("only the policy instructs an aircraft in flight")

    def direct(self, aircraft: Aircraft, words: Words) -> None:
        self.at_creation(aircraft)
        aircraft.direct_to = aircraft.waypoints[aircraft.index_of(words.need("waypoint"))]
        aircraft.follows_route = True

    def lateral_navigation(self, aircraft: Aircraft, words: Words) -> None:
        wanted = words.take() not in OFF
        if wanted != aircraft.follows_route:
            self.at_creation(aircraft)
            aircraft.follows_route = wanted

    def vertical_navigation(self, aircraft: Aircraft, words: Words) -> None:
        if words.take() in OFF and any(waypoint.altitude_ft for waypoint in aircraft.waypoints):
            raise Unreadable("the last altitude on the route stays the exit level")

    def heading(self, aircraft: Aircraft, words: Words) -> None:
        off_deg = signed_deg(syntax.heading_deg(words.need("heading")) - aircraft.hdg_deg)
        if abs(off_deg) > SAME_HEADING_DEG or aircraft.waypoints or aircraft.destination:
            raise Unreadable("an aircraft flies its route, or else the heading it was created with")

    def speed(self, aircraft: Aircraft, words: Words) -> None:
        tas_kt = syntax.true_airspeed_kt(words.need("speed"), aircraft.alt_ft)
        if abs(tas_kt - aircraft.tas_kt) > SAME_SPEED_KT:
            raise Unreadable("the planned speed stays the one that the aircraft was created with")
