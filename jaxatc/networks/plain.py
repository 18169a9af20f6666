"""The network that any problem starts with."""

import flax.linen as nn
from jaxtyping import Array, Float

from jaxatc.core.actor_critic import flat_features
from jaxatc.core.types import PyTree
from jaxatc.networks.config import Width
from jaxatc.networks.layers import Dense, Mlp


class PlainNetwork(nn.Module):
    """A multilayer perceptron over all of an actor's observation, flattened."""

    action_shape: tuple[int, int]
    width: Width = 64
    layers: int = 2

    def __call__(self, observation: PyTree) -> tuple[Array, Float[Array, " batch"]]:
        return self.decode(*self.encode(observation))

    @nn.compact
    def encode(self, observation: PyTree) -> tuple[Float[Array, "batch width"], None]:
        return Mlp([self.width] * self.layers, name="trunk")(flat_features(observation)), None

    @nn.compact
    def decode(self, hidden: Array, _: None) -> tuple[Array, Float[Array, " batch"]]:
        kinds, choices = self.action_shape
        small = nn.initializers.normal(0.01)
        heads = Dense(kinds * choices + 1, kernel_init=small, name="heads")(hidden)
        return heads[:, :-1].reshape(-1, kinds, choices), heads[:, -1]
