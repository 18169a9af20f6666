"""Architectures with settings, and the digest of their code."""

import json
from pathlib import Path

import jax
import numpy as np
import pytest

import jaxatc
from jaxatc.core.fingerprint import fingerprint
from jaxatc.core.types import take
from jaxatc.problem.networks import first_step
from tests.cli.tiny import TINY
from tests.compiling import quick_jit

SOURCE = """
import flax.linen as nn
from jaxatc.networks import Pooling, register
OFFSET = 0.0
def total(around):
    return (around.neighbours * around.present[..., None]).sum(1) + OFFSET
class Deep(Pooling):
    hidden: tuple[int, ...] = (8,)
    factor: float = 1.0
    label: str = "Mine"
    @nn.compact
    def dense(self, around):
        x = self.factor * total(around)
        for width in (*self.hidden, self.width):
            x = nn.relu(nn.Dense(width)(x))
        return x
register("deep", Deep)
"""


def load(folder, source=SOURCE, name="deep.py"):
    from jaxatc.runs.plugins import load_plugins

    (path := Path(folder, name)).write_text(source)
    load_plugins([path])
    return jaxatc.networks.registry.REGISTERED["deep"].sha256


@pytest.mark.parametrize(
    ("old", "new", "is_the_same"),
    [
        ("OFFSET = 0.0", "\n\n# a comment\nOFFSET = 0.0", True),
        ("def total(around):", 'def total(around):\n    """Now documented."""', True),
        ("OFFSET = 0.0", "OFFSET = 1.0", False),
        (".sum(1)", ".max(1)", False),
        ("nn.relu(", "nn.tanh(", False),
    ],
)
def test_the_digest_follows_what_the_code_does(tmp_path, old, new, is_the_same):
    assert (load(tmp_path) == load(tmp_path, SOURCE.replace(old, new), "other.py")) == is_the_same


def test_code_without_a_file_has_a_digest_too():
    def typed(text):
        exec(text, scope := {"__name__": "__main__"})
        return fingerprint(scope["f"])

    assert typed("f = lambda x: x + 1") == typed("f = lambda x:  x+1")
    assert len({typed(f"f = lambda x: {body}") for body in ("x + 1", "x + 2", "x - 1")}) == 3


@pytest.mark.slow
def test_settings_are_swept_and_stored_and_a_changed_class_is_refused(tmp_path):
    load(tmp_path)
    settings = TINY | {"ppo.total_steps": 100, "arch.hidden": [[4], [4, 6]], "arch.label": "Kept"}
    found = jaxatc.compare("atc-stage2", ["deepsets", "deep"], [0], settings, tmp_path / "runs")
    sizes = found.runs.set_index(found.runs["arch.hidden"].astype(str))["parameters"]
    mean = found.runs.set_index("arch").loc["deepsets", "parameters"]
    assert sizes["[4]"] - mean == 33 * 4 + 5 * 32
    assert sizes["[4, 6]"] - mean == 33 * 4 + 5 * 6 + 7 * 32
    assert set(found.comparisons.query("b == 'deepsets'")["a_label"]) == {
        "deep arch.hidden=[4]",
        "deep arch.hidden=[4, 6]",
    }
    run = tmp_path / "runs/atc-stage2/deep/arch.hidden=[4, 6]/seed-0"
    assert json.loads((run / "config.json").read_text())["settings"]["arch.label"] == "Kept"
    env = jaxatc.make("atc-stage2")
    jax.eval_shape(jaxatc.load_policy(run, env), jax.random.key(0), first_step(env))

    load(tmp_path, SOURCE.replace(".sum(1)", ".max(1)"))
    with pytest.raises(jaxatc.InputError, match="other code under the name deep"):
        jaxatc.compare("atc-stage2", ["deep"], [0], settings, tmp_path / "runs")
    with pytest.raises(jaxatc.InputError, match="other code under the name deep"):
        jaxatc.load_policy(run, env)


@pytest.mark.parametrize(
    ("arch", "settings", "says"),
    [
        ("gat", {"arch.layers": 2}, "Unknown setting 'arch.layers'"),
        ("transformer", {"arch.layers": 0}, "arch.layers = 0"),
        ("transformer", {"arch.heads": 5}, "arch.heads, 5, must divide"),
        (int, {}, "train: arch"),
    ],
)
def test_a_wrong_setting_is_refused_before_anything_is_written(tmp_path, arch, settings, says):
    with pytest.raises(jaxatc.InputError, match=says):
        jaxatc.train("atc-stage2", arch, 0, settings, tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(("pool_norm", "agree"), [("layer", True), ("none", False)])
def test_with_layer_norm_the_sum_is_the_mean(pool_norm, agree):
    def values(arch):
        ppo = jaxatc.learner("atc-stage3", arch, {"network.pool_norm": pool_norm})
        rng = np.random.default_rng(0)
        seen = jax.tree.map(lambda x: rng.normal(size=x.shape), first_step(ppo.env).observation)
        seen = take(seen._replace(present=seen.present > 0), slice(None))
        return quick_jit(ppo.network.init_with_output)(jax.random.key(0), seen)[0][1]

    assert np.allclose(values("deepsets"), values("deepsets-sum"), atol=1e-4) == agree


@pytest.mark.slow
def test_a_whole_actor_critic_is_swept_replayed_and_scored():
    import flax.linen as nn
    import jax.numpy as jnp

    class TeamAware(jaxatc.networks.ActorCritic):
        action_shape: tuple[int, int]

        @nn.compact
        def __call__(self, seen, active, memory):
            team = jnp.where(active[:, None], seen.own, 0).sum(0)
            heads = nn.Dense(13)(seen.own) + nn.Dense(13)(team)
            return heads[:, 1:].reshape(-1, *self.action_shape), heads[:, 0], memory

    run = jaxatc.train("atc-stage2", TeamAware, settings=TINY | {"ppo.total_steps": 100})
    one = {"evaluation.scenarios": 1}
    scored = jaxatc.evaluate(run, env="atc-stage2", settings=one)["mean_return"].item()
    (shown,) = jaxatc.replay(run, env="atc-stage2").result()["results"]
    assert shown["mean_return"] == pytest.approx(scored)
