/* Operations that return their input's memory under another shape, or after a check. */
#include "core/params.h"
#include "tuning.h"

static int return_input(Thunk *thunk)
{
    return thunk_set(thunk, 0, Py_NewRef((PyObject *)thunk->in[0].array));
}

static int check_broadcastable(Thunk *thunk, const npy_intp *dims)
{
    for (unsigned rest = thunk->out[0].layout.broadcast; rest; rest &= rest - 1) {
        int axis = __builtin_ctz(rest);
        if (dims[axis] != 1) {
            PyErr_Format(PyExc_ValueError,
                         "axis %d is declared broadcastable, so its length must be 1, not %zd",
                         axis, dims[axis]);
            return -1;
        }
    }
    return 0;
}

static int view_prepare(Thunk *thunk)
{
    if (check_broadcastable(thunk, PyArray_DIMS(thunk->in[0].array)) < 0)
        return -1;
    return return_input(thunk);
}

/* For each axis of the output, the input's axis or -1. */
PARAMS(DimShuffleParams, INTEGERS_IN(order, OUTPUT_NDIM(0), -1, INPUT_NDIM(0) - 1))

static int dimshuffle_prepare(Thunk *thunk)
{
    const DimShuffleParams *params = thunk->params;
    PyArrayObject *x = thunk->in[0].array;
    View view;
    view.data = PyArray_BYTES(x);
    view.ndim = thunk->out[0].layout.ndim;
    for (int d = 0; d < view.ndim; d++) {
        int axis = (int)params->order[d];
        view.dims[d] = axis < 0 ? 1 : PyArray_DIM(x, axis);
        view.strides[d] = axis < 0 ? PyArray_ITEMSIZE(x) : PyArray_STRIDE(x, axis);
    }
    return thunk_set(thunk, 0, view_to_array(&view, x));
}

/* Reads the second input, a shape for the output. */
static int read_shape(Thunk *thunk, npy_intp *dims)
{
    PyArrayObject *shape = thunk->in[1].array;
    int ndim = thunk->out[0].layout.ndim;
    if (PyArray_DIM(shape, 0) != ndim) {
        PyErr_Format(PyExc_ValueError, "the shape has %zd entries, but the result has %d axes",
                     PyArray_DIM(shape, 0), ndim);
        return -1;
    }
    for (int d = 0; d < ndim; d++)
        dims[d] = read_integer(shape, d);
    return 0;
}

/* Tells whether `dims` fit a large `x`, but cannot be a view of it. Replaces a length of -1. */
static int needs_large_copy(PyArrayObject *x, npy_intp *dims, int ndim)
{
    npy_intp size = PyArray_SIZE(x), left = size, *unknown = NULL;
    if (PyArray_IS_C_CONTIGUOUS(x) || size < RESHAPE_FEWEST_ITEMS)
        return 0;
    for (int d = 0; d < ndim; d++)
        if (dims[d] == -1 && !unknown)
            unknown = &dims[d];
        else if (dims[d] < 1 || left % dims[d])
            return 0;
        else
            left /= dims[d];
    if (unknown)
        *unknown = left;
    else if (left != 1)
        return 0;
    /* In a view, each run of evenly spaced items is cut into whole axes. */
    View runs, twin;
    view_of(x, &runs);
    view_of(x, &twin);
    views_simplify(&runs, &twin);
    for (int run = 0, d = 0; run < runs.ndim; run++) {
        npy_intp length = 1;
        while (length < runs.dims[run])
            length *= dims[d++];
        if (length != runs.dims[run])
            return 1;
    }
    return 0;
}

/* NumPy's own copy would use one thread, fresh memory, and no blocks for a transpose. */
static PyObject *copy_as(PyArrayObject *x, const npy_intp *dims, int ndim, int threads)
{
    PyObject *copy = array_new(PyArray_DESCR(x), ndim, dims);
    if (!copy)
        return NULL;
    View to, from;
    view_of(x, &from);
    view_of(x, &to);
    to.data = PyArray_BYTES((PyArrayObject *)copy);
    for (npy_intp d = to.ndim - 1, stride = PyArray_ITEMSIZE(x); d >= 0; stride *= to.dims[d--])
        to.strides[d] = stride;
    transfer_in_parallel(copier(PyArray_ITEMSIZE(x)), to, from, threads);
    return copy;
}

static int reshape_prepare(Thunk *thunk)
{
    npy_intp dims[MAX_DIMS];
    PyArray_Dims shape = {dims, thunk->out[0].layout.ndim};
    if (read_shape(thunk, dims) < 0)
        return -1;
    PyArrayObject *x = thunk->in[0].array;
    if (thunk_set(thunk, 0,
                  needs_large_copy(x, dims, shape.len) ? copy_as(x, dims, shape.len, thunk->threads)
                                                       : PyArray_Newshape(x, &shape, NPY_CORDER)) < 0)
        return -1;
    return check_broadcastable(thunk, PyArray_DIMS(thunk->out[0].array));
}

static int specify_shape_prepare(Thunk *thunk)
{
    npy_intp dims[MAX_DIMS];
    if (read_shape(thunk, dims) < 0)
        return -1;
    for (int d = 0; d < thunk->out[0].layout.ndim; d++)
        if (PyArray_DIM(thunk->in[0].array, d) != dims[d]) {
            PyErr_Format(PyExc_AssertionError, "axis %d has length %zd, but %zd was specified", d,
                         PyArray_DIM(thunk->in[0].array, d), dims[d]);
            return -1;
        }
    return return_input(thunk);
}

static const char *const error_names[] = {"AssertionError", "ValueError", "IndexError"};

PARAMS(AssertParams, CHOICE(error, error_names) TEXT(message))

static int assert_prepare(Thunk *thunk)
{
    const AssertParams *params = thunk->params;
    PyObject *errors[] = {PyExc_AssertionError, PyExc_ValueError, PyExc_IndexError};
    for (int k = 1; k < thunk->nin; k++) {
        int holds = PyObject_IsTrue((PyObject *)thunk->in[k].array);
        if (holds == 0)
            PyErr_SetObject(errors[params->error], params->message);
        if (holds <= 0)
            return -1;
    }
    return return_input(thunk);
}

static int contiguous_prepare(Thunk *thunk)
{
    return thunk_set(thunk, 0, (PyObject *)PyArray_GETCONTIGUOUS(thunk->in[0].array));
}

/* The inputs are the whole, the axis and the lengths of the parts. */
static int split_prepare(Thunk *thunk)
{
    View part;
    PyArrayObject *x = thunk->in[0].array, *lengths = thunk->in[2].array;
    npy_intp axis = read_integer(thunk->in[1].array, 0);
    view_of(x, &part);
    if (axis < -part.ndim || axis >= part.ndim) {
        PyErr_Format(PyExc_IndexError, "cannot split along axis %zd: there are %d", axis, part.ndim);
        return -1;
    }
    axis = (axis + part.ndim) % part.ndim;
    npy_intp left = PyArray_DIM(lengths, 0) == thunk->nout ? part.dims[axis] : -1;
    for (int k = 0; k < thunk->nout && left >= 0; k++)
        left = read_integer(lengths, k) < 0 ? -1 : left - read_integer(lengths, k);
    if (left) {
        PyErr_Format(PyExc_ValueError, "cannot split a length of %zd into %d parts of lengths %S",
                     part.dims[axis], thunk->nout, lengths);
        return -1;
    }
    for (int k = 0; k < thunk->nout; k++) {
        part.dims[axis] = read_integer(lengths, k);
        if (thunk_set(thunk, k, view_to_array(&part, x)) < 0)
            return -1;
        part.data += part.dims[axis] * part.strides[axis];
    }
    return 0;
}

static const Kind view_kinds[] = {
    {"view", 0, view_prepare},
    {"dimshuffle", 0, dimshuffle_prepare, NULL, bind_DimShuffleParams},
    {"reshape", 0, reshape_prepare},
    {"specify_shape", 0, specify_shape_prepare},
    {"assert", 0, assert_prepare, NULL, bind_AssertParams},
    {"contiguous", 0, contiguous_prepare},
    {"split", 0, split_prepare},
    {NULL},
};
REGISTER(view_kinds)
