"""Measures the runtime and peak memory of functions and commands."""

import contextlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil

OSRBENCH = [sys.executable, "-c", "from osrbench.cli import main; main()"]


def time_function(function, round_count=3):
    """Return the seconds of each round, and the last result of `function`."""
    durations = []
    for _ in range(round_count):
        start_time = time.perf_counter()
        result = function()
        durations.append(time.perf_counter() - start_time)
    return durations, result


def run_command(arguments, directory=None, line_count=None):
    """Return the peak RSS of the largest process, in MB. Kill it after `line_count` lines."""
    stdout = subprocess.PIPE if line_count else subprocess.DEVNULL
    process = psutil.Popen(arguments, cwd=directory, stdout=stdout, stderr=subprocess.DEVNULL)
    if line_count:
        assert all(process.stdout.readline() for _ in range(line_count))
        process.kill()
    peak_bytes = 0
    while process.poll() is None:  # `ru_maxrss` would include the memory of this process
        with contextlib.suppress(psutil.Error):
            processes = [process, *process.children(recursive=True)]
            peak_bytes = max(peak_bytes, *(x.memory_info().rss for x in processes))
        time.sleep(0.05)
    assert line_count or process.returncode == 0, arguments
    return peak_bytes / 2**20


def time_command(arguments, directory=None, round_count=3, line_count=None):
    """Return the seconds of each round, and the peak memory in MB."""
    return time_function(lambda: run_command(arguments, directory, line_count), round_count)


def print_timings(groups):
    """Each group takes a temporary directory, and yields case names with their timings."""
    if not groups:
        return
    print("\n| Case | Seconds (range) | Peak MB |\n|---|---|---|")
    for group in groups:
        with tempfile.TemporaryDirectory() as directory:
            for name, (durations, result) in group(Path(directory)):
                seconds = f"{median(durations):.3g}"
                if len(durations) > 1:
                    seconds += f" ({min(durations):.3g}–{max(durations):.3g})"
                memory = f"{result:,.0f}" if isinstance(result, float) and result else "–"
                print(f"| {name} | {seconds} | {memory} |", flush=True)
