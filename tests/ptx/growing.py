"""Inputs of any size on which an analysis could be quadratic, each with the work to do on it."""

import ptx

from .inputs import HEADER, in_kernel


def repeat(template, count, between=" "):
    return between.join(template.format(n=n, next=n + 1) for n in range(count))


def with_table(count, code):
    functions = repeat(".func f{n}() {{ ret; }}", count)
    return f"{HEADER}{functions} .global .u64 table[] = {{{repeat('f{n}', count, ', ')}}}; {code}"


def calls_through_one_table(count):
    return with_table(count, f".entry k() {{ {repeat('call %rd, table;', count)} }}")


def callers_of_one_table(count):
    callers = repeat(".func g{n}() {{ call %rd, table; }}", count)
    return with_table(count, f"{callers} .entry k() {{ {repeat('call g{n};', count)} }}")


def kernels_that_name_one_table(count):
    return with_table(count, repeat(".entry k{n}() {{ ld.u64 %rd, [table]; }}", count))


def chain_of_calls(count):
    functions = repeat(".func f{next}() {{ call f{n}; }}", count)
    return f"{HEADER}.func f0() {{ ret; }} {functions} .entry k() {{ call f{count}; }}"


def loops_with_one_label(count):
    loop = "{{ .reg .pred p; L: add.u32 %r{n}, %r{next}, 1; @p bra L; @p bra END; }}"
    return in_kernel(f".reg .u32 %r<{count + 1}>; {repeat(loop, count)} END: ret;")


def branches_through_one_list(count):
    targets = repeat("END", count, ", ")
    return in_kernel(f"T: .branchtargets {targets}; {repeat('@p brx.idx %r, T;', count)} END:")


def one_wide_branch(count):
    return in_kernel(f"T: .branchtargets L<{count}>; brx.idx %r, T; {repeat('L{n}: ret;', count)}")


def summaries(module):
    return list(ptx.summarize(module).values())


def extract(module):
    return ptx.extract(module, module.kernels)


def graph(module):
    return ptx.control_flow(module.kernels["k"]).to_dot()


def registers(module):
    names = ptx.Names(module)
    for node in ptx.walk(module):
        if isinstance(node, ptx.Instruction):
            ptx.reads(node, names), ptx.writes(node, names), names.fresh_register(".b32")


def fragment(module):
    return ptx.parse_statements(str(ptx.Block(module.kernels["k"].body)))


CASES = [
    (summaries, calls_through_one_table),
    (summaries, callers_of_one_table),
    (summaries, kernels_that_name_one_table),
    (extract, callers_of_one_table),
    (extract, kernels_that_name_one_table),
    (extract, chain_of_calls),
    (graph, loops_with_one_label),
    (graph, branches_through_one_list),
    (graph, one_wide_branch),
    (registers, loops_with_one_label),
    (registers, kernels_that_name_one_table),
    (fragment, loops_with_one_label),
]
