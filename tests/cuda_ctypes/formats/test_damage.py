"""Damaged and hostile files: a ValueError or a sound answer, and never much work."""

import os
import random
import struct

import pytest

from cuda_ctypes import images
from cuda_ctypes._formats import images as reader
from cuda_ctypes._formats.compression import MAX_UNPACKED
from cuda_ctypes._formats.ptx_text import PtxText
from cuda_ctypes._objects.code.inspection import checked_images

from ...support import binaries
from ...support.binaries import cubin, fatbin, host_file, needs_extra

ROUNDS = int(os.environ.get("CUDA_CTYPES_TESTS_FUZZ_ROUNDS", "150"))
ZSTD, LZ4 = (("--compress-all", f"--compress-mode={mode}") for mode in ("size", "speed"))
FIRST_ENTRY = 16


def patched(data, offset, layout, *values):
    data = bytearray(data)
    struct.pack_into(layout, data, offset, *values)
    return bytes(data)


def flipped(data, bit):
    return patched(data, bit // 8, "B", data[bit // 8] ^ 1 << bit % 8)


def sections_of(elf):
    """Where each one's header is, and its type, offset and size."""
    table, size, count = struct.unpack_from("<Q10xHH", elf, 0x28)
    return [
        (at, *struct.unpack_from("<4xI16xQQ", elf, at))
        for at in range(table, table + size * count, size)
    ]


def stays_inside(elf):
    """What a reader that trusts the cubin would touch. It shares no code with ours."""
    table, size, count = struct.unpack_from("<Q14xHH", elf, 0x20)
    extents = [struct.unpack_from("<8xQ16xQ", elf, table + n * size) for n in range(count)]
    extents += [(offset, size) for _, kind, offset, size in sections_of(elf) if kind != 8]
    return all(offset + size <= len(elf) for offset, size in extents)


def passes(code):
    try:
        checked_images(code, "code")
    except ValueError:
        return False
    return True


def test_no_flip_of_a_cubins_tables_leaves_an_extent_past_the_end():
    sound = cubin("sm_90a")
    tables = min(struct.unpack_from("<QQ", sound, 0x20))
    bits = [*range(32, 64 * 8), *random.Random(1).sample(range(tables * 8, len(sound) * 8), 1200)]
    accepted = [each for each in (flipped(sound, bit) for bit in bits) if passes(each)]
    assert 100 < len(accepted) < len(bits) - 100
    assert all(map(stays_inside, accepted))


def test_no_flip_of_a_fatbins_headers_leaves_an_extent_past_the_end():
    sound = fatbin("sm_80", "compute_80")
    second = sound.index(cubin("sm_80")) + len(cubin("sm_80"))
    bits = [*range(32, 40 * 8), *range(second * 8, (second + 40) * 8)]
    accepted = [each for each in (flipped(sound, bit) for bit in bits) if passes(each)]
    assert 100 < len(accepted) < len(bits) - 100
    for code in accepted:
        at, size = struct.unpack_from("<HQ", code, 6)
        end = at + size
        while at < end:
            kind, header, size, options, name, length = struct.unpack_from(
                "<H2xIQ4xI8xII", code, at
            )
            assert max(options + 8, name + length) <= header
            assert kind != 2 or stays_inside(code[at + header : at + header + size])
            at += header + size
        assert at == end <= len(code)


@pytest.mark.parametrize(
    ("kind", "offset", "layout", "words"),
    [
        (2, 24 * 3, "<I", "a name is out of bounds"),
        (2, 24 * 3 + 6, "<H", "there is no section"),
        (2, 24 * 3 + 16, "<Q", "a symbol is out of bounds"),
        (4, 0, "<Q", "a relocation is out of bounds"),
        (4, 12, "<I", "a relocation is out of bounds"),
        (7, 4, "<I", "a note is out of bounds"),
        (0x70000000, 2, "<H", "a record is out of bounds"),
    ],
)
def test_extents_inside_a_cubins_sections(kind, offset, layout, words):
    sound = cubin("sm_90a")
    start = next(at for _, each, at, size in sections_of(sound) if each == kind and size)
    with pytest.raises(ValueError, match=words):
        images(patched(sound, start + offset, layout, 0xF000))


SAMPLES = {
    "cubin": lambda: cubin("sm_100"),
    "relocatable": lambda: cubin("sm_80", binaries.KERNELS, "-c"),
    "plain": lambda: fatbin("sm_80", "compute_80"),
    "zstd": lambda: fatbin("sm_80", "compute_80", options=ZSTD),
    "lz4": lambda: fatbin("sm_80", "compute_80", options=LZ4),
    "bundle": lambda: fatbin("sm_80", "sm_90a", options=("--concat",)),
    "library": lambda: binaries.archive(a_rather_long_name=host_file(SAMPLES["zstd"]())),
    "dll": lambda: host_file(
        SAMPLES["zstd"](),
        compiler="x86_64-w64-mingw32-gcc",
        options=["-shared", "-nostdlib", "-Wl,-e,0", "-s"],
    ),
    "coff": lambda: host_file(reserve=[SAMPLES["zstd"]()], compiler="x86_64-w64-mingw32-gcc"),
}


@needs_extra
@pytest.mark.parametrize("name", SAMPLES)
def test_fuzzing_raises_only_value_errors(name):
    sound, chance, refused = SAMPLES[name](), random.Random(name), 0
    for _ in range(ROUNDS):
        data = bytearray(sound)
        for _ in range(chance.randint(1, 3)):
            span = chance.choice([128, 512, len(data)])
            at = chance.randrange(min(span, len(data))) * chance.choice([1, 1, -1]) % len(data)
            new = chance.choice([b"\0", b"\xff", b"\x1b", b"\x7f", chance.randbytes(1)])
            data[at : at + len(new := new * chance.choice([1, 1, 2, 4, 8]))] = new
        try:
            for image in images(
                data[: chance.randrange(len(data))] if chance.random() < 0.1 else data
            ):
                image.oldest_cuda("sm_90")
                assert "".join([*image.kernels, image.member or "", repr(image)]).isprintable()
                assert len(image.data) <= max(image.size, len(data))
        except ValueError as error:
            assert type(error) is ValueError and str(error).isprintable()
            refused += 1
    assert 0 < refused < ROUNDS


@needs_extra
@pytest.mark.parametrize("options", [ZSTD, LZ4])
def test_an_image_unpacks_to_its_size_or_not_at_all(options):
    sound = fatbin("sm_80", options=options)
    size = images(sound)[0].size
    for claim in (0, size - 1, size + 1, MAX_UNPACKED):
        with pytest.raises(ValueError, match=r"the cubin for sm_80 .* does not unpack"):
            _ = images(patched(sound, FIRST_ENTRY + 56, "<Q", claim))[0].data
    with pytest.raises(ValueError, match="past the limit of 1 GiB"):
        _ = images(patched(sound, FIRST_ENTRY + 56, "<Q", MAX_UNPACKED + 1))[0].data


def test_a_bundle_is_as_large_as_its_images():
    sound = SAMPLES["bundle"]()
    size = sum(image.size for image in images(sound))
    for claim in (size - 8, size + 2**20):
        with pytest.raises(ValueError, match="do not fill it"):
            images(patched(sound, FIRST_ENTRY + 56, "<Q", claim))


def test_the_limit_on_images(monkeypatch):
    monkeypatch.setattr(reader, "MAX_IMAGES", 3)
    assert len(images(fatbin("sm_80") * 3)) == 3
    with pytest.raises(ValueError, match="limit of 3 images"):
        images(fatbin("sm_80") * 4)


def test_names_are_safe_to_print():
    code = cubin("sm_80").replace(b"saxpy", b"\x1b[2J\x9b")
    library = binaries.archive(ESCAPE=host_file(fatbin("sm_80"))).replace(b"ESCAPE", b"\x1b]0;x\a")
    assert r"\x1b[2J\x9b" in images(code)[0].kernels
    assert images(library)[0].member == r"\x1b]0;x\x07"


def with_more_sections(elf, header, count):
    rows = [elf[at : at + 64] for at, *_ in sections_of(elf)] + [header] * count
    return patched(patched(elf, 0x28, "<Q", len(elf)), 0x3C, "<H", len(rows)) + b"".join(rows)


def test_sections_that_overlap_cannot_multiply_the_work():
    host = host_file(fatbin("sm_80"))
    at = next(at for at, _, _, size in sections_of(host) if size == len(fatbin("sm_80")))
    with pytest.raises(ValueError, match="sections overlap"):
        images(with_more_sections(host, host[at : at + 64], 1000))
    sound = cubin("sm_80")
    at = next(at for at, kind, *_ in sections_of(sound) if kind == 2)
    with pytest.raises(ValueError, match="larger than the file"):
        images(with_more_sections(sound, sound[at : at + 64], 1000))


def test_names_that_overlap_cannot_multiply_the_work():
    sound = cubin("sm_80")
    names_at = sections_of(sound)[1][0]
    long_name = patched(sound, names_at + 24, "<QQ", len(sound), 100_001) + b"x" * 100_000 + b"\0"
    with pytest.raises(ValueError, match="names overlap"):
        images(with_more_sections(long_name, bytes(64), 1000))


@pytest.mark.parametrize(
    "piece", [b"/*", b'"', b"\n.global ", b".entry k ", b".pragma ", b"\n", b"a "]
)
def test_ptx_is_searched_in_linear_time(piece):
    """In quadratic time, each would take many minutes."""
    read = PtxText(binaries.text("sm_80", "\n.global ") + piece * 100_000)
    assert (read.arch, read.kernels(), len(read.variables()) < 2) == ("sm_80", [], True)
