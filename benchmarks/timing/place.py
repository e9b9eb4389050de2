"""Where rows are run: a scratch folder with the inputs, and a new mlx home for each row."""

import os
import shlex
import shutil
from pathlib import Path

from timing import timed

HERE = Path(__file__).resolve().parent.parent
HOME = Path("home")


class Place:
    """It works in the present folder."""

    def __init__(self, mlx, peer_python, real):
        self.mlx, self.python, self.peer_python = mlx, mlx.with_name("python"), peer_python
        self._homes = {}
        for name, folder in real.items():
            if folder:
                Path(name).symlink_to(folder)
        os.environ["MLX_HOME"] = str(HOME.absolute())

    def words(self, line):
        who, *rest = shlex.split(line)
        if who == "peer":
            rest[0] = HERE / "peers" / rest[0]
        programs = {"mlx": [self.mlx], "python": [self.python], "peer": [self.peer_python]}
        programs["part"] = [self.python, "-P", HERE / "timing" / "parts.py"]
        return [*map(str, programs[who] + rest)]

    def run(self, line, typed=""):
        return timed(self.words(line), typed)

    def lacks(self, row):
        """The real data that the row needs, and that was not given."""
        real = {name.removeprefix("tenth/") for name in _files(row) if not name.startswith("made/")}
        return sorted(name for name in real if not Path(name).exists())

    def prepare(self, row):
        """Make its inputs, and a home that holds the runs it needs but no compiled code."""
        if wanted := [name for name in _files(row) if not Path(name).exists()]:
            timed([self.python, HERE / "inputs.py", *wanted])
        shutil.rmtree(HOME, ignore_errors=True)
        if row.before in self._homes:
            shutil.copytree(self._homes[row.before], HOME)
            return
        HOME.mkdir()
        for line in row.before:
            self.run(line)
        shutil.rmtree(HOME / "cache", ignore_errors=True)
        self._homes[row.before] = shutil.copytree(HOME, f"homes/{len(self._homes)}")


def _files(row):
    words = {word for line in row.lines for word in shlex.split(line)}
    return [each for each in words if each.startswith(("made/", "tenth/", "data/", "fashion"))]
