"""Scaling of the explicit engines with the number of states, threads and hosts."""

import socket
import tempfile
from concurrent.futures import ThreadPoolExecutor

from .timing import CORE_COUNT, Stabcheck, Timing, print_header, print_row

DENSE = "check benches/kstate.gc --graph ring:8 --engine dense --set K="
SPARSE = "check benches/dp.gc --property reach --engine sparse --graph "
GROWING_COMMANDS = [
    *(DENSE + values for values in ("9", "12", "16")),
    *(SPARSE + graph for graph in ("ring:3", "path:4", "path:4 --set K=6")),
]
LARGE_COMMANDS = [
    GROWING_COMMANDS[2],
    "check specs/c.gc --graph path:2 --engine dense",
    *GROWING_COMMANDS[4:],
]
THREAD_COUNTS = [2**power for power in range(CORE_COUNT.bit_length())]


def print_state_table(stabcheck: Stabcheck, row_filter: str) -> None:
    print_header("Command", "States", "Time", "ns a state", "Bytes a state")
    for command in (command for command in GROWING_COMMANDS if row_filter in command):
        timing = stabcheck.time_median(f"{command} --format json")
        count = int(timing.parse_json()["results"][0]["states"])
        measurements = (
            f"{total / count:.3g}" for total in (timing.seconds * 1e9, timing.peak_mb * 2**20)
        )
        print_row(f"`{command}`", f"{count:,}", timing, *measurements)


def print_thread_table(stabcheck: Stabcheck, row_filter: str) -> None:
    print_header("Command", "1 thread", *map(str, THREAD_COUNTS[1:]))
    for command in (command for command in LARGE_COMMANDS if row_filter in command):
        baseline, *others = (
            stabcheck.time_median(f"{command} --threads {count}") for count in THREAD_COUNTS
        )
        print_row(
            f"`{command}`",
            baseline,
            *(f"{baseline.seconds / timing.seconds:.2f}×" for timing in others),
        )


def print_host_table(stabcheck: Stabcheck, row_filter: str) -> None:
    """Hosts of one thread each, on loopback."""
    print_header("Command", "Hosts", "Time", "Memory of each")
    live = "check benches/dp.gc --property live --engine sparse --graph ring:3"
    for command in (command for command in (*GROWING_COMMANDS[4:], live) if row_filter in command):
        for count in sorted({*THREAD_COUNTS, 4}):
            host_command = f"{command} --threads 1"
            measurements = (
                [stabcheck.time_once(host_command)]
                if count == 1
                else _time_cluster(stabcheck, host_command, count)
            )
            print_row(
                f"`{command}`",
                count,
                measurements[0],
                f"{max(timing.peak_mb for timing in measurements):.0f} MB",
            )


def _time_cluster(stabcheck: Stabcheck, command: str, count: int) -> list[Timing]:
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    with tempfile.NamedTemporaryFile("w") as file, ThreadPoolExecutor(count) as pool:
        for listener in listeners:
            print(f"127.0.0.1:{listener.getsockname()[1]}", file=file, flush=True)
            listener.close()
        commands = (f"{command} --hosts {file.name} --host-index {index}" for index in range(count))
        return list(pool.map(stabcheck.time_once, commands))
