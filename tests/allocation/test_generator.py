import numpy as np
import pytest

import jaxatc
from tests.allocation.examples import draw


def test_the_default_is_four_distinct_species_of_three():
    drawn = draw()
    species, depots = drawn.capabilities.reshape(-1, 4, 3, 4), drawn.home.reshape(-1, 4, 3, 2)
    assert (species == species[:, :, :1]).all() and (depots == depots[:, :, :1]).all()
    assert all(len(np.unique(team, axis=0)) == 4 for team in drawn.capabilities)
    assert all(len(np.unique(homes, axis=0)) == 4 for homes in drawn.home)
    assert drawn.capabilities.any(1).all() and drawn.capabilities.any(2).all()
    assert len(np.unique(drawn.capabilities.reshape(-1, 4), axis=0)) == 2**4 - 1
    needs = drawn.requirements.reshape(-1, 4)
    assert needs.any(1).all() and len(np.unique(needs, axis=0)) == 3**4 - 1
    assert drawn.duration.mean() == pytest.approx(2.5, abs=0.1)
    assert drawn.position.mean() == pytest.approx(0.5, abs=0.02)


def test_mixed_instances_take_every_size_and_can_be_covered():
    sizes = {"agents": 9, "min_agents": 1, "tasks": 5, "min_tasks": 2, "skills": 8, "min_skills": 1}
    drawn = draw(teams="generalists specialists identical", **sizes)
    assert set(drawn.agent_present.sum(1)) == set(range(1, 10))
    assert set(drawn.task_present.sum(1)) == set(range(2, 6))
    assert set(drawn.capabilities.any(1).sum(1)) == set(range(1, 9))
    assert (drawn.requirements <= drawn.capabilities.sum(1, keepdims=True)).all()
    assert set(np.unique(drawn.requirements)) == set(range(6))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"skills": 9}, "skills = 9"),
        ({"min_tasks": 11}, "at most tasks"),
        ({"teams": "x"}, "teams"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(jaxatc.InputError, match=message):
        jaxatc.make("allocation", **settings)
