#include <limits.h>
#include <stddef.h>
#include <stdint.h>

typedef struct Thing_st *Thing;
typedef struct { int first; double second; } Pair;

#define DECIMAL 42
#define OCTAL 017
#define HEX_IS_UNSIGNED (0xFFFFFFFF + 1)
#define DECIMAL_IS_WIDE (4294967295 + 1)
#define SIGN_BIT (1 << 31)
#define ALL_BITS (~0u)
#define WIDE_BIT (1ULL << 63)
#define LONG_BITS (~0ul)
#define TOWARDS_ZERO (-7 / 2)
#define REMAINDER (-7 % 2)
#define MIXED_SIGNS (-1 < 1u)
#define NARROWED ((uint8_t)0x1234)
#define PROMOTED (~(uint8_t)1)
#define CHOSEN (DECIMAL > 40 && !OCTAL ? 1 : 2)
#define MINUS -1
#define MINUS_MINUS (-MINUS)
#define LETTER 'A'
#define HALF 0.5
#define SINGLE 0.1f
#define SMALL 1e-3
#define WORDS "two" " words\n"
#define NOT_A_COMMENT "/* text */"
#define PAIR_SIZE sizeof(Pair)
#define SECOND_AT offsetof(Pair, second)
#define SECOND_SIZE sizeof(((Pair *)0)->second)
#define LARGEST INT_MAX
#define NOTHING NULL
#define SPECIAL_THING ((Thing)0x2)
#define MARKER ((void *)1)
#define PASTE(a, b) a##b
#define PASTED PASTE(1, 0)
#define GONE 1
#undef GONE
static const int VARIABLE = DECIMAL + 1;
