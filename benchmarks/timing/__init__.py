"""What a whole command costs. The rest of this package is the parts of speed.py.

A child's peak memory is never reported below its parent's, so only parts.py, which runs as a
process of its own, imports anything heavy.
"""

import os
import subprocess
import tempfile
import threading
import time

PATIENCE = 600  # Seconds, after which a command is taken to have hung.
BAD_NEWS = 3  # The status of an mlx command that ran well and found, say, drift.


class Failed(Exception):
    """A command did not do its job."""


def reap(process):
    """Wait for it to end. Returns its CPU seconds, and its peak memory in MB."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def timed(command, typed=""):
    """Seconds, CPU seconds, peak memory in MB, and what it printed."""
    with tempfile.TemporaryFile() as errors, tempfile.TemporaryFile() as given:
        given.write(typed.encode())
        given.seek(0)
        pipes = {"stdin": given, "stdout": subprocess.PIPE, "stderr": errors}
        start = time.perf_counter()
        with subprocess.Popen(command, **pipes) as process:
            alarm = threading.Timer(PATIENCE, process.kill)
            alarm.daemon = True
            alarm.start()
            output = process.stdout.read()
            cpu, memory = reap(process)
            seconds = time.perf_counter() - start
            alarm.cancel()
        if process.returncode not in (0, BAD_NEWS):
            errors.seek(0)
            last_words = " ".join(errors.read().decode(errors="replace").split())[-300:]
            raise Failed(f"Status {process.returncode}: {last_words}")
    return seconds, cpu, memory, output
