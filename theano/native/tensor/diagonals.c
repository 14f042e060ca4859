/* Reading and writing diagonals, and matrices of ones up to or on a diagonal. */
#include "runtime.h"

enum { OFFSET, AXIS1, AXIS2, IS_VIEW }; /* the parameters */

/* Sees the diagonal of `array` as the last axis, behind the axes that are not involved. */
static void diagonal_of(PyArrayObject *array, const int64_t *params, View *view)
{
    int first = (int)params[params[OFFSET] < 0 ? AXIS1 : AXIS2];
    int second = (int)params[params[OFFSET] < 0 ? AXIS2 : AXIS1];
    npy_intp skipped = llabs(params[OFFSET]);
    npy_intp n = larger(0, smaller(PyArray_DIM(array, first) - skipped, PyArray_DIM(array, second)));
    view->data = PyArray_BYTES(array) + (n ? skipped * PyArray_STRIDE(array, first) : 0);
    view->ndim = 0;
    for (int d = 0; d < PyArray_NDIM(array); d++)
        if (d != first && d != second) {
            view->dims[view->ndim] = PyArray_DIM(array, d);
            view->strides[view->ndim++] = PyArray_STRIDE(array, d);
        }
    view->dims[view->ndim] = n;
    view->strides[view->ndim++] = PyArray_STRIDE(array, first) + PyArray_STRIDE(array, second);
}

static int extract_prepare(Thunk *thunk)
{
    View *diagonal = thunk->state;
    diagonal_of(thunk->in[0].array, thunk->words, diagonal);
    if (thunk->words[IS_VIEW])
        return thunk_set(thunk, 0, view_to_array(diagonal, thunk->in[0].array));
    return thunk_allocate(thunk, 0, diagonal->dims) ? 0 : -1;
}

static int extract_execute(Thunk *thunk)
{
    View out;
    view_of(thunk->out[0].array, &out);
    if (!thunk->words[IS_VIEW])
        transfer_views(copier(PyArray_ITEMSIZE(thunk->out[0].array)), out, *(View *)thunk->state);
    return DONE;
}

static int spread_prepare(Thunk *thunk)
{
    PyArrayObject *x = thunk->in[0].array;
    const int64_t *params = thunk->words;
    npy_intp dims[MAX_DIMS], side = PyArray_DIM(x, PyArray_NDIM(x) - 1) + llabs(params[OFFSET]);
    for (int d = 0, next = 0; d <= PyArray_NDIM(x); d++)
        dims[d] = d == params[AXIS1] || d == params[AXIS2] ? side : PyArray_DIM(x, next++);
    if (!thunk_allocate(thunk, 0, dims))
        return -1;
    thunk->work = PyArray_SIZE(thunk->out[0].array);
    return 0;
}

static int spread_execute(Thunk *thunk)
{
    PyArrayObject *out = thunk->out[0].array;
    View diagonal, x;
    memset(PyArray_DATA(out), 0, PyArray_NBYTES(out));
    diagonal_of(out, thunk->words, &diagonal);
    view_of(thunk->in[0].array, &x);
    transfer_views(copier(PyArray_ITEMSIZE(out)), diagonal, x);
    return DONE;
}

/* The inputs are the two lengths and the diagonal. The parameters are whether all that lies below
 * it is one too, and the bytes of a one. */
static int band_prepare(Thunk *thunk)
{
    npy_intp dims[] = {read_integer(thunk->in[0].array, 0), read_integer(thunk->in[1].array, 0)};
    if (!thunk_allocate(thunk, 0, dims))
        return -1;
    thunk->work = PyArray_SIZE(thunk->out[0].array);
    return 0;
}

static int band_execute(Thunk *thunk)
{
    PyArrayObject *out = thunk->out[0].array;
    npy_intp rows = PyArray_DIM(out, 0), columns = PyArray_DIM(out, 1), size = PyArray_ITEMSIZE(out);
    npy_intp k = larger(-rows, smaller(read_integer(thunk->in[2].array, 0), columns));
    memset(PyArray_DATA(out), 0, PyArray_NBYTES(out));
    for (npy_intp row = larger(0, -k); row < rows && columns; row++) {
        npy_intp begin = thunk->words[0] ? 0 : row + k, end = smaller(row + k + 1, columns);
        if (begin < end)
            copier(size)(PyArray_BYTES(out) + (row * columns + begin) * size, size,
                         (const char *)(thunk->words + 1), 0, end - begin);
    }
    return DONE;
}

static const Kind diagonal_kinds[] = {
    {"extract_diag", sizeof(View), extract_prepare, extract_execute},
    {"alloc_diag", 0, spread_prepare, spread_execute},
    {"band", 0, band_prepare, band_execute},
    {NULL},
};
REGISTER(diagonal_kinds)
