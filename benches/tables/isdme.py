"""Whole classes of structures of three processes: the tables of docs/isdme.md."""

import tempfile
from collections import Counter
from itertools import product
from pathlib import Path
from typing import Any

from .timing import Stabcheck, print_header, print_row

ALGORITHMS = {
    "DF, Lamport stamps": "df.gc",
    "DF, counters": "df.gc --set LAMPORT=false",
    "GEN": "gen.gc",
    "GEN, late lock": "gen.gc --set LATE=true",
}
CLASSES = {
    "Property 14": "--where Property14",
    "Property 14, B=2": "--where Property14 --set B=2",
    "Only Sanders' condition": "--where 'Sanders and not Property14'",
    "Neither": "--where 'Structure and not Sanders'",
}

MAX_STATE_COUNT = 30_000
EPISTEMIC_CLAIMS = {
    "paper.gc": "p12_cs_guard p13_kme p15_request p16_noncritical_grant p17_last_cs_grant"
    " p17_on_request p18_release p19_lose p20_win p21_dictate lemma2 theorem2",
    "exceptions.gc": "p19_printed p21_granted",
}


def _sweep_structures(stabcheck: Stabcheck, arguments: str) -> list[Any]:
    return _check_spec(stabcheck, f"{arguments} --sweep R I")


def _check_spec(stabcheck: Stabcheck, arguments: str) -> list[Any]:
    completed = stabcheck.time_once(
        f"check specs/isdme/{arguments} --graph complete:3 --format json"
    )
    results: list[Any] = completed.parse_json()["results"]
    if any(result["verdict"] == "unknown" for result in results):
        raise SystemExit(f"{arguments}: something is unknown")
    return results


def _count_failures(results: list[Any]) -> Counter[str]:
    return Counter(result["property"] for result in results if result["verdict"] == "fails")


def print_class_table(stabcheck: Stabcheck, row_filter: str) -> None:
    print_header("Class", "Algorithm", "Structures", "Unsafe", "Deadlock", "States")
    for name, condition in CLASSES.items():
        for algorithm, spec in ALGORITHMS.items():
            if row_filter not in f"{name} {algorithm}" or ("B=2" in name and "GEN" in algorithm):
                continue
            results = _sweep_structures(stabcheck, f"{spec} {condition}")
            liveness_results, failures = (
                [result for result in results if result["property"] == "liveness"],
                _count_failures(results),
            )
            states = sum(int(result["states"]) for result in liveness_results)
            print_row(
                name,
                algorithm,
                len(liveness_results),
                failures["safety"],
                failures["liveness"],
                f"{states:,}",
            )


def print_claim_table(stabcheck: Stabcheck, row_filter: str) -> None:
    """For each claim, the number of the 216 structures with Property 14 on which it fails."""
    kinds = [kind for kind in ("observation", "recall") if row_filter in kind]
    print_header("Fails", *kinds)
    for spec in ("paper.gc", "exceptions.gc"):
        sweeps = (
            _sweep_structures(stabcheck, f"{spec} --where Property14 --knowledge {kind}")
            for kind in kinds
        )
        failures = [_count_failures(results) for results in sweeps]
        for name in sorted(set().union(*failures)):
            print_row(f"`{name}`", *(counts[name] for counts in failures))


def print_two_request_table(stabcheck: Stabcheck, row_filter: str) -> None:
    """Failure counts with B = 2 for the epistemic claims, up to MAX_STATE_COUNT states."""
    safety_results = _sweep_structures(
        stabcheck, "df.gc --where Property14 --set B=2 --property safety"
    )
    structures = [
        result["set"] for result in safety_results if int(result["states"]) <= MAX_STATE_COUNT
    ]
    kinds = [kind for kind in ("observation", "recall") if row_filter in kind]
    print_header(f"Fails, of {len(structures)}", *kinds)
    for spec, names in EPISTEMIC_CLAIMS.items():
        failures = [Counter[str]() for _ in kinds]
        for structure, (kind, counts) in product(structures, zip(kinds, failures)):
            settings = " ".join(f"'{name}={value}'" for name, value in structure.items())
            options = f"--property {names} --knowledge {kind} --set {settings}"
            counts += _count_failures(_check_spec(stabcheck, f"{spec} {options}"))
        for name in sorted(set().union(*failures)):
            print_row(f"`{name}`", *(counts[name] for counts in failures))


MESSAGE_STRUCTURES = ("ricart-agrawala", "mixed", "ring", "chain")
MAX_MESSAGE_COUNT = 30
# Counts the messages between processes, in a computation in which every process enters once.
COUNTING_SPEC = """program Counting extends "@examples/isdme/{name}.gc"
atomicity none
global total: 0..{max_count}
process i {{
    extend action recv[j] -> {{ total := total + 1 }}
}}
def Done = deadlock and forall u in procs: u.requests == B and u.pc == noncritical
"""


def print_message_table(stabcheck: Stabcheck, row_filter: str) -> None:
    """The exact range and the mean of the messages for each entry, under DF and under Sanders."""
    print_header("Structure", "DF", "Sanders", "Its mean")
    for structure in (name for name in MESSAGE_STRUCTURES if row_filter in name):
        options = f"--graph complete:3 --settings specs/isdme/structures/{structure}.txt"
        simulation = stabcheck.time_once(
            f"simulate specs/isdme/sanders.gc {options} --count recv --runs 1000 --format json"
        )
        mean = simulation.parse_json()["results"][0]["counts"][0]["occurrences"]["mean"] / 3
        ranges = (_format_message_range(stabcheck, name, options) for name in ("df", "sanders"))
        print_row(f"`{structure}`", *ranges, f"{mean:.2f}")


def _format_message_range(stabcheck: Stabcheck, name: str, options: str) -> str:
    totals = range(MAX_MESSAGE_COUNT + 1)
    text = COUNTING_SPEC.format(name=name, max_count=MAX_MESSAGE_COUNT) + "".join(
        f"property p{total}: from init: reachable Done and total == {total}\n" for total in totals
    )
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "counting.gc"
        path.write_text(text)
        report = stabcheck.time_once(f"check {path} {options} --vacuity ignore --format json")
    verdicts = (result["verdict"] for result in report.parse_json()["results"])
    counts = [total / 3 for total, verdict in zip(totals, verdicts) if verdict == "holds"]
    return " to ".join(dict.fromkeys(f"{count:.2f}" for count in (counts[0], counts[-1])))
