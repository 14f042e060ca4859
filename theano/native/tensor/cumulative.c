/* Running sums and products along one axis, and the recurrence y[i] = a[i] * y[i - 1] + b[i].
 * Each works in place on a contiguous copy of its first input. */
#include "core/params.h"

/* `y` and `a` are `n` rows of `width` items. */
typedef void (*Sweep)(void *y, const void *a, npy_intp n, npy_intp width);

#define SWEEP(name, type, next)                                                                   \
    static void name(void *data, const void *factors, npy_intp n, npy_intp width)                 \
    {                                                                                             \
        type *y = data, last = y[0];                                                              \
        __attribute__((unused)) const type *a = factors;                                          \
        if (width == 1)                                                                           \
            for (npy_intp i = 1; i < n; i++)                                                      \
                y[i] = last = next;                                                               \
        else                                                                                      \
            for (npy_intp row = 1; row < n; row++)                                                \
                _Pragma("GCC ivdep") for (npy_intp i = row * width; i < (row + 1) * width; i++) { \
                    last = y[i - width];                                                          \
                    y[i] = next;                                                                  \
                }                                                                                 \
    }

#define EACH_TYPE(X)                                                                              \
    X(NPY_INT64, int64, uint64_t) X(NPY_UINT64, uint64, uint64_t) X(NPY_FLOAT32, single, float)   \
    X(NPY_FLOAT64, twice, double) X(NPY_COMPLEX64, pair, float _Complex)                          \
    X(NPY_COMPLEX128, wide_pair, double _Complex)
#define DEFINE(number, name, type)                                                                \
    SWEEP(sum_##name, type, last + y[i])                                                          \
    SWEEP(product_##name, type, last * y[i])                                                      \
    SWEEP(recurrence_##name, type, a[i] * last + y[i])
#define LIST(number, name, type) [number] = {sum_##name, product_##name, recurrence_##name},

EACH_TYPE(DEFINE)
static const Sweep sweeps[NPY_NTYPES_LEGACY][3] = {EACH_TYPE(LIST)};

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
    PyArrayObject *out = thunk->out[0].array;
    Sweep sweep = sweeps[thunk->out[0].layout.descr->type_num][params->sweep];
    const char *factors = PyArray_BYTES(thunk->nin == 2 ? thunk->in[1].array : out);
    npy_intp n = PyArray_DIM(out, (int)params->axis), width = 1;
    for (int d = (int)params->axis + 1; d < PyArray_NDIM(out); d++)
        width *= PyArray_DIM(out, d);
    npy_intp bytes = thunk->work * PyArray_ITEMSIZE(out);
    copy_array(out, thunk->in[0].array);
    for (npy_intp at = 0; at < bytes; at += n * width * PyArray_ITEMSIZE(out))
        sweep(PyArray_BYTES(out) + at, factors + at, n, width);
    return DONE;
}

static const Kind cumulative_kinds[] = {
    {"cumulative", 0, cumulative_prepare, cumulative_execute, bind_CumulativeParams},
    {NULL},
};
REGISTER(cumulative_kinds)
