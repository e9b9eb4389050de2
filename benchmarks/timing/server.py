"""Time `mlx serve`: its start-up here, and its answers under load with serving.py."""

import json
import shutil
import subprocess
import time

from timing import Failed, timed
from timing.place import HERE

UNDER_LOAD = """
import json, sys; sys.path.insert(0, sys.argv[1]); import serving
print(json.dumps(serving.measure(sys.argv[2], int(sys.argv[3]), sys.argv[4])))
"""


def start_up(words):
    """The seconds until it prints its address."""
    start = time.perf_counter()
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        address, seconds = server.stdout.readline(), time.perf_counter() - start
        server.kill()
    if not address:
        raise Failed("The server did not start.")
    return seconds


def _figures(load):
    if load["errors"]:
        raise Failed(f"{load['errors']:.0f} requests were not answered.")
    rate, batch = load["requests a second"], load["ms for 1,000 rows"] / 1000
    return {"seconds": 1 / rate, "rate": rate, "batch": batch, "memory": load["MB at end"]}


def measure(place, row, effort, known):
    """The row's size is the model's name. Its time is a second, shared among the requests."""
    if not shutil.which("wrk"):
        return {"trouble": "skipped, for want of wrk"}
    first, ready = (start_up(place.words(row.line)) for _ in range(2))
    asked = [HERE, row.size, str(max(round(effort.seconds), 1)), place.peer_python]
    loads = json.loads(timed([place.python, "-c", UNDER_LOAD, *asked])[-1])
    ours = _figures(loads.pop("mlx"))
    peers = [_figures(load) | {"name": name} for name, load in loads.items()]
    return ours | {"ready": ready, "first_ready": first, "peers": peers}
