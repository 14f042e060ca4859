/* Operations that return their input's memory under another shape, or after a check. */
#include "runtime.h"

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

/* The parameters give, for each axis of the output, the input's axis or -1. */
static int dimshuffle_prepare(Thunk *thunk)
{
    PyArrayObject *x = thunk->in[0].array;
    View view;
    view.data = PyArray_BYTES(x);
    view.ndim = thunk->out[0].layout.ndim;
    for (int d = 0; d < view.ndim; d++) {
        int axis = (int)thunk->params[d];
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

static int reshape_prepare(Thunk *thunk)
{
    npy_intp dims[MAX_DIMS];
    PyArray_Dims shape = {dims, thunk->out[0].layout.ndim};
    if (read_shape(thunk, dims) < 0 ||
        thunk_set(thunk, 0, PyArray_Newshape(thunk->in[0].array, &shape, NPY_CORDER)) < 0)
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

/* The parameters are the length of the message and its code points. */
static int assert_prepare(Thunk *thunk)
{
    for (int k = 1; k < thunk->nin; k++) {
        int holds = PyObject_IsTrue((PyObject *)thunk->in[k].array);
        if (holds > 0)
            continue;
        PyObject *message = holds < 0 ? NULL : PyUnicode_FromString("");
        for (int64_t i = 1; message && i <= thunk->params[0]; i++)
            PyUnicode_AppendAndDel(&message, PyUnicode_FromOrdinal((int)thunk->params[i]));
        if (message)
            PyErr_SetObject(PyExc_AssertionError, message);
        Py_XDECREF(message);
        return -1;
    }
    return return_input(thunk);
}

static const Kind view_kinds[] = {
    {"view", 0, view_prepare},
    {"dimshuffle", 0, dimshuffle_prepare},
    {"reshape", 0, reshape_prepare},
    {"specify_shape", 0, specify_shape_prepare},
    {"assert", 0, assert_prepare},
    {NULL},
};
REGISTER(view_kinds)
