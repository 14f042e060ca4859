/* Takes many steps of a loop at once, in a routine of the second tier. Its inputs are the rows, the
 * carries, and then values that stay; its outputs are the rows of the stacks. */
#include "scan.h"
#include "tuning.h"
#include "vm/routine.h"

static int inputs_fit(Stepper *self, Routine *routine, npy_intp t)
{
    Py_ssize_t rows = COUNT(ROWS), carries = COUNT(CARRIES);
    for (Py_ssize_t k = 0; k < routine->nin; k++) {
        PyObject *value = cell_get(k < rows ? CELL(SEQUENCES, k) : routine->operands[k].cell);
        if (!routine_take(routine, k, value, k < rows))
            return 0;
        npy_intp stride = k < rows ? PyArray_STRIDE((PyArrayObject *)value, 0) : 0;
        routine->data[k] += t * stride;
        routine->step[k] = self->reverse ? -stride : stride;
    }
    for (Py_ssize_t k = 0; k < routine->nout; k++) {
        PyArrayObject *stack = self->results[carries + k].stack;
        PyArrayObject *like = routine->operands[routine->nin + k].like;
        if (stack &&
            !PyArray_CompareLists(PyArray_DIMS(stack) + 1, PyArray_DIMS(like), PyArray_NDIM(like)))
            return 0;
    }
    return 1;
}

/* Gives the routine carries of its own and rows to fill. Returns for how many steps, or -1. */
static npy_intp make_room(Stepper *self, Routine *routine, npy_intp step, npy_intp n)
{
    npy_intp count = smaller(n - step, 1 + WORK_BETWEEN_SIGNAL_CHECKS / (routine->work + 1));
    for (Py_ssize_t k = 0; k < COUNT(CARRIES); k++) {
        if (stepper_own(self, CELL(CARRIES, k)) < 0)
            return -1;
        routine->data[COUNT(ROWS) + k] = PyArray_BYTES((PyArrayObject *)cell_get(CELL(CARRIES, k)));
    }
    for (Py_ssize_t k = 0, operand = routine->nin; k < routine->nout; k++, operand++) {
        Result *result = &self->results[COUNT(CARRIES) + k];
        npy_intp row = stack_row(self, result, step, n);
        if (stack_reserve(self, result, row, n, PyArray_DIMS(routine->operands[operand].like)) < 0)
            return -1;
        /* Steps whose rows are not kept write to the first, which a later step overwrites. */
        int moves = row >= 0 && !(self->stops && result->kept);
        npy_intp stride = PyArray_STRIDE(result->stack, 0);
        routine->data[operand] = PyArray_BYTES(result->stack) + larger(row, 0) * stride;
        routine->step[operand] = !moves ? 0 : self->reverse ? -stride : stride;
        if (row < 0 || (moves && !self->reverse))
            count = smaller(count, row < 0 ? -row : PyArray_DIM(result->stack, 0) - row);
    }
    return count;
}

int take_many_steps(Stepper *self, npy_intp *steps, npy_intp n)
{
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(self->routines); i++) {
        Routine *routine = (Routine *)PyList_GET_ITEM(self->routines, i);
        while (*steps < n && inputs_fit(self, routine, self->reverse ? n - 1 - *steps : *steps)) {
            int stopped = 0;
            npy_intp count = make_room(self, routine, *steps, n);
            if (count < 0)
                return -1;
            npy_intp done = routine_call(routine, count, &stopped);
            *steps += done;
            if (stopped || *steps == n)
                return 1;
            if (done < count)
                break;
            if (allow_interruption(STEPS_BETWEEN_CLOCK_READS) < 0)
                return -1;
        }
    }
    return 0;
}
