"""Whether a whole file runs on a GPU. The driver chooses an image from each fatbin on its own."""

from __future__ import annotations

from functools import cache

from .tables import dotted, in_order

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from cuda_ctypes import Image

    from .tables import Report

    _Fatbin = list[Image]

# A stub is a fatbin with no kernel or variable. One whose images all exceed `_LARGEST_STUB` is not
# unpacked to check. With machine code for the GPU the lower limit applies, which saves time:
# counting such a stub by mistake does little harm.
_LARGEST_STUB, _LARGEST_NATIVE_STUB, _USUAL_STUB = 2**20, 2**13, 2560
_MOST_TO_UNPACK = 2**29
_AFTER_KNOWN_ISAS = 14, 0  # an ISA newer than those we know needs at least this CUDA release
_UNREAD = "compressed images were not read, and may be empty or damaged; install [binaries]"
_PER_GPU = "a library may keep fatbins for each GPU, and then never loads the others"
RUNNING = ("machine code", "jit", "mixed")


class Gpus:
    """The `archs` that a binary or a wheel is asked about.

    `device` describes the GPU of `--device`, and `driver` is its CUDA release, if that is to count.
    With `strict`, as for `--check`, a fatbin that cannot be unpacked is never taken for a stub.
    """

    def __init__(
        self, archs: list[str], device: Report | None, driver: tuple[int, int] | None, strict: bool
    ) -> None:
        self.archs, self.device, self.driver, self.is_strict = archs, device, driver, strict
        # The bytes unpacked so far, by whether the fatbin runs. One that does not run can change
        # the answer, so it has an allowance that the others cannot use up.
        self._unpacked = {True: 0, False: 0}
        self._is_stub: dict[Image, bool] = {}

    def judge(
        self, images: list[Image], report: Report, fault_of: Callable[[Image], str | None]
    ) -> dict[Image, str]:
        """Add the answers to the report. Return the images that run, each with its first GPU.

        `fault_of` is asked about each image that the driver would choose.
        """
        fault_of = cache(fault_of)
        verdicts = [_Verdict(images, arch, self, fault_of) for arch in self.archs]
        self._is_stub.clear()  # an image keeps its file mapped
        report["runs_on"] = [verdict.report() for verdict in verdicts]
        report["runs"] = report["runs_on"][0]
        pairs = reversed([*zip(self.archs, verdicts)])
        return {image: arch for arch, verdict in pairs for image in verdict.chosen}

    def is_stub(self, fatbin: _Fatbin, runs: bool) -> bool:
        """Whether no image has a kernel or a variable. False once the allowance is used up."""
        if fatbin[0] not in self._is_stub:
            self._unpacked[runs] += sum(image.size for image in fatbin)
            if self._unpacked[runs] > _MOST_TO_UNPACK:
                return False
            self._is_stub[fatbin[0]] = not _defines_something(fatbin)
        return self._is_stub[fatbin[0]]


def _defines_something(fatbin: _Fatbin) -> bool:
    def any_in(images: _Fatbin) -> bool:
        return any(any(image._kernels_and_variables()) for image in images)

    try:
        return any_in(fatbin)
    except ModuleNotFoundError:  # without the extra, go by the images that are not compressed
        if readable := [image for image in fatbin if not image.compression]:
            return any_in(readable)
        raise


class _Verdict:
    """The answer for one file on one GPU."""

    def __init__(
        self, images: list[Image], arch: str, gpus: Gpus, fault_of: Callable[[Image], str | None]
    ) -> None:
        self._arch, self._driver, self._gpus, self._fault_of = arch, gpus.driver, gpus, fault_of
        self._faults: list[str] = []
        self._ways = {way: _Way() for way in ("machine_code", "jit", "missing")}
        self._notes: dict[str, None] = {}
        by_number: dict[int, _Fatbin] = {}
        for image in images:
            by_number.setdefault(image.fatbin, []).append(image)
        fatbins = list(by_number.values())
        by_member: dict[str | None, list[_Fatbin]] = {}
        counted = list(filter(self._counts, fatbins)) if len(fatbins) > 1 else []
        for fatbin in counted or fatbins:
            by_member.setdefault(fatbin[0].member, []).append(fatbin)
        for member in by_member.values():
            self._judge(member)

    @property
    def chosen(self) -> list[Image]:
        """The images that run."""
        return self._ways["machine_code"].images + self._ways["jit"].images

    def _counts(self, fatbin: _Fatbin) -> bool:
        """Whether the fatbin matters. nvcc links an empty stub, with no PTX, into most programs."""
        smallest, best = min(fatbin, key=lambda image: image.size), self._best(fatbin)
        is_native = best and best.kind == "cubin"
        limit = _LARGEST_NATIVE_STUB if is_native else _LARGEST_STUB
        if smallest.relocatable or smallest.size > limit:
            return True
        if any(image.kind not in ("cubin", "ptx") for image in fatbin):
            return True
        try:
            return not self._gpus.is_stub(fatbin, runs=best is not None)
        except ValueError:  # a damaged image may hold anything
            return True
        except ModuleNotFoundError:
            if not is_native:
                self._notes[_UNREAD] = None
            # Small cubins with no PTX are likely a stub, but one with a variable can be as small.
            is_likely = smallest.size < _USUAL_STUB and all(i.kind == "cubin" for i in fatbin)
            return self._gpus.is_strict or not is_likely

    def _judge(self, fatbins: list[_Fatbin]) -> None:
        """Sort the fatbins of one object file or library into the ways in which they run.

        Relocatable code beside linked code is a reserve, from which the driver can link anew.
        """
        linked = [fatbin for fatbin in fatbins if not fatbin[0].relocatable]
        reserve = [fatbin for fatbin in fatbins if fatbin[0].relocatable] if linked else []
        # No header says which fatbin was linked from the reserve. It has no PTX, and a cubin for
        # every GPU that the program was built for, so take the one with the most cubins.
        cubins_only = [each for each in linked if all(image.kind == "cubin" for image in each)]
        from_reserve = max(cubins_only, key=len, default=None) if reserve else None
        for fatbin in linked or fatbins:
            if best := self._best(fatbin):
                self._add("jit" if best.kind == "ptx" else "machine_code", [best])
                self._note_fallback(best, fatbin)
            elif fatbin is not from_reserve:
                self._ways["missing"].add(fatbin)
            elif lacking := [image for each in reserve if not self._best(each) for image in each]:
                self._ways["missing"].add(fatbin + lacking)
            else:
                self._add("jit", list(filter(None, map(self._best, reserve))))

    def _add(self, way: str, chosen: list[Image]) -> None:
        """The driver chooses by headers, so a fault in its choice fails the whole fatbin."""
        faults = []
        try:
            faults = list(filter(None, map(self._fault_of, chosen)))
        except ModuleNotFoundError:
            self._notes[_UNREAD] = None
        self._faults += faults
        self._ways["missing" if faults else way].add(chosen)

    def _best(self, fatbin: _Fatbin) -> Image | None:
        """The image that the driver would choose: machine code before PTX, then the newest."""

        def rank(image: Image) -> tuple[object, ...]:
            number = image.arch.rstrip("af")
            return image.kind == "cubin", len(number), number, image.arch[-1] == "a", image.arch

        return max((i for i in fatbin if not self._obstacle(i)), key=rank, default=None)

    def _obstacle(self, image: Image) -> str | None:
        if obstacle := image.obstacle(self._arch):
            return obstacle
        needed = image.oldest_cuda(self._arch) or (image.isa and _AFTER_KNOWN_ISAS)
        if needed and self._driver and needed > self._driver:
            code = f"PTX ISA {dotted(image.isa)}" if image.isa else "machine code"
            code = f"compressed {code}" if image.compression == "zstd" else code
            return (
                f"{code} for {image.arch} needs a driver for CUDA {dotted(needed)} or later; "
                f"this one is for CUDA {dotted(self._driver)}"
            )
        return None

    def _note_fallback(self, best: Image, fatbin: _Fatbin) -> None:
        needed = best.oldest_cuda(self._arch)
        others = (image.oldest_cuda(self._arch) for image in fatbin if image.kind == "ptx")
        oldest = min(filter(None, others), default=None)
        if needed and oldest and oldest < needed and not self._driver:
            self._notes[f"an older driver, from CUDA {dotted(oldest)}, has PTX to compile"] = None

    def report(self) -> Report:
        machine_code, jit, missing = self._ways.values()
        if missing.fatbins or not self.chosen:
            how = "partly" if self.chosen else "no"
        elif jit.fatbins:
            how = "mixed" if machine_code.fatbins else "jit"
        else:
            how = "machine code"
        order = {arch: n for n, arch in enumerate(in_order(i.arch for i in missing.images))}
        lacking = sorted(missing.images, key=lambda image: (image.kind, order[image.arch]))
        reasons = list(dict.fromkeys([*filter(None, map(self._obstacle, lacking)), *self._faults]))
        return {
            "arch": self._arch,
            "how": how,
            "machine_code": machine_code.report(self._arch),
            "jit": jit.report(self._arch),
            "missing": {"fatbins": missing.fatbins, "reasons": reasons},
            "notes": [*self._notes, *[_PER_GPU] * (how == "partly")],
        }


class _Way:
    """The fatbins with one outcome (machine code, JIT or missing): their count and images."""

    def __init__(self) -> None:
        self.fatbins = 0
        self.images: list[Image] = []

    def add(self, images: list[Image]) -> None:
        self.fatbins += 1
        self.images += images

    def report(self, arch: str) -> Report:
        newest = max(self.images, key=lambda image: image.isa or (0, 0), default=None)
        isa = newest.isa if newest else None
        is_known = not isa or (newest and newest.oldest_cuda(arch))
        releases = filter(None, (image.oldest_cuda(arch) for image in self.images))
        return {
            "fatbins": self.fatbins,
            "archs": in_order(image.arch for image in self.images),
            "isa": dotted(isa),
            "oldest_cuda": dotted(max(releases, default=None)) if is_known else None,
        }


def verdict_rows(report: Report) -> list[tuple[str, str]]:
    """One GPU's answer in words, as rows for a table of facts."""
    total = sum(report[way]["fatbins"] for way in ("machine_code", "jit", "missing"))

    def share(way: Report) -> str:
        count = way["fatbins"]
        return f" ({count} of {total} fatbins)" if count < total else ""

    lines = [] if total else ["does not run: it has no GPU code"]
    by_jit = f"by JIT, from {'PTX' if report['jit']['isa'] else 'relocatable code'}"
    for way, words in [(report["machine_code"], "as machine code"), (report["jit"], by_jit)]:
        if way["fatbins"]:
            lines.append(f"runs {words} for {', '.join(way['archs'])}{_driver(way)}{share(way)}")
    if report["missing"]["fatbins"]:
        lines.append(f"does not run{share(report['missing'])}:")
        lines += [f"- {reason}" for reason in report["missing"]["reasons"]]
    lines += [f"({note})" for note in report["notes"]]
    return [("" if n else f"on {report['arch']}", text) for n, text in enumerate(lines)]


def _driver(way: Report) -> str:
    if way["oldest_cuda"]:
        return f", with a driver for CUDA {way['oldest_cuda']} or later"
    return f", with a driver that knows PTX ISA {way['isa']}" if way["isa"] else ""
