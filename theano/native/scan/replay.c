/* Small steps cost less to compute than to prepare. So the thunks of a body whose shapes cannot
 * change are prepared once, on fixed arrays, and then only executed; each step copies its rows and
 * its carries into those arrays. */
#include "scan.h"
#include "tuning.h"

#define ARRAY(field, k) ((PyArrayObject *)cell_get(CELL(field, k)))
#define THUNK(i) ((Thunk *)PyTuple_GET_ITEM(self->replayed, i))

/* Where a step copies from and to, and by how much those move on for the next. */
typedef struct {
    char *from, *to;
    npy_intp from_step, to_step, bytes;
} Move;

static inline void make_moves(Move *move, Move *end)
{
    for (; move < end; move++) {
        if (move->bytes == 8)
            memcpy(move->to, move->from, 8);
        else
            memcpy(move->to, move->from, move->bytes);
        move->from += move->from_step;
        move->to += move->to_step;
    }
}

/* Gives the rows and the carries arrays of their own. Returns their size, or -1. */
static npy_intp fix_inputs(Stepper *self)
{
    npy_intp bytes = 0;
    for (int field = ROWS; field <= CARRIES; field += CARRIES - ROWS)
        for (Py_ssize_t k = 0; k < COUNT(field); k++) {
            PyObject *copy = PyArray_NewCopy(ARRAY(field, k), NPY_CORDER);
            if (!copy)
                return -1;
            bytes += PyArray_NBYTES((PyArrayObject *)copy);
            cell_put(CELL(field, k), copy);
        }
    return bytes;
}

/* Tells whether the prepared `thunk` will see new values in the memory of its inputs. */
static int reads_in_place(Thunk *thunk)
{
    for (int k = 0; k < thunk->nin; k++)
        if ((PyObject *)thunk->in[k].array != cell_get(thunk->in[k].cell))
            return 0;
    if (thunk->kind->execute)
        return 1;
    PyArrayObject *in = thunk->in[0].array, *out = thunk->out[0].array;
    return out == in || PyArray_BASE(out) == (PyObject *)in ||
           (PyArray_BASE(out) && PyArray_BASE(out) == PyArray_BASE(in));
}

static int is_small(Stepper *self)
{
    npy_intp bytes = 0;
    for (Py_ssize_t k = 0; k < COUNT(ROWS); k++) {
        if (!PyArray_IS_C_CONTIGUOUS(ARRAY(ROWS, k)))
            return 0;
        bytes += PyArray_NBYTES(ARRAY(ROWS, k));
    }
    for (Py_ssize_t k = 0; k < COUNT(CARRIES); k++)
        bytes += PyArray_CheckExact(ARRAY(CARRIES, k)) ? PyArray_NBYTES(ARRAY(CARRIES, k))
                                                       : REPLAY_MOST_BYTES;
    return bytes < REPLAY_MOST_BYTES;
}

static int results_fit(Stepper *self)
{
    for (Py_ssize_t k = 0; k < COUNT(SOURCES); k++)
        if (!PyArray_IS_C_CONTIGUOUS(ARRAY(SOURCES, k)) ||
            (k < COUNT(CARRIES) && !PyArray_SAMESHAPE(ARRAY(SOURCES, k), ARRAY(CARRIES, k))))
            return 0;
    return 1;
}

/* Lists the copies before a step, and returns where those after it begin. `staging` has room for
 * the carries: one's next value may lie in another's array, or be a view of its own. */
static Move *list_moves(Stepper *self, Move *move, Move **end, char *staging, npy_intp n)
{
    npy_intp t = self->reverse ? n - 2 : 1, sign = self->reverse ? -1 : 1;
    Py_ssize_t carries = COUNT(CARRIES);
    for (Py_ssize_t k = 0; k < COUNT(ROWS); k++) {
        npy_intp stride = PyArray_STRIDE(ARRAY(SEQUENCES, k), 0);
        *move++ = (Move){PyArray_BYTES(ARRAY(SEQUENCES, k)) + t * stride, PyArray_BYTES(ARRAY(ROWS, k)),
                         sign * stride, 0, PyArray_NBYTES(ARRAY(ROWS, k))};
    }
    Move *after = move;
    for (Py_ssize_t k = carries; k < carries + COUNT(STACKS); k++) {
        PyArrayObject *stack = self->results[k].stack, *value = ARRAY(SOURCES, k);
        npy_intp bytes = PyArray_NBYTES(value);
        if (!self->stops && !self->results[k].kept)
            *move++ = (Move){PyArray_BYTES(value), PyArray_BYTES(stack) + t * bytes, 0, sign * bytes, bytes};
    }
    for (int phase = 0; phase < 2; phase++) {
        char *spare = staging;
        for (Py_ssize_t k = 0; k < carries; k++) {
            char *from = PyArray_BYTES(ARRAY(SOURCES, k)), *to = PyArray_BYTES(ARRAY(CARRIES, k));
            npy_intp bytes = PyArray_NBYTES(ARRAY(CARRIES, k));
            int is_staged = 0;
            for (Py_ssize_t j = 0; j < carries; j++) {
                char *other = PyArray_BYTES(ARRAY(CARRIES, j));
                is_staged |= from >= other && from < other + PyArray_NBYTES(ARRAY(CARRIES, j));
            }
            if (from != to && (phase || is_staged))
                *move++ = (Move){phase && is_staged ? spare : from, phase ? to : spare, 0, 0, bytes};
            spare += bytes;
        }
    }
    *end = move;
    return after;
}

static int take_steps(Stepper *self, npy_intp *steps, npy_intp n, npy_intp bytes, npy_intp work)
{
    Py_ssize_t count = COUNT(ROWS) + 2 * COUNT(SOURCES), thunks = PyTuple_GET_SIZE(self->replayed);
    Move *before = PyMem_Malloc(count * sizeof(Move) + bytes + 1), *end;
    if (!before)
        return PyErr_NoMemory(), -1;
    Move *after = list_moves(self, before, &end, (char *)(before + count), n);
    int status = 0, collects = self->stops;
    int stretch =
            (int)smaller(REPLAY_STEPS_BETWEEN_CHECKS, REPLAY_WORK_BETWEEN_CHECKS / (work + 1)),
        left = stretch;
    for (Py_ssize_t k = COUNT(CARRIES); k < COUNT(SOURCES); k++) {
        cell_put(CELL(RESULTS, k), Py_NewRef(cell_get(CELL(SOURCES, k))));
        collects |= self->results[k].kept > 0;
    }
    while (status == 0 && *steps < n) {
        make_moves(before, after);
        for (Py_ssize_t i = 0; i < thunks; i++)
            if (THUNK(i)->kind->execute)
                THUNK(i)->kind->execute(THUNK(i));
        for (Py_ssize_t k = COUNT(CARRIES); collects && k < COUNT(SOURCES) - self->stops; k++)
            if (status == 0 && (self->stops || self->results[k].kept))
                status = stepper_collect(self, k, *steps, n);
        if (status == 0 && self->stops)
            status = PyObject_IsTrue(cell_get(CELL(SOURCES, COUNT(SOURCES) - 1)));
        make_moves(after, end);
        ++*steps;
        if (--left == 0 && status == 0)
            status = allow_interruption(left = stretch);
    }
    PyMem_Free(before);
    return status < 0 ? -1 : 1;
}

int replay(Stepper *self, npy_intp *steps, npy_intp n)
{
    if (n < REPLAY_FEWEST_STEPS || !is_small(self))
        return 0;
    npy_intp bytes = fix_inputs(self), work = 0;
    Py_ssize_t prepared = 0, thunks = PyTuple_GET_SIZE(self->replayed);
    int status = bytes < 0 ? -1 : 0, fits = bytes >= 0;
    /* What these thunks prepare does not depend on values, so none needs to have executed. They
     * have taken one step, so only a signal or a lack of memory can stop them. */
    while (fits && prepared < thunks && (status = thunk_prepare(THUNK(prepared))) == 0) {
        work += THUNK(prepared)->work;
        fits = reads_in_place(THUNK(prepared++));
    }
    if (fits && prepared == thunks && work < REPLAY_MOST_WORK && results_fit(self))
        status = take_steps(self, steps, n, bytes, work);
    while (prepared)
        thunk_release(THUNK(--prepared));
    clear_cells(self->fields[ROWS]);
    clear_cells(self->fields[RESULTS]);
    clear_cells(self->fields[TEMPORARIES]);
    return status;
}
