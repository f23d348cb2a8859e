"""The cost of the refinement: the tables of docs/cost.md."""

from typing import Any

from .timing import Stabcheck, print_header, print_row

SPEC = "specs/refinement/cost.gc"
HEAVY = "--set HEAVY=true"
LONG_RUNS = "--runs 10 --steps 2000000"

# Each graph, and its maximum degree.
MAX_DEGREE_BY_GRAPH = {
    "path:2": 1,
    "path:3": 2,
    "star:3": 2,
    "ring:3": 2,
    "star:5": 4,
    "complete:4": 3,
    "path:64": 2,
    "star:33": 32,
    "complete:9": 8,
    "complete:17": 16,
}
EXACT_LIGHT = list(MAX_DEGREE_BY_GRAPH)[:6]
EXACT_HEAVY = list(MAX_DEGREE_BY_GRAPH)[:4]


def print_table(stabcheck: Stabcheck, row_filter: str) -> None:
    print_header("Graph", "n", "Light load", "Mean", "Heavy load", "Mean", "Delay", "Mean")
    for graph in (graph for graph in MAX_DEGREE_BY_GRAPH if row_filter in graph):
        print_row(f"`{graph}`", MAX_DEGREE_BY_GRAPH[graph], *_compute_cells(stabcheck, graph))


def _run_command(stabcheck: Stabcheck, command: str) -> Any:
    return stabcheck.time_once(f"{command} --format json").parse_json()["results"][0]


def _compute_means(stabcheck: Stabcheck, graph: str) -> list[float]:
    """Returns the mean light load, heavy load and delay of DP's refinement."""
    simulate = f"simulate {SPEC} --graph {graph}"
    light = _run_command(stabcheck, f"{simulate} --from init --to deadlock --runs 1000")
    counts = f"--count c2 --delay c2 --warm-up 2000 {LONG_RUNS}"
    heavy = _run_command(stabcheck, f"{simulate} {HEAVY} {counts}")
    summaries = (light["convergence"]["steps"], heavy["counts"][0]["steps_each"], heavy["delay"])
    return [summary["mean"] for summary in summaries]


def _compute_cells(stabcheck: Stabcheck, graph: str) -> list[str]:
    measure = f"measure {SPEC} --graph {graph}"
    bounds = ["", "", ""]
    if graph in EXACT_LIGHT:
        bounds[0] = "{least_steps} to {steps}".format(
            **_run_command(stabcheck, f"{measure} --from init --to deadlock")
        )
    if graph in EXACT_HEAVY:
        for index, option in ((1, "--per"), (2, "--delay")):
            bounds[index] = "{least} to {most}".format(
                **_run_command(stabcheck, f"{measure} {HEAVY} {option} c2")
            )
    means = _compute_means(stabcheck, graph)
    return [cell for bound, mean in zip(bounds, means) for cell in (bound, f"{mean:.2f}")]


# Each graph, its maximum degree, and the number of processes on its longest cycle or link.
COMPARED_GRAPHS = [
    ("path:2", 1, 2),
    ("ring:4", 2, 4),
    ("ring:8", 2, 8),
    ("ring:16", 2, 16),
    ("path:16", 2, 2),
    ("star:17", 16, 2),
    ("complete:9", 8, 9),
]


def print_comparison_table(stabcheck: Stabcheck, row_filter: str) -> None:
    """Prints the mean costs of the three refinements of the paper's Table 1."""
    titles = (
        f"{figure}: {name}" for figure in ("Light", "Heavy", "Delay") for name in ("DP", "GH", "AS")
    )
    print_header("Graph", "n", *titles)
    for graph, degree, circumference in COMPARED_GRAPHS:
        if row_filter not in graph:
            continue
        means = [
            _compute_means(stabcheck, graph),
            _compute_reconstruction_means(
                stabcheck, graph, f"gouda_haddix.gc --set D={circumference}"
            ),
            _compute_reconstruction_means(stabcheck, graph, "antonoiu_srimani.gc"),
        ]
        print_row(f"`{graph}`", degree, *(f"{mean:,.1f}" for row in zip(*means) for mean in row))


def _compute_reconstruction_means(stabcheck: Stabcheck, graph: str, spec: str) -> list[float]:
    """Under light load only the runs of process 1 are useful, but the others still take place."""
    options = f"--count 1.run --count run --delay run --warm-up 100 {LONG_RUNS}"
    result = _run_command(stabcheck, f"simulate specs/refinement/{spec} --graph {graph} {options}")
    summaries = [*(count["steps_each"] for count in result["counts"]), result["delay"]]
    return [summary["mean"] for summary in summaries]
