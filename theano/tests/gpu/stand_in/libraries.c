/* cuBLAS and cuDNN. */
#include "contract.h"

#include <stdlib.h>

typedef struct {
    void *stream;
    int has_workspace;
} Handle;

static int create(Handle **handle)
{
    REQUIRE(has_context(), 1);
    return *handle = calloc(1, sizeof **handle), SUCCESS;
}

int cublasCreate_v2(Handle **handle) { return create(handle); }
const char *cublasGetStatusName(int status) { return "CUBLAS_STATUS_EXECUTION_FAILED"; }
const char *cublasGetStatusString(int status) { return "the function failed to launch on the GPU"; }
int cublasSetStream_v2(Handle *handle, void *stream) { return *handle = (Handle){stream}, SUCCESS; }

int cublasSetWorkspace_v2(Handle *handle, uintptr_t space, size_t bytes)
{
    REQUIRE(is_live(space, bytes) && space % 256 == 0, 7);
    return handle->has_workspace = 1, SUCCESS;
}

static int holds(uintptr_t x, int type, int flips, int64_t rows, int64_t columns, int64_t leading,
                 int64_t step, int count)
{
    int64_t down = flips ? columns : rows, across = flips ? rows : columns, size = type ? 8 : 4;
    return leading >= down && x % size == 0 &&
           is_live(x, ((count - 1) * step + (across - 1) * leading + down) * size);
}

int cublasGemmStridedBatchedEx(Handle *handle, int flip_a, int flip_b, int m, int n, int k,
                               const float *alpha, uintptr_t a, int a_type, int lda, int64_t a_step,
                               uintptr_t b, int b_type, int ldb, int64_t b_step, const float *beta,
                               uintptr_t c, int c_type, int ldc, int64_t c_step, int count,
                               int arithmetic, int algorithm)
{
    extern int last_arithmetic;
    /* Without a workspace of the caller's, a capture would hold allocations. */
    REQUIRE(takes_work(handle->stream, &counts.library_calls) && handle->has_workspace, 7);
    REQUIRE(m > 0 && n > 0 && k > 0 && count > 0 && *alpha == *alpha && *beta == *beta, 7);
    REQUIRE(a_type == c_type && b_type == c_type && (arithmetic == 70) == c_type, 15);
    REQUIRE(holds(a, a_type, flip_a, m, k, lda, a_step, count), 7);
    REQUIRE(holds(b, b_type, flip_b, k, n, ldb, b_step, count), 7);
    REQUIRE(holds(c, c_type, 0, m, n, ldc, c_step, count), 7);
    last_arithmetic = arithmetic;
    return planted("cublasGemm");
}

int cublasGemmEx(Handle *handle, int flip_a, int flip_b, int m, int n, int k, const float *alpha,
                 uintptr_t a, int a_type, int lda, uintptr_t b, int b_type, int ldb,
                 const float *beta, uintptr_t c, int c_type, int ldc, int arithmetic, int algorithm)
{
    return cublasGemmStridedBatchedEx(handle, flip_a, flip_b, m, n, k, alpha, a, a_type, lda, 0, b,
                                      b_type, ldb, 0, beta, c, c_type, ldc, 0, 1, arithmetic, algorithm);
}

/* The descriptor of a tensor or of filters is its bytes, and that of a convolution its math type. */
typedef size_t Descriptor;
typedef struct {
    int algorithm, status;
    float time;
    size_t memory;
    int is_deterministic, math, reserved[3];
} Performance;

int last_arithmetic, last_algorithm, last_math, timings;

static int new_descriptor(Descriptor **made) { return *made = calloc(1, sizeof **made), SUCCESS; }

static int describe(Descriptor *made, int type, int rank, const int *lengths)
{
    REQUIRE(rank >= 4 && !*made, 2000); /* one that is changed might be in use by another thread */
    for (*made = type ? 8 : 4; rank--;)
        *made *= lengths[rank];
    return SUCCESS;
}

size_t cudnnGetVersion(void) { return 90000; }
const char *cudnnGetErrorString(int status) { return "CUDNN_STATUS_BAD_PARAM"; }
int cudnnCreate(Handle **handle) { return create(handle); }
int cudnnSetStream(Handle *handle, void *stream) { return handle->stream = stream, SUCCESS; }
int cudnnCreateTensorDescriptor(Descriptor **made) { return new_descriptor(made); }
int cudnnCreateFilterDescriptor(Descriptor **made) { return new_descriptor(made); }
int cudnnCreateConvolutionDescriptor(Descriptor **made) { return new_descriptor(made); }
int cudnnSetConvolutionNdDescriptor(void) { return SUCCESS; }
int cudnnSetConvolutionGroupCount(void) { return SUCCESS; }
int cudnnSetConvolutionMathType(Descriptor *made, int math) { return *made = math, SUCCESS; }

int cudnnSetTensorNdDescriptorEx(Descriptor *made, int order, int type, int rank, const int *lengths)
{
    return describe(made, type, rank, lengths);
}

int cudnnSetFilterNdDescriptor(Descriptor *made, int type, int order, int rank, const int *lengths)
{
    return describe(made, type, rank, lengths);
}

/* The heuristics' favourite is not supported, and the next adds in any order. Timing prefers 1. */
static int rank(int is_timed, int most, int *count, Performance *found)
{
    REQUIRE(has_context() && most >= 4, 2000);
    timings += is_timed;
    found[0] = (Performance){5, 3000, .is_deterministic = 1};
    found[1] = (Performance){0, .is_deterministic = is_timed, .status = is_timed};
    found[2 + is_timed] = (Performance){2, .is_deterministic = 1};
    found[3 - is_timed] = (Performance){1, .is_deterministic = 1};
    return *count = 4, SUCCESS;
}

#define DIRECTION(name)                                                                           \
    int cudnnGetConvolution##name##Algorithm_v7(void *handle, void *a, void *b, void *how, void *c, \
                                                int most, int *count, Performance *found)         \
    {                                                                                             \
        return rank(0, most, count, found);                                                       \
    }                                                                                             \
    int cudnnFindConvolution##name##Algorithm(void *handle, void *a, void *b, void *how, void *c, \
                                              int most, int *count, Performance *found)           \
    {                                                                                             \
        return rank(1, most, count, found);                                                       \
    }                                                                                             \
    int cudnnGetConvolution##name##WorkspaceSize(void *handle, void *a, void *b, void *how,       \
                                                 void *c, int algorithm, size_t *bytes)           \
    {                                                                                             \
        return *bytes = 1000 * algorithm, SUCCESS;                                                \
    }                                                                                             \
    int cudnnConvolution##name(Handle *handle, const float *alpha, Descriptor *a_bytes, uintptr_t a, \
                               Descriptor *b_bytes, uintptr_t b, Descriptor *how, int algorithm,  \
                               uintptr_t space, size_t bytes, const float *beta,                  \
                               Descriptor *c_bytes, uintptr_t c)                                  \
    {                                                                                             \
        REQUIRE(takes_work(handle->stream, &counts.library_calls), 2000);                         \
        REQUIRE(is_live(a, *a_bytes) && is_live(b, *b_bytes) && is_live(c, *c_bytes), 2000);      \
        REQUIRE(bytes >= 1000u * algorithm && is_live(space, bytes) && *beta == 0, 2000);         \
        last_algorithm = algorithm, last_math = (int)*how;                                        \
        return planted("cudnnConvolution");                                                       \
    }
DIRECTION(Forward)
DIRECTION(BackwardData)
DIRECTION(BackwardFilter)
