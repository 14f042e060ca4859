/* libcuda. The device's addresses cannot be read by the host, and downloads give zeros. */
#define _GNU_SOURCE
#include "contract.h"

#include <dlfcn.h>
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define SPACE ((size_t)1 << 40)
#define PAGE ((size_t)1 << 16)
#define MEMORY ((int64_t)80 << 30)
#define MOST_PINNED 4096

typedef struct {
    uintptr_t start;
    size_t bytes;
} Range;

typedef struct {
    Range *used, *filled; /* the memory of the device that it uses, and of the host that it fills */
    size_t used_count, filled_count;
} Graph;

Counts counts;
char last_breach[256], failing_function[64];
int failing_status, compute_capability = 90;
uintptr_t last_streams[2]; /* that of the latest event, and the one that waited for it */

static char primary;
static __thread void *stack[16];
static __thread int depth;
static uintptr_t space, next_address;
static Range *owners, pinned[MOST_PINNED]; /* the allocation of each page */
static __thread void *capturing;
static __thread Graph *graph;

int breach(int status, const char *function, const char *what)
{
    counts.breaches++;
    snprintf(last_breach, sizeof last_breach, "%s needs %s", function, what);
    return status;
}

int planted(const char *function)
{
    if (!failing_status || strcmp(function, failing_function))
        return 0;
    int status = failing_status;
    failing_status = 0;
    return status;
}

int has_context(void) { return depth && stack[depth - 1] == &primary; }
int context_depth(void) { return depth; }

static void append(Range **ranges, size_t *count, Range range)
{
    *ranges = realloc(*ranges, (*count + 1) * sizeof range);
    (*ranges)[(*count)++] = range;
}

int is_live(uintptr_t address, size_t bytes)
{
    if (address - space >= SPACE)
        return 0;
    if (graph)
        append(&graph->used, &graph->used_count, (Range){address, bytes});
    Range owner = owners[(address - space) / PAGE];
    return owner.bytes && address + bytes <= owner.start + owner.bytes;
}

static int is_pinned(void *address, size_t bytes)
{
    for (int k = 0; k < MOST_PINNED; k++)
        if ((uintptr_t)address - pinned[k].start < pinned[k].bytes)
            return (uintptr_t)address + bytes <= pinned[k].start + pinned[k].bytes;
    return 0;
}

int takes_work(void *stream, int64_t *counter)
{
    *counter += !capturing;
    /* Work on another stream would run at once, and be missing from the graph. */
    return has_context() && (capturing ? stream == capturing : (uintptr_t)stream <= 1);
}

int cuInit(unsigned flags)
{
    if (!space) {
        int how = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
        owners = mmap(0, SPACE / PAGE * sizeof *owners, PROT_READ | PROT_WRITE, how, -1, 0);
        next_address = space = (uintptr_t)mmap(0, SPACE, PROT_NONE, how, -1, 0);
    }
    return (void *)space == MAP_FAILED || owners == MAP_FAILED ? OUT_OF_MEMORY : SUCCESS;
}

int cuDriverGetVersion(int *version) { return *version = 13000, SUCCESS; }
int cuDeviceGetCount(int *count) { return *count = 1, SUCCESS; }
int cuDeviceGet(int *device, int number) { return *device = 0, number ? INVALID_VALUE : SUCCESS; }
int cuDeviceGetName(char *name, int size, int device) { return strncpy(name, "stand-in", size), SUCCESS; }
int cuDevicePrimaryCtxRetain(void **context, int device) { return *context = &primary, SUCCESS; }
int cuCtxGetCurrent(void **context) { return *context = depth ? stack[depth - 1] : 0, SUCCESS; }

int cuDeviceGetAttribute(int *value, int attribute, int device)
{
    REQUIRE(attribute == 75 || attribute == 76, INVALID_VALUE);
    *value = attribute == 75 ? compute_capability / 10 : compute_capability % 10;
    return SUCCESS;
}

int cuGetErrorString(int status, const char **text)
{
    *text = status == OUT_OF_MEMORY     ? "out of memory"
            : status == ILLEGAL_ADDRESS ? "an illegal memory access was encountered"
                                        : last_breach;
    return SUCCESS;
}

int cuCtxPushCurrent(void *context)
{
    REQUIRE(context && depth < 16, INVALID_CONTEXT);
    stack[depth++] = context;
    return SUCCESS;
}

int cuCtxPopCurrent(void **context)
{
    REQUIRE(depth > 0, INVALID_CONTEXT);
    *context = stack[--depth];
    return SUCCESS;
}

int cuMemAlloc(uintptr_t *address, size_t bytes)
{
    REQUIRE(has_context() && bytes, INVALID_CONTEXT);
    if (bytes > (size_t)(MEMORY - counts.live_bytes) || next_address + bytes + PAGE > space + SPACE)
        return OUT_OF_MEMORY;
    /* No address is used twice, so one that has been freed stays wrong. */
    for (*address = next_address; next_address <= *address + bytes; next_address += PAGE)
        owners[(next_address - space) / PAGE] = (Range){*address, bytes};
    counts.allocations++;
    counts.live_bytes += bytes;
    return SUCCESS;
}

int cuMemFree(uintptr_t address)
{
    REQUIRE(has_context() && address - space < SPACE, INVALID_CONTEXT);
    Range owner = owners[(address - space) / PAGE];
    REQUIRE(owner.start == address, INVALID_VALUE);
    for (uintptr_t page = address; page <= address + owner.bytes; page += PAGE)
        owners[(page - space) / PAGE] = (Range){0};
    counts.live_bytes -= owner.bytes;
    return SUCCESS;
}

int cuMemAllocHost(void **address, size_t bytes)
{
    REQUIRE(has_context() && bytes, INVALID_CONTEXT);
    for (int k = 0; k < MOST_PINNED; k++)
        if (!pinned[k].bytes && (*address = malloc(bytes)))
            return pinned[k] = (Range){(uintptr_t)*address, bytes}, counts.allocations++, SUCCESS;
    return OUT_OF_MEMORY;
}

int cuMemFreeHost(void *address)
{
    REQUIRE(has_context() && is_pinned(address, 1), INVALID_VALUE);
    for (int k = 0; k < MOST_PINNED; k++)
        pinned[k].bytes *= pinned[k].start != (uintptr_t)address;
    return free(address), SUCCESS;
}

int cuPointerGetAttribute(int *number, int attribute, uintptr_t address)
{
    return *number = 0, attribute == 9 && is_live(address, 1) ? SUCCESS : INVALID_VALUE;
}

int cuMemcpyHtoDAsync(uintptr_t to, const char *from, size_t bytes, void *stream)
{
    REQUIRE(takes_work(stream, &counts.uploads) && is_live(to, bytes), INVALID_VALUE);
    REQUIRE(!capturing || is_pinned((void *)from, bytes), CAPTURE_UNSUPPORTED);
    (void)(((volatile const char *)from)[0] + ((volatile const char *)from)[bytes - 1]);
    return SUCCESS;
}

int cuMemcpyDtoHAsync(void *to, uintptr_t from, size_t bytes, void *stream)
{
    REQUIRE(takes_work(stream, &counts.downloads) && is_live(from, bytes), INVALID_VALUE);
    REQUIRE(!capturing || is_pinned(to, bytes), CAPTURE_UNSUPPORTED);
    if (capturing)
        append(&graph->filled, &graph->filled_count, (Range){(uintptr_t)to, bytes});
    else
        memset(to, 0, bytes);
    return SUCCESS;
}

int cuMemcpyDtoDAsync(uintptr_t to, uintptr_t from, size_t bytes, void *stream)
{
    REQUIRE(takes_work(stream, &counts.copies), INVALID_VALUE);
    REQUIRE(is_live(to, bytes) && is_live(from, bytes), INVALID_VALUE);
    return SUCCESS;
}

int cuStreamSynchronize(void *stream)
{
    REQUIRE(has_context() && !capturing, CAPTURE_UNSUPPORTED);
    return counts.waits++, planted(__func__);
}

int cuCtxSynchronize(void) { return cuStreamSynchronize(0); }

int cuStreamCreate(void **stream, unsigned flags)
{
    REQUIRE(has_context(), INVALID_CONTEXT);
    return *(unsigned *)(*stream = malloc(sizeof flags)) = flags, SUCCESS;
}

int cuEventCreate(void **event, unsigned flags)
{
    REQUIRE(has_context(), INVALID_CONTEXT);
    return *event = calloc(1, sizeof(uintptr_t)), SUCCESS;
}

int cuEventRecord(uintptr_t *event, uintptr_t stream) { return *event = stream, SUCCESS; }
int cuEventDestroy(void *event) { return free(event), SUCCESS; }

int cuStreamWaitEvent(uintptr_t stream, uintptr_t *event, unsigned flags)
{
    REQUIRE(has_context() && *event, INVALID_HANDLE);
    last_streams[0] = *event, last_streams[1] = stream;
    return counts.events++, SUCCESS;
}

static Elf64_Shdr *sections_of(const char *image) { return (Elf64_Shdr *)(image + ((Elf64_Ehdr *)image)->e_shoff); }

int cuModuleLoadData(void **module, const char *image)
{
    REQUIRE(has_context() && !memcmp(image, ELFMAG, SELFMAG), INVALID_VALUE);
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)image;
    /* The architecture is in the second byte of the flags. */
    REQUIRE((int)(header->e_flags >> 8 & 255) == compute_capability, INVALID_VALUE);
    size_t bytes = header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr);
    return *module = memcpy(malloc(bytes), image, bytes), SUCCESS;
}

/* A function is the number of bytes that its parameters take, as the binary states it. */
int cuModuleGetFunction(void **function, const char *module, const char *name)
{
    REQUIRE(has_context(), INVALID_CONTEXT);
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)module;
    const Elf64_Shdr *sections = sections_of(module);
    for (const Elf64_Shdr *s = sections; s < sections + header->e_shnum; s++) {
        const char *title = module + sections[header->e_shstrndx].sh_offset + s->sh_name;
        if (strncmp(title, ".nv.info.", 9) || strcmp(title + 9, name))
            continue;
        const uint8_t *at = (const uint8_t *)module + s->sh_offset, *end = at + s->sh_size;
        for (; at < end; at += 4 + (at[0] == 4 ? at[2] | at[3] << 8 : 0))
            if (at[1] == 0x19)
                return *(size_t *)(*function = malloc(sizeof(size_t))) = at[2] | at[3] << 8, SUCCESS;
    }
    return NOT_FOUND;
}

int cuLaunchKernel(size_t *function, unsigned x, unsigned y, unsigned z, unsigned tx, unsigned ty,
                   unsigned tz, unsigned shared, void *stream, void **parameters, void **extra)
{
    REQUIRE(takes_work(stream, &counts.launches), INVALID_CONTEXT);
    REQUIRE(x && x < 1u << 31 && y && y < 65536 && z && z < 65536, INVALID_VALUE);
    REQUIRE(tx * ty * tz > 0 && tx * ty * tz <= 1024 && shared <= 48 << 10, INVALID_VALUE);
    REQUIRE(!parameters && extra[0] == (void *)1 && extra[2] == (void *)2 && !extra[4], INVALID_VALUE);
    REQUIRE(*(size_t *)extra[3] == *function && *function <= 4096, INVALID_VALUE);
    /* The binary does not say which words are pointers, so all that look like one must be. */
    for (const uintptr_t *word = extra[1], *end = word + *function / 8; word < end; word++)
        REQUIRE(*word - space >= SPACE || is_live(*word, 0), ILLEGAL_ADDRESS);
    return planted(__func__);
}

int cuStreamBeginCapture(void *stream, int mode)
{
    REQUIRE(has_context() && !capturing && (uintptr_t)stream > 2, CAPTURE_UNSUPPORTED);
    /* Otherwise any thread's use of the legacy stream would spoil the capture. */
    REQUIRE(*(unsigned *)stream == 1, CAPTURE_UNSUPPORTED);
    capturing = stream, graph = calloc(1, sizeof *graph);
    return SUCCESS;
}

int cuStreamEndCapture(void *stream, Graph **made)
{
    REQUIRE(has_context() && capturing == stream, CAPTURE_UNSUPPORTED);
    *made = graph, capturing = graph = 0;
    return SUCCESS;
}

int cuGraphInstantiateWithFlags(Graph **ready, Graph *made, unsigned long long flags)
{
    REQUIRE(has_context() && made, INVALID_VALUE);
    *(*ready = malloc(sizeof *made)) = *made;
    *made = (Graph){0};
    return planted("cuGraphInstantiate");
}

int cuGraphDestroy(Graph *made) { return free(made->used), free(made->filled), free(made), SUCCESS; }
int cuGraphExecDestroy(Graph *ready) { return cuGraphDestroy(ready); }

int cuGraphLaunch(Graph *ready, void *stream)
{
    REQUIRE(takes_work(stream, &counts.graph_launches) && ready, INVALID_VALUE);
    for (Range *x = ready->used; x < ready->used + ready->used_count; x++)
        REQUIRE(is_live(x->start, x->bytes), ILLEGAL_ADDRESS);
    for (Range *x = ready->filled; x < ready->filled + ready->filled_count; x++) {
        REQUIRE(is_pinned((void *)x->start, x->bytes), ILLEGAL_ADDRESS);
        memset((void *)x->start, 0, x->bytes);
    }
    return SUCCESS;
}

/* As in the driver, a name stands for its latest version, and an unknown one gives null. */
int cuGetProcAddress_v2(const char *name, void **address, int version, uint64_t flags, int *found)
{
    Dl_info own;
    dladdr(cuInit, &own);
    name = !strcmp(name, "cuGetProcAddress")     ? "cuGetProcAddress_v2"
           : !strcmp(name, "cuGraphInstantiate") ? "cuGraphInstantiateWithFlags"
                                                 : name;
    *address = dlsym(dlopen(own.dli_fname, RTLD_NOW | RTLD_NOLOAD), name);
    if (found)
        *found = !*address;
    return SUCCESS;
}
