/* For operations that read only contiguous inputs. */
#ifndef THEANO_CONTIGUOUS_H
#define THEANO_CONTIGUOUS_H

#include "runtime.h"

/* Returns the data of input k, which is first replaced by a copy unless it is C-contiguous. */
static inline char *thunk_contiguous(Thunk *thunk, int k)
{
    PyArrayObject *array = thunk->in[k].array;
    if (!PyArray_IS_C_CONTIGUOUS(array)) {
        PyObject *copy = array_new(PyArray_DESCR(array), PyArray_NDIM(array), PyArray_DIMS(array));
        if (!copy)
            return NULL;
        copy_array((PyArrayObject *)copy, array);
        Py_SETREF(thunk->in[k].array, (PyArrayObject *)copy);
    }
    return PyArray_BYTES(thunk->in[k].array);
}

#endif
