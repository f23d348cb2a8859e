"""Times each spec of the corpus with its declarations shuffled, and with an unused variable."""

import random
import re
import tempfile
from pathlib import Path

from .corpus import TIMEOUT_OPTION, list_checks
from .timing import ROOT, Stabcheck, Timing, print_header, print_row

SHUFFLE_COUNT = 3
VARIABLE_LINE = re.compile(r"\s*(public|private|global|channel) ")
UNUSED_VARIABLE = "\nprocess i { private unused: 0..4999 }\n"


def print_table(stabcheck: Stabcheck, row_filter: str) -> None:
    print_header("Spec", "Graph", "As written", "Slowest shuffle", "Unused variable", "Ratio")
    for spec, graphs in list_checks("benches/corpus"):
        if row_filter not in spec:
            continue
        text = (ROOT / spec).read_text()
        shuffles = [_shuffle_variables(text, seed) for seed in range(SHUFFLE_COUNT)]
        original, extended, *shuffled = (
            _time_check(stabcheck, variant, graphs[-1])
            for variant in (text, text + UNUSED_VARIABLE, *shuffles)
        )
        slowest = max(shuffled, key=lambda timing: timing.seconds)
        ratio = max(slowest.seconds, extended.seconds) / original.seconds
        print_row(f"`{spec}`", f"`{graphs[-1]}`", original, slowest, extended, f"{ratio:.1f}")


def _shuffle_variables(text: str, seed: int) -> str:
    """Permutes the lines that declare globals, and those that declare a process's variables."""
    lines = text.splitlines()
    for is_indented in (False, True):
        indices = [
            index
            for index, line in enumerate(lines)
            if VARIABLE_LINE.match(line) and line.startswith(" ") == is_indented
        ]
        permuted = random.Random(seed).sample([lines[index] for index in indices], len(indices))
        for index, line in zip(indices, permuted):
            lines[index] = line
    return "\n".join(lines)


def _time_check(stabcheck: Stabcheck, text: str, graph: str) -> Timing:
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "variant.gc"
        path.write_text(text)
        return stabcheck.time_median(f"check {path} --graph {graph} {TIMEOUT_OPTION}")
