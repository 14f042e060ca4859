/* The position of the first largest or smallest item along one axis. A NaN beats everything. */
#include "core/params.h"
#include "tuning.h"

typedef npy_intp (*Search)(const char *data, npy_intp step, npy_intp n);

#define SEARCH(name, type, beats)                                                                 \
    static npy_intp name(const char *data, npy_intp step, npy_intp n)                             \
    {                                                                                             \
        type best = *(const type *)data;                                                          \
        npy_intp position = 0;                                                                    \
        for (npy_intp first = 0; first < n; first += ARGMAX_BLOCK) {                              \
            if (first && step == sizeof(type) && first + ARGMAX_BLOCK <= n) {                     \
                int losers = 0;                                                                   \
                _Pragma("GCC unroll 1") for (int i = 0; i < ARGMAX_BLOCK; i++)                    \
                    losers += best beats##= ((const type *)data)[first + i];                      \
                if (losers == ARGMAX_BLOCK)                                                       \
                    continue;                                                                     \
            }                                                                                     \
            for (npy_intp i = first; i < smaller(first + ARGMAX_BLOCK, n); i++) {                 \
                type item = *(const type *)(data + i * step);                                     \
                if (item != item)                                                                 \
                    return i;                                                                     \
                position = item beats best ? i : position;                                        \
                best = item beats best ? item : best;                                             \
            }                                                                                     \
        }                                                                                         \
        return position;                                                                          \
    }

#define EACH_TYPE(X)                                                                              \
    X(NPY_BOOL, npy_bool) X(NPY_INT8, int8_t) X(NPY_UINT8, uint8_t) X(NPY_INT16, int16_t)         \
    X(NPY_UINT16, uint16_t) X(NPY_INT32, int32_t) X(NPY_UINT32, uint32_t) X(NPY_INT64, int64_t)   \
    X(NPY_UINT64, uint64_t) X(NPY_FLOAT32, float) X(NPY_FLOAT64, double)
#define DEFINE(number, type) SEARCH(largest_##type, type, >) SEARCH(smallest_##type, type, <)
#define LIST(number, type) [number] = {largest_##type, smallest_##type},

EACH_TYPE(DEFINE)
static const Search searches[NPY_NTYPES_LEGACY][2] = {EACH_TYPE(LIST)};

PARAMS(ArgmaxParams, AXIS(axis, INPUT_NDIM(0)) FLAG(wants_smallest))

/* The state is the input without the axis. */
static int argmax_prepare(Thunk *thunk)
{
    const ArgmaxParams *params = thunk->params;
    View *rest = thunk->state;
    int axis = (int)params->axis;
    view_of(thunk->in[0].array, rest);
    if (rest->dims[axis] == 0) {
        PyErr_SetString(PyExc_ValueError, "an empty axis has no largest or smallest item");
        return -1;
    }
    for (int d = axis + 1; d < rest->ndim; d++) {
        rest->dims[d - 1] = rest->dims[d];
        rest->strides[d - 1] = rest->strides[d];
    }
    rest->ndim--;
    thunk->work = PyArray_SIZE(thunk->in[0].array);
    return thunk_allocate(thunk, 0, rest->dims) ? 0 : -1;
}

static npy_intp results_per_task(const Thunk *thunk)
{
    const ArgmaxParams *params = thunk->params;
    return ceil_div(ITEMS_PER_THREAD, PyArray_DIM(thunk->in[0].array, (int)params->axis));
}

static void search_some(void *context, npy_intp task, int thread)
{
    const Thunk *thunk = context;
    const ArgmaxParams *params = thunk->params;
    const View *rest = thunk->state;
    int axis = (int)params->axis;
    PyArrayObject *x = thunk->in[0].array;
    Search search = searches[thunk->in[0].layout.descr->type_num][params->wants_smallest];
    int64_t *out = PyArray_DATA(thunk->out[0].array);
    npy_intp at[MAX_DIMS], k = task * results_per_task(thunk);
    npy_intp end = smaller(k + results_per_task(thunk), view_size(rest));
    for (npy_intp d = rest->ndim - 1, index = k; d >= 0; index /= rest->dims[d--])
        at[d] = index % rest->dims[d];
    for (; k < end; k++, next_index(at, rest->dims, rest->ndim))
        out[k] = search(rest->data + offset_at(at, rest->strides, rest->ndim),
                        PyArray_STRIDE(x, axis), PyArray_DIM(x, axis));
}

static int argmax_execute(Thunk *thunk)
{
    npy_intp tasks = ceil_div(view_size(thunk->state), results_per_task(thunk));
    pool_run(search_some, thunk, tasks, thunk->threads);
    return DONE;
}

static const Kind argmax_kinds[] = {
    {"argmax", sizeof(View), argmax_prepare, argmax_execute, bind_ArgmaxParams},
    {NULL},
};
REGISTER(argmax_kinds)
