/* Reading and writing diagonals, and matrices of ones up to or on a diagonal. */
#include "core/params.h"

/* Both the operations on diagonals have an operand with the two axes, and one without. */
#define WIDER_NDIM larger(INPUT_NDIM(0), OUTPUT_NDIM(0))

PARAMS(DiagonalParams,
       INTEGER(offset) AXIS(axis1, WIDER_NDIM) AXIS(axis2, WIDER_NDIM) FLAG(is_view))

/* Sees the diagonal of `array` as the last axis, behind the axes that are not involved. */
static void diagonal_of(PyArrayObject *array, const DiagonalParams *params, View *view)
{
    int first = (int)(params->offset < 0 ? params->axis1 : params->axis2);
    int second = (int)(params->offset < 0 ? params->axis2 : params->axis1);
    npy_intp skipped = llabs(params->offset);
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
    const DiagonalParams *params = thunk->params;
    View *diagonal = thunk->state;
    diagonal_of(thunk->in[0].array, params, diagonal);
    if (params->is_view)
        return thunk_set(thunk, 0, view_to_array(diagonal, thunk->in[0].array));
    return thunk_allocate(thunk, 0, diagonal->dims) ? 0 : -1;
}

static int extract_execute(Thunk *thunk)
{
    const DiagonalParams *params = thunk->params;
    View out;
    view_of(thunk->out[0].array, &out);
    if (!params->is_view)
        transfer_views(copier(PyArray_ITEMSIZE(thunk->out[0].array)), out, *(View *)thunk->state);
    return DONE;
}

static int spread_prepare(Thunk *thunk)
{
    PyArrayObject *x = thunk->in[0].array;
    const DiagonalParams *params = thunk->params;
    npy_intp dims[MAX_DIMS], side = PyArray_DIM(x, PyArray_NDIM(x) - 1) + llabs(params->offset);
    for (int d = 0, next = 0; d <= PyArray_NDIM(x); d++)
        dims[d] = d == params->axis1 || d == params->axis2 ? side : PyArray_DIM(x, next++);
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
    diagonal_of(out, thunk->params, &diagonal);
    view_of(thunk->in[0].array, &x);
    transfer_views(copier(PyArray_ITEMSIZE(out)), diagonal, x);
    return DONE;
}

PARAMS(BandParams,
       FLAG(fills_below) /* all that lies below the diagonal is one too */
       BYTES(one, PyDataType_ELSIZE(thunk->out[0].layout.descr)))

/* The inputs are the two lengths and the diagonal. */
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
    const BandParams *params = thunk->params;
    PyArrayObject *out = thunk->out[0].array;
    npy_intp rows = PyArray_DIM(out, 0), columns = PyArray_DIM(out, 1), size = PyArray_ITEMSIZE(out);
    npy_intp k = larger(-rows, smaller(read_integer(thunk->in[2].array, 0), columns));
    memset(PyArray_DATA(out), 0, PyArray_NBYTES(out));
    for (npy_intp row = larger(0, -k); row < rows && columns; row++) {
        npy_intp begin = params->fills_below ? 0 : row + k, end = smaller(row + k + 1, columns);
        if (begin < end)
            copier(size)(PyArray_BYTES(out) + (row * columns + begin) * size, size,
                         params->one, 0, end - begin);
    }
    return DONE;
}

static const Kind diagonal_kinds[] = {
    {"extract_diag", sizeof(View), extract_prepare, extract_execute, bind_DiagonalParams},
    {"alloc_diag", 0, spread_prepare, spread_execute, bind_DiagonalParams},
    {"band", 0, band_prepare, band_execute, bind_BandParams},
    {NULL},
};
REGISTER(diagonal_kinds)
