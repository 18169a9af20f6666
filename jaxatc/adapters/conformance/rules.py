"""The rules of an environment, by name."""

Fault = tuple[str, str]  # the name of a rule, and what was found

RULES = {
    "traceable": "Every method runs under jax.jit and jax.vmap.",
    "shapes": "Every result has the shape and dtype that Env and TimeStep describe.",
    "stable-types": "step returns the structure, shapes, dtypes and weak types of reset.",
    "pure": "Results depend only on the arguments, and nothing calls back to the host.",
    "keys": "No random key is used twice.",
    "variety": "Different keys give different episodes.",
    "batching": "An episode does not depend on the others in its batch.",
    "start": "reset starts an episode in which nothing is earned and nobody has ended.",
    "finite": "Every value is finite, in empty slots and after the end too.",
    "legal-choice": "An active actor has a legal choice of every kind.",
    "sampling": "sample_action is uniform over the legal choices.",
    "reward-terms": "The reward terms, if there are any, add up to the reward.",
    "inactive": "An inactive actor's action is ignored, and it neither earns nor terminates.",
    "lifetime": "An actor stays active until it terminates or the episode ends.",
    "ends": "Somebody acts in every episode, and it ends under random play.",
    "no-reset": "step never resets: done stays true.",
    "truncation": "A truncated episode is done, and one that cuts an actor short is truncated.",
    "illegal-actions": (
        "An illegal or out-of-range choice leads where a legal one does, or changes nothing,"
        " and earns no more."
    ),
}
