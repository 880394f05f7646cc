"""python -m training.ablations ANATOMY OUT: trains every variant of both papers' ablations. Run it again to resume."""

import argparse
import sys
from pathlib import Path

from t1moco.errors import InputError
from training.ablations import VARIANTS, ablate
from training.config import read_toml

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("anatomy", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--config", type=Path, help="a TOML file of settings for all variants, such as `steps`")
    arguments = parser.parse_args()
    try:
        chosen = read_toml(arguments.config) if arguments.config else {}
        for seed in range(arguments.seeds):
            for model in VARIANTS:
                ablate(model, seed, arguments.out, **chosen | {"anatomy": arguments.anatomy})
    except (InputError, OSError) as error:
        sys.exit(f"training: {error}")
