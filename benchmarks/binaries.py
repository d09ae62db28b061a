"""Listing a large library, as a whole command, against `cuobjdump -lelf`.

pip install pytest
python -m benchmarks.binaries [LIBRARY]
"""

import bisect
import os
import resource
import subprocess
import sys
import time
from pathlib import Path

from tests.support import binaries, nvidia

ROUNDS = 15
# An installed package has its bytecode; a checkout gets it in the first round.
ENVIRONMENT = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}


def seconds(command):
    start = time.perf_counter()
    subprocess.run(command, env=ENVIRONMENT, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def megabytes(command):
    """The least limit on writable memory under which it works. A mapped file does not count."""

    def works(limit):
        return not subprocess.run(
            command,
            env=ENVIRONMENT,
            capture_output=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (limit << 20,) * 2),
        ).returncode

    return bisect.bisect_left(range(1024), True, lo=1, key=works)


def main():
    if sys.argv[1:]:
        library = Path(sys.argv[1])
    else:
        library = next(nvidia.wheels("nvidia-curand==10.4.*").glob("nvidia/*/lib/libcurand.so.*"))
    ours = [sys.executable, "-m", "ptx", "info", library]
    commands = {
        "cuobjdump -lelf": [binaries.tool("cuobjdump"), "-lelf", library],
        "cuda-ptx info": ours,
        "cuda-ptx info --arch sm_120": [*ours, "--arch", "sm_120"],
        "cuda-ptx info --json": [*ours, "--json"],
        "python, doing nothing": [sys.executable, "-c", ""],
    }
    rounds = [{label: seconds(each) for label, each in commands.items()} for _ in range(ROUNDS)]
    best = {label: min(times[label] for times in rounds) for label in commands}
    print(f"{library.name}: {library.stat().st_size / 1e6:.0f} MB, Python {sys.version.split()[0]}")
    for label, command in commands.items():
        share = best[label] / best["cuobjdump -lelf"]
        print(f"{label:28} {share:.2f} ({best[label] * 1e3:.0f} ms), {megabytes(command)} MB")


if __name__ == "__main__":
    main()
