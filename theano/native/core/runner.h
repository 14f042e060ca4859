/* Runner: the base of everything that the runtime can run without going through Python. Thunks,
 * VMs, conditions and loops hold each other as runners, and so need not know each other. */
#ifndef THEANO_RUNNER_H
#define THEANO_RUNNER_H

#include <Python.h>

typedef struct {
    PyObject_HEAD
    int (*run)(PyObject *self); /* returns -1 with an exception set */
} Runner;

extern PyTypeObject RunnerType;

/* Makes an object of a subtype, whose struct begins with a Runner. */
void *runner_new(PyTypeObject *type, int (*run)(PyObject *));
/* Runs a runner, or calls any other object without arguments. Returns -1 if that raised. */
int run_callable(PyObject *callable);
/* Call it after so many `steps` of a loop. It handles signals, and now and then lets other threads
 * have the GIL. Returns -1 if a handler raised. */
int allow_interruption(int steps);
/* Shows the pending exception to `owner.method(position, error)`. Returns -1. */
int report_error(PyObject *owner, const char *method, Py_ssize_t position);
/* Returns `cells` as a new tuple after checking that each item is a list. */
PyObject *cells_tuple(PyObject *cells);

#endif
