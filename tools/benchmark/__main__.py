"""Run the parts of the benchmark that are named, or all but the soak, and print their tables in Markdown."""

import argparse
from collections.abc import Callable
from pathlib import Path

from tools.benchmark import growth
from tools.benchmark.features import Bench
from tools.benchmark.inputs import SIZES_PX, prepare
from tools.benchmark.soak import soak
from tools.benchmark.timing import describe_processor
from tools.benchmark.watching import watching

PARTS: dict[str, Callable[[Bench], None]] = {
    "headline": Bench.headline,
    "watching": lambda bench: watching(bench.inputs),
    "galleries": lambda bench: growth.galleries(bench.inputs["480p"]),
    "videos": lambda bench: growth.videos(bench.inputs["480p"]),
    "features": Bench.features,
    "training": Bench.training,
    "soak": lambda bench: soak(bench.inputs["480p"]),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--assets", type=Path, default=Path("assets"), help="if it is missing, the sample is enlarged")
    parser.add_argument("--reference", type=Path, default=Path(".venv-reference/bin/python"))
    parser.add_argument("--seed", type=int, default=7, help="chooses the person and the room")
    options = parser.parse_args()
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"expected parts among {', '.join(PARTS)}, got {', '.join(unknown)}")
    assets = options.assets if options.assets.is_dir() else None
    inputs = {size: prepare(Path("build/benchmark").absolute(), size, assets, options.seed) for size in SIZES_PX}
    print(f"{describe_processor()}. Inputs: {f'rendered, seed {options.seed}' if assets else 'the sample, enlarged'}.")
    for part in options.parts or [each for each in PARTS if each != "soak"]:
        PARTS[part](Bench(inputs, options.reference, assets))


if __name__ == "__main__":
    main()
