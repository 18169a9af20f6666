"""Users' own scenarios, reward terms, metrics and controllers."""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import jaxatc
from jaxatc import Area, Scenario
from jaxatc.atc.generators.listed import Listed, Windows
from jaxatc.atc.generators.sectors import side_by_side
from jaxatc.atc.scenario import SCHEDULE_FT, Profile
from jaxatc.problem.registry import open_source
from tests.compiling import quick_jit

TWO = {"start_nm": [[-60, 0], [0, -60]], "route_nm": [[[60, 0]], [[0, 0], [20, 60]]]}
TRIANGLE, SQUARE = [[0, 0], [20, 0], [0, 20]], [[-70, -70], [70, -70], [70, 70], [-70, 70]]


def silent(key, step):
    return jnp.zeros(step.action_mask.shape[:-1], int)


@pytest.mark.parametrize(
    ("wrong", "says"),
    [
        ({"start_nm": [-60, 0]}, r"start_nm has the shape \(2,\)"),
        ({"start_nm": [[0, 0], [1]]}, "start_nm should hold numbers"),
        ({"start_nm": [[-111_120, 0], [0, 0]]}, "start_nm holds -111120.*not metres"),
        ({"route_nm": [[60, 0], [0, 60]]}, "route_nm has the shape"),
        ({"route_nm": [[[60, 0]]]}, "route_nm has 1 routes"),
        ({"route_nm": [[[60, 0]], []]}, "route_nm has the shape"),
        ({"route_nm": None}, "route_nm is None"),
        ({"start_nm": [[47, 8], [46, 7]], "route_nm": [[[47, 9]], [[47, 7]]]}, "not degrees"),
        ({"speed_kt": 0.78}, "speed_kt holds 0.78.*Mach"),
        ({"speed_kt": [450, np.nan]}, "speed_kt holds nan"),
        ({"speed_kt": [450] * 3}, r"speed_kt has the shape \(3,\)"),
        ({"level_ft": 350}, "level_ft holds 350"),
        ({"level_ft": "FL350"}, "level_ft should hold numbers"),
        ({"entry_s": 1.7e9}, "entry_s holds.*not a date"),
        ({"entry_s": pd.to_timedelta([0, 1], "min")}, "entry_s should hold numbers"),
        ({"exit_level_ft": 35_500}, "exit_level_ft cannot be cleared"),
        ({"band_ft": (36_000, 38_000)}, "level_ft is outside band_ft"),
        ({"band_ft": 35_000}, "band_ft has the shape"),
        ({"uncontrolled": [2]}, r"uncontrolled is \[2\].*from 0 to 1"),
        ({"uncontrolled": [1, 1]}, "each once"),
        ({"uncontrolled": [True]}, "True or False for each flight"),
        ({"uncontrolled": ["AC01"]}, "uncontrolled is"),
    ],
)
def test_a_wrong_shape_or_unit_names_its_argument(wrong, says):
    with pytest.raises(jaxatc.InputError, match=says):
        Scenario.of(**TWO | wrong)


@pytest.mark.parametrize("given", [[1], 1, [False, True], np.array([False, True])])
def test_uncontrolled_flights_are_given_by_index_or_by_mask(given):
    def mask(uncontrolled):
        return Scenario.of(**TWO, uncontrolled=uncontrolled).uncontrolled

    assert mask(given).tolist() == jax.jit(mask)(given).tolist() == [False, True]


@pytest.mark.parametrize("band_ft", [None, (0, 5_000)])
def test_no_level_under_1000_ft_may_be_cleared(band_ft):
    assert Scenario.of(**TWO, level_ft=1_000, band_ft=band_ft).floor_ft == 1_000


def test_a_list_is_padded_with_what_changes_no_flight():
    schedule = Profile(np.full((3, len(SCHEDULE_FT)), 300.0), np.full(3, 36_000))
    full = Scenario.circle(3, sector=TRIANGLE, avoid=[Area(SQUARE)] * 2, uncontrolled=[0])
    plain = Scenario.of(**TWO, speed_kt=[400, 420], exit_level_ft=33_000)
    scenarios = [full._replace(profile=schedule), Scenario.crossing(avoid=Area(TRIANGLE)), plain]
    stacked = Listed.of(scenarios).stacked

    assert {leaf.dtype.name for leaf in jax.tree.leaves(stacked)} == {"float32", "bool"}
    assert stacked.sector_nm[0].tolist() == stacked.areas.ring_nm[1, 0].tolist()
    assert stacked.sector_nm[0].tolist() == [*TRIANGLE, TRIANGLE[-1]]
    assert np.abs(stacked.sector_nm[1:]).min() > 10_000
    padding = np.ptp(stacked.areas.ring_nm, axis=2).max(-1) == 0
    assert padding.tolist() == [[False, False], [False, True], [True, True]]
    assert {*stacked.areas.floor_ft[padding], *stacked.areas.ceiling_ft[padding]} == {-1e5}
    assert np.argwhere(stacked.uncontrolled).tolist() == [[0, 0]]
    assert (stacked.profile.speed_kt[2, :2].T == [400, 420]).all()
    assert stacked.profile.cruise_level_ft[:, 0].tolist() == [36_000, 35_000, 33_000]
    assert len(jax.tree.leaves(Listed.of([plain]).stacked)) == len(jax.tree.leaves(plain))


def test_a_window_starts_with_the_weather_where_it_has_drifted_to():
    storm = Area(TRIANGLE, velocity_kt=(20, -10))
    whole = Scenario.circle(3, entry_s=[0, 1800, 3600], speed_kt=[400, 401, 402], avoid=storm)
    drawn = quick_jit(jax.vmap(Windows.of(whole, 600)))(jax.random.split(jax.random.key(0), 20))
    hours = (np.asarray(drawn.speed_kt) - 400) / 2
    assert set(hours[:, 0]) == {0, 0.5, 1}
    expected_nm = TRIANGLE + (hours * [20, -10])[:, None]
    np.testing.assert_allclose(drawn.areas.ring_nm[:, 0], expected_nm, atol=1e-4)


def test_sectors_side_by_side_keep_uncontrolled_flights_and_refuse_polygons():
    def repeated(**plans):
        scenario = Scenario.crossing(speed_kt=[400, 420], entry_s=[60, 0], **plans)
        return quick_jit(lambda key: side_by_side(lambda _: scenario, 3, key))(jax.random.key(0))

    many = repeated(uncontrolled=[0])
    assert many.uncontrolled.tolist() == (many.speed_kt == 400).tolist() == [False] * 3 + [True] * 3
    for plans, says in (({"sector": SQUARE}, "a sector"), ({"avoid": Area(SQUARE)}, "areas")):
        with pytest.raises(jaxatc.InputError, match=f"env.sectors.*{says}"):
            repeated(**plans)


@pytest.mark.slow
def test_tracks_follow_the_plans_as_listed_and_each_scenario_is_flown_once():
    late_first = Scenario.of(
        **TWO, speed_kt=[360, 480], entry_s=[300, 0], level_ft=[30_500, 35_000]
    )
    env = jaxatc.airspace([late_first, Scenario.circle(5)])
    tracks = jaxatc.fly("direct", env)
    assert tracks.groupby("scenario")["flight"].nunique().tolist() == [2, 5]
    assert tracks.groupby(["scenario", "flight"])["ended"].agg(["sum", "last"]).eq(1).all(axis=None)

    eastbound = tracks.query("scenario == 0 and flight == 0")
    np.testing.assert_array_equal(np.diff(eastbound["time_s"]), 15)
    np.testing.assert_allclose(eastbound["x_nm"], -60 + (eastbound["time_s"] - 300) / 10, atol=0.01)
    assert eastbound["time_s"].iloc[0] == 300 and eastbound["x_nm"].iloc[-1] >= 58
    assert set(eastbound["alt_ft"]) == {30_500} and set(eastbound["callsign"]) == {"AC01"}

    scores = jaxatc.evaluate("direct", env=env, per_scenario=True).loc["direct"]
    assert scores["flights"].tolist() == scores["arrived"].tolist() == [2, 5]
    assert scores["los_events"].tolist() == [0, 5 * 4 // 2]
    assert jaxatc.evaluate("direct", env=env).loc["direct", "los_events"] == 10


def test_own_terms_reach_the_return_the_learner_and_the_table():
    def minutes(aircraft):
        return aircraft.flown_s / 60

    pair = Scenario.of(**TWO, level_ft=[30_000, 35_000])
    env = jaxatc.airspace(
        pair, rewards={"time": lambda a: -2 * minutes(a)}, metrics={"minutes": minutes}
    )
    scores = jaxatc.evaluate(silent, {"again": silent}, env=env)
    assert scores.index.tolist() == ["silent", "again"]
    mine, plain = scores.iloc[0], jaxatc.evaluate(silent, env=jaxatc.airspace(pair)).iloc[0]
    assert mine["mean_minutes"] == pytest.approx(60 * plain["flight_hours"] / 2)
    assert mine["mean_return"] == pytest.approx(plain["mean_return"] - 2 * mine["mean_minutes"])

    @jax.jit
    def first_step(key):
        state, step = env.reset(key)
        return env.learning_reward(env.step(state, silent(key, step))[1])

    np.testing.assert_allclose(first_step(jax.random.key(0)), 0.05 * -2 / 4, atol=1e-4)


@pytest.mark.parametrize(
    ("call", "says"),
    [
        (lambda: jaxatc.airspace([]), "scenarios should be"),
        (lambda: jaxatc.airspace(lambda key: 3), "scenarios gives int"),
        (lambda: jaxatc.airspace(lambda key: Scenario.of(**TWO, level_ft=350)), "level_ft"),
        (lambda: jaxatc.airspace("atc-stage2", rewards={"los": lambda a: a.alt_ft}), "built in"),
        (lambda: jaxatc.airspace("atc-stage2", metrics={"a": lambda a: 1}), r"metrics\['a'\]"),
        (lambda: jaxatc.airspace(Scenario.circle(), sectors=2), "env.sectors"),
        (lambda: Scenario.circle(2.5), "aircraft is 2.5"),
        (lambda: Scenario.circle(4, radius_nm=50_000), "radius_nm"),
        (lambda: jaxatc.evaluate(lambda key, step: step.active, env="atc-stage2"), r"\(2, 3\)"),
        (lambda: jaxatc.evaluate(lambda key, step: int(step.done), env="atc-stage2"), "compiled"),
        (lambda: jaxatc.fly("greedy", "allocation"), "nothing to fly"),
    ],
)
def test_a_wrong_object_is_named(call, says):
    with pytest.raises(jaxatc.InputError, match=says):
        call()


@pytest.mark.slow
def test_a_function_of_a_key_is_trained_on_and_a_changed_one_is_refused(tmp_path):
    def crossings(widest_deg):
        def draw(key):
            return Scenario.crossing(jax.random.uniform(key, minval=60, maxval=widest_deg))

        return jaxatc.airspace(draw)

    few = {"evaluation.scenarios": 4}
    tracks = jaxatc.fly("direct", crossings(120), settings=few)
    angles_deg = tracks.query("flight == 1").groupby("scenario")["hdg_deg"].first()
    assert angles_deg.nunique() == 4 and angles_deg.between(59, 121).all()

    settings = few | {"ppo.total_steps": 200, "ppo.num_envs": 4, "evaluation.points": 1}
    runs = [jaxatc.train(crossings(120), "gat", 0, settings, tmp_path) for _ in range(2)]
    assert runs[0].params_sha256 == runs[1].params_sha256
    with pytest.raises(jaxatc.InputError, match="other scenarios or code"):
        jaxatc.train(crossings(150), "gat", 0, settings, tmp_path)


def test_an_environment_from_make_is_the_run_of_its_name():
    by_object = jaxatc.learner(jaxatc.make("atc-stage3", neighbours=3), "gat")
    assert by_object == jaxatc.learner("atc-stage3", "gat", {"env.neighbours": 3})


def test_a_window_holds_exactly_the_flights_that_enter_in_it():
    entry_s = np.sort(np.random.default_rng(0).integers(0, 3000, 40)).astype(float)
    whole = Scenario.circle(40, entry_s=entry_s, speed_kt=400 + np.arange(40))
    drawn = jax.vmap(Windows.of(whole, 600))(jax.random.split(jax.random.key(0), 300))
    met = set()
    for since_s, speed_kt in zip(
        *map(np.asarray, (drawn.entry_time_s, drawn.speed_kt)), strict=True
    ):
        flights = (speed_kt[np.isfinite(since_s)] - 400).astype(int)
        first = flights[0]
        expected = [i for i in range(first, 40) if entry_s[i] <= entry_s[first] + 600]
        assert flights.tolist() == expected
        assert since_s[: len(flights)].tolist() == (entry_s[expected] - entry_s[first]).tolist()
        met.update(expected)
    assert met == set(range(40))


@pytest.mark.parametrize(
    "kept_as",
    [
        lambda table: table,
        lambda table: table.assign(timestamp=pd.to_datetime(table.timestamp, unit="ms", utc=True)),
        lambda table: table.set_index("timestamp").convert_dtypes(),
        lambda table: table.astype({"callsign": "category", "latitude": object}),
    ],
)
def test_a_data_frame_is_read_as_its_file(shared_data, kept_as):
    path = shared_data / "adsb/switzerland_busy.csv"
    table = pd.read_csv(path, dtype={"icao24": str})
    assert open_source(traffic=kept_as(table)).sha256 == open_source(traffic=path).sha256


def test_a_recording_is_trained_on_in_windows_unless_told_otherwise(shared_data):
    def flights_in_first_episodes(settings):
        env = jaxatc.learner(
            traffic=shared_data / "adsb/switzerland_busy.csv", settings=settings
        ).env
        scenarios = jax.vmap(env.scenario)(jax.random.split(jax.random.key(0), 8))
        return set(np.isfinite(scenarios.entry_time_s).sum(1).tolist())

    (whole,), windows = (
        flights_in_first_episodes({"traffic.window_s": 0}),
        flights_in_first_episodes({}),
    )
    assert len(windows) > 2 and max(windows) < 0.6 * whole


def test_a_flight_is_due_at_the_first_step_from_its_entry_however_late():
    entry_s = np.repeat(15.0 * np.arange(0, 170_000, 4099), 3) + np.tile([0, 1, 14], 42)
    start_nm = np.zeros((len(entry_s), 2))
    scenario = jaxatc.Scenario.of(start_nm, start_nm[:, None] + 60, entry_s=entry_s)
    env = jaxatc.airspace([scenario, scenario])  # two, so that no constant is folded
    due_step = quick_jit(lambda key: env.reset(key)[0].schedule.due_step)(jax.random.key(0))
    assert due_step.tolist() == np.ceil(entry_s / 15).tolist()
