/* What the stand-ins for NVIDIA's driver and libraries share. They compute nothing: they hold each
 * call to the contract in NVIDIA's manuals, and count. */
#include <stddef.h>
#include <stdint.h>

enum { SUCCESS, INVALID_VALUE, OUT_OF_MEMORY, INVALID_CONTEXT = 201, INVALID_HANDLE = 400,
       NOT_FOUND = 500, ILLEGAL_ADDRESS = 700, CAPTURE_UNSUPPORTED = 900 };

typedef struct {
    int64_t launches, library_calls, graph_launches, uploads, downloads, copies, waits, events,
        allocations, live_bytes, breaches;
} Counts;
extern Counts counts;

/* Notes a breach of the contract, and returns `status`. */
int breach(int status, const char *function, const char *what);
#define REQUIRE(condition, status)                                                                \
    if (!(condition))                                                                             \
    return breach(status, __func__, #condition)

int has_context(void);
/* Whether so many bytes at `address` are in one allocation of the device. A capture notes them. */
int is_live(uintptr_t address, size_t bytes);
/* Whether work may go to `stream` now. It is counted, or else it is part of a graph. */
int takes_work(void *stream, int64_t *counter);
/* The status with which the next call of `function` is to fail, or 0. */
int planted(const char *function);
