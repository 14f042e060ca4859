/* The rows of a sequence that a loop will read, after a check that there are enough. */
#include "core/params.h"

PARAMS(FirstRowsParams, TEXT(label))

static int first_rows_prepare(Thunk *thunk)
{
    const FirstRowsParams *params = thunk->params;
    View view;
    view_of(thunk->in[0].array, &view);
    npy_intp n = read_integer(thunk->in[1].array, 0);
    if (n < 0 || n > view.dims[0]) {
        PyErr_Format(PyExc_ValueError, "%U has rows for %zd steps, but n_steps is %zd",
                     params->label, view.dims[0], n);
        return -1;
    }
    view.dims[0] = n;
    return thunk_set(thunk, 0, view_to_array(&view, thunk->in[0].array));
}

static const Kind sequence_kinds[] = {
    {"first_rows", 0, first_rows_prepare, NULL, bind_FirstRowsParams},
    {NULL},
};
REGISTER(sequence_kinds)
