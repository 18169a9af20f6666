"""A memory for any per-actor network."""

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jaxatc.core.actor_critic import (
    ActorCritic,
    Outputs,
    Sequences,
    as_rows,
    flat_features,
    from_rows,
    has_encoder,
)
from jaxatc.core.errors import InputError
from jaxatc.core.memory import scan_memory
from jaxatc.core.types import PyTree
from jaxatc.networks.layers import Dense, Mlp

Features = Float[Array, "rows features"]
Memory = Float[Array, "rows width"]


class Recurrent(ActorCritic):
    """Gives each actor of a per-actor network a GRU of its own (Cho et al. 2014).

    The GRU reads the features between the network's `encode` and `decode`, and adds to them. If
    the network has no such methods, it reads the flattened observation, and adds to the logits
    and the value. The network's own parameters lie under `params["network"]`.

    Args:
        network: A per-actor module.
        width: How many numbers each actor remembers.

    Example:
        >>> import flax.linen as nn, jax, jax.numpy as jnp, jaxatc
        >>> class Linear(nn.Module):
        ...     @nn.compact
        ...     def __call__(self, observation):
        ...         heads = nn.Dense(3)(observation)
        ...         return heads[:, None, :2], heads[:, 2]
        >>> network = jaxatc.networks.Recurrent(Linear(), width=8)
        >>> inputs = jnp.ones((4, 5)), jnp.ones(4, bool), network.initial_memory(4)
        >>> (_, _, memory), variables = network.init_with_output(jax.random.key(0), *inputs)
        >>> memory.shape, list(variables["params"]["network"])
        ((4, 8), ['Dense_0'])
    """

    network: nn.Module
    width: int = 32

    def __post_init__(self) -> None:
        if isinstance(self.network, ActorCritic):
            raise InputError(
                f"A GRU can be added only to a per-actor network, and "
                f"{type(self.network).__name__} is an ActorCritic. Leave out network.memory, and "
                "give the class a memory of its own with `initial_memory`."
            )
        super().__post_init__()

    def initial_memory(self, actors: int) -> Memory:
        return jnp.zeros((actors, self.width))

    def __call__(
        self, observation: PyTree, active: Bool[Array, " actors"], memory: Memory
    ) -> tuple[Float[Array, "actors kinds choices"], Float[Array, " actors"], Memory]:
        features, gates, rest = self.before_gru(observation)
        memory = self.gru(gates, memory)
        logits, value, _ = self.after_gru(features, memory, rest)
        return logits, value, memory

    @nn.nowrap
    def apply_to_sequences(
        self, params: PyTree, seen: Sequences, memory: PyTree
    ) -> tuple[Outputs, PyTree]:
        """Only the GRU has to go step by step, so the rest takes all steps as one batch."""

        def call(method: str, *arguments: PyTree) -> PyTree:
            return self.apply({"params": params}, *arguments, method=method)

        def advance(gates: Array, memory: Array) -> tuple[Array, Array]:
            return (call("gru", gates, memory),) * 2

        batch = seen.active.shape
        features, gates, rest = call("before_gru", as_rows(seen.observation, batch))
        initial, gates = self.initial_memory(batch[-1]), from_rows(gates, batch)
        memories, memory = scan_memory(advance, initial, memory, gates, seen.active, seen.fresh)
        return from_rows(call("after_gru", features, as_rows(memories, batch), rest), batch), memory

    @nn.compact
    def before_gru(self, observation: PyTree) -> tuple[Features, Features, PyTree]:
        """The features, their share of the GRU's three gates, and what else `after_gru` needs."""
        if has_encoder(self.network):
            features, rest = self.network.encode(observation)
        else:
            features = Mlp([self.width], name="encoder")(flat_features(observation))
            rest = self.network(observation)
        return features, Dense(3 * self.width, name="input_gates")(features), rest

    @nn.compact
    def gru(self, gates: Features, memory: Memory) -> Memory:
        recalled = nn.Dense(3 * self.width, use_bias=False, name="memory_gates")(memory)
        (reset, keep, new), (r, k, n) = jnp.split(gates, 3, -1), jnp.split(recalled, 3, -1)
        candidate = nn.tanh(new + nn.sigmoid(reset + r) * n)
        return candidate + nn.sigmoid(keep + k) * (memory - candidate)

    @nn.compact
    def after_gru(self, features: Features, memory: Memory, rest: PyTree) -> Outputs:
        # Small at first, so that training starts from the policy that the network has alone.
        small = nn.initializers.normal(0.01)
        if has_encoder(self.network):
            features += Dense(features.shape[-1], kernel_init=small, name="output")(memory)
            return Outputs(*self.network.decode(features, rest))._replace(features=features)
        logits, value = rest
        heads = Dense(logits[0].size + 1, kernel_init=small, name="output")(memory)
        return Outputs(
            logits + heads[:, :-1].reshape(logits.shape), value.reshape(-1) + heads[:, -1]
        )
