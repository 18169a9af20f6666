"""Average the parameters of policies that descend from one another.

python -m jaxatc.runs.averaging OUT POLICY...
"""

import json
import sys
from pathlib import Path

import numpy as np
import safetensors.numpy

from jaxatc.runs.storage import digest, sealed, unsealed


def main(out: str, *paths: str) -> None:
    policies = list(map(safetensors.numpy.load_file, paths))
    mean = {name: np.mean([each[name] for each in policies], axis=0) for name in policies[0]}
    with safetensors.safe_open(paths[-1], "numpy") as last:
        record = unsealed(last.metadata()["jaxatc"], Path(paths[-1]))
    record |= {"params_sha256": digest(mean)}
    safetensors.numpy.save_file(mean, out, {"jaxatc": json.dumps(sealed(record))})


if __name__ == "__main__":
    main(*sys.argv[1:])
