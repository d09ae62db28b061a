"""How PTX spells its words, as patterns. The lexer reads by them, and nodes are checked by them."""

IDENTIFIER = r"(?:[A-Za-z][\w$]*|[_$%][\w$]+)"
RESERVED_NAMES = frozenset({"WARP_SZ", "function_name", "inlined_at"})
UNRESERVED = rf"(?!(?:{'|'.join(sorted(RESERVED_NAMES))})(?![\w$])){IDENTIFIER}"
SELECTOR = r"\.(?:[xyzwrgba]+|[bh][0-9]+)"

_EXPONENT = r"[eE][-+]?\d+"
# A word after a dot: u32, 32x32b, L2::128B, sp::2:4, but not the rest of the number .5e3
_WORD = rf"(?:[A-Za-z]|\d+(?!{_EXPONENT})[A-Za-z])[\w$]*(?:::[\w$]+(?::[\w$]+)?)*"
AFTER_DOT = rf"(?:const\[1?\d\]|{_WORD})"

FLOAT_LITERAL = (
    r"0[fF][\da-fA-F]{8}|0[dD][\da-fA-F]{16}"
    rf"|\d+(?:\.\d*(?:{_EXPONENT})?|{_EXPONENT})|\.\d+(?:{_EXPONENT})?"
)
INTEGER_LITERAL = r"(?:0[xX][\da-fA-F]+|0[bB][01]+|0[0-7]*|\d+)U?|WARP_SZ"
