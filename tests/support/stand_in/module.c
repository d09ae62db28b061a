/* Modules: PTX goes through the real ptxas (PTXAS), and all facts come from the cubin. */

#include "stand_in.h"
#include <dlfcn.h>
#include <elf.h>
#include <unistd.h>

#define SECTIONS(cubin) ((Elf64_Shdr *)(cubin + ((Elf64_Ehdr *)cubin)->e_shoff))

static unsigned char *contents_of(const char *folder, const char *name) {
    char path[4200];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "rb");
    if (!file) return NULL;
    fseek(file, 0, SEEK_END);
    size_t size = ftell(file);
    unsigned char *contents = calloc(1, size + 1);
    rewind(file);
    size = fread(contents, 1, size, file);
    fclose(file);
    unlink(path);
    return contents;
}

static int newest_isa(void) { return CUDA_VERSION < 12000 ? 78 : 90 + CUDA_VERSION % 1000 / 10; }

static CUresult compile(const char *ptx, unsigned char **cubin, char **log) {
    const char *version = strstr(ptx, ".version");
    int major, minor;
    note("ptx", "%s", ptx);
    REQUIRE(version, INVALID_IMAGE);
    if (sscanf(version, ".version %d.%d", &major, &minor) == 2)
        REQUIRE(major * 10 + minor <= newest_isa(), UNSUPPORTED_PTX_VERSION);
    char folder[4096], command[12000];
    snprintf(folder, sizeof folder, "%s/stand-in-XXXXXX", getenv("TMPDIR") ?: "/tmp");
    REQUIRE(mkdtemp(folder), OPERATING_SYSTEM);
    snprintf(command, sizeof command, "%s/input", folder);
    FILE *input = fopen(command, "w");
    fputs(ptx, input);
    fclose(input);
    snprintf(command, sizeof command, "cd '%s' && '%s' -arch %s -o cubin input 2>log", folder, PTXAS,
             strstr(ptx, "sm_90a") ? "sm_90a" : "sm_90");
    bool failed = system(command);
    free(contents_of(folder, "input"));
    *log = (char *)contents_of(folder, "log");
    *cubin = contents_of(folder, "cubin");
    rmdir(folder);
    return failed ? CUDA_ERROR_INVALID_PTX : CUDA_SUCCESS;
}

static CUresult copy_cubin(const unsigned char *image, unsigned char **cubin) {
    const Elf64_Ehdr *header = (Elf64_Ehdr *)image;
    int sm = header->e_ident[EI_ABIVERSION] < 8 ? header->e_flags & 0xFF : header->e_flags >> 8 & 0xFF;
    REQUIRE(sm == 90, NO_BINARY_FOR_GPU);
    size_t size = header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr);
    *cubin = memcpy(malloc(size), image, size);
    return CUDA_SUCCESS;
}

/* An entry's image. One in Zstandard is unpacked by the system's library, and lasts until the next. */
static const unsigned char *payload_of(const unsigned char *entry) {
    static unsigned char *unpacked;
    const unsigned char *payload = entry + *(uint32_t *)(entry + 4);
    if (!(*(uint64_t *)(entry + 40) & 0x8000)) return payload;
    size_t (*unpack)(void *, size_t, const void *, size_t) = dlsym(dlopen("libzstd.so.1", RTLD_NOW), "ZSTD_decompress");
    size_t size = *(uint64_t *)(entry + 56);
    free(unpacked);
    unpacked = calloc(1, size + 1);
    if (unpack) unpack(unpacked, size, payload, *(uint32_t *)(entry + 16));
    return unpacked;
}

/* Machine code for sm_90, or else the newest PTX that fits, or else the first entry, which is refused. */
static const unsigned char *best_in_fatbin(const unsigned char *fatbin) {
    const unsigned char *entry = fatbin + *(uint16_t *)(fatbin + 6), *best = NULL;
    const unsigned char *end = entry + *(uint64_t *)(fatbin + 8);
    for (int best_rank = -1; entry < end;) {
        const unsigned char *payload = entry + *(uint32_t *)(entry + 4);
        int sm = *(uint32_t *)(entry + 28), is_ptx = *(uint16_t *)entry == 1;
        int rank = is_ptx ? sm * (sm <= 90) : 100 * (sm == 90);
        if (rank > best_rank) best = entry, best_rank = rank;
        entry = payload + *(uint64_t *)(entry + 8);
    }
    return best ? payload_of(best) : end;
}

static CUresult load(CUmodule *handle, const unsigned char *image, char **log) {
    REQUIRE(image, INVALID_VALUE);
    unsigned char *cubin;
    if (!strncmp((char *)image, "\x50\xed\x55\xba", 4)) image = best_in_fatbin(image);
    TRY(strncmp((char *)image, ELFMAG, SELFMAG) ? compile((char *)image, &cubin, log) : copy_cubin(image, &cubin));
    Module *module = create(MODULE, sizeof *module, current()->home);
    module->cubin = cubin;
    *handle = (CUmodule)module;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuModuleLoadDataEx(CUmodule *handle, const void *image, unsigned count, CUjit_option *options, void **values) {
    IN_CONTEXT;
    TRY(refuse_if_unsafe());
    stall();
    char *log = NULL, *buffer = NULL;
    void **size = NULL;
    for (unsigned n = 0; n < count; n++) {
        if (options[n] == CU_JIT_ERROR_LOG_BUFFER) buffer = values[n];
        if (options[n] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES) size = &values[n];
        if (options[n] == CU_JIT_GENERATE_LINE_INFO && values[n]) note("calls", "lineinfo");
    }
    FORBID(buffer && !size, INVALID_VALUE);
    CUresult status = load(handle, image, &log);
    if (buffer) {
        snprintf(buffer, (unsigned)(size_t)*size, "%s", status && log ? log : "");
        *size = (void *)(strlen(buffer) + 1);
    }
    free(log);
    return status;
}

EXPORT CUresult cuModuleLoadData(CUmodule *handle, const void *image) {
    return cuModuleLoadDataEx(handle, image, 0, NULL, NULL);
}

#define FIND_MODULE(module, handle) \
    FIND(Module, module, handle, MODULE, INVALID_HANDLE); \
    REQUIRE(module->head.context == current()->home, INVALID_CONTEXT)

void release_module(Module *module) {
    EACH(Function, function, module->functions) destroy(function);
    EACH(Memory, global, module->globals) destroy(global);
}

EXPORT CUresult cuModuleUnload(CUmodule handle) {
    IN_CONTEXT;
    TRY(refuse_if_unsafe());
    stall();
    FIND_MODULE(module, handle);
    destroy(module);
    return CUDA_SUCCESS;
}

static const char *title(unsigned char *cubin, int section) {
    Elf64_Shdr *sections = SECTIONS(cubin);
    return (char *)cubin + sections[((Elf64_Ehdr *)cubin)->e_shstrndx].sh_offset + sections[section].sh_name;
}

static Elf64_Shdr *find_section(unsigned char *cubin, const char *prefix, const char *name) {
    for (int n = 0; n < ((Elf64_Ehdr *)cubin)->e_shnum; n++)
        if (!strncmp(title(cubin, n), prefix, strlen(prefix)) && !strcmp(title(cubin, n) + strlen(prefix), name))
            return SECTIONS(cubin) + n;
    return NULL;
}

static Elf64_Sym *find_symbol(unsigned char *cubin, const char *name, unsigned *index) {
    Elf64_Shdr *table = find_section(cubin, ".symtab", "");
    Elf64_Sym *symbols = (Elf64_Sym *)(cubin + table->sh_offset);
    Elf64_Sym *found = NULL;
    /* After a link, a file's `static` can have a global's name. ELF puts the global one later. */
    for (unsigned n = 0; n < table->sh_size / sizeof *symbols; n++)
        if (!strcmp((char *)cubin + SECTIONS(cubin)[table->sh_link].sh_offset + symbols[n].st_name, name))
            if (!found || ELF64_ST_BIND(symbols[n].st_info) != STB_LOCAL) found = symbols + (*index = n);
    return found;
}

/* A record is a format, an attribute and a 16-bit value, which in format 4 is a payload's length. */
static void read_records(Function *function, Elf64_Shdr *section, unsigned symbol) {
    unsigned char *at = function->module->cubin + section->sh_offset, *end = at + section->sh_size;
    for (; at < end; at += 4 + (at[0] == 4 ? *(uint16_t *)(at + 2) : 0)) {
        uint32_t *words = (uint32_t *)(at + 4);
        if (at[1] == 0x17 || at[1] == 0x45) {
            int ordinal = words[1] & 0xFFFF;
            function->offsets[ordinal] = words[1] >> 16;
            function->sizes[ordinal] = at[1] == 0x17 ? words[2] >> 18 : words[2] & 0xFFFF;
            if (ordinal >= function->count) function->count = ordinal + 1;
        }
        if (at[1] == 0x05 || at[1] == 0x10) function->max_threads = words[0] * words[1] * words[2];
        if (at[1] == 0x10) memcpy(function->required, words, sizeof function->required);
        if (at[1] == 0x2F && words[0] == symbol) function->registers = words[1];
        if (at[1] == 0x11 && words[0] == symbol) function->local = words[1];
    }
}

EXPORT CUresult cuModuleGetFunction(CUfunction *result, CUmodule handle, const char *name) {
    IN_CONTEXT;
    FIND_MODULE(module, handle);
    EACH(Function, each, module->functions)
        if (!strcmp(each->name, name)) return *result = (CUfunction)each, CUDA_SUCCESS;
    unsigned index;
    Elf64_Sym *symbol = find_symbol(module->cubin, name, &index);
    REQUIRE(symbol && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_other & 0x10, NOT_FOUND);
    Function *function = create(FUNCTION, sizeof *function, module->head.context);
    append(&module->functions, function);
    function->module = module;
    function->name = strdup(name);
    function->max_threads = 1024;
    function->carveout = -1;
    read_records(function, find_section(module->cubin, ".nv.info", ""), index);
    read_records(function, find_section(module->cubin, ".nv.info.", name), index);
    Elf64_Shdr *shared = find_section(module->cubin, ".nv.shared.", name);
    /* On sm_90 the section starts with 1 KB that is the system's. */
    function->shared = shared && shared->sh_size > 1024 ? shared->sh_size - 1024 : 0;
    function->max_dynamic_shared = SHARED_DEFAULT - function->shared;
    *result = (CUfunction)function;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuModuleGetGlobal(CUdeviceptr *address, size_t *size, CUmodule handle, const char *name) {
    IN_CONTEXT;
    FIND_MODULE(module, handle);
    unsigned index;
    Elf64_Sym *symbol = find_symbol(module->cubin, name, &index);
    REQUIRE(symbol && symbol->st_size && ELF64_ST_TYPE(symbol->st_info) != STT_FUNC, NOT_FOUND);
    const char *home = title(module->cubin, symbol->st_shndx);
    REQUIRE(!strncmp(home, ".nv.global", 10) || !strcmp(home, ".nv.constant3"), NOT_FOUND);
    Memory *memory = NULL;
    EACH(Memory, each, module->globals)
        if (each->symbol == symbol) memory = each;
    if (!memory) {
        append(&module->globals, memory = new_memory(GLOBAL, symbol->st_size));
        memory->symbol = symbol;
        if (strcmp(home, ".nv.global"))
            memcpy(memory->bytes, module->cubin + SECTIONS(module->cubin)[symbol->st_shndx].sh_offset + symbol->st_value, memory->size);
    }
    if (address) *address = memory->address;
    if (size) *size = memory->size;
    return CUDA_SUCCESS;
}
