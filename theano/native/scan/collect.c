/* Checks what a step has computed, and copies it into the stacks. */
#include "scan.h"
#include "tuning.h"

int stepper_refuse(Stepper *self, const char *method, Py_ssize_t k, npy_intp step, PyObject *other)
{
    Py_XDECREF(PyObject_CallMethod(self->cells, method, "nnO", k, (Py_ssize_t)step, other));
    return -1;
}

int conform_cell(PyObject *cell, const Layout *layout, int position)
{
    if (!layout->descr || layout_matches(layout, cell_get(cell)))
        return 0;
    PyObject *array = layout_coerce(layout, cell_get(cell), position);
    if (array)
        cell_put(cell, array);
    return array ? 0 : -1;
}

int stepper_own(Stepper *self, PyObject *cell)
{
    PyObject *value = cell_get(cell);
    if (PyArray_Check(value) ? is_private(value) : Py_REFCNT(value) == 1)
        return 0;
    PyObject *copy = PyArray_Check(value) ? PyArray_NewCopy((PyArrayObject *)value, NPY_CORDER)
                                          : PyObject_CallMethod(self->cells, "copy", "(O)", value);
    if (copy)
        cell_put(cell, copy);
    return copy ? 0 : -1;
}

static npy_intp rows_wanted(const Result *result, npy_intp n)
{
    return result->kept ? smaller(result->kept, n) : n;
}

npy_intp stack_row(const Stepper *self, const Result *result, npy_intp step, npy_intp n)
{
    npy_intp t = self->reverse ? n - 1 - step : step;
    return self->stops && result->kept ? 0 : t - (n - rows_wanted(result, n));
}

int stack_reserve(const Stepper *self, Result *result, npy_intp row, npy_intp n,
                  const npy_intp *dims)
{
    if (result->stack && row < PyArray_DIM(result->stack, 0))
        return 0;
    npy_intp rows = rows_wanted(result, n), lengths[MAX_DIMS + 1];
    lengths[0] = self->stops ? smaller(rows, larger(2 * row, FIRST_ROWS)) : rows;
    for (int d = 0; d < result->layout.ndim; d++)
        lengths[d + 1] = dims[d];
    Layout layout = {result->layout.descr, result->layout.ndim + 1};
    return stack_grow(&result->stack, &layout, lengths);
}

int stepper_collect(Stepper *self, Py_ssize_t k, npy_intp step, npy_intp n)
{
    Result *result = &self->results[k];
    npy_intp row = stack_row(self, result, step, n);
    if (row < 0)
        return 0;
    if (conform_cell(CELL(RESULTS, k), &result->layout, (int)k) < 0)
        return -1;
    PyArrayObject *value = (PyArrayObject *)cell_get(CELL(RESULTS, k));
    int ndim = result->layout.ndim;
    if (result->stack && !PyArray_CompareLists(PyArray_DIMS(result->stack) + 1, PyArray_DIMS(value), ndim))
        return stepper_refuse(self, "refuse_row", k, step, (PyObject *)result->stack);
    if (stack_reserve(self, result, row, n, PyArray_DIMS(value)) < 0)
        return -1;
    char *data = PyArray_BYTES(result->stack) + row * PyArray_STRIDE(result->stack, 0);
    if (PyArray_IS_C_CONTIGUOUS(value)) {
        memcpy(data, PyArray_DATA(value), PyArray_NBYTES(value));
        return 0;
    }
    View from, to;
    view_of(value, &from);
    to = from;
    to.data = data;
    memcpy(to.strides, PyArray_STRIDES(result->stack) + 1, ndim * sizeof(npy_intp));
    transfer_views(copier(PyArray_ITEMSIZE(value)), to, from);
    return 0;
}
