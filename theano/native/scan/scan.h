/* The state of a loop, which the files of this folder share. */
#ifndef THEANO_SCAN_H
#define THEANO_SCAN_H

#include "stacks.h"

/* Tuples of cells, copied from the attributes of the LoopCells that have the same names. */
enum { COUNTS, SEQUENCES, ROWS, INITIALS, CARRIES, FINALS, RESULTS, SPARES, STACKS, FIELD_COUNT };

/* What is known of a carry, or of a stack. */
typedef struct {
    Layout layout;
    int keeps_shape, is_overwritten;
    Py_ssize_t kept; /* how many of the last rows are wanted, or 0 for all */
    PyArrayObject *stack;
} Result;

typedef struct {
    Runner runner;
    PyObject *cells, *body, *fields[FIELD_COUNT], *dict;
    PyObject *routines; /* a list, which the second tier of the body fills */
    Result *results;
    int reverse, stops;
} Stepper;

#define COUNT(field) PyTuple_GET_SIZE(self->fields[field])
#define CELL(field, i) PyTuple_GET_ITEM(self->fields[field], i)

/* collect.c */

/* Calls the method of the LoopCells that raises an error about result k. Returns -1. */
int stepper_refuse(Stepper *self, const char *method, Py_ssize_t k, npy_intp step, PyObject *other);
/* Makes the value of `cell` an array of this layout, unless that is not a tensor's. */
int conform_cell(PyObject *cell, const Layout *layout, int position);
/* Makes sure that nothing but the cell can reach its value. */
int stepper_own(Stepper *self, PyObject *cell);
/* Returns the row of its stack that `result` has in this step of n; negative if it is not kept. */
npy_intp stack_row(const Stepper *self, const Result *result, npy_intp step, npy_intp n);
/* Makes sure that `result` has a stack with this `row`. A row has the lengths `dims`. */
int stack_reserve(const Stepper *self, Result *result, npy_intp row, npy_intp n,
                  const npy_intp *dims);
/* Puts result k of this step, which is in its cell, into its stack. */
int stepper_collect(Stepper *self, Py_ssize_t k, npy_intp step, npy_intp n);

/* many_steps.c */

/* Takes as many steps from `*steps` on as a routine can. Returns 1 if the loop is over, 0 if the
 * general path must take the next, or -1. */
int take_many_steps(Stepper *self, npy_intp *steps, npy_intp n);

#endif
