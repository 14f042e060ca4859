/* Routine: a function that the second tier has generated, and the operands that it was written
 * for. codegen/tier.py makes these. */
#ifndef THEANO_ROUTINE_H
#define THEANO_ROUTINE_H

#include "runtime.h"

#include "core/services.h"

/* Takes up to `count` steps, and returns how many. It takes fewer if the loop has ended, which it
 * says in `stopped`, or if it gives up; a step that it gave up has changed nothing. Operand k, an
 * input or else an output, starts at data[k] and moves on by step[k] bytes. */
typedef npy_intp (*Code)(char *const *data, const npy_intp *step, npy_intp count, int *stopped,
                         const Services *services);

typedef struct {
    PyObject *cell;
    PyArrayObject *like; /* has the dtype, the lengths and the strides, but no items */
} Operand;

typedef struct {
    PyObject_HEAD
    Code code;
    Services services;
    PyObject *owners; /* of all that is borrowed here */
    Py_ssize_t nin, nout;
    Operand *operands;
    char **data;
    npy_intp *step, work;
    /* For a VM: the step at which it goes on, the steps to run first, and the cells to free. */
    Py_ssize_t stop;
    PyObject *after, *frees;
} Routine;

extern PyTypeObject RoutineType;

/* Makes `value` input k if it fits, after its first `skipped` axes. Returns whether it does. */
int routine_take(Routine *routine, Py_ssize_t k, PyObject *value, int skipped);
/* Calls the code on the operands that have been set. */
npy_intp routine_call(Routine *routine, npy_intp count, int *stopped);
/* Runs once, from cells to cells. Returns 1 if it has, 0 if it cannot, or -1. */
int routine_run(Routine *routine);

#endif
