"""Settings of the learner: the `ppo.` keys."""

from typing import Annotated, Literal

from pydantic import Field

from jaxatc.core.settings import Fraction, Integer, NonNegative, Positive, settings

# The decision counter is 32 bits wide, and must hold one more update than this.
MAX_TOTAL_STEPS = 4_000_000_000
# These are arguments of the compiled loop, so a sweep over them compiles it once.
RUN_TIME_SETTINGS = (
    "learning_rate",
    "final_learning_rate_share",
    "max_gradient_norm",
    "discount",
    "gae_lambda",
    "clip",
    "value_weight",
    "entropy_weight",
    "barrier_weight",
)


@settings
class PpoConfig:
    """The learner's settings. In a sweep, each is `ppo.<field>`.

    A sweep and `jaxatc.learner` fit some of these defaults to the environment and the network.

    Attributes:
        total_steps: The budget, in decisions of active actors.
        num_envs: Scenarios played at once.
        rollout_steps: Steps of each scenario in one update.
        epochs: Passes over each rollout.
        minibatch_size: Samples in one gradient step, empty slots included.
        block_size: On a CPU, gradients are summed over blocks of this many samples.
        critic: "own", or "central" for one that also sees the other actors and the world state.
        optimiser: "adam" or "soap".
        learning_rate: At the start. It falls in a straight line.
        final_learning_rate_share: The share of it that is left at `total_steps`.
        max_gradient_norm: Larger gradients are scaled down to this.
        discount: Of rewards, for each step.
        gae_lambda: Of generalised advantage estimation.
        clip: How far the ratio of new to old probability may move from 1.
        value_weight: Of the value loss.
        entropy_weight: Of the entropy bonus.
        barrier_weight: Of a term that keeps every action in use. It falls to 0 over the run.

    Example:
        >>> import jaxatc
        >>> jaxatc.ppo.PpoConfig(critic="central").critic
        'central'
    """

    total_steps: Annotated[Integer, Field(ge=1, le=MAX_TOTAL_STEPS)] = 1_000_000
    num_envs: Annotated[Integer, Field(ge=1, le=1_048_576)] = 16
    rollout_steps: Annotated[Integer, Field(ge=1, le=4096)] = 16
    epochs: Annotated[Integer, Field(ge=1, le=100)] = 1
    # A size, not a count, so that more scenarios mean more gradient steps. Counts empty slots too.
    minibatch_size: Annotated[Integer, Field(ge=1)] = 1024
    # Gradients are summed over blocks that fit a CPU's cache; blocks of empty slots are skipped.
    block_size: Annotated[Integer, Field(ge=1)] = 512

    # A central critic also sees the scenario's other actors, and `Env.world_state`.
    critic: Literal["own", "central"] = "own"

    optimiser: Literal["adam", "soap"] = "adam"
    learning_rate: Positive = 0.005
    final_learning_rate_share: Fraction = 0.05
    max_gradient_norm: Positive = 0.5
    discount: Fraction = 0.96
    gae_lambda: Fraction = 0.8
    clip: Positive = 0.2
    value_weight: NonNegative = 0.5

    entropy_weight: NonNegative = 0.0
    barrier_weight: NonNegative = 0.01  # keeps every action in use; falls to 0 over the run
