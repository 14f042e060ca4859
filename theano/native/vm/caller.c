/* Caller, the base class of Function. A call whose arguments are positional and already have
 * their types runs no Python; others go through the subclass's _bind and _filter.
 * compile/caller.py states the same protocol in Python. */
#include "runtime.h"

#include <structmember.h>

typedef struct {
    Layout layout;
    char converts; /* Python numbers are accepted */
    char restores; /* the cell gets its former value back even if the call succeeds */
    PyObject *former;
} Argument;

typedef struct {
    PyObject_HEAD
    PyObject *fn, *cells, *outputs, *absent, *pack;
    Argument *arguments;
    Py_ssize_t count;
    char trust_input, single;
    PyThread_type_lock lock;
    unsigned long holder, forks;
} Caller;

static int acquire(Caller *caller)
{
    if (caller->forks != fork_count) {
        /* The lock may be held by a thread that did not survive a fork. */
        PyThread_type_lock fresh = PyThread_allocate_lock();
        if (!fresh) {
            PyErr_NoMemory();
            return -1;
        }
        caller->lock = fresh;
        caller->holder = 0;
        caller->forks = fork_count;
    }
    unsigned long self = PyThread_get_thread_ident();
    if (caller->holder == self) {
        PyErr_SetString(PyExc_RuntimeError, "a Theano function cannot call itself");
        return -1;
    }
    for (int held = PyThread_acquire_lock(caller->lock, NOWAIT_LOCK); !held;) {
        Py_BEGIN_ALLOW_THREADS
        held = PyThread_acquire_lock_timed(caller->lock, 100000, 0) == PY_LOCK_ACQUIRED;
        Py_END_ALLOW_THREADS
        if (!held && PyErr_CheckSignals() < 0)
            return -1;
    }
    caller->holder = self;
    return 0;
}

static PyObject *scalar_array(const Layout *layout, const void *value)
{
    PyObject *array = array_new(layout->descr, 0, NULL);
    if (array)
        memcpy(PyArray_DATA((PyArrayObject *)array), value, 8);
    return array;
}

static PyObject *convert(Caller *caller, Py_ssize_t i, PyObject *value)
{
    const Layout *layout = &caller->arguments[i].layout;
    if (caller->trust_input || layout_matches(layout, value))
        return Py_NewRef(value);
    if (caller->arguments[i].converts && layout->descr && layout->ndim == 0) {
        if (layout->descr->type_num == NPY_FLOAT64 && PyFloat_CheckExact(value)) {
            double number = PyFloat_AS_DOUBLE(value);
            return scalar_array(layout, &number);
        }
        if (layout->descr->type_num == NPY_INT64 && PyLong_CheckExact(value)) {
            int overflow;
            int64_t number = PyLong_AsLongLongAndOverflow(value, &overflow);
            if (!overflow)
                return scalar_array(layout, &number);
        }
    }
    return PyObject_CallMethod((PyObject *)caller, "_filter", "nO", i, value);
}

static PyObject *take(PyObject *cell)
{
    PyObject *value = Py_NewRef(cell_get(cell));
    cell_clear(cell);
    return value;
}

static PyObject *run(Caller *caller)
{
    if (run_callable(caller->fn) < 0)
        return NULL;
    if (caller->single)
        return take(PyTuple_GET_ITEM(caller->outputs, 0));
    PyObject *results = PyList_New(PyTuple_GET_SIZE(caller->outputs));
    for (Py_ssize_t i = 0; results && i < PyList_GET_SIZE(results); i++)
        PyList_SET_ITEM(results, i, take(PyTuple_GET_ITEM(caller->outputs, i)));
    if (results && caller->pack != Py_None)
        Py_SETREF(results, PyObject_CallOneArg(caller->pack, results));
    return results;
}

static PyObject *call_with(Caller *caller, PyObject *values)
{
    PyObject *result = NULL;
    Py_ssize_t i;
    for (i = 0; i < caller->count; i++) {
        PyObject *value = PyTuple_GET_ITEM(values, i), *cell = PyTuple_GET_ITEM(caller->cells, i);
        if (value == caller->absent)
            continue;
        if (!(value = convert(caller, i, value)))
            break;
        caller->arguments[i].former = Py_NewRef(cell_get(cell));
        cell_put(cell, value);
    }
    if (i == caller->count)
        result = run(caller);
    while (--i >= 0) {
        Argument *argument = &caller->arguments[i];
        if (argument->former && (argument->restores || !result))
            cell_put(PyTuple_GET_ITEM(caller->cells, i), Py_NewRef(argument->former));
        Py_CLEAR(argument->former);
    }
    return result;
}

static PyObject *caller_call(Caller *caller, PyObject *args, PyObject *keywords)
{
    if (!caller->arguments || !caller->fn)
        return PyErr_Format(PyExc_RuntimeError, "this function has not been linked");
    if (keywords && PyDict_GET_SIZE(keywords) && PyDict_GetItemString(keywords, "output_subset"))
        return PyObject_CallMethod((PyObject *)caller, "_call_for_subset", "OO", args, keywords);
    PyObject *values, *result = NULL;
    if (PyTuple_GET_SIZE(args) == caller->count && !(keywords && PyDict_GET_SIZE(keywords)))
        values = Py_NewRef(args);
    else if (!(values = PyObject_CallMethod((PyObject *)caller, "_bind", "OO", args,
                                            keywords ? keywords : Py_None)))
        return NULL;
    if (!PyTuple_Check(values) || PyTuple_GET_SIZE(values) != caller->count) {
        PyErr_SetString(PyExc_TypeError, "_bind must return a tuple with a value for each input");
    } else if (acquire(caller) == 0) {
        result = call_with(caller, values);
        caller->holder = 0;
        PyThread_release_lock(caller->lock);
    }
    Py_DECREF(values);
    return result;
}

static PyObject *caller_link(Caller *caller, PyObject *args)
{
    PyObject *cells, *specs, *outputs, *absent, *pack, *layout;
    int single, converts, restores;
    if (caller->cells)
        return PyErr_Format(PyExc_RuntimeError, "this function is already linked");
    if (!PyArg_ParseTuple(args, "OO!OpOO", &cells, &PyList_Type, &specs, &outputs, &single, &pack,
                          &absent) ||
        !(caller->cells = cells_tuple(cells)) || !(caller->outputs = cells_tuple(outputs)))
        return NULL;
    caller->single = (char)single;
    caller->pack = Py_NewRef(pack);
    caller->absent = Py_NewRef(absent);
    caller->forks = fork_count;
    if (!(caller->lock = PyThread_allocate_lock()) ||
        !(caller->arguments = PyMem_Calloc(PyList_GET_SIZE(specs), sizeof(Argument))))
        return PyErr_NoMemory();
    for (; caller->count < PyList_GET_SIZE(specs); caller->count++) {
        Argument *argument = &caller->arguments[caller->count];
        if (!PyArg_ParseTuple(PyList_GET_ITEM(specs, caller->count), "Opp", &layout, &converts,
                              &restores) ||
            layout_parse(layout, &argument->layout) < 0)
            return NULL;
        argument->converts = (char)converts;
        argument->restores = (char)restores;
    }
    Py_RETURN_NONE;
}

static int caller_traverse(Caller *caller, visitproc visit, void *arg)
{
    Py_VISIT(caller->fn);
    Py_VISIT(caller->cells);
    Py_VISIT(caller->outputs);
    Py_VISIT(caller->pack);
    return 0;
}

static int caller_clear(Caller *caller)
{
    Py_CLEAR(caller->fn);
    Py_CLEAR(caller->cells);
    Py_CLEAR(caller->outputs);
    Py_CLEAR(caller->absent);
    Py_CLEAR(caller->pack);
    return 0;
}

static void caller_dealloc(Caller *caller)
{
    PyObject_GC_UnTrack(caller);
    caller_clear(caller);
    for (Py_ssize_t i = 0; i < caller->count; i++)
        Py_XDECREF(caller->arguments[i].layout.descr);
    PyMem_Free(caller->arguments);
    if (caller->lock && caller->forks == fork_count)
        PyThread_free_lock(caller->lock);
    Py_TYPE(caller)->tp_free(caller);
}

static PyObject *get_trust(Caller *caller, void *unused)
{
    return PyBool_FromLong(caller->trust_input);
}

static int set_trust(Caller *caller, PyObject *value, void *unused)
{
    int truth = value ? PyObject_IsTrue(value) : 0;
    caller->trust_input = truth > 0;
    return truth < 0 ? -1 : 0;
}

static PyGetSetDef caller_properties[] = {
    {"trust_input", (getter)get_trust, (setter)set_trust, "Skip the conversion of arguments."},
    {NULL},
};

static PyMemberDef caller_members[] = {
    {"fn", T_OBJECT_EX, offsetof(Caller, fn), 0, "The VM that runs the graph."},
    {NULL},
};

static PyMethodDef caller_methods[] = {
    {"_link", (PyCFunction)caller_link, METH_VARARGS,
     "_link(cells, arguments, outputs, single, pack, absent)"},
    {NULL},
};

PyTypeObject CallerType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "theano.native._runtime.Caller",
    .tp_doc = "Stores arguments in cells, runs a VM, and returns its results.",
    .tp_basicsize = sizeof(Caller),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC,
    .tp_new = PyType_GenericNew,
    .tp_dealloc = (destructor)caller_dealloc,
    .tp_traverse = (traverseproc)caller_traverse,
    .tp_clear = (inquiry)caller_clear,
    .tp_call = (ternaryfunc)caller_call,
    .tp_methods = caller_methods,
    .tp_members = caller_members,
    .tp_getset = caller_properties,
};
