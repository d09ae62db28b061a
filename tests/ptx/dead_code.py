"""Removes the instructions that the analyses call dead, so that ptxas can judge those."""

import ptx


def without_dead_code(module):
    """Changes the module, and gives the instructions that it took out."""
    names = ptx.Names(module)
    removed = []
    for function in module.functions:
        while not function.is_prototype and (dead := dead_instructions(function, names)):
            removed += dead
            remove(function.body, set(map(id, dead)))
    return removed


def remove(body, ids):
    body[:] = [node for node in body if id(node) not in ids]
    for node in body:
        if isinstance(node, ptx.Block):
            remove(node.body, ids)


def dead_instructions(function, names):
    def registers(ask, node):  # nested blocks repeat names, so the declaration is part of the key
        return {(id(names.resolve(name, node)), name) for name in ask(node, names)}

    blocks = ptx.control_flow(function).blocks
    results = {(id(result), result.name) for result in function.return_params}
    live_in = {block: set() for block in blocks}
    dead = {}
    pending = dict.fromkeys(blocks)
    while pending:
        block, _ = pending.popitem()
        live = set(results if block.exits else ()).union(*map(live_in.get, block.successors))
        dead[block] = []
        for node in reversed(block.instructions):
            written = registers(ptx.writes, node)
            is_global = any(id(names.resolve(name)) == key != id(None) for key, name in written)
            if not (ptx.has_side_effects(node) or written & live or is_global):
                dead[block].append(node)
            live = (live if node.guard else live - written) | registers(ptx.reads, node)
        if live != live_in[block]:
            live_in[block] = live
            pending.update(dict.fromkeys(block.predecessors))
    return [node for block in blocks for node in dead[block]]
