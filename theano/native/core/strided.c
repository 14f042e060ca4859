/* Copying and adding between arrays of any strides. */
#include "runtime.h"

#include "core/fused.h"
#include "tuning.h"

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
        else if (to_step == sizeof(type) && from_step == -to_step)                                \
            for (npy_intp i = 0; i < n; i++)                                                      \
                target[i] combine source[-i];                                                     \
        else if (from_step == sizeof(type) && to_step == -from_step)                              \
            for (npy_intp i = 0; i < n; i++)                                                      \
                target[-i] combine source[i];                                                     \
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
TRANSFER(copy_16, Bytes16, =)
TRANSFER(add_bool, uint8_t, |=)
TRANSFER(add_8, uint8_t, +=)
TRANSFER(add_16, uint16_t, +=)
TRANSFER(add_32, uint32_t, +=)
TRANSFER(add_64, uint64_t, +=)
TRANSFER(add_complex_float, float _Complex, +=)
TRANSFER(add_complex_double, double _Complex, +=)

/* The commonest also have a version with wider vectors. */
#define TWO_TRANSFERS(name, type, combine) \
    TRANSFER(name, type, combine) WITH_FMA TRANSFER(wide_##name, type, combine)
#define BEST(name) (has_fma() ? wide_##name : name)
TWO_TRANSFERS(copy_4, uint32_t, =)
TWO_TRANSFERS(copy_8, Bytes8, =)
TWO_TRANSFERS(add_float, float, +=)
TWO_TRANSFERS(add_double, double, +=)

Transfer copier(npy_intp itemsize)
{
    const Transfer by_log_size[] = {copy_1, copy_2, BEST(copy_4), BEST(copy_8), copy_16};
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
    case NPY_FLOAT32: return BEST(add_float);
    case NPY_FLOAT64: return BEST(add_double);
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

static void swap_axes(View *view, int a, int b)
{
    npy_intp length = view->dims[a], stride = view->strides[a];
    view->dims[a] = view->dims[b];
    view->strides[a] = view->strides[b];
    view->dims[b] = length;
    view->strides[b] = stride;
}

/* Squares are turned in registers, and each line of `from` is used up before it is left. */
#define TRANSPOSE(name, type)                                                                     \
    static void name(char *to, npy_intp down, const char *from, npy_intp right, npy_intp rows,    \
                     npy_intp columns)                                                            \
    {                                                                                             \
        enum { SIDE = 16 / sizeof(type) };                                                        \
        typedef type Vector __attribute__((vector_size(16), aligned(4)));                         \
        for (npy_intp c = 0; c < columns; c += SIDE) {                                            \
            const char *source = from + smaller(c, columns - SIDE) * right;                       \
            char *target = to + smaller(c, columns - SIDE) * sizeof(type);                        \
            for (npy_intp byte = 0; byte < rows * (npy_intp)sizeof(type); byte += 64)             \
                for (int i = 0; i < SIDE; i++)                                                    \
                    __builtin_prefetch(source + (TRANSPOSE_COLUMNS_AHEAD + i) * right + byte);    \
            for (npy_intp row = 0; row < rows; row += SIDE) {                                     \
                npy_intp r = smaller(row, rows - SIDE);                                           \
                Vector v[SIDE];                                                                   \
                for (int i = 0; i < SIDE; i++)                                                    \
                    v[i] = *(const Vector *)(source + i * right + r * sizeof(type));              \
                turn_##type(v);                                                                   \
                for (int i = 0; i < SIDE; i++)                                                    \
                    *(Vector *)(target + (r + i) * down) = v[i];                                  \
            }                                                                                     \
        }                                                                                         \
    }
#define turn_uint64_t(v)                                                                          \
    Vector first = {v[0][0], v[1][0]}, second = {v[0][1], v[1][1]};                               \
    v[0] = first, v[1] = second
#define turn_uint32_t(v)                                                                          \
    for (int round = 0; round < 2; round++) {                                                     \
        Vector a = v[0], b = v[1], c = v[2], d = v[3];                                            \
        v[0] = (Vector){a[0], c[0], a[1], c[1]}, v[1] = (Vector){a[2], c[2], a[3], c[3]};         \
        v[2] = (Vector){b[0], d[0], b[1], d[1]}, v[3] = (Vector){b[2], d[2], b[3], d[3]};         \
    }
TRANSPOSE(transpose_4, uint32_t)
TRANSPOSE(transpose_8, uint64_t)

/* Copies a matrix whose columns are contiguous to one whose rows are, or returns 0. */
static int copy_transposed(npy_intp itemsize, char *to, npy_intp down, const char *from,
                           npy_intp right, npy_intp rows, npy_intp columns)
{
    if ((itemsize != 4 && itemsize != 8) || rows < 4 || columns < 4)
        return 0;
    for (npy_intp row = 0, band; row < rows; row += band) {
        band = rows - row < 2 * TRANSPOSE_BAND_BYTES / itemsize ? rows - row
                                                                : TRANSPOSE_BAND_BYTES / itemsize;
        (itemsize == 4 ? transpose_4 : transpose_8)(to + row * down, down, from + row * itemsize,
                                                    right, band, columns);
    }
    return 1;
}

/* Copies simplified views that are contiguous along different axes, or returns 0. */
static int copy_across(npy_intp itemsize, View to, View from)
{
    int last = to.ndim - 1, along = last - 1;
    while (along >= 0 && from.strides[along] != itemsize)
        along--;
    if (along < 0 || to.strides[last] != itemsize || from.strides[last] == 0)
        return 0;
    swap_axes(&to, along, last - 1);
    swap_axes(&from, along, last - 1);
    npy_intp index[MAX_DIMS] = {0};
    do
        if (!copy_transposed(itemsize, to.data + offset_at(index, to.strides, last - 1),
                             to.strides[last - 1],
                             from.data + offset_at(index, from.strides, last - 1),
                             from.strides[last], to.dims[last - 1], to.dims[last]))
            return 0;
    while (next_index(index, to.dims, last - 1) >= 0);
    return 1;
}

/* Each row is moved in pieces of a fixed size, of which the last overlaps the one before. */
#define COPY_ROWS(size)                                                                           \
    for (npy_intp row = 0; row < rows; row++, to += to_step, from += from_step) {                 \
        for (npy_intp done = 0; done < bytes - size; done += size) {                              \
            memcpy(to + done, from + done, size);                                                 \
            __asm__(""); /* or the loop would become the call that it is to spare */              \
        }                                                                                         \
        memcpy(to + bytes - size, from + bytes - size, size);                                     \
    }

static void copy_rows(char *to, npy_intp to_step, const char *from, npy_intp from_step,
                      npy_intp rows, npy_intp bytes)
{
    if (bytes >= 16)
        COPY_ROWS(16)
    else
        COPY_ROWS(8)
}

/* Copies simplified views whose rows are contiguous and short, or returns 0. */
static int copy_short_rows(Transfer transfer, const View *to, const View *from)
{
    int last = to->ndim - 1;
    npy_intp itemsize = to->strides[last], bytes = itemsize * to->dims[last], index[MAX_DIMS] = {0};
    int is_copy = (itemsize == 4 || itemsize == 8) && transfer == copier(itemsize);
    if (!is_copy || last == 0 || from->strides[last] != itemsize || bytes > COPY_ROW_BYTES)
        return 0;
    do
        copy_rows(to->data + offset_at(index, to->strides, last - 1), to->strides[last - 1],
                  from->data + offset_at(index, from->strides, last - 1), from->strides[last - 1],
                  to->dims[last - 1], bytes);
    while (next_index(index, to->dims, last - 1) >= 0);
    return 1;
}

void transfer_views(Transfer transfer, View to, View from)
{
    if (view_size(&to) == 0)
        return;
    views_simplify(&to, &from);
    int last = to.ndim - 1;
    if (copy_short_rows(transfer, &to, &from))
        return;
    npy_intp itemsize = transfer == copier(4) ? 4 : transfer == copier(8) ? 8 : 0;
    if (itemsize && copy_across(itemsize, to, from))
        return;
    /* A call for each short row would cost more than the row. Go along the axis that gives the
     * longest runs, in blocks that stay in the cache. */
    int along = last;
    npy_intp run = 2 * to.dims[last], after = to.dims[last];
    for (int d = last - 1; d >= 0 && to.dims[last] <= COPY_SHORT_ROW; after *= to.dims[d--])
        if (smaller(to.dims[d], COPY_BLOCK_ITEMS / after) > run) {
            run = smaller(to.dims[d], COPY_BLOCK_ITEMS / after);
            along = d;
        }
    if (along == last) {
        transfer_simplified(transfer, &to, to.data, &from, from.data);
        return;
    }
    swap_axes(&to, along, last);
    swap_axes(&from, along, last);
    for (npy_intp done = 0, length = to.dims[last]; done < length; done += run) {
        to.dims[last] = smaller(run, length - done);
        transfer_simplified(transfer, &to, to.data + done * to.strides[last], &from,
                            from.data + done * from.strides[last]);
    }
}

void copy_to_tile(npy_intp itemsize, char *tile, char *from, npy_intp down, npy_intp right,
                  npy_intp rows, npy_intp columns)
{
    View target, source;
    target.data = tile, source.data = from;
    target.ndim = source.ndim = 2;
    target.dims[0] = source.dims[0] = rows, target.dims[1] = source.dims[1] = columns;
    target.strides[0] = columns * itemsize, target.strides[1] = itemsize;
    source.strides[0] = down, source.strides[1] = right;
    transfer_views(copier(itemsize), target, source);
}

typedef struct {
    Transfer transfer;
    View to, from;
    int axis, pieces;
} Shared;

static void transfer_piece(void *context, npy_intp piece, int thread)
{
    const Shared *whole = context;
    View to = whole->to, from = whole->from;
    int axis = whole->axis;
    npy_intp begin = to.dims[axis] * piece / whole->pieces;
    from.dims[axis] = to.dims[axis] = to.dims[axis] * (piece + 1) / whole->pieces - begin;
    to.data += begin * to.strides[axis];
    from.data += begin * from.strides[axis];
    transfer_views(whole->transfer, to, from);
}

void transfer_in_parallel(Transfer transfer, View to, View from, int threads)
{
    threads = (int)smaller(threads, view_size(&to) / ITEMS_PER_THREAD);
    if (threads < 2) {
        transfer_views(transfer, to, from);
        return;
    }
    views_simplify(&to, &from);
    Shared whole = {transfer, to, from, 0, threads};
    while (whole.axis < to.ndim - 1 && to.dims[whole.axis] < 4 * threads)
        whole.axis++;
    pool_run(transfer_piece, &whole, threads, threads);
}

void copy_in_parallel(PyArrayObject *to, PyArrayObject *from, int threads)
{
    if (to == from)
        return;
    int is_serial = threads < 2 || PyArray_SIZE(to) < 2 * ITEMS_PER_THREAD;
    if (is_serial && PyArray_IS_C_CONTIGUOUS(to) && PyArray_IS_C_CONTIGUOUS(from)) {
        memcpy(PyArray_DATA(to), PyArray_DATA(from), PyArray_NBYTES(to));
        return;
    }
    View target, source;
    view_of(to, &target);
    view_of(from, &source);
    transfer_in_parallel(copier(PyArray_ITEMSIZE(to)), target, source, threads);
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
