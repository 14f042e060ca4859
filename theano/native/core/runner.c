/* The base type of runners, and what those that run others have in common. */
#include "runtime.h"
#include "tuning.h"

void *runner_new(PyTypeObject *type, int (*run)(PyObject *))
{
    Runner *runner = (Runner *)type->tp_alloc(type, 0);
    if (runner)
        runner->run = run;
    return runner;
}

int run_callable(PyObject *callable)
{
    /* The first test spares the commonest runners a search of their bases. */
    if (Py_TYPE(callable)->tp_base == &RunnerType || PyObject_TypeCheck(callable, &RunnerType))
        return ((Runner *)callable)->run(callable);
    PyObject *result = PyObject_CallNoArgs(callable);
    Py_XDECREF(result);
    return result ? 0 : -1;
}

static PyObject *runner_call(PyObject *self, PyObject *args, PyObject *keywords)
{
    return ((Runner *)self)->run(self) < 0 ? NULL : Py_NewRef(Py_None);
}

PyTypeObject RunnerType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "theano.native._runtime.Runner",
    .tp_doc = "The base of the callables that run each other without going through Python.",
    .tp_basicsize = sizeof(Runner),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .tp_call = runner_call,
};

PyObject *cells_tuple(PyObject *cells)
{
    PyObject *tuple = PySequence_Tuple(cells);
    for (Py_ssize_t i = 0; tuple && i < PyTuple_GET_SIZE(tuple); i++)
        if (!PyList_Check(PyTuple_GET_ITEM(tuple, i))) {
            PyErr_SetString(PyExc_TypeError, "a storage cell must be a list of one item");
            Py_CLEAR(tuple);
        }
    return tuple;
}

int allow_interruption(int steps)
{
    static int taken;
    static double last;
    if ((taken += steps) >= STEPS_BETWEEN_CLOCK_READS) {
        taken = 0;
        if (monotonic_seconds() - last > SECONDS_WITH_THE_GIL) {
            PyEval_RestoreThread(PyEval_SaveThread());
            last = monotonic_seconds();
        }
    }
    return PyErr_CheckSignals();
}

int report_error(PyObject *owner, const char *method, Py_ssize_t position)
{
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyErr_NormalizeException(&type, &error, &traceback);
    Py_XDECREF(PyObject_CallMethod(owner, method, "nO", position, error));
    if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception)) { /* Ctrl-C, meanwhile */
        Py_XDECREF(type);
        Py_XDECREF(error);
        Py_XDECREF(traceback);
    } else {
        PyErr_Restore(type, error, traceback);
    }
    return -1;
}
