"""Times the protocols of `benches/corpus`, which were written without regard to the engines."""

import re

from .commands import print_engine_table
from .timing import ROOT, Stabcheck, print_header, print_row

TIMEOUT_OPTION = "--timeout 20s"

COMMANDS = [
    "check benches/corpus/sanders.gc --graph complete:3",
    "check benches/corpus/lamport_mutex.gc --graph complete:3 --set CAPACITY=4",
    "check benches/corpus/two_phase.gc --graph complete:40",
    "check benches/corpus/paxos.gc --graph complete:5 --set MAX_BALLOT=2",
    "check benches/corpus/suzuki_kasami.gc --graph complete:4 --set REQUESTS=1 DEFER_REQUESTS=true",
    "check benches/corpus/raft.gc --graph complete:3 --set MAX_LOG=2",
    "check benches/corpus/ewd998.gc --graph ring:4 --property safe_detection",
    "check benches/corpus/dining_cryptographers.gc --graph ring:40",
    "check benches/corpus/unison_cfg.gc --graph ring:5 --property stabilizing",
    "check benches/corpus/leader_acddp.gc --graph ring:4",
    "check benches/corpus/population_leader.gc --graph complete:10",
    "check specs/dp.gc --graph path:8 --property liveness",
    "check specs/dp.gc --graph complete:4 --property liveness",
    "measure benches/corpus/dijkstra_three.gc --graph ring:12 --to Legitimate",
    "measure specs/kstate.gc --graph ring:9 --to Legitimate",
    "measure specs/fourstate.gc --graph path:16 --to Legitimate",
    "simulate benches/corpus/manne_matching.gc --graph random:10000+20000 --runs 1",
    "check benches/corpus/dining_cryptographers.gc --graph ring:100",
]

STEP_COMMANDS = [
    "measure specs/kstate.gc --graph ring:8",
    "measure specs/kstate.gc --graph ring:9",
    "measure benches/corpus/dijkstra_three.gc --graph ring:14",
    "measure specs/fourstate.gc --graph path:16",
]

# The specs of the corpus and the library that match each pattern, and three graphs for them.
GRAPHS_BY_PATTERN = {
    "alternator": "ring:3 ring:4 ring:5",
    "alternator_linear": "path:6 path:10 path:14",
    "bakery": "complete:2 complete:3",
    "bfs": "path:4 ring:5 ring:7",
    "bracha": "complete:4 complete:7 complete:10",
    "c": "path:2 path:3 star:3",
    "chang_roberts.*": "ring:5 ring:8 ring:11",
    "chen_tree": "ring:4 ring:6 ring:7",
    "colouring|matching|mis": "ring:6 grid:3x3 grid:3x4",
    ".*cryptographers": "ring:5 ring:10 ring:20",
    "dp": "path:2 path:3 ring:3",
    "ewd998": "path:2 ring:3",
    "fourstate": "path:5 path:10 path:15",
    "german": "complete:2 complete:4 complete:6",
    "kstate|weak_token": "ring:5 ring:7 ring:9",
    "dijkstra_three|threestate": "ring:5 ring:8 ring:11",
    "leader_.*": "path:2 path:3 ring:3",
    "manne_matching": "ring:4 ring:6 complete:4",
    "muddy.*": "complete:3 complete:4 complete:5",
    "paxos": "complete:3 complete:4 complete:5",
    "peterson": "path:2",
    "population_leader": "complete:4 complete:6 complete:8",
    "population_majority": "ring:5 ring:7 ring:9",
    "lamport_mutex|raft|sanders|suzuki_kasami.*": "complete:2 complete:3",
    "raymond": "path:3 star:5 path:8",
    "szymanski": "complete:3 complete:5 complete:7",
    "turau_mis": "ring:5 ring:10 grid:3x4",
    "two_phase": "complete:4 complete:8 complete:12",
    "unison.*": "path:3 ring:3 ring:4",
}


def print_table(stabcheck: Stabcheck, row_filter: str) -> None:
    """Times each command, and then on the baseline binary if there is one."""
    print_header("Command", "Time", "Memory", "Baseline", "Ratio")
    for command in (command for command in COMMANDS if row_filter in command):
        timing = stabcheck.time_median(f"{command} {TIMEOUT_OPTION}")
        comparison = ["", ""]
        if stabcheck.baseline_binary:
            baseline = Stabcheck(stabcheck.baseline_binary).time_once(
                f"{command} {TIMEOUT_OPTION}", allow_error=True
            )
            ratio = f"{baseline.seconds / timing.seconds:,.1f}×" if baseline.status == 0 else ""
            comparison = [str(baseline), ratio]
        print_row(f"`{command}`", timing, f"{timing.peak_mb:.0f} MB", *comparison)
    for command in (command for command in STEP_COMMANDS if row_filter in command):
        command += " --to Legitimate --only steps"
        timing = stabcheck.time_median(f"{command} {TIMEOUT_OPTION}")
        print_row(f"`{command}`", timing, f"{timing.peak_mb:.0f} MB", "", "")


def list_checks(*directories: str) -> list[tuple[str, list[str]]]:
    """Returns the path of each spec in `directories`, with its graphs from small to large."""
    paths = sorted(path for directory in directories for path in (ROOT / directory).glob("*.gc"))
    return [
        (str(path.relative_to(ROOT)), graphs.split())
        for path in paths
        for pattern, graphs in GRAPHS_BY_PATTERN.items()
        if re.fullmatch(pattern, path.stem)
    ]


def print_portfolio_table(stabcheck: Stabcheck, row_filter: str) -> None:
    commands = [
        f"check {spec} --graph {graph}"
        for spec, graphs in list_checks("benches/corpus", "specs")
        for graph in graphs
    ]
    print_engine_table(stabcheck, [command for command in commands if row_filter in command])
