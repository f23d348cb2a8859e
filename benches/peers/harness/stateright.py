"""Writes a safety workload as Rust, builds the Stateright crate around it, and reads its report."""

import shutil
from pathlib import Path

from .packing import Packing
from .process import PeerResult, VerifierRun, run_build_step
from .workloads import Safety, Workload

_CRATE = Path(__file__).resolve().parent.parent / "stateright"


def supports_workload(workload: Workload) -> bool:
    return isinstance(workload.check, Safety)


def build_verifier(workload: Workload, directory: Path, threads: int) -> list[str]:
    assert isinstance(workload.check, Safety)
    shutil.copytree(_CRATE, directory, dirs_exist_ok=True)
    (directory / "src" / "program.rs").write_text(_render_program(workload, workload.check))
    target = directory.parent / "cargo-target"  # shared, so that the dependencies are built once
    env = {"CARGO_TARGET_DIR": str(target), "RUSTFLAGS": "-C target-cpu=native"}
    run_build_step(["cargo", "build", "--release", "--locked"], directory, env)
    shutil.copy(target / "release" / "stateright-peer", directory)
    return ["./stateright-peer", str(threads)]


def parse_result(workload: Workload, run: VerifierRun) -> PeerResult:
    holds = run.find_match(r"(\d+) violations") == "0"
    return PeerResult(holds, int(run.find_match(r"(\d+) states")), run.seconds)


def _render_program(workload: Workload, check: Safety) -> str:
    packing = Packing(workload.program, word_bits=127)  # the top bit stays free for LEAKED
    (bits,) = packing.bits.values()
    starts = 2**bits if workload.from_all else 1  # every bit pattern is a state of DP
    closed = packing.rewrite_reads(check.closed) if check.closed else "true"
    lines = [
        "#![allow(unused_parens, unused_variables)]",
        f"pub type State = {'u64' if bits < 64 else 'u128'};",
        f"pub const START_STATES: State = {starts};",
        "pub const LEAKED: State = State::MAX;",
        f"pub fn bad(w0: State) -> bool {{ {packing.rewrite_reads(check.bad)} }}",
        f"pub fn closed(w0: State) -> bool {{ {closed} }}",
        "pub fn successors(w0: State, next: &mut Vec<State>) {",
    ]
    for action in workload.program.actions:
        body = " ".join(f"let {word} = {value};" for word, value in packing.list_writes(action))
        lines.append(f"    if {packing.rewrite_reads(action.guard)} {{ {body} next.push(w0); }}")
    return "\n".join([*lines, "}", ""])
