"""What the rewriting benchmarks share."""

import os
import random
import shutil
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")


def installed(name):
    """The path of a program in /usr/bin, or of a library given by its file name; None if it is not installed."""
    path = (LIBRARIES if ".so" in name else Path("/usr/bin")) / name
    return path if path.exists() else None


def required(name):
    return installed(name) or sys.exit(f"{name} is not installed")


def text(lines, seed=1):
    """Lines of a number and a few made-up words, which compress about as well as prose."""
    chance = random.Random(seed)
    words = ["".join(chance.choices("etaoinshrdlucmfwypvbgk", k=chance.randint(2, 9))) for _ in range(3000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    chosen = chance.choices(words, weights, k=8 * lines)
    return "".join(f"{chance.randrange(100000)} {' '.join(chosen[at : at + 8])}\n" for at in range(0, 8 * lines, 8))


def copy(source, folder):
    os.makedirs(folder, exist_ok=True)
    return Path(shutil.copy(source, folder))
