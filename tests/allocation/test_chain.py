"""Each case is worked out by hand, from the times in `yard.py`."""

import pytest

from jaxatc.allocation.views.account import accounts
from tests.allocation.examples import document
from tests.allocation.yard import ROUTES, after_a_failure, planned, yard


def account_of(plan):
    return accounts(plan._view()._sites[0])[0]


def chain(plan):
    account = account_of(plan)
    return [(link.end, account.link_row(link)["What happens"]) for link in account.chain]


def timetable(plan, agent, *headings):
    account = account_of(plan)
    rows = (account.stop_row(agent, stop) for stop in account.itineraries[agent])
    return [tuple(row.get(heading, "") for heading in headings) for row in rows]


def test_a_chain_can_begin_with_an_earliest_start(tmp_path):
    site = yard()
    site["tasks"][2]["release"] = 30
    assert chain(planned(tmp_path, site)) == [
        (30, "roof may not start yet"),
        (32, "roof is done by crane"),
        (35, "crane travels home"),
    ]


def test_a_chain_can_begin_with_an_agent_that_is_not_available(tmp_path):
    site = yard()
    site["agents"][1]["available_from"] = 10
    assert chain(planned(tmp_path, site))[:3] == [
        (10, "rover is not available yet"),
        (12, "rover travels to dig"),
        (16, "dig is done by crane and rover"),
    ]


def test_a_chain_can_be_the_trip_of_an_agent_with_no_task(tmp_path):
    site = yard()
    site["agents"][3]["end"] = [3, 60]
    assert chain(planned(tmp_path, site)) == [(50, "spare travels home")]


def test_a_chain_begins_at_the_change_that_sent_an_agent_out(tmp_path):
    assert chain(after_a_failure(tmp_path))[:3] == [
        (6, "The earlier plan runs, until it is changed"),
        (12, "spare travels to dig"),
        (16, "dig is done by crane and spare"),
    ]


@pytest.mark.parametrize("at", [2, 7, 19.5, 40])
def test_a_change_that_alters_nothing_leaves_the_chain_and_the_stops(tmp_path, at):
    plan = planned(tmp_path, yard(), changes=[(at, [], ROUTES)])
    assert [end for end, _ in chain(plan)] == pytest.approx([5, 9, 16, 18, 21])
    assert timetable(plan, 1, "Task", "Arrives") == [("dig", "2.00"), ("Home", "11.00")]


def test_an_agent_that_is_turned_round_has_a_stop_there(tmp_path):
    """At 10 rover is halfway home, at (3, 5). It takes over roof, which is 5 away."""
    plan = planned(tmp_path, yard(), changes=[(10, [0], [[0], [0, 2], [1], []])])
    assert timetable(plan, 1, "Task", "Sets off", "Arrives") == [
        ("dig", "0.00", "2.00"),
        ("New orders", "9.00", "10.00"),
        ("roof", "10.00", "15.00"),
        ("Home", "18.00", "24.00"),
    ]


def test_a_task_goes_on_without_a_member_that_it_can_spare(tmp_path):
    site = yard()
    site["tasks"][0]["requirements"] = [1]
    plan = planned(tmp_path, site, changes=[(6, [1], [[0, 2], [], [1], []])])
    assert timetable(plan, 1, "Ends", "Notes")[0] == ("6.00", "The others finish it.")
    assert "Started again" not in account_of(plan).notices()[0].text


def test_an_agent_that_fails_at_home_has_not_been_waiting(tmp_path):
    plan = planned(tmp_path, yard(), changes=[(15, [1], ROUTES)])
    assert timetable(plan, 1, "Task", "Waits") == [("dig", "3.00"), ("Home", ""), ("Fails", "")]


def test_rounding_makes_nobody_wait(tmp_path):
    site = document([([0.1, 0], [1], 1), ([0.5, 0], [1], 1)], [([0.3, 0], [2], 1)])
    assert timetable(planned(tmp_path, site, [[0], [0]]), 0, "Waits", "Notes")[0] == ("", "")
