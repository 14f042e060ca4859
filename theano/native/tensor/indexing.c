/* Reading and writing x[index], for any mix of integers, slices, new axes and integer arrays. */
#include "core/params.h"
#include "tuning.h"

enum { POSITION, SLICE, NEW_AXIS, ARRAY }; /* what an entry of the index is */
static const char *const entry_names[] = {
    [POSITION] = "integer", [SLICE] = "slice", [NEW_AXIS] = "new_axis", [ARRAY] = "array"};
enum { START, STOP, STEP, NUMBERS }; /* the numbers of an entry; an integer is held in the first */
enum { OMITTED, CONSTANT, NEXT_INPUT }; /* where a number comes from */
static const char *const source_names[] = {
    [OMITTED] = "omitted", [CONSTANT] = "constant", [NEXT_INPUT] = "input"};

PARAMS(IndexParams,
       FLAG(sets)        /* a write replaces the values instead of adding to them */
       INTEGER(position) /* how many axes of the result precede those of the arrays */
       INTEGER(count) CHOICES(entries, p->count, entry_names)
       CHOICES(sources, p->count * NUMBERS, source_names) INTEGERS(constants, p->count * NUMBERS))

/* The items selected: each of `offsets`, added to each item of `base`. */
typedef struct {
    View base;
    int position, array_ndim, is_large;
    npy_intp count, *offsets;
    View other; /* what is read into or written from, in the shape of the result */
    Transfer transfer;
} Selection;

typedef struct {
    PyArrayObject *array;
    int axis;
    npy_intp length, stride;
} IndexArray;

/* Returns the number `at` this place in the lists of the parameters. */
static npy_intp read_number(Thunk *thunk, int at, int *next, npy_intp fallback)
{
    const IndexParams *params = thunk->params;
    if (params->sources[at] == NEXT_INPUT)
        return read_integer(thunk->in[(*next)++].array, 0);
    return params->sources[at] == CONSTANT ? params->constants[at] : fallback;
}

static int out_of_bounds(npy_intp index, int axis, npy_intp length)
{
    PyErr_Format(PyExc_IndexError, "index %zd is out of bounds for axis %d with size %zd", index,
                 axis, length);
    return -1;
}

static void add_axis(View *view, npy_intp length, npy_intp stride)
{
    view->dims[view->ndim] = length;
    view->strides[view->ndim++] = stride;
}

static int apply_slice(Thunk *thunk, int at, int *next, npy_intp length, npy_intp stride,
                       View *view)
{
    const IndexParams *params = thunk->params;
    Py_ssize_t start = read_number(thunk, at + START, next, 0);
    Py_ssize_t stop = read_number(thunk, at + STOP, next, 0);
    Py_ssize_t step = larger(read_number(thunk, at + STEP, next, 1), -NPY_MAX_INTP);
    if (step == 0) {
        PyErr_SetString(PyExc_ValueError, "slice step cannot be zero");
        return -1;
    }
    if (params->sources[at + START] == OMITTED)
        start = step > 0 ? 0 : NPY_MAX_INTP;
    if (params->sources[at + STOP] == OMITTED)
        stop = step > 0 ? NPY_MAX_INTP : NPY_MIN_INTP;
    npy_intp n = PySlice_AdjustIndices(length, &start, &stop, step);
    view->data += n ? start * stride : 0;
    add_axis(view, n, n > 1 ? step * stride : stride);
    return 0;
}

/* Applies all but the arrays, which it lists. The index inputs start at `next`. */
static int apply_basic(Thunk *thunk, PyArrayObject *x, int next, View *view, IndexArray *arrays)
{
    const IndexParams *params = thunk->params;
    int axis = 0, count = 0;
    view->data = PyArray_BYTES(x);
    view->ndim = 0;
    for (int k = 0; k < params->count; k++) {
        if (params->entries[k] == NEW_AXIS) {
            add_axis(view, 1, PyArray_ITEMSIZE(x));
            continue;
        }
        npy_intp length = PyArray_DIM(x, axis), stride = PyArray_STRIDE(x, axis);
        if (params->entries[k] == ARRAY) {
            arrays[count++] = (IndexArray){thunk->in[next++].array, axis, length, stride};
        } else if (params->entries[k] == POSITION) {
            npy_intp index = read_number(thunk, k * NUMBERS + START, &next, 0);
            if (index < -length || index >= length)
                return out_of_bounds(index, axis, length);
            view->data += (index < 0 ? index + length : index) * stride;
        } else if (apply_slice(thunk, k * NUMBERS, &next, length, stride, view) < 0) {
            return -1;
        }
        axis++;
    }
    for (; axis < PyArray_NDIM(x); axis++)
        add_axis(view, PyArray_DIM(x, axis), PyArray_STRIDE(x, axis));
    return count;
}

static int broadcast_arrays(const IndexArray *arrays, int count, View *shape)
{
    shape->ndim = 0;
    for (int k = 0; k < count; k++)
        shape->ndim = (int)larger(shape->ndim, PyArray_NDIM(arrays[k].array));
    for (int d = 0; d < shape->ndim; d++) {
        shape->dims[d] = 1;
        for (int k = 0; k < count; k++) {
            int axis = d - shape->ndim + PyArray_NDIM(arrays[k].array);
            npy_intp n = axis < 0 ? 1 : PyArray_DIM(arrays[k].array, axis);
            if (n != 1 && shape->dims[d] != 1 && n != shape->dims[d]) {
                PyErr_Format(PyExc_IndexError,
                             "shape mismatch: index arrays of lengths %zd and %zd cannot be "
                             "broadcast together", shape->dims[d], n);
                return -1;
            }
            shape->dims[d] = n == 1 ? shape->dims[d] : n;
        }
    }
    return 0;
}

/* The usual case, in vectors: gives the offsets of `n` adjacent indices, unless one is negative or
 * out of bounds. */
static int set_plain_offsets(const IndexArray *index, const npy_uintp *given, npy_intp n,
                             npy_intp *restrict offsets)
{
    npy_uintp last = index->length - 1, stride = index->stride, signs = 0;
    /* Not every processor can multiply vectors of such integers. */
    if (index->length == 0 || __builtin_popcountll(stride) != 1)
        return 0;
    npy_uintp shift = __builtin_ctzll(stride);
    _Pragma("GCC unroll 4") for (npy_intp i = 0; i < n; i++) {
        npy_uintp value = given[i];
        signs |= value | (last - value);
        offsets[i] = value << shift;
    }
    return (npy_intp)signs >= 0;
}

/* Adds to each offset what one array contributes, checking its bounds. */
static int add_offsets(const IndexArray *index, const View *shape, npy_intp *restrict offsets)
{
    int is_unsigned = PyArray_ISUNSIGNED(index->array);
    PyArrayObject *wide = (PyArrayObject *)(PyArray_ITEMSIZE(index->array) == sizeof(npy_intp)
                                                ? Py_NewRef((PyObject *)index->array)
                                                : PyArray_Cast(index->array, NPY_INTP));
    if (!wide)
        return -1;
    View view;
    view_of(wide, &view);
    view_broadcast(&view, shape, "an index");
    int last = view.ndim - 1, status = 0;
    npy_intp at[MAX_DIMS], length = index->length, stride = index->stride;
    npy_intp n = view.dims[last], step = view.strides[last], wrap = is_unsigned ? 0 : length;
    memset(at, 0, view.ndim * sizeof *at);
    do {
        const char *row = view.data + offset_at(at, view.strides, last);
        _Pragma("GCC unroll 4") for (npy_intp i = 0; i < n; i++) {
            npy_intp given = *(const npy_intp *)(row + i * step);
            npy_intp value = given;
            if (__builtin_expect((npy_uintp)value >= (npy_uintp)length, 0) &&
                (given >= 0 || (value += wrap) < 0)) {
                status = out_of_bounds(given, index->axis, length);
                break;
            }
            offsets[i] += value * stride;
        }
        offsets += n;
    } while (status == 0 && next_index(at, view.dims, last) >= 0);
    Py_DECREF(wide);
    return status;
}

/* Fills `selection`, and gives `result` the shape of x[index]. */
static int select_items(Thunk *thunk, PyArrayObject *x, int first_index, View *result)
{
    const IndexParams *params = thunk->params;
    Selection *selection = thunk->state;
    IndexArray arrays[MAX_DIMS];
    View shape;
    int count = apply_basic(thunk, x, first_index, &selection->base, arrays);
    if (count < 0 || broadcast_arrays(arrays, count, &shape) < 0)
        return -1;
    selection->count = PyArray_OverflowMultiplyList(shape.dims, shape.ndim);
    if (selection->count < 0 || selection->count > NPY_MAX_INTP / 16) {
        PyErr_NoMemory();
        return -1;
    }
    size_t bytes = selection->count * sizeof(npy_intp);
    if (!(selection->offsets = (npy_intp *)thunk_scratch(thunk, bytes)))
        return -1;
    int done = count && PyArray_ITEMSIZE(arrays->array) == sizeof(npy_intp) &&
               PyArray_IS_C_CONTIGUOUS(arrays->array) &&
               PyArray_SIZE(arrays->array) == selection->count &&
               set_plain_offsets(arrays, PyArray_DATA(arrays->array), selection->count,
                                 selection->offsets);
    if (!done)
        memset(selection->offsets, 0, bytes);
    for (int k = done; k < count && selection->count; k++)
        if (add_offsets(&arrays[k], &shape, selection->offsets) < 0)
            return -1;
    selection->position = (int)params->position;
    selection->array_ndim = shape.ndim;
    selection->is_large = PyArray_NBYTES(x) > CACHED_BYTES;
    result->ndim = 0;
    for (int d = 0; d <= selection->base.ndim; d++) {
        for (int k = 0; d == selection->position && k < shape.ndim; k++)
            add_axis(result, shape.dims[k], 0);
        if (d < selection->base.ndim)
            add_axis(result, selection->base.dims[d], 0);
    }
    return 0;
}

static void trailing_axes(const View *view, int first, View *tail)
{
    tail->ndim = 0;
    for (int d = first; d < view->ndim; d++)
        add_axis(tail, view->dims[d], view->strides[d]);
}

/* Single items to move: those at x + offsets[i] for i below n, to or from those at values + i * step.
 * The same is done on so many `lines`, which have no item in common. */
typedef struct {
    char *x, *values;
    const npy_intp *offsets;
    npy_intp n, step, lines, x_down, values_down, pieces;
} Items;

#define MOVE_ITEMS(name, type, statement)                                                         \
    static void name(void *context, npy_intp piece, int thread)                                   \
    {                                                                                             \
        const Items s = *(const Items *)context;                                                  \
        npy_intp line = s.lines * piece / s.pieces, end = s.lines * (piece + 1) / s.pieces;       \
        for (; s.n <= COPY_SHORT_ROW && line + INDEX_LINES_AT_ONCE <= end; line += INDEX_LINES_AT_ONCE) \
            for (npy_intp i = 0; i < s.n; i++) {                                                  \
                char *x = s.x + line * s.x_down + s.offsets[i];                                   \
                char *values = s.values + line * s.values_down + i * s.step;                      \
                _Pragma("GCC unroll 8") for (int k = 0; k < INDEX_LINES_AT_ONCE; k++) {           \
                    type *item = (type *)(x + k * s.x_down);                                      \
                    type *value = (type *)(values + k * s.values_down);                           \
                    statement;                                                                    \
                }                                                                                 \
            }                                                                                     \
        for (; line < end; line++) {                                                              \
            char *x = s.x + line * s.x_down, *values = s.values + line * s.values_down;           \
            _Pragma("GCC unroll 4") for (npy_intp i = 0; i < s.n; i++) {                          \
                type *item = (type *)(x + s.offsets[i]), *value = (type *)(values + i * s.step);  \
                statement;                                                                        \
            }                                                                                     \
        }                                                                                         \
    }
typedef uint64_t __attribute__((aligned(4))) Bytes8;
MOVE_ITEMS(read_4, uint32_t, *value = *item)
MOVE_ITEMS(read_8, Bytes8, *value = *item)
MOVE_ITEMS(write_4, uint32_t, *item = *value)
MOVE_ITEMS(write_8, Bytes8, *item = *value)
MOVE_ITEMS(add_floats, float, *item += *value)
MOVE_ITEMS(add_doubles, double, *item += *value)

/* Only these dtypes have one: in them, a call for each item would be felt. */
static Task mover_of_items(Transfer transfer, int writes)
{
    return transfer == copier(4)            ? writes ? write_4 : read_4
           : transfer == copier(8)          ? writes ? write_8 : read_8
           : transfer == adder(NPY_FLOAT32) ? add_floats
           : transfer == adder(NPY_FLOAT64) ? add_doubles
                                            : NULL;
}

/* Rows to move: those at x + offsets[i] for i below n, to or from those at values + i * step. */
typedef struct {
    Transfer transfer;
    int writes, pieces, is_large;
    View x_row, other_row;
    char *x, *values;
    const npy_intp *offsets;
    npy_intp n, step, low, high; /* all offsets are from `low` up to `high` */
} Rows;

static void move_row(const Rows *rows, npy_intp i)
{
    const View *to = rows->writes ? &rows->x_row : &rows->other_row;
    const View *from = rows->writes ? &rows->other_row : &rows->x_row;
    char *x = rows->x + rows->offsets[i], *values = rows->values + i * rows->step;
    char *target = rows->writes ? x : values, *source = rows->writes ? values : x;
    if (to->ndim == 1)
        rows->transfer(target, to->strides[0], source, from->strides[0], to->dims[0]);
    else
        transfer_simplified(rows->transfer, to, target, from, source);
}

static void move_one(Rows *rows, int threads)
{
    View *x = &rows->x_row, *other = &rows->other_row;
    x->data = rows->x + rows->offsets[0];
    other->data = rows->values;
    transfer_in_parallel(rows->transfer, rows->writes ? *x : *other, rows->writes ? *other : *x,
                         threads);
}

/* Readers share the indices. Writers share the targets, so each target is written in order. */
static void move_rows(void *context, npy_intp piece, int thread)
{
    const Rows *rows = context;
    npy_intp begin = 0, end = rows->n, share = (rows->high - rows->low) / rows->pieces + 1;
    npy_uintp owned = rows->writes && rows->pieces > 1 ? (npy_uintp)share : NPY_MAX_UINTP;
    npy_intp low = rows->writes && rows->pieces > 1 ? rows->low + piece * share : NPY_MIN_INTP;
    if (!rows->writes) {
        begin = rows->n * piece / rows->pieces;
        end = rows->n * (piece + 1) / rows->pieces;
    }
    /* Rows of a large table are far apart, where the processor cannot foresee them. */
    npy_intp fetched = rows->x_row.dims[0] * rows->x_row.strides[0], mine[INDEX_ROWS_AT_ONCE];
    fetched = rows->is_large ? smaller(fetched, INDEX_FETCHED_LINES * CACHE_LINE) : 0;
    while (begin < end) {
        npy_intp count = 0;
        for (; begin < end && count < INDEX_ROWS_AT_ONCE; begin++) {
            mine[count] = begin;
            count += (npy_uintp)rows->offsets[begin] - (npy_uintp)low < owned;
        }
        for (npy_intp k = 0; k < count; k++) {
            for (npy_intp byte = 0; k + INDEX_ROWS_AHEAD < count && byte < fetched;
                 byte += CACHE_LINE)
                __builtin_prefetch(rows->x + rows->offsets[mine[k + INDEX_ROWS_AHEAD]] + byte);
            move_row(rows, mine[k]);
        }
    }
}

/* Reads the selection into `other`, or writes `other` to it, in the order of the indices. */
static void move_selection(const Selection *selection, int writes, int threads)
{
    const View *other = &selection->other;
    if (view_size(other) == 0)
        return;
    int leading = selection->position, indexed = leading + selection->array_ndim;
    int outer = selection->array_ndim ? indexed - 1 : indexed;
    npy_intp n = outer < indexed ? other->dims[outer] : 1;
    npy_intp step = outer < indexed ? other->strides[outer] : 0, at[MAX_DIMS], done = 0;
    /* Axes of the arrays that `other` walks as one make one list. */
    while (outer > leading && (n == 1 || other->strides[outer - 1] == n * step)) {
        outer--;
        step = n == 1 ? other->strides[outer] : step;
        n *= other->dims[outer];
    }
    Rows rows;
    rows.transfer = selection->transfer, rows.writes = writes, rows.n = n, rows.step = step;
    rows.is_large = selection->is_large;
    trailing_axes(&selection->base, leading, &rows.x_row);
    trailing_axes(other, indexed, &rows.other_row);
    views_simplify(&rows.x_row, &rows.other_row);
    npy_intp width = view_size(&rows.x_row);
    rows.pieces = (int)larger(1, smaller(smaller(threads, n), n * width / ITEMS_PER_THREAD));
    Task move_items = width == 1 ? mover_of_items(rows.transfer, writes) : NULL;
    Items items = {.n = n, .step = step, .lines = 1, .pieces = 1};
    if (move_items && leading && outer == leading) { /* it takes over the last loop */
        items.lines = other->dims[--outer];
        items.x_down = selection->base.strides[--leading];
        items.values_down = other->strides[outer];
        items.pieces = smaller(smaller(threads, items.lines), 1 + items.lines * n / ITEMS_PER_THREAD);
    }
    memset(at, 0, outer * sizeof *at);
    do {
        rows.x = selection->base.data + offset_at(at, selection->base.strides, leading);
        rows.values = other->data + offset_at(at, other->strides, outer);
        rows.offsets = selection->offsets + done;
        done = done + n < selection->count ? done + n : 0;
        if (move_items) {
            items.x = rows.x, items.values = rows.values, items.offsets = rows.offsets;
            pool_run(move_items, &items, items.pieces, (int)items.pieces);
            continue;
        }
        rows.low = rows.high = rows.offsets[0];
        for (npy_intp i = 1; writes && rows.pieces > 1 && i < n; i++) {
            rows.low = smaller(rows.low, rows.offsets[i]);
            rows.high = larger(rows.high, rows.offsets[i]);
        }
        if (n == 1 && width >= 2 * ITEMS_PER_THREAD)
            move_one(&rows, threads);
        else
            pool_run(move_rows, &rows, rows.pieces, threads);
    } while (next_index(at, other->dims, outer) >= 0);
}

static int subtensor_prepare(Thunk *thunk)
{
    View view;
    if (apply_basic(thunk, thunk->in[0].array, 1, &view, NULL) < 0)
        return -1;
    return thunk_set(thunk, 0, view_to_array(&view, thunk->in[0].array));
}

static int gather_prepare(Thunk *thunk)
{
    Selection *selection = thunk->state;
    View result;
    if (select_items(thunk, thunk->in[0].array, 1, &result) < 0 ||
        !thunk_allocate(thunk, 0, result.dims))
        return -1;
    view_of(thunk->out[0].array, &selection->other);
    selection->transfer = copier(PyArray_ITEMSIZE(thunk->out[0].array));
    thunk->work = view_size(&result);
    return 0;
}

static int gather_execute(Thunk *thunk)
{
    move_selection(thunk->state, 0, thunk->threads);
    return DONE;
}

/* The inputs are x, the values and the indices. */
static int scatter_prepare(Thunk *thunk)
{
    const IndexParams *params = thunk->params;
    Selection *selection = thunk->state;
    PyArrayObject *x = thunk->in[0].array, *out = x;
    View result;
    if (thunk->out[0].overwrites == 0 && PyArray_ISFARRAY(x))
        thunk_set(thunk, 0, Py_NewRef((PyObject *)x));
    else if (!(out = thunk_allocate(thunk, 0, PyArray_DIMS(x))))
        return -1;
    view_of(thunk->in[1].array, &selection->other);
    if (select_items(thunk, out, 2, &result) < 0 ||
        view_broadcast(&selection->other, &result, "the new values") < 0)
        return -1;
    selection->transfer = params->sets ? copier(PyArray_ITEMSIZE(out))
                                       : adder(thunk->out[0].layout.descr->type_num);
    thunk->work = view_size(&result) + (out == x ? 0 : PyArray_SIZE(x));
    return 0;
}

static int scatter_execute(Thunk *thunk)
{
    copy_in_parallel(thunk->out[0].array, thunk->in[0].array, thunk->threads);
    move_selection(thunk->state, 1, thunk->threads);
    return DONE;
}

static const Kind indexing_kinds[] = {
    {"subtensor", 0, subtensor_prepare, NULL, bind_IndexParams},
    {"gather", sizeof(Selection), gather_prepare, gather_execute, bind_IndexParams},
    {"scatter", sizeof(Selection), scatter_prepare, scatter_execute, bind_IndexParams},
    {NULL},
};
REGISTER(indexing_kinds)
