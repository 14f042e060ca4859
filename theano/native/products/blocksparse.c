/* Products with chosen blocks of a matrix of blocks, and additions of outer products to them.
 * In both, w has the axes (block row, block column, row, column), and x and y the axes (example,
 * chosen block, item). */
#include "core/contiguous.h"
#include "core/params.h"
#include "tuning.h"

PARAMS(BlocksParams, FLAG(is_outer))

typedef struct {
    npy_intp examples, x_count, y_count, rows, columns;
    npy_intp steps[4]; /* of w, in items */
    npy_intp *x_blocks, *y_blocks;
    char *w, *x, *y, *alpha;
} Blocks;

#define KERNELS(REAL)                                                                             \
    static inline void add_scaled_##REAL(REAL *restrict to, REAL factor, const REAL *from,        \
                                         npy_intp step, npy_intp n)                               \
    {                                                                                             \
        for (npy_intp i = 0; i < n; i++)                                                          \
            to[i] += factor * from[i * step];                                                     \
    }                                                                                             \
                                                                                                  \
    static inline REAL dot_##REAL(const REAL *a, const REAL *b, npy_intp n)                       \
    {                                                                                             \
        REAL sums[8] = {0}, total = 0;                                                            \
        for (; n >= 8; n -= 8, a += 8, b += 8)                                                    \
            for (int i = 0; i < 8; i++)                                                           \
                sums[i] += a[i] * b[i];                                                           \
        for (int i = 0; i < 8; i++)                                                               \
            total += sums[i] + (i < n ? a[i] * b[i] : 0);                                         \
        return total;                                                                             \
    }                                                                                             \
                                                                                                  \
    /* A task is one chosen block of y. */                                                        \
    static void gemv_##REAL(void *context, npy_intp j, int thread)                                \
    {                                                                                             \
        const Blocks *p = context;                                                                \
        REAL *y = (REAL *)p->y + j * p->columns;                                                  \
        for (npy_intp k = 0, i = j / p->y_count * p->x_count; k < p->x_count; k++, i++) {         \
            const REAL *w = (REAL *)p->w + block_at(p, i, j), *x = (REAL *)p->x + i * p->rows;    \
            if (p->steps[2] == 1)                                                                 \
                for (npy_intp c = 0; c < p->columns; c++)                                         \
                    y[c] += dot_##REAL(x, w + c * p->steps[3], p->rows);                          \
            else                                                                                  \
                for (npy_intp r = 0; r < p->rows; r++)                                            \
                    add_scaled_##REAL(y, x[r], w + r * p->steps[2], p->steps[3], p->columns);     \
        }                                                                                         \
    }                                                                                             \
                                                                                                  \
    /* A task owns some of the blocks of w, since a block may be chosen many times. */            \
    static void outer_##REAL(void *context, npy_intp task, int thread)                            \
    {                                                                                             \
        const Blocks *p = context;                                                                \
        for (npy_intp j = 0; j < p->examples * p->y_count; j++)                                   \
            for (npy_intp k = 0, i = j / p->y_count * p->x_count; k < p->x_count; k++, i++) {     \
                REAL *w = (REAL *)p->w + block_at(p, i, j), *x = (REAL *)p->x + i * p->rows;      \
                if ((p->x_blocks[i] + p->y_blocks[j]) % BLOCKSPARSE_OUTER_TASKS == task)          \
                    for (npy_intp r = 0; r < p->rows; r++)                                        \
                        add_scaled_##REAL(w + r * p->columns, *(REAL *)p->alpha * x[r],           \
                                          (REAL *)p->y + j * p->columns, 1, p->columns);          \
            }                                                                                     \
    }

static npy_intp block_at(const Blocks *p, npy_intp i, npy_intp j)
{
    return p->x_blocks[i] * p->steps[0] + p->y_blocks[j] * p->steps[1];
}

KERNELS(float)
KERNELS(double)

static int read_blocks(Thunk *thunk, int k, npy_intp length, npy_intp *blocks)
{
    const int64_t *given = (const int64_t *)thunk_contiguous(thunk, k);
    for (npy_intp i = 0; given && i < PyArray_SIZE(thunk->in[k].array); i++) {
        if (given[i] < -length || given[i] >= length) {
            PyErr_Format(PyExc_IndexError, "there is no block %lld among %zd", (long long)given[i],
                         length);
            return -1;
        }
        blocks[i] = given[i] < 0 ? given[i] + length : given[i];
    }
    return given ? 0 : -1;
}

/* The inputs are y, w and x for a product, or w, x and y for an addition; then the blocks of x
 * and those of y; and for an addition, a factor. */
static int blocks_prepare(Thunk *thunk)
{
    const BlocksParams *params = thunk->params;
    Blocks *p = thunk->state;
    int is_outer = params->is_outer, at_w = !is_outer, at_y = 2 * is_outer;
    PyArrayObject *w = thunk->in[at_w].array;
    const npy_intp *x = PyArray_DIMS(thunk->in[at_w + 1].array),
                   *y = PyArray_DIMS(thunk->in[at_y].array);
    *p = (Blocks){x[0], x[1], y[1], x[2], y[2]};
    if (x[0] != y[0] || PyArray_DIM(w, 2) != x[2] || PyArray_DIM(w, 3) != y[2] ||
        !PyArray_CompareLists(x, PyArray_DIMS(thunk->in[3].array), 2) ||
        !PyArray_CompareLists(y, PyArray_DIMS(thunk->in[4].array), 2)) {
        PyErr_SetString(PyExc_ValueError,
                        "the shapes of a block-sparse product do not fit each other");
        return -1;
    }
    if (!(p->x_blocks = (npy_intp *)thunk_scratch(thunk, x[0] * (x[1] + y[1]) * sizeof(npy_intp))))
        return -1;
    p->y_blocks = p->x_blocks + x[0] * x[1];
    if (read_blocks(thunk, 3, PyArray_DIM(w, 0), p->x_blocks) < 0 ||
        read_blocks(thunk, 4, PyArray_DIM(w, 1), p->y_blocks) < 0 ||
        !(p->x = thunk_contiguous(thunk, at_w + 1)) ||
        !thunk_allocate(thunk, 0, PyArray_DIMS(thunk->in[0].array)) ||
        !(p->y = is_outer ? thunk_contiguous(thunk, at_y) : PyArray_BYTES(thunk->out[0].array)))
        return -1;
    w = is_outer ? thunk->out[0].array : w;
    p->w = PyArray_BYTES(w);
    for (int d = 0; d < 4; d++)
        p->steps[d] = PyArray_STRIDE(w, d) / PyArray_ITEMSIZE(w);
    p->alpha = is_outer ? PyArray_BYTES(thunk->in[5].array) : NULL;
    thunk->work =
        (npy_intp)fmin((double)p->examples * p->x_count * p->y_count * p->rows * p->columns, 1e18);
    return 0;
}

static int blocks_execute(Thunk *thunk)
{
    const BlocksParams *params = thunk->params;
    Blocks *p = thunk->state;
    int is_float = PyArray_ITEMSIZE(thunk->out[0].array) == 4;
    int threads = thunk->work < BLOCKSPARSE_WORK_WORTH_THREADS ? 1 : thunk->threads;
    copy_array(thunk->out[0].array, thunk->in[0].array);
    if (params->is_outer)
        pool_run(is_float ? outer_float : outer_double, p, BLOCKSPARSE_OUTER_TASKS, threads);
    else
        pool_run(is_float ? gemv_float : gemv_double, p, p->examples * p->y_count, threads);
    return DONE;
}

static const Kind blocksparse_kinds[] = {
    {"blocksparse", sizeof(Blocks), blocks_prepare, blocks_execute, bind_BlocksParams},
    {NULL},
};
REGISTER(blocksparse_kinds)
