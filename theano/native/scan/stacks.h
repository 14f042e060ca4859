/* The arrays in which loops collect a row for each step. */
#ifndef THEANO_STACKS_H
#define THEANO_STACKS_H

#include "runtime.h"

/* Replaces `*stack`, which may be NULL, by one of these lengths that begins with its rows. */
static inline int stack_grow(PyArrayObject **stack, const Layout *layout, const npy_intp *dims)
{
    PyArrayObject *grown = (PyArrayObject *)array_new(layout->descr, layout->ndim, dims);
    if (!grown)
        return -1;
    if (*stack)
        memcpy(PyArray_DATA(grown), PyArray_DATA(*stack), PyArray_NBYTES(*stack));
    Py_XSETREF(*stack, grown);
    return 0;
}

/* Forgets the rows from `rows` on. Nothing else has seen the array yet. */
static inline void stack_trim(PyArrayObject *stack, npy_intp rows)
{
    PyArray_DIMS(stack)[0] = smaller(rows, PyArray_DIM(stack, 0));
    PyArray_UpdateFlags(stack, NPY_ARRAY_C_CONTIGUOUS | NPY_ARRAY_F_CONTIGUOUS);
}

#endif
