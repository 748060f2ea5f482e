"""PM with default settings on data sets: noisy templates, rare ones, digits and patches of photographs.

python benchmarks/pm_data.py [templates] [rare] [digits] [photographs] [--seeds N] [--plots FOLDER]
"""

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, load_sample_images
from sklearn.decomposition import PCA
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier

from neural_cortex.cli.pm_plots import plot_history
from neural_cortex.cli.readers.photographs import tiles
from neural_cortex.sim import PM
from neural_cortex.sim.pm.patterns import noisy_templates

TEMPLATES = [
    # inputs, density, modules
    (16, 0.5, 12),
    (36, 0.3, 8),
    (64, 0.5, 8),
    (64, 0.5, 16),
    (64, 0.15, 8),
    (100, 0.8, 12),
    (144, 0.1, 12),
    (256, 0.2, 8),
]
COPIES, EPOCHS = 800, 10
RARE_SHARES = (0.02, 0.01)
RARE_COPIES, RARE_MODULES = 2000, 12
FEATURES, PATCH = 16, 8
LEAST_AGREEMENT = 0.95


def recovers(pm: PM, templates: NDArray[Any]) -> bool:
    """Whether the signs of some module's weights equal each template, in every cell."""
    return bool((np.sign(pm.read_weights()) == templates[:, None]).all(axis=2).any(axis=1).all())


def templates(arguments: argparse.Namespace) -> None:
    for inputs, density, modules in TEMPLATES:
        recovered, alone, tolerances = 0, [], []
        for seed in range(arguments.seeds or 20):
            clean, copies = noisy_templates(inputs, density, 2 * COPIES, seed)
            pm = PM(modules=modules, inputs=inputs, seed=seed, backend="golden")
            pm.train(copies[:COPIES], EPOCHS)
            recovered += recovers(pm, clean)
            alone.append((pm.query(copies[COPIES:]).sum(axis=1) == 1).mean())
            tolerances.append(pm.config.tolerances[0])
        print(
            f"{inputs} inputs, density {density}, {modules} modules: {recovered} of {len(alone)} recovered, "
            f"tolerance {min(tolerances)} to {max(tolerances)}, "
            f"{np.mean(alone):.0%} of new copies fire one module",
            flush=True,
        )


def rare(arguments: argparse.Namespace) -> None:
    for share in RARE_SHARES:
        seeds, chosen, usual = range(arguments.seeds or 10), 0, 0
        for seed in seeds:
            clean, copies = noisy_templates(64, 0.5, RARE_COPIES, seed, rarest=share)
            pm = PM(modules=RARE_MODULES, inputs=64, seed=seed, backend="golden")
            pm.train(copies)
            chosen += recovers(pm, clean)
            limits = {"idle_limit": None, "hold_limit": None}
            pm = PM(pm.config.changed(limits), seed=seed, backend="golden")
            pm.train(copies)
            usual += recovers(pm, clean)
        print(
            f"one template at {share:.0%}: {chosen} of {len(seeds)}; with the usual limits {usual}",
            flush=True,
        )


def digits(arguments: argparse.Namespace) -> None:
    pixels, labels = load_digits(return_X_y=True)
    scores: dict[str, list[float]] = {}
    for seed in range(arguments.seeds or 10):
        train, test = train_test_split(
            range(len(labels)), test_size=1 / 3, stratify=labels, random_state=seed
        )
        pm = PM(modules=FEATURES, inputs=64, seed=seed, backend="golden")
        pm.train(pixels[train])
        signs = np.where(pm.cut(pixels), 1.0, -1.0)
        features = {
            "PM's sums": pm.respond(pixels),
            "PM's firing bits": pm.query(pixels),
            "random signs": signs @ np.random.default_rng(seed).choice([-1, 1], (64, FEATURES)),
            "k-means centres": signs
            @ KMeans(FEATURES, random_state=seed).fit(signs[train]).cluster_centers_.T,
            "PCA": PCA(FEATURES).fit(signs[train]).transform(signs),
            "all 64 signs": signs,
        }
        for name, values in features.items():
            neighbours = KNeighborsClassifier(5).fit(values[train], labels[train])
            scores.setdefault(name, []).append(neighbours.score(values[test], labels[test]))
    for name, each in scores.items():
        print(f"{name}: {np.mean(each):.1%} ({min(each):.1%} to {max(each):.1%})")


def straight_edges() -> NDArray[Any]:
    """Every way for a straight line to part a patch, with at least a row's worth of cells on each side."""
    down, across = np.indices((PATCH, PATCH)).reshape(2, -1)
    angles = np.radians(np.arange(0, 360, 3))[:, None]
    ranks = (np.cos(angles) * across + np.sin(angles) * down).argsort(axis=1).argsort(axis=1)
    return np.concatenate([np.where(ranks < white, 1, -1) for white in range(PATCH, PATCH**2 - PATCH + 1)])


def photographs(arguments: argparse.Namespace) -> None:
    grey = [picture @ [0.299, 0.587, 0.114] for picture in load_sample_images().images]
    patches, edges = np.concatenate([tiles(picture, PATCH) for picture in grey]), straight_edges()
    for seed in range(arguments.seeds or 5):
        pm = PM(modules=FEATURES, inputs=PATCH**2, width=PATCH, seed=seed, backend="golden")
        history = pm.train(patches)
        agreement = (np.sign(pm.read_weights())[:, None] == edges).mean(axis=2).max(axis=1)
        found = (agreement >= LEAST_AGREEMENT) & history.fires.any(axis=0)
        print(f"seed {seed}: {found.sum()} of {FEATURES} modules are edges, tolerance {pm.config.tolerance}")
        if arguments.plots and not seed:
            plot_history(arguments.plots / "pm-photographs.png", history, f"{len(patches):,} patches of 8×8")


def main() -> None:
    parts = {part.__name__: part for part in (templates, rare, digits, photographs)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}")
    parser.add_argument("--seeds", type=int)
    parser.add_argument("--plots", type=Path, metavar="FOLDER", help="draw the photographs' features")
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        start = time.process_time()
        parts[name](arguments)
        print(f"{name}: {time.process_time() - start:.0f} CPU seconds\n", flush=True)


if __name__ == "__main__":
    main()
