"""The size of the wheel beside cuda-bindings', and the time that generating takes."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]


def python(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", *map(str, arguments)], check=True, capture_output=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        python("pip", "wheel", "--no-deps", "--wheel-dir", scratch, ROOT, "cuda-bindings")
        theirs, ours = sorted(Path(scratch).glob("*.whl"))
        size, peer = ours.stat().st_size, theirs.stat().st_size
        print(f"{ours.name}: {size / 1e3:.0f} kB, {size / peer:.2f} of {theirs.name}")
        for release in ("11.8", "12.9", "13.5"):
            times = []
            for _ in range(3):  # the first may download
                start = time.perf_counter()
                python("cuda_bindgen", "generate", "--cuda", release, "-o", f"{scratch}/out")
                times.append(time.perf_counter() - start)
            print(f"generate --cuda {release}: {min(times):.1f} s")


if __name__ == "__main__":
    main()
