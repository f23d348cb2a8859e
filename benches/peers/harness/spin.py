"""Builds SPIN's verifier with the flags that suit the workload, and reads its report."""

import os
import re
from pathlib import Path

from . import promela
from .process import PeerResult, VerifierRun, run_build_step
from .workloads import Convergence, Response, Safety, Workload

# pan aborts on a state longer than VECTORSZ but never checks T_VSZ, so the two are kept equal.
_PARALLEL = ["BFS_PAR", "NO_HC", "BFS_NOTRAIL", "STOP_ON_FULL", "VECTORSZ=32", "T_VSZ=32"]

_VIOLATION = r"assertion violated|acceptance cycle \(at"
_INCOMPLETE_SEARCH = r"depth too small|depth limit|out of (shared )?memory|MEMLIM|table (is )?full"


def supports_workload(workload: Workload) -> bool:
    return True


def build_verifier(workload: Workload, directory: Path, threads: int) -> list[str]:
    defines, options = _select_options(workload, threads)
    memory_mb = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 20
    # Every step touches globals, so partial order reduction would only cost time.
    # The table is sized already, and pan would grow it by visits rather than by stored states.
    defines = [*defines, "NOREDUCE", "NO_RESIZE", "NOBOUNDCHECK", f"MEMLIM={memory_mb}"]
    (directory / "model.pml").write_text(promela.render_model(workload))
    run_build_step(["spin", "-a", "model.pml"], directory)
    flags = ["-O3", "-march=native", "-w", *(f"-D{define}" for define in defines)]
    run_build_step(["gcc", *flags, "-o", "pan", "pan.c"], directory)
    return ["./pan", "-n", f"-w{_compute_table_bits(workload)}", *options]


def parse_result(workload: Workload, run: VerifierRun) -> PeerResult:
    holds = run.find_match(r"errors: (\d+)") == "0"
    if re.search(_INCOMPLETE_SEARCH, run.output) or (
        holds and "Search not completed" in run.output
    ):
        raise run.create_error("the search was cut short")
    if not holds and not re.search(_VIOLATION, run.output):
        raise run.create_error("pan stopped at an error that is no violation of the property")
    states = int(float(run.find_match(r"(\S+) states, stored")))
    if workload.from_all or not isinstance(workload.check, Safety):
        states -= 1  # the one before `init` has set the program up
    # The parallel search sleeps for a second once it is over. pan's own clock leaves that out.
    parallel = "Multi-Core" in run.output
    seconds = float(run.find_match(r"elapsed time (\S+) seconds")) if parallel else run.seconds
    return PeerResult(holds, states, seconds)


def _select_options(workload: Workload, threads: int) -> tuple[list[str], list[str]]:
    """The names to define when compiling pan, and the options to run it with."""
    if isinstance(workload.check, Safety):
        if workload.from_all:
            # Breadth-first would also store every half-chosen start state, and is slower.
            return ["SAFETY", "NOFAIR", "NOCOMP"], []
        if threads > 1:
            return ["SAFETY", "NOFAIR", *_PARALLEL], [f"-u{threads}"]
        return ["SAFETY", "NOFAIR", "BFS"], []
    if isinstance(workload.check, Convergence) and not workload.check.fair:
        return ["NOFAIR"], ["-a"]
    processes = len(workload.program.actions) + 2  # at most: one each, `init` and the claim
    depth = [f"-m{10_000 + 2 * workload.states}"] if isinstance(workload.check, Response) else []
    return [f"NFAIR={processes // 4 + 1}"], ["-a", "-f", *depth]


def _compute_table_bits(workload: Workload) -> int:
    """Enough to leave the hash table at most half full."""
    claim_states = 1 + len(workload.check.pending) if isinstance(workload.check, Response) else 1
    return (2 * workload.states * claim_states - 1).bit_length()
