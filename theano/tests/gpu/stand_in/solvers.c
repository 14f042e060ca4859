/* cuSOLVER, the routines of cuBLAS that solve systems, and NCCL. */
#include "contract.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORKSPACE 1000
/* A handle of either library begins with its stream. */
#define QUEUED REQUIRE(takes_work(*handle, &counts.library_calls), 7)
#define MATRIX(x, rows, columns, leading)                                                         \
    REQUIRE(rows > 0 && columns > 0 && leading >= rows, 3);                                       \
    REQUIRE(is_live(x, ((size_t)(columns - 1) * leading + rows) * item), 3)
#define ITEMS(x, count, bytes) REQUIRE(is_live(x, (size_t)(count) * (bytes)) && x % (bytes) == 0, 3)
#define SPACE(length) REQUIRE(length >= WORKSPACE && is_live(space, length * item), 31)
#define END ITEMS(info, 1, 4); return planted(__func__)
#define QUERY(name, ...)                                                                          \
    int cusolverDn##name##_bufferSize(void *handle, __VA_ARGS__, int *items)                      \
    {                                                                                             \
        REQUIRE(has_context(), 1);                                                                \
        return *items = WORKSPACE, SUCCESS;                                                       \
    }

int cusolverDnCreate(void ***handle)
{
    REQUIRE(has_context(), 1);
    return *handle = calloc(1, sizeof **handle), SUCCESS;
}

int cusolverDnSetDeterministicMode(void *handle, int mode) { return mode == 1 ? SUCCESS : 3; }

#define ROUTINES(X, bytes)                                                                        \
    QUERY(X##getrf, int m, int n, void *a, int lda)                                               \
    QUERY(X##potrf, int upper, int n, void *a, int lda)                                           \
    QUERY(X##syevd, int job, int upper, int n, void *a, int lda, void *values)                    \
    QUERY(X##geqrf, int m, int n, void *a, int lda)                                               \
    QUERY(X##orgqr, int m, int n, int k, void *a, int lda, void *scales)                          \
    QUERY(X##gesvd, int m, int n)                                                                 \
    int cusolverDn##X##getrf(void **handle, int m, int n, uintptr_t a, int lda, uintptr_t space,  \
                             uintptr_t pivots, uintptr_t info)                                    \
    {                                                                                             \
        size_t item = bytes;                                                                      \
        QUEUED; MATRIX(a, m, n, lda); SPACE(WORKSPACE); ITEMS(pivots, n, 4); END;                 \
    }                                                                                             \
    int cusolverDn##X##getrs(void **handle, int flips, int n, int m, uintptr_t a, int lda,        \
                             uintptr_t pivots, uintptr_t b, int ldb, uintptr_t info)              \
    {                                                                                             \
        size_t item = bytes;                                                                      \
        QUEUED; MATRIX(a, n, n, lda); MATRIX(b, n, m, ldb); ITEMS(pivots, n, 4); END;             \
    }                                                                                             \
    int cusolverDn##X##potrf(void **handle, int upper, int n, uintptr_t a, int lda,               \
                             uintptr_t space, int length, uintptr_t info)                         \
    {                                                                                             \
        size_t item = bytes;                                                                      \
        QUEUED; MATRIX(a, n, n, lda); SPACE(length); END;                                         \
    }                                                                                             \
    int cusolverDn##X##syevd(void **handle, int job, int upper, int n, uintptr_t a, int lda,      \
                             uintptr_t values, uintptr_t space, int length, uintptr_t info)       \
    {                                                                                             \
        size_t item = bytes;                                                                      \
        QUEUED; MATRIX(a, n, n, lda); ITEMS(values, n, item); SPACE(length); END;                 \
    }                                                                                             \
    int cusolverDn##X##geqrf(void **handle, int m, int n, uintptr_t a, int lda, uintptr_t scales, \
                             uintptr_t space, int length, uintptr_t info)                         \
    {                                                                                             \
        size_t item = bytes;                                                                      \
        QUEUED; MATRIX(a, m, n, lda); ITEMS(scales, m < n ? m : n, item); SPACE(length); END;     \
    }                                                                                             \
    int cusolverDn##X##orgqr(void **handle, int m, int n, int k, uintptr_t a, int lda,            \
                             uintptr_t scales, uintptr_t space, int length, uintptr_t info)       \
    {                                                                                             \
        size_t item = bytes;                                                                      \
        REQUIRE(m >= n && n >= k, 3);                                                             \
        QUEUED; MATRIX(a, m, n, lda); ITEMS(scales, k, item); SPACE(length); END;                 \
    }                                                                                             \
    int cusolverDn##X##gesvd(void **handle, char job, char job_vt, int m, int n, uintptr_t a,     \
                             int lda, uintptr_t values, uintptr_t u, int ldu, uintptr_t vt,       \
                             int ldvt, uintptr_t space, int length, uintptr_t rest,               \
                             uintptr_t info)                                                      \
    {                                                                                             \
        size_t item = bytes;                                                                      \
        REQUIRE(m >= n && ldu >= m && ldvt >= n, 3);                                              \
        if (job != 'N') {                                                                         \
            MATRIX(u, m, (job == 'A' ? m : n), ldu); MATRIX(vt, n, n, ldvt);                      \
        }                                                                                         \
        QUEUED; MATRIX(a, m, n, lda); ITEMS(values, n, item); ITEMS(rest, n - 1, item);           \
        SPACE(length); END;                                                                       \
    }                                                                                             \
    int cublas##X##trsm_v2(void **handle, int right, int upper, int flips, int unit, int m,       \
                           int n, const char *alpha, uintptr_t a, int lda, uintptr_t b, int ldb)  \
    {                                                                                             \
        size_t item = bytes;                                                                      \
        REQUIRE(alpha[item - 1] && !right, 7);                                                    \
        QUEUED; MATRIX(a, m, m, lda); MATRIX(b, m, n, ldb);                                       \
        return SUCCESS;                                                                           \
    }                                                                                             \
    int cublas##X##trsmBatched(void **handle, int right, int upper, int flips, int unit, int m,   \
                               int n, void *alpha, uintptr_t a, int lda, uintptr_t b, int ldb,    \
                               int count)                                                         \
    {                                                                                             \
        QUEUED; ITEMS(a, count, 8); ITEMS(b, count, 8);                                           \
        return SUCCESS;                                                                           \
    }                                                                                             \
    int cublas##X##getrfBatched(void **handle, int n, uintptr_t a, int lda, uintptr_t pivots,     \
                                uintptr_t info, int count)                                        \
    {                                                                                             \
        QUEUED; ITEMS(a, count, 8); ITEMS(pivots, count * n, 4); ITEMS(info, count, 4); END;      \
    }                                                                                             \
    int cublas##X##getrsBatched(void **handle, int flips, int n, int m, uintptr_t a, int lda,     \
                                uintptr_t pivots, uintptr_t b, int ldb, int *info, int count)     \
    {                                                                                             \
        QUEUED; ITEMS(a, count, 8); ITEMS(b, count, 8); ITEMS(pivots, count * n, 4);              \
        return *info = 0; /* this one is on the host */                                           \
    }                                                                                             \
    int cusolverDn##X##potrfBatched(void **handle, int upper, int n, uintptr_t a, int lda,        \
                                    uintptr_t info, int count)                                    \
    {                                                                                             \
        QUEUED; ITEMS(a, count, 8); ITEMS(info, count, 4); END;                                   \
    }
ROUTINES(S, 4)
ROUTINES(D, 8)

typedef struct {
    char bytes[128];
} UniqueId;

static __thread int open_groups;

int cuDeviceGetUuid(char *uuid, int device) { return memset(uuid, 7, 16), SUCCESS; }
const char *ncclGetErrorString(int status) { return "unhandled cuda error"; }
const char *ncclGetLastError(void *communicator) { return "a planted fault"; }
int ncclGetUniqueId(UniqueId *made) { return *made = (UniqueId){{[127] = 7}}, SUCCESS; }
int ncclGroupStart(void) { return open_groups++, SUCCESS; }

int ncclGroupEnd(void)
{
    REQUIRE(has_context() && open_groups == 1, 5);
    return open_groups--, planted(__func__);
}

int ncclCommInitRank(int **communicator, int size, UniqueId id, int rank)
{
    REQUIRE(has_context() && id.bytes[127] == 7 && rank >= 0 && rank < size, 4);
    return *(*communicator = malloc(sizeof size)) = size, SUCCESS;
}

int ncclBroadcast(uintptr_t x, uintptr_t out, size_t count, int type, int root, int *size, void *stream)
{
    REQUIRE(takes_work(stream, &counts.library_calls) && root < *size && (type == 7 || type == 8), 4);
    ITEMS(x, count, 4 * (type - 6));
    ITEMS(out, count, 4 * (type - 6));
    return SUCCESS;
}

int ncclAllReduce(uintptr_t x, uintptr_t out, size_t count, int type, int how, int *size, void *stream)
{
    REQUIRE(how == 0, 4);
    return ncclBroadcast(x, out, count, type, 0, size, stream);
}
