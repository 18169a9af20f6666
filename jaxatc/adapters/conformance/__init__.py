"""One check of what every environment promises, whatever its problem."""

from collections.abc import Iterable, Iterator

from jaxatc.adapters.conformance import episodes, illegal, tracing
from jaxatc.adapters.conformance.playing import Player
from jaxatc.adapters.conformance.rules import RULES, Fault
from jaxatc.core.errors import InputError, unknown
from jaxatc.core.types import Env


def check_env(env: Env, *, max_steps: int = 2000, seed: int = 0, skip: Iterable[str] = ()) -> None:
    """Trace an environment and play a few random episodes, to see that it keeps the rules.

    Args:
        env: The environment to check.
        max_steps: An episode that is still going after this many steps is reported as endless.
        seed: Chooses the scenarios and the actions.
        skip: The names of rules that this environment breaks on purpose, as the error gives them.

    Raises:
        InputError: It names every broken rule. If the shapes or types are wrong, nothing is played.

    Example:
        >>> import jaxatc
        >>> class Unfinished(jaxatc.Env):
        ...     num_actors = 1
        ...     def reset(self, key): return 0, {"observation": 0.0}
        ...     def step(self, state, action): return state, {"observation": 0.0}
        >>> try:
        ...     jaxatc.adapters.check_env(Unfinished())
        ... except jaxatc.InputError as error:
        ...     print(error)  # doctest: +ELLIPSIS
        Unfinished breaks 1 rule of jaxatc.Env:
        - shapes: ... But reset does not return a state and a TimeStep.
    """
    if not isinstance(env, Env):
        raise InputError(f"check_env takes an instance of jaxatc.Env, not {env!r}.")
    for name, number, least in (("max_steps", max_steps, 1), ("seed", seed, 0)):
        if not isinstance(number, int) or number < least:
            raise InputError(f"{name} should be a whole number from {least} up, not {number!r}.")
    skipped = {skip} if isinstance(skip, str) else set(skip)
    for name in skipped - RULES.keys():
        raise unknown("rule", name, RULES)
    if needed := skipped & tracing.NEEDED_TO_PLAY:
        raise InputError(f"The rule {min(needed)!r} cannot be skipped: nothing runs without it.")

    broken: dict[str, str] = {}
    for rule, finding in _faults(env, max_steps, seed):
        if rule not in skipped:
            broken.setdefault(rule, f"- {rule}: {RULES[rule]} But {finding.rstrip('.')}.")
    if broken:
        count = "1 rule" if len(broken) == 1 else f"{len(broken)} rules"
        heading = f"{type(env).__name__} breaks {count} of jaxatc.Env:"
        raise InputError("\n".join([heading, *broken.values()]))


def _faults(env: Env, max_steps: int, seed: int) -> Iterator[Fault]:
    try:
        if faults := list(tracing.shape_faults(env)):
            yield from faults
            return
        player = Player(env, seed)
        yield from tracing.program_faults(player)
    except Exception as error:  # whatever the user's code raises
        yield "traceable", tracing.describe_error(error)
        return
    played = player.play(max_steps)
    yield from episodes.faults(player, played)
    yield from illegal.faults(player, max_steps, must_end=played.steps.done.any(0).all())
