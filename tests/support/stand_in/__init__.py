"""A strict stand-in for libcuda: two sm_90 devices that check and record, and run no GPU code.

It is compiled against NVIDIA's cuda.h, so the one for 11.8 has only that driver's symbols.
"""

import ctypes
import hashlib
import json
import os
import subprocess
import tempfile
from pathlib import Path

from cuda_ctypes._lifetime.ledger import ledgers

from .. import nvidia
from ..needs import program

HERE = Path(__file__).parent
ROOT = HERE.parents[2]
NEWEST, OLDEST = "13.5", "11.8"
_KINDS = ["memory", "host memory", "streams", "events", "modules", "graphs", "executable graphs"]
_KINDS += ["user objects", "arrays", "textures", "physical memory"]


def library(release=NEWEST, per_thread=False):
    """The path of the library, built once for each state of its source."""
    ptxas = nvidia.ptxas(NEWEST)
    sources = sorted(HERE.glob("*.[ch]"))
    digest = hashlib.sha256(b"".join([bytes(ptxas), *map(Path.read_bytes, sources)])).hexdigest()
    # Under another name than libcuda's, no search in this process comes upon it.
    name = "libstand_in_per_thread.so" if per_thread else "libstand_in.so"
    path = nvidia.CACHE / f"stand-in-{release}-{digest[:12]}" / name
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            command = [program("gcc"), "-shared", "-fPIC", "-fvisibility=hidden", "-pthread"]
            command += ["-Wall", "-Wextra", "-Werror", "-Wl,-Bsymbolic", f'-DPTXAS="{ptxas}"']
            command += ["-isystem", nvidia.include(release), "-o", f"{scratch}/new"]
            command += ["-DCUDA_API_PER_THREAD_DEFAULT_STREAM"] if per_thread else []
            subprocess.run([*command, *HERE.glob("*.c")], check=True)
            os.replace(f"{scratch}/new", path)
    return path


def environment(release=NEWEST):
    """For a subprocess that imports this checkout and finds the stand-in as its driver."""
    return {**os.environ, "CUDA_CTYPES_DRIVER": str(library(release)), "PYTHONPATH": str(ROOT)}


class StandIn:
    """The controls of the stand-in in this process. Reading a log empties it."""

    def __init__(self, path):
        self._library = ctypes.CDLL(str(path))
        self._library.standInTake.restype = ctypes.c_char_p
        self._library.standInTakeCalls.restype = ctypes.c_char_p

    def _take(self, log):
        return self._library.standInTake(log.encode())

    def calls(self, anywhere=False):
        """This thread's calls, or every thread's. Those that are not read stay in the log."""
        names = self._library.standInTakeCalls(anywhere).decode().splitlines()
        return [name.removesuffix("_v2") for name in names]

    def launches(self):
        """As they were queued: the configuration, and the bytes of each argument."""
        return self._launches("launches")

    def executed(self):
        """The launches that something has waited for, in the order in which they would run."""
        return self._launches("executed")

    def _launches(self, log):
        records = [json.loads(line) for line in self._take(log).splitlines()]
        return [{**r, "arguments": [bytes.fromhex(a) for a in r["arguments"]]} for r in records]

    def textures(self):
        """As they were made: how each is laid out and sampled, and its array's bytes in hex."""
        return [json.loads(line) for line in self._take("textures").splitlines()]

    def violations(self):
        """Undefined behaviour, such as the use of a stale handle or of freed memory."""
        return self._take("violations").decode().splitlines()

    def failures(self):
        """The calls that have returned an error, on any thread, each with its status."""
        return sorted(set(self._take("failures").decode().splitlines()))

    def ptx(self):
        return self._take("ptx")

    def live(self):
        counts = {kind: self._library.standInLive(n) for n, kind in enumerate(_KINDS)}
        # Each context that the objects use has its allocator's stream for good.
        counts["streams"] -= sum(not ledger.lost for ledger in ledgers)
        return {kind: count for kind, count in counts.items() if count > 0}

    def fail(self, function, status, skip=0, anywhere=False):
        """Make one call of `function` fail, after `skip` good ones: on this thread, or on any."""
        arm = self._library.standInFailAnywhere if anywhere else self._library.standInFail
        arm(function.encode(), status, skip)

    def interrupt(self, skip):
        """Raise SIGINT in this thread's next call but `skip`, which still does its work.

        None disarms. The result says whether the interrupt that was armed before has fired.
        """
        return bool(self._library.standInInterrupt(-1 if skip is None else skip))

    def capture_mode(self):
        """This thread's, as a CUstreamCaptureMode's number."""
        return self._library.standInCaptureMode()

    def captures(self):
        """How many are open, on any thread, spoilt ones too."""
        return self._library.standInCaptures()

    def reuse_stream_handles(self, on):
        """Give each new stream the handle that was destroyed last, as a real driver may."""
        self._library.standInReuseStreamHandles(bool(on))

    def stall(self, on):
        """Make frees, and loading and unloading code, wait for all work, as a real driver may.

        A copy of pageable memory then returns only when it is done.
        """
        self._library.standInStall(bool(on))

    def finish(self):
        """Run all queued work, as a device would in time."""
        self._library.standInFinish()

    def context_depth(self):
        return self._library.standInDepth()

    def retained(self, ordinal):
        return self._library.standInRetained(ordinal)

    def reset(self):
        self.fail("", 0)
        self.interrupt(None)
        self.reuse_stream_handles(False)
        self.stall(False)
        self._library.standInEndPeerAccess()
        for ledger in ledgers:
            ledger.peers = {ledger}
        for log in ("calls", "launches", "executed", "ptx", "textures", "failures"):
            self._take(log)
