"""A flight in the `traffic` library's columns, as each source would have written it."""

import itertools
import json
import time

FT, KT = 0.3048, 1852 / 3600


def _lines(rows, line):
    return "".join(f"{line(row)}\n" for row in rows.itertuples())


def _when(row, spelling):
    return time.strftime(spelling, time.gmtime(row.timestamp))


def _state_vector(r):
    state = [r.icao24, f"{r.callsign:8}", "France", r.timestamp, r.timestamp + 1, r.longitude]
    state += [r.latitude, r.altitude * FT, False, r.groundspeed * KT, r.track, 0, None, 11_000]
    return json.dumps({"time": r.timestamp + 2, "states": [state]})


def _opensky_track(rows):
    path = [
        [r.timestamp, r.latitude, r.longitude, r.altitude * FT, r.track, False]
        for r in rows.itertuples()
    ]
    names = {"icao24": "3944e7", "callsign": "AFR1    "}
    return json.dumps(names | {"startTime": path[0][0], "path": path})


def _aircraft(r, altitude="alt_baro", speed="gs"):
    seen = {"hex": r.icao24, "flight": f"{r.callsign:8}", "lat": r.latitude, "lon": r.longitude}
    return seen | {altitude: r.altitude, speed: r.groundspeed, "track": r.track, "seen_pos": 0.5}


def _trace(rows):
    points = [
        [r.timestamp - 1e9, r.latitude, r.longitude, r.altitude, r.groundspeed, r.track, 0, 0, None]
        for r in rows.itertuples()
    ]
    points[2][8] = {"flight": "AFR1    "}
    return json.dumps({"icao": "3944e7", "timestamp": 1e9, "trace": points})


def _flightradar(r):
    start = f"{r.timestamp},{_when(r, '%Y-%m-%dT%H:%M:%SZ')},{r.callsign}"
    return f'{start},"{r.latitude},{r.longitude}",{r.altitude},{r.groundspeed},{r.track}'


def _sbs(r):
    start = f"1,1,{r.icao24.upper()},1," + 2 * _when(r, "%Y/%m/%d,%H:%M:%S.000,")
    return (
        f"MSG,3,{start},{r.altitude},,,{r.latitude},{r.longitude},,,0,0,0,0\n"
        f"MSG,4,{start},,{r.groundspeed},{r.track},,,0,,,,,0\n"
        f"STA,,{start}RM\nMSG,1,{start}{r.callsign:8},,,,,,,,,,,0"
    )


def _so6(rows):
    points = list(rows.itertuples())
    return "".join(
        f"A_B LFPG LIRF A320 {_when(a, '%H%M%S')} {_when(b, '%H%M%S')} 350 350 2 {a.callsign} "
        f"{_when(a, '%y%m%d')} {_when(b, '%y%m%d')} {60 * a.latitude} {60 * a.longitude} "
        f"{60 * b.latitude} {60 * b.longitude} 2001 {number} 1.25 0\n"
        for number, (a, b) in enumerate(itertools.pairwise(points), 1)
    )


WRITERS = {
    **{
        f"json {orient}": lambda rows, orient=orient: rows.to_json(orient=orient)
        for orient in ("records", "columns", "index", "split", "table")
    },
    "json lists": lambda rows: json.dumps(rows.to_dict("list"), indent=1),
    "json lines": lambda rows: rows.to_json(orient="records", lines=True),
    "opensky states": lambda rows: _lines(rows, _state_vector),
    "opensky track": _opensky_track,
    "readsb": lambda rows: _lines(
        rows, lambda r: json.dumps({"now": r.timestamp, "aircraft": [_aircraft(r)]}, indent=1)
    ),
    "readsb api": lambda rows: json.dumps(
        [{"now": 1000 * r.timestamp, "ac": [_aircraft(r)]} for r in rows.itertuples()]
    ),
    "dump1090": lambda rows: _lines(
        rows,
        lambda r: json.dumps({"now": r.timestamp, "aircraft": [_aircraft(r, "altitude", "speed")]}),
    ),
    "trace": _trace,
    "flightradar": lambda rows: (
        "Timestamp,UTC,Callsign,Position,Altitude,Speed,Direction\n" + _lines(rows, _flightradar)
    ),
    "sbs": lambda rows: _lines(rows, _sbs),
    "so6": _so6,
}
