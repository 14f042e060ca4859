/* The state of a loop, which the files of this folder share. */
#ifndef THEANO_SCAN_H
#define THEANO_SCAN_H

#include "stacks.h"

/* Tuples of cells, copied from the attributes of the LoopCells that have the same names. */
enum {
    COUNTS, SEQUENCES, ROWS, INITIALS, CARRIES, FINALS, RESULTS, SPARES, STACKS, SOURCES,
    TEMPORARIES, FIELD_COUNT
};

/* What is known of a carry, or of a stack. */
typedef struct {
    Layout layout;
    int keeps_shape, is_overwritten;
    Py_ssize_t kept; /* how many of the last rows are wanted, or 0 for all */
    PyArrayObject *stack;
} Result;

typedef struct {
    Runner runner;
    PyObject *cells, *body, *replayed, *fields[FIELD_COUNT], *dict;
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
/* Puts result k of this step, which is in its cell, into its stack. */
int stepper_collect(Stepper *self, Py_ssize_t k, npy_intp step, npy_intp n);

/* replay.c */

/* Takes the steps from `*steps` on, if it can. Returns 1 if it has, 0 if not, or -1. */
int replay(Stepper *self, npy_intp *steps, npy_intp n);

#endif
