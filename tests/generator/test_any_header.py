"""Headers that gcc accepts: each must generate, and gcc must agree with the result."""

import ctypes
import re
import shlex
import subprocess

import pytest
from cuda_bindgen import apis
from cuda_bindgen.headers.locating import locate_headers
from cuda_bindgen.parse.preprocess import preprocess

from tests.support.building import import_path, shared_library
from tests.support.needs import program

SYSTEM = """
#include <sys/socket.h>
#include <netinet/in.h>
#include <pthread.h>
#include <regex.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <wchar.h>
#include <errno.h>
#include <limits.h>
#include <setjmp.h>
typedef struct sockaddr address_t;
typedef va_list arguments_t;
jmp_buf *where_to(jmp_buf from);
struct peer { struct sockaddr_storage where; struct timeval at; pthread_mutex_t lock; pid_t pid; };
struct named { char path[PATH_MAX]; wchar_t title[4]; struct sockaddr_in6 v6; struct in_addr v4; };
int connect_to(const struct sockaddr *address, socklen_t length, struct timespec timeout);
ssize_t read_at(FILE *file, off_t offset, loff_t more, struct stat *status);
int match(const regex_t *pattern, regmatch_t *, const char *format, va_list arguments);
#define BAD_INPUT (-EINVAL)
#define FAMILY AF_INET6
#define OTHER_FAMILY (FAMILY + 1)
#define my_open fopen
"""
EXTENSIONS = r"""
#include <stdint.h>
__asm__(".globl nothing");
static inline void fence(void) { __asm__ volatile("" ::: "memory"); }
static __inline__ __attribute__((always_inline)) int most(int a, int b) {
    int r = ({ __typeof__(a) t = a ?: b; t; });
    switch (r) { case 1 ... 3: goto out; }
    out: return __builtin_expect(r, 0);
}
__attribute__((weak)) int defined_here(void);
__attribute__((weak)) int defined_here(void) { return most(1, 2); }
__attribute__((weak)) struct { int a; } globals = { .a = 1 };
_Static_assert(__builtin_types_compatible_p(int, int), "always");
extern int renamed(int) __asm__("" "real_name") __attribute__((nothrow));
__typeof__(renamed) same_type;
void lengths(int n, const int a[static 3], float b[n], char *__restrict c);;
extern int exported;
#define WHERE (&exported)
#define TITLE L"wide"
#define ORIGIN ((struct point){ 0, 0 })
#define HUGE 1.5L
struct point { int x, y; };
typedef int Start(int);
extern Start start;
int (from_time_t)(int);
struct unused;
#define HERE __LINE__
#define GCC (__GNUC__ * 100 + __GNUC_MINOR__)
int version(void);
#define VERSION version()
#define BINARY 0b101
#define WIDE L'a'
typedef enum { false, true } bool;
bool is_set(bool constexpr);
"""
PREPROCESSING = r"""
#define STR(x) #x
#define XSTR(x) STR(x)
#define CAT(a, b) a ## b
#define EMPTY
#define f(x) (x + f(x))
#define g f
#define LATER() later
#define later(x) [x]
#define CALL(format, ...) call(format, ## __VA_ARGS__)
#define OPT(a, ...) opt(a __VA_OPT__(, more(__VA_ARGS__)))
#define NAMED(rest...) named(rest)
#define SELF SELF + 1
#define IS_THERE defined(EMPTY)
#define NAME "sample.h"
g(g(2)) LATER()(3) CAT(1, e+5) CAT(, x) CAT(x, ) CAT(<, <=) XSTR(CAT(a, b) SELF) STR( "a\n"  'b' )
CALL(1) CALL(1, 2, (3, 4)) OPT(1) OPT(1, 2) NAMED(1, 2) f EMPTY (1) __LINE__ spl\
it /* a comment
of two lines */ CAT(x,
#ifdef EMPTY
  y
#endif
)
#if -1 < 0u || (1 << 40) == 0 || 0x7fffffff + 1 < 0 || 'a' != 97 || !IS_THERE || (0 && 1 / 0)
wrong
#elif __has_include(<absent.h>) /* it
    goes on */ || !__has_include("sample.h") || !__has_attribute(aligned) || UNKNOWN
wrong, isn't it
#else
right
#endif
#if __COUNTER__ == 0
#include NAME
#endif
"""


def test_the_systems_headers(verified):
    module = verified(SYSTEM)
    assert (module.BAD_INPUT, ctypes.sizeof(module.sockaddr)) == (-22, 16)
    assert "socket" not in dir(module)


def test_a_system_type_of_unknown_size_is_named(generate):
    done = generate("#include <regex.h>\nstruct holder { regex_t pattern; };")
    assert done.status == 2
    assert "sample.h:2: holder: it needs the size of regex_t" in done.err


def test_gccs_extensions(verified):
    module = verified(EXTENSIONS, "--checked")
    assert module._api.value("renamed").__name__ == "real_name"
    assert "VERSION" not in dir(module)
    assert (module.BINARY, module.WIDE, module.true) == (5, 97, 1)


@pytest.mark.parametrize("header", ["#define ONE 1", "void nothing(void);"])
def test_a_header_with_no_type(verified, header):
    assert {"ONE", "nothing"} & set(dir(verified(header)))


def test_the_preprocessor_gives_gccs_tokens(tmp_path):
    (tmp_path / "sample.h").write_text(PREPROCESSING)
    located = locate_headers(apis.of_headers(["sample.h"], []), ["sample.h"], None, [tmp_path])
    command = [program("gcc"), "-E", "-P", "-w", "-std=gnu11", tmp_path / "sample.h"]
    theirs = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    ours = [token.text for token in preprocess(located, []).tokens]
    assert "".join(ours).replace(" ", "") == "".join(theirs.split())
    assert [text for text in ours if text[0] == '"'] == re.findall(r'"(?:\\.|[^"\\])*"', theirs)


def chain(count, body, step=1):
    lines = [f"#define M{i} {body.format(f'M{i - 1}')}" for i in range(1, count + 1)]
    return "\n".join(["#define M0 1", *lines][::step]) + "\n"


@pytest.mark.parametrize("step", [1, -1])
def test_a_chain_of_macros_costs_its_length(generate, tmp_path, step):
    assert generate(chain(1500, "({0}+1)", step) + "enum { LAST = M60 };").status == 0
    module = import_path(tmp_path / "out.py")
    assert (module.M1500, module.LAST) == (1501, 61)


def test_a_macro_without_brackets_is_not_used_by_its_value(verified):
    assert verified("#define SUM 1+2\n#define TWICE (SUM*2)\n#define MORE (TWICE*2)").MORE == 10


@pytest.mark.parametrize(
    "header",
    [
        chain(40, "({0}+{0})"),
        chain(40, "{0} {0}"),
        chain(40, "({0}+{0})") + "enum { LAST = M40 };",
        "#define D(x) x x\nint " + "D(" * 40 + "a" + ")" * 40 + ";",
        "#define P(x) x##x\n#define Q(x) P(x)\nint " + "Q(" * 60 + "a" + ")" * 60 + ";",
        pytest.param(chain(3000, "{0}+1"), marks=pytest.mark.slow),
    ],
    ids=range(6),
)
@pytest.mark.slow
def test_past_the_limit_a_macro_is_refused(generate, header):
    done = generate(header)
    assert done.status == 2
    assert re.search(r"sample.h:\d+: .* more than [15]00,000 tokens", done.err)


def test_bit_fields_on_which_compilers_agree(verified):
    module = verified("struct S { unsigned on:1; unsigned rest:31; unsigned char t[4]; };")
    assert bytes(module.S(on=1, rest=2, t=b"abcd")) == b"\5\0\0\0abcd"
    with pytest.raises(OverflowError, match=r"S\.on has 1 bits"):
        module.S(on=2)


@pytest.mark.parametrize("output", ["out.py", "out"])
def test_names_that_python_or_the_bindings_need(bindgen, tmp_path, output):
    header = """
    typedef enum { X_SUCCESS, None, mro, _odd_ } lambda;
    typedef struct { int class, self, a$; } pointer;
    lambda def(int wide, long isinstance, pointer self, int from);
    int check(int _status);
    int hasattr(int to_integer);
    int with$sign(void);
    #define pass def
    """
    code = """
    lambda def(int a, long b, pointer c, int d) { return a + b + c.class + d != 10; }
    int check(int a) { return a + 1; }
    int hasattr(int a) { return a + 2; }
    int with$sign(void) { return 3; }
    """
    (tmp_path / "odd.h").write_text(header)
    library = shared_library(tmp_path / "libodd.so", header + code)
    source = ["--include", tmp_path, "--header", "odd.h"]
    done = bindgen("generate", *source, "--library", library, "--checked", "-o", tmp_path / output)
    assert "check: the bindings need that name; use check_" in done.err
    done = bindgen("verify", tmp_path / output, *source, "--cc", program("gcc"))
    assert done.status == 0, done.out + done.err
    module = import_path(tmp_path / output, "checked" * (output == "out"))
    assert getattr(module, "def") is module.def_ is module.pass_
    assert module.def_(1, 2, module.pointer_(3), from_=4) is None
    with pytest.raises(module.CudaError, match="def failed: None"):
        module.def_(1, 2, module.pointer_(3), 5)
    answers = module.check_(1), module.hasattr(1), getattr(module, "with$sign")(), module.mro
    assert answers == (2, 3, 3, 2)
    assert module.check(0) is None


EXCLUDABLE = """
typedef struct { int a; } lib_point; typedef struct { int a; } lib_spare;
#define lib_open lib_open_v2
int lib_open(void); int lib_move(lib_point *point); int lib_old_read(char *data);
"""


@pytest.mark.parametrize(
    ("globs", "gone"),
    [
        (["lib_old_*", "lib_spare"], {"lib_old_read", "lib_spare"}),
        (["lib_open"], {"lib_open", "lib_open_v2"}),
        (["*_v2"], {"lib_open", "lib_open_v2"}),
        (["lib_point"], set()),
        (["lib_point", "lib_move"], {"lib_point", "lib_move"}),
    ],
)
def test_an_excluded_name_goes_unless_it_is_needed(generate, tmp_path, globs, gone):
    done = generate(EXCLUDABLE, *(f"--exclude={glob}" for glob in globs))
    names = set(dir(import_path(tmp_path / "out.py")))
    assert set(re.findall(r"lib_\w+", EXCLUDABLE)) - names == gone
    assert ("Kept sample.h:2: lib_point" in done.err) == (not gone)


@pytest.mark.parametrize(("glob", "message"), [("lib_opn", "lib_open"), ("*", "leaves nothing")])
def test_a_useless_exclusion_is_bad_input(generate, glob, message):
    done = generate(EXCLUDABLE, "--exclude", glob)
    assert (done.status, message in done.err) == (2, True)


def test_a_name_of_one_platform_survives_a_selection(generate, tmp_path):
    generate(f"{EXCLUDABLE}#ifdef _WIN32\nint lib_windows(void);\n#endif", "--exclude=lib_move")
    assert "lib_windows" in (tmp_path / "out.py").read_text()


def test_the_error_gives_options_that_get_past_what_cannot_be_bound(generate, tmp_path):
    text = """
    typedef int v_int; typedef int v_int4 __attribute__((vector_size(16)));
    typedef float v_float4 __attribute__((vector_size(16))); typedef struct { v_int4 a; } v_pair;
    int v_add(v_int4 *a); v_int v_count(void); long double v_precise(void);
    """
    done = generate(text)
    assert done.status == 2
    assert generate(text, *shlex.split(done.err.partition("add: ")[2])).status == 0
    names = dir(import_path(tmp_path / "out.py"))
    assert {name for name in names if name.startswith("v_")} == {"v_int", "v_count"}


def test_without_a_description_as_in_c_is_one_count(generate):
    assert generate(EXCLUDABLE, "--checked").err == (
        "As in C: parameters of 2 functions; --verbose lists them\n"
    )
    assert "As in C sample.h:4: lib_move: point" in generate(EXCLUDABLE, "--checked", "-v").err


def test_verify_does_not_miss_what_was_excluded(verified):
    assert "lib_move" not in dir(verified(EXCLUDABLE, "--exclude", "lib_move"))
