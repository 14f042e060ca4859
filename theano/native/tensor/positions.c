/* Operations that list positions: those of the true items, and each of a range so many times. */
#include "runtime.h"

static int nonzero_prepare(Thunk *thunk)
{
    Py_SETREF(thunk->in[0].array, PyArray_GETCONTIGUOUS(thunk->in[0].array));
    PyArrayObject *mask = thunk->in[0].array;
    if (!mask)
        return -1;
    npy_intp dims[] = {PyArray_NDIM(mask), PyArray_CountNonzero(mask)};
    thunk->work = PyArray_SIZE(mask);
    return dims[1] >= 0 && thunk_allocate(thunk, 0, dims) ? 0 : -1;
}

/* Writes at most `room` positions of true items, and returns how many. */
static npy_intp list_row(const npy_bool *row, npy_intp n, int64_t *positions, npy_intp room)
{
    npy_intp found = 0, i = 0;
    for (uint64_t eight; i + 8 <= n && found + 8 <= room; i += 8) {
        memcpy(&eight, row + i, 8);
        /* Every position is written and only the true ones kept, which needs no branch. */
        if (eight)
            for (int k = 0; k < 8; k++) {
                positions[found] = i + k;
                found += row[i + k] != 0;
            }
    }
    for (; i < n && found < room; i++)
        if (row[i])
            positions[found++] = i;
    return found;
}

static int nonzero_execute(Thunk *thunk)
{
    PyArrayObject *mask = thunk->in[0].array;
    int last = PyArray_NDIM(mask) - 1;
    npy_intp count = PyArray_DIM(thunk->out[0].array, 1), n = PyArray_DIM(mask, last);
    npy_intp at[MAX_DIMS] = {0}, found = 0;
    int64_t *out = PyArray_DATA(thunk->out[0].array), *columns = out + last * count;
    const npy_bool *row = PyArray_DATA(mask);
    /* Another thread may change the mask between the count and this pass. */
    memset(out, 0, PyArray_NBYTES(thunk->out[0].array));
    while (found < count) {
        npy_intp first = found;
        found += list_row(row, n, columns + found, count - found);
        for (int d = 0; d < last; d++)
            for (npy_intp k = first; k < found; k++)
                out[d * count + k] = at[d];
        row += n;
        if (next_index(at, PyArray_DIMS(mask), last) < 0)
            break;
    }
    return DONE;
}

/* The inputs are the counts, one or one for each position, and the number of positions. */
static npy_intp count_at(Thunk *thunk, npy_intp position)
{
    return read_integer(thunk->in[0].array, PyArray_DIM(thunk->in[0].array, 0) == 1 ? 0 : position);
}

static int repeat_prepare(Thunk *thunk)
{
    npy_intp given = PyArray_DIM(thunk->in[0].array, 0), n = read_integer(thunk->in[1].array, 0);
    if (given != 1 && given != n) {
        PyErr_Format(PyExc_ValueError, "there are %zd repeats for an axis of length %zd", given, n);
        return -1;
    }
    npy_intp total = 0;
    for (npy_intp i = 0; i < n; i++)
        if (count_at(thunk, i) < 0 || __builtin_add_overflow(total, count_at(thunk, i), &total)) {
            PyErr_Format(PyExc_ValueError, "an item cannot be repeated %zd times", count_at(thunk, i));
            return -1;
        }
    thunk->work = total;
    return thunk_allocate(thunk, 0, &total) ? 0 : -1;
}

static int repeat_execute(Thunk *thunk)
{
    int64_t *out = PyArray_DATA(thunk->out[0].array), *end = out + thunk->work;
    for (npy_intp i = 0, n = read_integer(thunk->in[1].array, 0); i < n; i++)
        for (npy_intp left = smaller(count_at(thunk, i), end - out); left > 0; left--)
            *out++ = i;
    return DONE;
}

static const Kind position_kinds[] = {
    {"nonzero", 0, nonzero_prepare, nonzero_execute},
    {"repeat_positions", 0, repeat_prepare, repeat_execute},
    {NULL},
};
REGISTER(position_kinds)
