/* Finds the inputs of a call that it will overwrite although another input shares their memory. */
#include "inputs.h"

#include <stdlib.h>

static void measure(Span *span)
{
    PyArrayObject *array = (PyArrayObject *)cell_get(span->cell);
    span->low = span->high = 0;
    if (!PyArray_Check(array))
        return;
    uintptr_t low = (uintptr_t)PyArray_DATA(array), high = low + PyArray_ITEMSIZE(array);
    for (int d = 0; d < PyArray_NDIM(array); d++) {
        npy_intp reach = (PyArray_DIM(array, d) - 1) * PyArray_STRIDE(array, d);
        if (PyArray_DIM(array, d) == 0)
            return;
        *(reach < 0 ? &low : &high) += reach;
    }
    span->low = low;
    span->high = high;
}

static int by_start(const void *a, const void *b)
{
    uintptr_t first = ((const Span *)a)->low, second = ((const Span *)b)->low;
    return (first > second) - (first < second);
}

/* Most inputs lie where they did in the last call, so inserting the others is nearly free. */
static void sort(Span *spans, Py_ssize_t count)
{
    Py_ssize_t moves_left = 8 * count;
    for (Py_ssize_t i = 1; i < count && moves_left >= 0; i++) {
        Span span = spans[i];
        Py_ssize_t k = i;
        for (; k > 0 && spans[k - 1].low > span.low; k--, moves_left--)
            spans[k] = spans[k - 1];
        spans[k] = span;
    }
    if (moves_left < 0)
        qsort(spans, count, sizeof *spans, by_start);
}

static int replace_by_copy(Span *span)
{
    PyObject *value = Py_NewRef(cell_get(span->cell));
    Py_SETREF(value, PyArray_Check(value) ? PyArray_NewCopy((PyArrayObject *)value, NPY_CORDER)
                                          : Py_NewRef(value));
    if (value)
        cell_put(span->cell, value);
    return value ? 0 : -1;
}

static int may_be_shared(const Span *span, Py_ssize_t holders)
{
    PyObject *value = cell_get(span->cell);
    return PyArray_Check(value) &&
           (Py_REFCNT(value) > holders ||
            !PyArray_CHKFLAGS((PyArrayObject *)value, NPY_ARRAY_OWNDATA | NPY_ARRAY_WRITEABLE));
}

int separate_inputs(Span *spans, Py_ssize_t count, Py_ssize_t holders)
{
    int is_in_doubt = 0;
    for (Span *span = spans; span < spans + count; span++) {
        if (!span->is_overwritten || !may_be_shared(span, holders))
            continue;
        if (PyArray_ISWRITEABLE((PyArrayObject *)cell_get(span->cell)))
            is_in_doubt = 1;
        else if (replace_by_copy(span) < 0)
            return -1;
    }
    if (!is_in_doubt)
        return 0;
    for (Py_ssize_t i = 0; i < count; i++)
        measure(&spans[i]);
    sort(spans, count);
    /* Of the spans that stay, this one ends last. If it is overwritten, it meets no earlier one. */
    Span *last = spans;
    for (Span *span = spans + 1; span < spans + count; span++) {
        if (span->low >= last->high) {
            last = span;
        } else if (span->is_overwritten) {
            if (replace_by_copy(span) < 0)
                return -1;
        } else if (last->is_overwritten) {
            if (replace_by_copy(last) < 0)
                return -1;
            last = span;
        } else if (span->high > last->high) {
            last = span;
        }
    }
    return 0;
}
