/* Running sums and products along one axis, and the recurrence y[i] = a[i] * y[i - 1] + b[i]. */
#include "core/params.h"
#include "tuning.h"

/* Each array is `count` tables of `n` rows of `width` items. `b` may be `y`. */
typedef struct {
    char *y, *a, *b;
    npy_intp count, n, width, pieces;
} Tables;

/* Returns where a column starts, if those of all tables are counted through. */
static inline npy_intp top_of(const Tables *t, npy_intp column)
{
    return t->width == 1 ? column * t->n : column / t->width * t->n * t->width + column % t->width;
}

/* Each step of a column waits for the one before, so those of narrow tables go several at a time. */
#define AT_ONCE 4

#define SWEEP(name, type, next)                                                                   \
    static void name(void *context, npy_intp piece, int thread)                                   \
    {                                                                                             \
        const Tables *t = context;                                                                \
        const npy_intp width = t->width, size = t->n * width;                                     \
        npy_intp column = t->count * piece / t->pieces * width, tops[AT_ONCE];                    \
        const npy_intp end = t->count * (piece + 1) / t->pieces * width;                          \
        __attribute__((unused)) const type *a = (type *)t->a, *b = (type *)t->b;                  \
        type *y = (type *)t->y, last, lasts[AT_ONCE];                                             \
        for (; width <= SWEEP_NARROW_ROW && column + AT_ONCE <= end; column += AT_ONCE) {         \
            for (int k = 0; k < AT_ONCE; k++) {                                                   \
                tops[k] = top_of(t, column + k);                                                  \
                y[tops[k]] = lasts[k] = b[tops[k]];                                               \
            }                                                                                     \
            for (npy_intp row = width; row < size; row += width)                                  \
                _Pragma("GCC unroll 4") for (int k = 0; k < AT_ONCE; k++) {                       \
                    npy_intp i = tops[k] + row;                                                   \
                    last = lasts[k];                                                              \
                    y[i] = lasts[k] = next;                                                       \
                }                                                                                 \
        }                                                                                         \
        for (; width <= SWEEP_NARROW_ROW && column < end; column++) {                             \
            npy_intp top = top_of(t, column);                                                     \
            y[top] = last = b[top];                                                               \
            for (npy_intp i = top + width; i < top + size; i += width)                            \
                y[i] = last = next;                                                               \
        }                                                                                         \
        for (npy_intp top = column * t->n; top < end * t->n; top += size) {                       \
            for (npy_intp i = top; i < top + width; i++)                                          \
                y[i] = b[i];                                                                      \
            for (npy_intp row = top + width; row < top + size; row += width)                      \
                _Pragma("GCC ivdep") for (npy_intp i = row; i < row + width; i++) {               \
                    last = y[i - width];                                                          \
                    y[i] = next;                                                                  \
                }                                                                                 \
        }                                                                                         \
    }

#define EACH_TYPE(X)                                                                              \
    X(NPY_INT64, int64, uint64_t) X(NPY_UINT64, uint64, uint64_t) X(NPY_FLOAT32, single, float)   \
    X(NPY_FLOAT64, twice, double) X(NPY_COMPLEX64, pair, float _Complex)                          \
    X(NPY_COMPLEX128, wide_pair, double _Complex)
#define DEFINE(number, name, type)                                                                \
    SWEEP(sum_##name, type, last + b[i])                                                          \
    SWEEP(product_##name, type, last * b[i])                                                      \
    SWEEP(recurrence_##name, type, a[i] * last + b[i])
#define LIST(number, name, type) [number] = {sum_##name, product_##name, recurrence_##name},

EACH_TYPE(DEFINE)
static const Task sweeps[NPY_NTYPES_LEGACY][3] = {EACH_TYPE(LIST)};

static const char *const sweep_names[] = {"add", "mul", "recurrence"}; /* as in LIST */

PARAMS(CumulativeParams, AXIS(axis, INPUT_NDIM(0)) CHOICE(sweep, sweep_names))

static int cumulative_prepare(Thunk *thunk)
{
    PyArrayObject *x = thunk->in[0].array;
    if (thunk->nin == 2) {
        if (!PyArray_SAMESHAPE(x, thunk->in[1].array)) {
            PyErr_SetString(PyExc_ValueError, "the terms and the factors differ in shape");
            return -1;
        }
        Py_SETREF(thunk->in[1].array, PyArray_GETCONTIGUOUS(thunk->in[1].array));
        if (!thunk->in[1].array)
            return -1;
    }
    thunk->work = PyArray_SIZE(x);
    return thunk_allocate(thunk, 0, PyArray_DIMS(x)) ? 0 : -1;
}

static int cumulative_execute(Thunk *thunk)
{
    const CumulativeParams *params = thunk->params;
    PyArrayObject *x = thunk->in[0].array, *out = thunk->out[0].array;
    if (!thunk->work)
        return DONE;
    if (!PyArray_IS_C_CONTIGUOUS(x)) {
        copy_in_parallel(out, x, thunk->threads);
        x = out;
    }
    Tables t = {PyArray_BYTES(out), PyArray_BYTES(thunk->nin == 2 ? thunk->in[1].array : out),
                PyArray_BYTES(x), 1, PyArray_DIM(out, (int)params->axis), 1};
    for (int d = 0; d < PyArray_NDIM(out); d++)
        if (d != params->axis)
            *(d < params->axis ? &t.count : &t.width) *= PyArray_DIM(out, d);
    t.pieces = smaller(smaller(thunk->threads, t.count), 1 + thunk->work / ITEMS_PER_THREAD);
    pool_run(sweeps[thunk->out[0].layout.descr->type_num][params->sweep], &t, t.pieces, (int)t.pieces);
    return DONE;
}

static const Kind cumulative_kinds[] = {
    {"cumulative", 0, cumulative_prepare, cumulative_execute, bind_CumulativeParams},
    {NULL},
};
REGISTER(cumulative_kinds)
