"""Times whole stabcheck commands."""

import json
import os
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
CORE_COUNT = len(os.sched_getaffinity(0))
REPEAT_SECONDS = 0.3


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mb: float
    status: int
    output: str

    def parse_json(self) -> Any:
        return json.loads(self.output)

    def __str__(self) -> str:
        return {2: "refused", 3: "unknown"}.get(self.status, format_duration(self.seconds))


@dataclass(frozen=True)
class Stabcheck:
    binary: str
    baseline_binary: str | None = None

    def time_median(self, arguments: str) -> Timing:
        """The median of up to 21 runs, or of as many as fit in `REPEAT_SECONDS`."""
        runs = [self.time_once(arguments)]
        while len(runs) < 21 and runs[0].status != 3:
            if sum(run.seconds for run in runs) >= REPEAT_SECONDS:
                break
            runs.append(self.time_once(arguments))
        return replace(runs[0], seconds=statistics.median(run.seconds for run in runs))

    def time_once(self, arguments: str, allow_error: bool = False) -> Timing:
        with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
            command = [self.binary, *shlex.split(arguments)]
            start = time.perf_counter()
            process = subprocess.Popen(command, cwd=ROOT, stdout=output, stderr=errors)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
            process.returncode = os.waitstatus_to_exitcode(status)
            output.seek(0)
            errors.seek(0)
            if process.returncode not in (0, 1, 3) and not allow_error:
                sys.exit(f"stabcheck {arguments}:\n{errors.read()}")
            return Timing(seconds, usage.ru_maxrss / 1024, process.returncode, output.read())


def build_binary() -> str:
    """Builds the binary as `cargo install` would, and returns its path."""
    command = ["cargo", "build", "--release", "--locked", "--message-format=json"]
    completed = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True)
    paths = (json.loads(line).get("executable") for line in completed.stdout.splitlines())
    return str(next(path for path in paths if path))


def describe_hardware() -> str:
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{CORE_COUNT} cores of {names[0] if names else 'an unnamed processor'}"


def format_duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def print_header(*titles: str) -> None:
    print_row(*titles)
    print("|" + "---|" * len(titles))


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
