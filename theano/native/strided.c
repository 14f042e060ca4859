/* Copying and adding between arrays of any strides. */
#include "runtime.h"

#define SHORT_ROW 8
#define BLOCK_ROWS 256

#define TRANSFER(name, type, combine)                                                             \
    static void name(char *to, npy_intp to_step, const char *from, npy_intp from_step, npy_intp n) \
    {                                                                                             \
        type *restrict target = (type *)to;                                                       \
        const type *restrict source = (const type *)from;                                         \
        if (to_step == sizeof(type) && from_step == sizeof(type))                                 \
            for (npy_intp i = 0; i < n; i++)                                                      \
                target[i] combine source[i];                                                      \
        else if (to_step == sizeof(type) && from_step == 0)                                       \
            for (npy_intp i = 0; i < n; i++)                                                      \
                target[i] combine source[0];                                                      \
        else                                                                                      \
            for (npy_intp i = 0; i < n; i++)                                                      \
                *(type *)(to + i * to_step) combine *(const type *)(from + i * from_step);        \
    }

/* complex64 has eight bytes and the alignment of four. */
typedef uint64_t __attribute__((aligned(4))) Bytes8;
typedef struct {
    uint64_t low, high;
} Bytes16;

TRANSFER(copy_1, uint8_t, =)
TRANSFER(copy_2, uint16_t, =)
TRANSFER(copy_4, uint32_t, =)
TRANSFER(copy_8, Bytes8, =)
TRANSFER(copy_16, Bytes16, =)
TRANSFER(add_bool, uint8_t, |=)
TRANSFER(add_8, uint8_t, +=)
TRANSFER(add_16, uint16_t, +=)
TRANSFER(add_32, uint32_t, +=)
TRANSFER(add_64, uint64_t, +=)
TRANSFER(add_float, float, +=)
TRANSFER(add_double, double, +=)
TRANSFER(add_complex_float, float _Complex, +=)
TRANSFER(add_complex_double, double _Complex, +=)

Transfer copier(npy_intp itemsize)
{
    static const Transfer by_log_size[] = {copy_1, copy_2, copy_4, copy_8, copy_16};
    return by_log_size[__builtin_ctz((unsigned)itemsize)];
}

Transfer adder(int typenum)
{
    switch (typenum) {
    case NPY_BOOL: return add_bool;
    case NPY_INT8: case NPY_UINT8: return add_8;
    case NPY_INT16: case NPY_UINT16: return add_16;
    case NPY_INT32: case NPY_UINT32: return add_32;
    case NPY_INT64: case NPY_UINT64: return add_64;
    case NPY_FLOAT32: return add_float;
    case NPY_FLOAT64: return add_double;
    case NPY_COMPLEX64: return add_complex_float;
    case NPY_COMPLEX128: return add_complex_double;
    default: return NULL;
    }
}

void view_of(PyArrayObject *array, View *view)
{
    view->data = PyArray_BYTES(array);
    view->ndim = PyArray_NDIM(array);
    for (int d = 0; d < view->ndim; d++) {
        view->dims[d] = PyArray_DIM(array, d);
        view->strides[d] = PyArray_STRIDE(array, d);
    }
}

npy_intp view_size(const View *view)
{
    npy_intp size = 1;
    for (int d = 0; d < view->ndim; d++)
        size *= view->dims[d];
    return size;
}

int view_broadcast(View *view, const View *target, const char *what)
{
    int shift = target->ndim - view->ndim, fits = shift >= 0;
    for (int d = 0; fits && d < view->ndim; d++)
        fits = view->dims[d] == 1 || view->dims[d] == target->dims[d + shift];
    if (!fits) {
        PyObject *given = PyArray_IntTupleFromIntp(view->ndim, view->dims);
        PyObject *wanted = PyArray_IntTupleFromIntp(target->ndim, target->dims);
        if (given && wanted)
            PyErr_Format(PyExc_ValueError, "could not broadcast %s from shape %S into shape %S",
                         what, given, wanted);
        Py_XDECREF(given);
        Py_XDECREF(wanted);
        return -1;
    }
    for (int d = target->ndim - 1; d >= 0; d--) {
        view->strides[d] = d < shift || view->dims[d - shift] == 1 ? 0 : view->strides[d - shift];
        view->dims[d] = target->dims[d];
    }
    view->ndim = target->ndim;
    return 0;
}

PyObject *view_to_array(const View *view, PyArrayObject *base)
{
    Py_INCREF(PyArray_DESCR(base));
    PyObject *array =
        PyArray_NewFromDescr(&PyArray_Type, PyArray_DESCR(base), view->ndim, view->dims,
                             view->strides, view->data, PyArray_ISWRITEABLE(base) ? NPY_ARRAY_WRITEABLE : 0, NULL);
    if (array && PyArray_SetBaseObject((PyArrayObject *)array, Py_NewRef((PyObject *)base)) < 0)
        Py_CLEAR(array);
    return array;
}

void views_simplify(View *a, View *b)
{
    int kept = 0;
    for (int d = 0; d < a->ndim; d++) {
        npy_intp n = a->dims[d];
        if (n == 1)
            continue;
        if (kept && a->strides[kept - 1] == n * a->strides[d] &&
            b->strides[kept - 1] == n * b->strides[d])
            n *= a->dims[--kept];
        a->dims[kept] = b->dims[kept] = n;
        a->strides[kept] = a->strides[d];
        b->strides[kept++] = b->strides[d];
    }
    if (!kept) {
        a->dims[0] = b->dims[0] = kept = 1;
        a->strides[0] = b->strides[0] = 0;
    }
    a->ndim = b->ndim = kept;
}

void transfer_simplified(Transfer transfer, const View *to, char *to_data, const View *from,
                         const char *from_data)
{
    int last = to->ndim - 1;
    npy_intp index[MAX_DIMS];
    for (int d = 0; d < last; d++)
        index[d] = 0;
    do
        transfer(to_data + offset_at(index, to->strides, last), to->strides[last],
                 from_data + offset_at(index, from->strides, last), from->strides[last],
                 to->dims[last]);
    while (next_index(index, to->dims, last) >= 0);
}

static void swap_last_axes(View *view)
{
    int last = view->ndim - 1;
    npy_intp length = view->dims[last], stride = view->strides[last];
    view->dims[last] = view->dims[last - 1];
    view->strides[last] = view->strides[last - 1];
    view->dims[last - 1] = length;
    view->strides[last - 1] = stride;
}

void transfer_views(Transfer transfer, View to, View from)
{
    if (view_size(&to) == 0)
        return;
    views_simplify(&to, &from);
    int last = to.ndim - 1;
    if (last == 0 || to.dims[last] > SHORT_ROW || to.dims[last - 1] <= 2 * SHORT_ROW) {
        transfer_simplified(transfer, &to, to.data, &from, from.data);
        return;
    }
    /* A call for each short row would cost more than the row. Go down the columns, in blocks of
     * rows that stay in the cache. */
    swap_last_axes(&to);
    swap_last_axes(&from);
    for (npy_intp done = 0, rows = to.dims[last]; done < rows; done += BLOCK_ROWS) {
        to.dims[last] = smaller(BLOCK_ROWS, rows - done);
        transfer_simplified(transfer, &to, to.data + done * to.strides[last], &from,
                            from.data + done * from.strides[last]);
    }
}

void copy_array(PyArrayObject *to, PyArrayObject *from)
{
    if (to == from)
        return;
    if (PyArray_IS_C_CONTIGUOUS(to) && PyArray_IS_C_CONTIGUOUS(from)) {
        memcpy(PyArray_DATA(to), PyArray_DATA(from), PyArray_NBYTES(to));
        return;
    }
    View target, source;
    view_of(to, &target);
    view_of(from, &source);
    transfer_views(copier(PyArray_ITEMSIZE(to)), target, source);
}

npy_intp read_integer(PyArrayObject *array, npy_intp position)
{
    const char *at = PyArray_BYTES(array) + (position ? position * PyArray_STRIDE(array, 0) : 0);
    int is_signed = PyArray_ISSIGNED(array);
    switch (PyArray_ITEMSIZE(array)) {
    case 1: return is_signed ? *(int8_t *)at : *(uint8_t *)at;
    case 2: return is_signed ? *(int16_t *)at : *(uint16_t *)at;
    case 4: return is_signed ? (npy_intp) * (int32_t *)at : (npy_intp) * (uint32_t *)at;
    default: return is_signed || *(int64_t *)at >= 0 ? *(int64_t *)at : NPY_MAX_INTP;
    }
}
