"""Times every command, and compares `auto` with each single engine."""

from .timing import Stabcheck, print_header, print_row

ENGINES = ("dense", "sparse", "symbolic")

ENGINE_COMMANDS = [
    "check specs/kstate.gc --graph ring:3",
    "check specs/dp.gc --graph path:2",
    "check specs/c.gc --graph path:2",
    "check benches/dp.gc --graph path:2 --property converge",
    "check benches/dp.gc --graph path:3 --property liveness",
    "check benches/kstate.gc --graph ring:8",
    "check benches/kstate.gc --graph ring:9",
    "check specs/kstate.gc --graph ring:7 --daemon distributed",
    "check specs/kstate.gc --graph ring:7 --daemon synchronous",
    "check specs/colouring.gc --graph grid:3x4 --daemon local",
    "check specs/matching.gc --graph grid:3x3",
    "check specs/mis.gc --graph star:24",
    "check specs/mis.gc --graph all:5",
    "check specs/bfs.gc --graph ring:7",
    "check specs/fourstate.gc --graph path:12 --fairness strong",
    "check specs/kstate.gc --graph ring:7 --faults 2",
    "check specs/muddy.gc --graph complete:4",
    "check specs/refinement/dp_messages.gc",
    "check specs/refinement/theorems.gc",
    "check benches/odometer.gc",
    "explore specs/dp.gc --graph ring:3",
    "explore specs/dp.gc --graph path:4",
    "explore specs/refinement/dp_messages.gc --set C=2",
    "measure specs/kstate.gc --graph ring:8 --to Legitimate",
    "measure specs/matching.gc --graph ring:10 --to Legitimate",
]

FAILING_CHECK = "check specs/kstate.gc --graph ring:6 --set K=3 --format"
OTHER_COMMANDS = [
    "check specs/dp.gc --graph any --property stabilization safety",
    *(
        f"{FAILING_CHECK} {name}"
        for name in ("text", "json", "junit", "sarif", "github", "markdown", "html")
    ),
    "simulate specs/kstate.gc --graph ring:1000",
    "refine specs/matching.gc",
    "export specs/dp.gc --graph ring:100 --to promela",
    "mutate specs/dp.gc --graph path:2",
    "fmt --check specs",
    "examples",
    "ci",
]

THEOREM_COMMANDS = [
    "check specs/dp.gc --graph all:3",
    *(
        f"check specs/dp.gc --graph {graph} --property stabilization"
        for graph in ("path:4", "star:4", "ring:4", "path:5", "complete:4", "ring:8", "path:16")
    ),
    "check specs/c.gc --graph path:3",
    "check specs/c.gc --graph ring:3",
    "check specs/c.gc --graph any --property stabilization",
    "check specs/dp.gc --graph path:3 --fairness none --property stabilization",
]


def print_table(stabcheck: Stabcheck, row_filter: str) -> None:
    print_engine_table(stabcheck, [command for command in ENGINE_COMMANDS if row_filter in command])
    print()
    _print_timings(stabcheck, [command for command in OTHER_COMMANDS if row_filter in command])


def print_engine_table(stabcheck: Stabcheck, commands: list[str]) -> None:
    """Compares `auto` with each engine, which gets a little longer than `auto` has taken."""
    print_header("Command", "auto", *ENGINES, "auto ÷ best")
    for command in commands:
        auto = stabcheck.time_median(f"{command} --timeout 20s")
        timeout_option = f"--timeout {int(1000 * auto.seconds) + 20}ms"
        forced = [
            stabcheck.time_median(f"{command} --engine {engine} {timeout_option}")
            for engine in ENGINES
        ]
        best = min(
            (timing.seconds for timing in forced if timing.status != 3), default=auto.seconds
        )
        cells = ("–" if timing.status == 3 else timing for timing in forced)
        print_row(f"`{command}`", auto, *cells, f"{auto.seconds / best:.1f}")


def print_theorem_table(stabcheck: Stabcheck, row_filter: str) -> None:
    _print_timings(
        stabcheck,
        [command for command in THEOREM_COMMANDS if row_filter in command],
        " --timeout 120s",
    )


def _print_timings(stabcheck: Stabcheck, commands: list[str], timeout_option: str = "") -> None:
    print_header("Command", "Time", "Memory")
    for command in commands:
        timing = stabcheck.time_median(command + timeout_option)
        print_row(f"`{command}`", timing, f"{timing.peak_mb:.0f} MB")
