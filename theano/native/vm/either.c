/* Either: a thunk that runs one of two lists of thunks, as a condition is zero or not. */
#include "runtime.h"

#include <stddef.h>

typedef struct {
    Runner runner;
    PyObject *condition, *sides[2], *dict;
} Either;

static int either_run(PyObject *self)
{
    int side = PyObject_IsTrue(cell_get(((Either *)self)->condition));
    if (side < 0)
        return -1;
    PyObject *thunks = ((Either *)self)->sides[side];
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(thunks); i++)
        if (run_callable(PyTuple_GET_ITEM(thunks, i)) < 0)
            return -1;
    return 0;
}

static PyObject *either_new(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
    PyObject *condition, *no, *yes;
    if (!PyArg_ParseTuple(args, "O!O!O!", &PyList_Type, &condition, &PyTuple_Type, &no,
                          &PyTuple_Type, &yes))
        return NULL;
    Either *either = runner_new(type, either_run);
    if (either) {
        either->condition = Py_NewRef(condition);
        either->sides[0] = Py_NewRef(no);
        either->sides[1] = Py_NewRef(yes);
    }
    return (PyObject *)either;
}

static int either_traverse(Either *either, visitproc visit, void *arg)
{
    Py_VISIT(either->condition);
    Py_VISIT(either->sides[0]);
    Py_VISIT(either->sides[1]);
    Py_VISIT(either->dict);
    return 0;
}

static void either_dealloc(Either *either)
{
    PyObject_GC_UnTrack(either);
    Py_XDECREF(either->condition);
    Py_XDECREF(either->sides[0]);
    Py_XDECREF(either->sides[1]);
    Py_XDECREF(either->dict);
    Py_TYPE(either)->tp_free(either);
}

PyTypeObject EitherType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "theano.native._runtime.Either",
    .tp_doc = "Either(condition_cell, thunks_if_zero, thunks_otherwise)",
    .tp_basicsize = sizeof(Either),
    .tp_base = &RunnerType,
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_new = either_new,
    .tp_dealloc = (destructor)either_dealloc,
    .tp_traverse = (traverseproc)either_traverse,
    .tp_dictoffset = offsetof(Either, dict),
};
