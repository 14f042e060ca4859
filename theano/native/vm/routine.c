/* Checks the operands of a generated routine, and calls it. */
#include "routine.h"
#include "tuning.h"

ProductService product_for_routines;

static int is_like(PyObject *value, PyArrayObject *like, int skipped)
{
    PyArrayObject *array = (PyArrayObject *)value;
    int ndim = PyArray_NDIM(like);
    if (!layout_matches(&(Layout){PyArray_DESCR(like), ndim + skipped}, value))
        return 0;
    for (int d = 0; d < ndim; d++) {
        npy_intp n = PyArray_DIM(like, d);
        if (PyArray_DIM(array, d + skipped) != n ||
            (n > 1 && PyArray_STRIDE(array, d + skipped) != PyArray_STRIDE(like, d)))
            return 0;
    }
    return 1;
}

int routine_take(Routine *routine, Py_ssize_t k, PyObject *value, int skipped)
{
    if (!is_like(value, routine->operands[k].like, skipped))
        return 0;
    routine->data[k] = PyArray_BYTES((PyArrayObject *)value);
    return 1;
}

npy_intp routine_call(Routine *routine, npy_intp count, int *stopped)
{
    PyThreadState *saved = count * routine->work >= WORK_WORTH_THE_GIL ? PyEval_SaveThread() : NULL;
    npy_intp done = routine->code(routine->data, routine->step, count, stopped, &routine->services);
    if (saved)
        PyEval_RestoreThread(saved);
    return done;
}

int routine_run(Routine *routine)
{
    for (Py_ssize_t k = 0; k < routine->nin; k++)
        if (!routine_take(routine, k, cell_get(routine->operands[k].cell), 0))
            return 0;
    for (Py_ssize_t k = routine->nin; k < routine->nin + routine->nout; k++) {
        PyObject *cell = routine->operands[k].cell, *array = cell_get(cell);
        PyArrayObject *like = routine->operands[k].like;
        if (!is_private(array) || !is_like(array, like, 0)) {
            if (!(array = array_new(PyArray_DESCR(like), PyArray_NDIM(like), PyArray_DIMS(like))))
                return -1;
            cell_put(cell, array);
        }
        routine->data[k] = PyArray_BYTES((PyArrayObject *)array);
    }
    int stopped;
    return (int)routine_call(routine, 1, &stopped);
}

static int parse_operands(Operand *operand, PyObject *pairs)
{
    for (Py_ssize_t k = 0; k < PyTuple_GET_SIZE(pairs); k++, operand++)
        if (!PyArg_ParseTuple(PyTuple_GET_ITEM(pairs, k), "O!O!", &PyList_Type, &operand->cell,
                              &PyArray_Type, &operand->like))
            return -1;
    return 0;
}

static PyObject *routine_new(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
    static char *names[] = {"address", "inputs", "outputs", "stop", "after",
                            "frees",   "work",   "threads", NULL};
    Routine *self = (Routine *)type->tp_alloc(type, 0);
    unsigned long long address;
    PyObject *inputs, *outputs;
    if (!self ||
        !PyArg_ParseTupleAndKeywords(args, keywords, "KO!O!nO!O!ni", names, &address, &PyTuple_Type,
                                     &inputs, &PyTuple_Type, &outputs, &self->stop, &PyTuple_Type,
                                     &self->after, &PyTuple_Type, &self->frees, &self->work,
                                     &self->services.threads) ||
        !(self->owners = PyTuple_Pack(4, inputs, outputs, self->after, self->frees)))
        goto failed;
    self->code = (Code)address;
    self->services.product = product_for_routines;
    self->services.threads = (int)larger(1, smaller(self->services.threads, MAX_THREADS));
    self->nin = PyTuple_GET_SIZE(inputs);
    self->nout = PyTuple_GET_SIZE(outputs);
    self->operands = PyMem_Calloc(self->nin + self->nout + 1, sizeof *self->operands);
    self->data = PyMem_Calloc(self->nin + self->nout + 1, sizeof *self->data);
    self->step = PyMem_Calloc(self->nin + self->nout + 1, sizeof *self->step);
    if (!self->operands || !self->data || !self->step)
        PyErr_NoMemory();
    else if (parse_operands(self->operands, inputs) == 0 &&
             parse_operands(self->operands + self->nin, outputs) == 0)
        return (PyObject *)self;
failed:
    Py_XDECREF(self);
    return NULL;
}

static int routine_traverse(Routine *self, visitproc visit, void *arg)
{
    Py_VISIT(self->owners);
    return 0;
}

static void routine_dealloc(Routine *self)
{
    PyObject_GC_UnTrack(self);
    Py_XDECREF(self->owners);
    PyMem_Free(self->operands);
    PyMem_Free(self->data);
    PyMem_Free(self->step);
    Py_TYPE(self)->tp_free(self);
}

PyTypeObject RoutineType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "theano.native._runtime.Routine",
    .tp_doc = "Routine(address, inputs, outputs, stop, after, frees, work, threads)",
    .tp_basicsize = sizeof(Routine),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_new = routine_new,
    .tp_dealloc = (destructor)routine_dealloc,
    .tp_traverse = (traverseproc)routine_traverse,
};
