"""Average the parameters of policies that descend from one another.

python -m jaxatc.runs.averaging OUT POLICY...
"""

import sys
from pathlib import Path

import numpy as np
import safetensors.numpy

from jaxatc.runs.policies import write_policy
from jaxatc.runs.storage import unsealed


def main(out: str, *paths: str) -> None:
    policies = list(map(safetensors.numpy.load_file, paths))
    mean = {name: np.mean([each[name] for each in policies], axis=0) for name in policies[0]}
    with safetensors.safe_open(paths[-1], "numpy") as last:
        record = unsealed(last.metadata()["jaxatc"], Path(paths[-1]))
    write_policy(Path(out), record, mean)


if __name__ == "__main__":
    main(*sys.argv[1:])
