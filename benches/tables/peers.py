"""Compares stabcheck with SPIN, Rumur and Stateright on the same workloads."""

import subprocess
import sys
from dataclasses import dataclass

from .timing import CORE_COUNT, ROOT, Stabcheck, format_duration, print_header, print_row

PEER_RUNNER = str(ROOT / "benches/peers/run")
DP = "benches/dp.gc --graph"

# The name of the workload, the arguments of `check`, and the engine to time besides `auto`.
WORKLOADS = [
    ("converge", f"{DP} path:2 --property converge", "dense"),
    ("kstate:8", "benches/kstate.gc --graph ring:8", "dense"),
    ("closure", f"{DP} path:2 --property closure safety", "dense"),
    ("live:path:3", f"{DP} path:3 --property live", "sparse"),
    ("reach:ring:3", f"{DP} ring:3 --property reach", "sparse"),
    ("reach:path:4", f"{DP} path:4 --property reach", "sparse"),
]


@dataclass(frozen=True, order=True)
class PeerTiming:
    seconds: float
    name: str
    peak_mb: str
    states: str


def _time_peer(name: str, workload: str, threads: int) -> PeerTiming:
    command = [PEER_RUNNER, name, workload, "--threads", str(threads)]
    completed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True)
    fields = dict(pair.split("=") for pair in completed.stdout.splitlines()[-1].split())
    return PeerTiming(float(fields["seconds"]), name, fields["peak_mb"], fields["states"])


def _find_best_timing(name: str, workload: str) -> PeerTiming:
    """The peer's best time, on one thread or on all, and of three runs if it takes under 2 s."""
    is_parallel = workload.startswith("reach") or (workload == "closure" and name != "spin")
    thread_counts = {CORE_COUNT, 1} if is_parallel and name == "spin" else {CORE_COUNT}
    runs = [_time_peer(name, workload, threads) for threads in thread_counts]
    if min(runs).seconds < 2:
        runs += [_time_peer(name, workload, CORE_COUNT) for _ in range(2)]
    return min(runs)


def print_table(stabcheck: Stabcheck, row_filter: str) -> None:
    listing = subprocess.run([PEER_RUNNER, "list"], stdout=subprocess.PIPE, text=True, check=True)
    pairs = [line.split() for line in listing.stdout.splitlines()]
    print_header("Work", "Peers", "Engine", "Time", "Ratio to the best", "Memory", "One thread")
    for workload, arguments, engine in WORKLOADS:
        if row_filter not in workload:
            continue
        peers = sorted(
            _find_best_timing(name, workload) for name, supported in pairs if supported == workload
        )
        peer_summary = ", ".join(
            f"{peer.name} {format_duration(peer.seconds)} ({peer.peak_mb} MB)" for peer in peers
        )
        for choice in ("auto", engine):
            command = f"check {arguments} --engine {choice} --format json"
            timing, single_thread_timing = (
                stabcheck.time_median(command),
                stabcheck.time_median(f"{command} --threads 1"),
            )
            # In `live` the peer counts pairs of a state and a state of its claim.
            states = timing.parse_json()["results"][-1]["states"]
            if timing.status != 0 or (
                states != peers[0].states and not workload.startswith("live")
            ):
                sys.exit(f"{workload}: the answers differ\n{peers[0]}\n{timing.output}")
            ratio = f"{peers[0].seconds / timing.seconds:,.0f}×"
            leading_cells = (f"`{workload}`", peer_summary) if choice == "auto" else ("", "")
            print_row(
                *leading_cells,
                choice,
                timing,
                ratio,
                f"{timing.peak_mb:.0f} MB",
                single_thread_timing,
            )
