/* The memory that the inputs of a VM take. */
#ifndef THEANO_INPUTS_H
#define THEANO_INPUTS_H

#include "runtime.h"

typedef struct {
    PyObject *cell; /* borrowed */
    int is_overwritten;
    uintptr_t low, high;
} Span;

/* Replaces by a copy each input that will be overwritten and cannot safely be. The VM itself
 * accounts for `holders` references to each value. The spans may change places. */
int separate_inputs(Span *spans, Py_ssize_t count, Py_ssize_t holders);

#endif
