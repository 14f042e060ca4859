/* Thunk: one built-in operation bound to the cells of its inputs and outputs. */
#include "params.h"
#include "tuning.h"

#include <stddef.h>

KindList *kind_lists;

static const Kind *find_kind(const char *name)
{
    for (const KindList *list = kind_lists; list; list = list->next)
        for (const Kind *kind = list->kinds; kind->name; kind++)
            if (strcmp(kind->name, name) == 0)
                return kind;
    PyErr_Format(PyExc_ValueError, "the runtime has no operation named %s", name);
    return NULL;
}

/* `spec` is (type number, rank, broadcast bits), or None. */
int layout_parse(PyObject *spec, Layout *layout)
{
    int typenum;
    if (spec == Py_None)
        return 0;
    if (!PyArg_ParseTuple(spec, "iiI", &typenum, &layout->ndim, &layout->broadcast))
        return -1;
    layout->descr = PyArray_DescrFromType(typenum);
    return layout->descr ? 0 : -1;
}

/* An op written in Python may leave a NumPy scalar, a subclass or a narrower dtype behind. */
PyObject *layout_coerce(const Layout *layout, PyObject *value, int position)
{
    PyObject *array = PyArray_FromAny(value, NULL, 0, 0, NPY_ARRAY_ENSUREARRAY, NULL);
    if (!array)
        return NULL;
    if (PyArray_CanCastArrayTo((PyArrayObject *)array, layout->descr, NPY_SAFE_CASTING)) {
        Py_INCREF(layout->descr);
        Py_SETREF(array,
                  PyArray_FromArray((PyArrayObject *)array, layout->descr, NPY_ARRAY_ALIGNED));
        if (!array || layout_matches(layout, array))
            return array;
    }
    PyObject *shape = PyObject_GetAttrString(array, "shape");
    if (shape)
        PyErr_Format(PyExc_TypeError,
                     "input %d is a %s of dtype %S and shape %S, which does not fit its type "
                     "(dtype %S, %d dimensions%s)",
                     position, Py_TYPE(value)->tp_name, PyArray_DESCR((PyArrayObject *)array),
                     shape, layout->descr, layout->ndim,
                     layout->broadcast ? ", some of length 1" : "");
    Py_XDECREF(shape);
    Py_DECREF(array);
    return NULL;
}

int thunk_prepare(Thunk *thunk)
{
    if (thunk->busy) {
        PyErr_SetString(PyExc_RuntimeError, "this node is already running in another thread");
        return -1;
    }
    thunk->busy = 1;
    thunk->work = 0;
    for (int k = 0; k < thunk->nin; k++) {
        Slot *slot = &thunk->in[k];
        PyObject *value = Py_NewRef(cell_get(slot->cell));
        if (!layout_matches(&slot->layout, value))
            Py_SETREF(value, layout_coerce(&slot->layout, value, k));
        if (!(slot->array = (PyArrayObject *)value))
            goto failed;
    }
    if (thunk->kind->prepare(thunk) == 0)
        return 0;
failed:
    thunk_release(thunk);
    return -1;
}

int thunk_execute(Thunk *thunk)
{
    if (!thunk->kind->execute)
        return 0;
    PyThreadState *saved = thunk->work >= WORK_WORTH_THE_GIL ? PyEval_SaveThread() : NULL;
    int status = thunk->kind->execute(thunk);
    if (saved)
        PyEval_RestoreThread(saved);
    if (status == DONE)
        return 0;
    if (status > 0 && status & NEGATIVE_POWER)
        PyErr_SetString(PyExc_ValueError, NEGATIVE_POWER_TEXT);
    else if (status == DIVIDED_BY_ZERO)
        PyErr_SetString(PyExc_ZeroDivisionError, "integer division or modulo by zero");
    else if (!PyErr_Occurred())
        PyErr_SetString(PyExc_RuntimeError, "C code failed without setting an exception");
    return -1;
}

void thunk_release(Thunk *thunk)
{
    for (int k = 0; k < thunk->nin + thunk->nout; k++)
        Py_CLEAR(thunk->in[k].array);
    if (thunk->scratch_size > SMALL_BYTES) {
        buffer_give(thunk->scratch);
        thunk->scratch = NULL;
        thunk->scratch_size = 0;
    }
    thunk->busy = 0;
}

int thunk_run(Thunk *thunk)
{
    if (thunk_prepare(thunk) < 0)
        return -1;
    int result = thunk_execute(thunk);
    thunk_release(thunk);
    return result;
}

int thunk_set(Thunk *thunk, int k, PyObject *array)
{
    if (!array)
        return -1;
    thunk->out[k].array = (PyArrayObject *)array;
    cell_put(thunk->out[k].cell, Py_NewRef(array));
    return 0;
}

static int can_hold(PyObject *value, const Layout *layout, const npy_intp *dims)
{
    PyArrayObject *array = (PyArrayObject *)value;
    if (!layout_matches(layout, value) || !PyArray_CHKFLAGS(array, NPY_ARRAY_CARRAY))
        return 0;
    for (int d = 0; d < layout->ndim; d++)
        if (PyArray_DIM(array, d) != dims[d])
            return 0;
    return 1;
}

PyArrayObject *thunk_allocate(Thunk *thunk, int k, const npy_intp *dims)
{
    Slot *slot = &thunk->out[k];
    PyObject *input = slot->overwrites < 0 ? NULL : (PyObject *)thunk->in[slot->overwrites].array;
    PyObject *previous = cell_get(slot->cell), *array;
    if (input && can_hold(input, &slot->layout, dims)) {
        array = Py_NewRef(input);
    } else if (is_private(previous) && can_hold(previous, &slot->layout, dims)) {
        array = Py_NewRef(previous);
    } else {
        cell_clear(slot->cell);
        array = array_new(slot->layout.descr, slot->layout.ndim, dims);
    }
    return thunk_set(thunk, k, array) < 0 ? NULL : slot->array;
}

char *thunk_scratch(Thunk *thunk, size_t size)
{
    if (size > thunk->scratch_size || !thunk->scratch) {
        buffer_give(thunk->scratch);
        thunk->scratch = buffer_take(size);
        thunk->scratch_size = thunk->scratch ? size : 0;
    }
    return thunk->scratch ? thunk->scratch : (char *)PyErr_NoMemory();
}

static int parse_slots(Thunk *thunk, PyObject *slots)
{
    for (int k = 0; k < thunk->nin + thunk->nout; k++) {
        Slot *slot = &thunk->in[k];
        PyObject *cell, *layout;
        if (!PyArg_ParseTuple(PyList_GET_ITEM(slots, k), "O!O!i", &PyList_Type, &cell,
                              &PyTuple_Type, &layout, &slot->overwrites) ||
            layout_parse(layout, &slot->layout) < 0)
            return -1;
        slot->cell = Py_NewRef(cell);
    }
    return 0;
}

static int run_as_runner(PyObject *thunk) { return thunk_run((Thunk *)thunk); }

static PyObject *thunk_new(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
    const char *name;
    PyObject *slots, *params;
    int nin, threads;
    Py_ssize_t parallel_size;
    if (!PyArg_ParseTuple(args, "sO!iO!in", &name, &PyList_Type, &slots, &nin, &PyDict_Type,
                          &params, &threads, &parallel_size))
        return NULL;
    const Kind *kind = find_kind(name);
    Thunk *thunk = kind ? runner_new(type, run_as_runner) : NULL;
    if (!thunk)
        return NULL;
    thunk->kind = kind;
    thunk->threads = (int)larger(1, smaller(threads, MAX_THREADS));
    thunk->parallel_size = parallel_size;
    thunk->in = PyMem_Calloc(PyList_GET_SIZE(slots), sizeof(Slot));
    thunk->state = PyMem_Calloc(1, kind->state_size);
    if (!thunk->in || !thunk->state) {
        Py_DECREF(thunk);
        return PyErr_NoMemory();
    }
    thunk->nin = nin;
    thunk->nout = (int)PyList_GET_SIZE(slots) - nin;
    thunk->out = thunk->in + nin;
    if (parse_slots(thunk, slots) < 0 || bind_params(thunk, params) < 0)
        Py_CLEAR(thunk);
    return (PyObject *)thunk;
}

static void thunk_dealloc(Thunk *thunk)
{
    for (int k = 0; k < thunk->nin + thunk->nout; k++) {
        Py_XDECREF(thunk->in[k].cell);
        Py_XDECREF(thunk->in[k].layout.descr);
    }
    buffer_give(thunk->scratch);
    PyMem_Free(thunk->in);
    PyMem_Free(thunk->state);
    Py_XDECREF(thunk->held);
    Py_XDECREF(thunk->dict);
    Py_TYPE(thunk)->tp_free(thunk);
}

static PyObject *thunk_apply(Thunk *thunk, PyObject *args)
{
    if (PyTuple_GET_SIZE(args) != thunk->nin)
        return PyErr_Format(PyExc_TypeError, "expected %d inputs", thunk->nin);
    for (int k = 0; k < thunk->nin; k++)
        cell_put(thunk->in[k].cell, Py_NewRef(PyTuple_GET_ITEM(args, k)));
    PyObject *results = thunk_run(thunk) < 0 ? NULL : PyTuple_New(thunk->nout);
    for (int k = 0; results && k < thunk->nout; k++)
        PyTuple_SET_ITEM(results, k, Py_NewRef(cell_get(thunk->out[k].cell)));
    for (int k = 0; k < thunk->nin + thunk->nout; k++)
        cell_clear(thunk->in[k].cell);
    return results;
}

static PyMethodDef thunk_methods[] = {
    {"apply", (PyCFunction)thunk_apply, METH_VARARGS, "Return the outputs for the given inputs."},
    {NULL},
};

PyTypeObject ThunkType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "theano.native._runtime.Thunk",
    .tp_doc = "Thunk(kind, slots, nin, params, threads, parallel_size)",
    .tp_basicsize = sizeof(Thunk),
    .tp_base = &RunnerType,
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = thunk_new,
    .tp_dealloc = (destructor)thunk_dealloc,
    .tp_methods = thunk_methods,
    .tp_dictoffset = offsetof(Thunk, dict),
};
