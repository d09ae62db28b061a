"""The formatter keeps the code and every comment."""

import random
import re

import pytest

import ptx

from .inputs import SAMPLE_NAMES, pieces, sample

UNTIDY = """\
/* Licence
   text */


.version 8.0 .target sm_80 // why
# 7 "original.ptx"
.global .u8 table[] = { // rows
  1,2, // first
  3,4,
  5 };
// about k
.entry k(.param .u32 a /* count */,.param .u32 b

){ .reg .u32 x,y;// both



\tadd.u32   x,/* left */a,b ;
  // last words
}
// the end"""
TIDY = """\
/* Licence
   text */

.version 8.0
.target sm_80 // why

# 7 "original.ptx"
.global .u8 table[] = { // rows
    1, 2, // first
    3, 4,
    5};

// about k
.entry k(
    .param .u32 a, /* count */
    .param .u32 b
)
{
    .reg .u32 x, y; // both

    add.u32 x, /* left */ a, b;
    // last words
}
// the end
"""


def test_layout():
    assert ptx.format_source(UNTIDY) == TIDY
    assert ptx.format_source(TIDY) == TIDY


@pytest.mark.parametrize("name", SAMPLE_NAMES)
def test_printed_text_is_already_formatted(name):
    printed = str(ptx.parse(sample(name)))
    assert ptx.format_source(printed) == printed


@pytest.mark.parametrize("name", ["modern", "old"])
@pytest.mark.parametrize("seed", range(10))
def test_comments_anywhere_are_kept_in_order(name, seed):
    rng = random.Random(seed)
    module = ptx.parse(sample(name))
    version, _, rest = str(module).partition("\n")
    text = version
    for n, piece in enumerate(pieces("\n" + rest)):
        if (piece.isspace() or piece in ",;()[]{}") and rng.random() < 0.3:
            for form in rng.choices([" /* note{} */ ", "// note{}\n", "\n\n/* note{}\n*/"], k=2):
                text += " " + form.format(n)
        text += piece
    formatted = ptx.format_source(text)
    assert re.findall(r"note\d+", formatted) == re.findall(r"note\d+", text) != []
    assert ptx.parse(formatted) == module
    assert ptx.format_source(formatted) == formatted
