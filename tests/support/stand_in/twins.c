/* Twins in C of a few kernels, found by name and signature, so that tests can check results. */

#include "stand_in.h"

static void *words(Operation *op, CUdeviceptr address, size_t count) {
    Memory *memory = memory_at(address, 4 * count);
    if (memory && address % 4 == 0 && can_reach(op->function->head.context, memory))
        return memory->bytes + (address - memory->address);
    note("violations", "%s touched memory that it cannot reach", op->function->name);
    return NULL;
}

static void spin_then_store(Operation *op) {
    uint32_t *out = words(op, op->arguments[0], 1);
    if (out) *out = op->arguments[1];
}

static void spin_then_copy(Operation *op) {
    uint32_t *to = words(op, op->arguments[0], 1), *from = words(op, op->arguments[1], 1);
    if (to && from) *to = *from;
}

static void selftest_add(Operation *op) {
    size_t count = op->arguments[1];
    uint32_t *data = count ? words(op, op->arguments[0], count) : NULL;
    for (size_t n = 0; data && n < count; n++) data[n] += op->arguments[2];
}

static const struct { const char *name; unsigned sizes[3]; void (*run)(Operation *); } twins[] = {
    {"spin_then_store", {8, 4, 8}, spin_then_store},
    {"spin_then_copy", {8, 8, 8}, spin_then_copy},
    {"selftest_add", {8, 4, 4}, selftest_add},
};

void run_twin(Operation *op) {
    Function *function = op->function;
    for (size_t n = 0; n < sizeof twins / sizeof *twins; n++) {
        if (strcmp(function->name, twins[n].name)) continue;
        if (!strcmp(getenv("STAND_IN_RUNS_NO_KERNEL") ?: "", "1")) return;
        if (function->count != 3 || memcmp(function->sizes, twins[n].sizes, sizeof twins[n].sizes))
            note("violations", "%s has other parameters than its twin", function->name);
        else twins[n].run(op);
    }
}
