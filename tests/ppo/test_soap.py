import jax
import jax.numpy as jnp
import numpy as np

from jaxatc.ppo import PpoConfig
from jaxatc.ppo.update import make_optimiser
from tests.compiling import quick_jit


def test_soap_fits_correlated_inputs_far_sooner_than_adam():
    rng = np.random.default_rng(0)
    rotation, _ = np.linalg.qr(rng.normal(size=(8, 8)))
    inputs = (rng.normal(size=(64, 8)) * np.logspace(0, -2, 8)) @ rotation
    truth = {"w": rng.normal(size=(8, 3)), "b": rng.normal(size=3), "shift": 0.5}

    def predict(params):
        return inputs @ params["w"] + params["b"] + params["shift"]

    def loss(params):
        return jnp.mean((predict(params) - predict(truth)) ** 2)

    def final_loss(name):
        optimiser = make_optimiser(PpoConfig(optimiser=name))

        def descend(carry, rate):
            direction, state = optimiser.update(jax.grad(loss)(carry[0]), carry[1])
            return (jax.tree.map(lambda p, d: p - rate * d, carry[0], direction), state), None

        start = jax.tree.map(jnp.zeros_like, jax.tree.map(jnp.float32, truth))
        rates = jnp.linspace(0.1, 0, 200)
        return loss(jax.lax.scan(descend, (start, optimiser.init(start)), rates)[0][0])

    assert quick_jit(lambda: final_loss("soap"))() < quick_jit(lambda: final_loss("adam"))() / 10
