"""Writes a safety workload as Murphi, builds Rumur's verifier, and reads its report."""

from pathlib import Path

from .packing import Packing
from .process import PeerResult, VerifierRun, run_build_step
from .programs import Action
from .workloads import Safety, Workload

# Rumur gives every variable a spare value for "undefined". Whole words save those bits, and time.
_WORD_BITS = 63

_DISABLED_FEATURES = [
    "deadlock-detection",
    "counterexample-trace",
    "symmetry-reduction",
    "scalarset-schedules",
]


def supports_workload(workload: Workload) -> bool:
    return isinstance(workload.check, Safety)


def build_verifier(workload: Workload, directory: Path, threads: int) -> list[str]:
    assert isinstance(workload.check, Safety)
    packing = Packing(workload.program, _WORD_BITS)
    (directory / "model.m").write_text(_render_model(workload, workload.check, packing))
    options = [
        "--threads",
        str(threads),
        "--set-capacity",
        str(_compute_capacity(workload, packing)),
    ]
    options += [word for feature in _DISABLED_FEATURES for word in (f"--{feature}", "off")]
    run_build_step(["rumur", *options, "--output", "model.c", "model.m"], directory)
    flags = ["-std=c11", "-O3", "-march=native", "-fwhole-program", "-pthread"]
    run_build_step(["gcc", *flags, "-o", "verifier", "model.c"], directory)
    return ["./verifier"]


def parse_result(workload: Workload, run: VerifierRun) -> PeerResult:
    holds = run.status == 0 and "No error found" in run.output
    if not holds:
        run.find_match(r'(invariant "safe" failed|Assertion failed: .*closed)')
    return PeerResult(holds, int(run.find_match(r"(\d+) states, \d+ rules fired")), run.seconds)


def _compute_capacity(workload: Workload, packing: Packing) -> int:
    """A size that leaves the set at most half full. Rumur divides it by 8 times a state's bytes."""
    slots = 1 << (2 * workload.states - 1).bit_length()
    state_bytes = (sum(bits + 1 for bits in packing.bits.values()) + 7) // 8
    return slots * 8 * state_bytes


def _render_model(workload: Workload, check: Safety, packing: Packing) -> str:
    ranges = {word: f"0..{2**bits - 1}" for word, bits in packing.bits.items()}
    lines = [f"var {word}: {values};" for word, values in ranges.items()]
    zero = " ".join(f"{word} := 0;" for word in ranges)
    if workload.from_all:  # every bit pattern is a state of DP
        choices = "; ".join(f"any_{word}: {values}" for word, values in ranges.items())
        start = " ".join(f"{word} := any_{word};" for word in ranges)
        if check.closed:  # fold the other choices into the all-zero state
            start += f" if !{packing.rewrite_reads(check.closed)} then {zero} end;"
        lines.append(f"ruleset {choices} do startstate begin {start} end; end;")
    else:
        lines.append(f"startstate begin {zero} end;")
    lines += [_render_rule(action, check.closed, packing) for action in workload.program.actions]
    lines.append(f'invariant "safe" !{packing.rewrite_reads(check.bad)};')
    return "\n".join(lines) + "\n"


def _render_rule(action: Action, closed: str | None, packing: Packing) -> str:
    body = " ".join(f"{word} := {value};" for word, value in packing.list_writes(action))
    if closed:
        inside = packing.rewrite_reads(closed)
        body = f'if {inside} then {body} assert {inside} "closed"; else {body} end;'
    return f'rule "{action.name}" {packing.rewrite_reads(action.guard)} ==> begin {body} end;'
