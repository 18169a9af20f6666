"""The hand-written gradients, against JAX's own of the plain functions."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxatc.networks import batch_last

PLAIN = {
    "product": lambda a, b: jnp.moveaxis(jnp.moveaxis(a, -1, 0) @ jnp.moveaxis(b, -1, 0), 0, -1),
    "standardised": lambda x: (x - x.mean(0)) / jnp.sqrt(x.var(0) + 1e-6),
    "softmax": lambda x: jax.nn.softmax(x, axis=-2),
}


@pytest.mark.parametrize("size", [5, batch_last.MOST_UNROLLED + 1])
@pytest.mark.parametrize("name", PLAIN)
def test_values_and_gradients_match_the_plain_function(name, size):
    shapes = {
        "product": [(2, 3, size, 6), (2, size, 4, 6)],
        "standardised": [(size, 3, 6)],
        "softmax": [(2, size, 6)],
    }
    rng = np.random.default_rng(0)
    inputs = [rng.normal(1, 2, shape).astype(np.float32) for shape in shapes[name]]
    cotangent = rng.normal(size=jax.eval_shape(PLAIN[name], *inputs).shape).astype(np.float32)

    def both(function):
        value, back = jax.vjp(function, *inputs)
        return value, *back(cotangent)

    found, expected = (
        jax.jit(both, static_argnums=0)(f) for f in (getattr(batch_last, name), PLAIN[name])
    )
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-4)
