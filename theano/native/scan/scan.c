/* Stepper: runs the body of a loop for each step. scan_module/stepping.py describes the cells that
 * it works on, words its errors, and has the same loop in Python. */
#include "scan.h"

#include <stddef.h>

static const char *const field_names[] = {"counts", "sequences", "rows",   "initials", "carries",
                                          "finals", "results",   "spares", "stacks"};

/* Points the cell at row t, moving the view of the last step if nothing else holds that. */
static int show_row(PyObject *cell, PyArrayObject *sequence, npy_intp t)
{
    PyObject *row = cell_get(cell);
    char *data = PyArray_BYTES(sequence) + t * PyArray_STRIDE(sequence, 0);
    if (row != Py_None && Py_REFCNT(row) == 1) {
        ((PyArrayObject_fields *)row)->data = data;
        return 0;
    }
    View view = {data, PyArray_NDIM(sequence) - 1};
    memcpy(view.dims, PyArray_DIMS(sequence) + 1, view.ndim * sizeof(npy_intp));
    memcpy(view.strides, PyArray_STRIDES(sequence) + 1, view.ndim * sizeof(npy_intp));
    if (!(row = view_to_array(&view, sequence)))
        return -1;
    cell_put(cell, row);
    return 0;
}

static int check_carry(Stepper *self, Py_ssize_t k, npy_intp step)
{
    if (!self->results[k].keeps_shape)
        return 0;
    if (conform_cell(CELL(RESULTS, k), &self->results[k].layout, (int)k) < 0)
        return -1;
    PyObject *before = cell_get(CELL(CARRIES, k)), *after = cell_get(CELL(RESULTS, k));
    return PyArray_SAMESHAPE((PyArrayObject *)before, (PyArrayObject *)after)
               ? 0
               : stepper_refuse(self, "refuse_carry", k, step, before);
}

static void swap(PyObject *a, PyObject *b)
{
    PyObject *value = PyList_GET_ITEM(a, 0);
    PyList_SET_ITEM(a, 0, PyList_GET_ITEM(b, 0));
    PyList_SET_ITEM(b, 0, value);
}

/* Returns 1 if this step is the last, 0 if the loop goes on, or -1. */
static int take_step(Stepper *self, npy_intp step, npy_intp n)
{
    npy_intp t = self->reverse ? n - 1 - step : step;
    Py_ssize_t carries = COUNT(CARRIES), results = COUNT(RESULTS);
    for (Py_ssize_t k = 0; k < COUNT(ROWS); k++)
        if (show_row(CELL(ROWS, k), (PyArrayObject *)cell_get(CELL(SEQUENCES, k)), t) < 0)
            return -1;
    for (Py_ssize_t k = 0; k < carries; k++)
        if (self->results[k].is_overwritten && stepper_own(self, CELL(CARRIES, k)) < 0)
            return -1;
    if (run_callable(self->body) < 0)
        return report_error(self->cells, "blame_step", step);
    for (Py_ssize_t k = 0; k < results - self->stops; k++)
        if ((k < carries ? check_carry(self, k, step) : stepper_collect(self, k, step, n)) < 0)
            return -1;
    int is_last = self->stops ? PyObject_IsTrue(cell_get(CELL(RESULTS, results - 1))) : 0;
    for (Py_ssize_t k = 0; k < carries; k++)
        swap(CELL(CARRIES, k), CELL(RESULTS, k));
    /* What is spent goes back to the node that makes its like, to be filled again. */
    for (Py_ssize_t k = results - 1; k >= 0; k--) {
        if (is_private(cell_get(CELL(RESULTS, k))))
            swap(CELL(RESULTS, k), CELL(SPARES, k));
        cell_clear(CELL(RESULTS, k));
    }
    return is_last;
}

static npy_intp begin(Stepper *self)
{
    npy_intp n = PyNumber_AsSsize_t(cell_get(CELL(COUNTS, 0)), NULL);
    if (n < 1)
        return PyErr_Occurred() ? -1 : stepper_refuse(self, "refuse_count", 0, n, Py_None);
    for (Py_ssize_t k = 0; k < COUNT(SEQUENCES); k++) {
        PyObject *sequence = cell_get(CELL(SEQUENCES, k));
        if (!PyArray_Check(sequence) || !PyArray_NDIM((PyArrayObject *)sequence) ||
            PyArray_DIM((PyArrayObject *)sequence, 0) < n)
            return stepper_refuse(self, "refuse_count", k, n, sequence);
    }
    for (Py_ssize_t k = 0; k < COUNT(CARRIES); k++) {
        cell_put(CELL(CARRIES, k), Py_NewRef(cell_get(CELL(INITIALS, k))));
        if (conform_cell(CELL(CARRIES, k), &self->results[k].layout, (int)k) < 0)
            return -1;
    }
    return n;
}

static int finish(Stepper *self, npy_intp steps)
{
    Py_ssize_t carries = COUNT(CARRIES);
    for (Py_ssize_t k = 0; k < carries; k++) {
        if (stepper_own(self, CELL(CARRIES, k)) < 0)
            return -1;
        swap(CELL(CARRIES, k), CELL(FINALS, k));
    }
    for (Py_ssize_t k = 0; k < COUNT(STACKS); k++) {
        stack_trim(self->results[carries + k].stack, steps);
        cell_put(CELL(STACKS, k), Py_NewRef((PyObject *)self->results[carries + k].stack));
    }
    PyObject *count = PyArray_SimpleNew(0, NULL, NPY_INT64);
    if (!count)
        return -1;
    *(npy_int64 *)PyArray_DATA((PyArrayObject *)count) = steps;
    cell_put(CELL(COUNTS, 1), count);
    return 0;
}

static int stepper_run(PyObject *object)
{
    Stepper *self = (Stepper *)object;
    npy_intp n = begin(self), steps = 0;
    int status = n < 0 ? -1 : 0;
    while (status == 0 && steps < n) {
        status = allow_interruption(1) < 0 ? -1 : take_many_steps(self, &steps, n);
        if (status == 0)
            status = take_step(self, steps++, n);
    }
    if (status >= 0)
        status = finish(self, steps);
    static const int temporary[] = {ROWS, CARRIES, RESULTS, SPARES};
    for (int i = 0; i < 4; i++)
        clear_cells(self->fields[temporary[i]]);
    for (Py_ssize_t k = 0; k < COUNT(RESULTS); k++)
        Py_CLEAR(self->results[k].stack);
    return status;
}

static int stepper_fill(Stepper *self, PyObject *descriptions)
{
    if (!(self->routines = PyObject_GetAttrString(self->cells, "routines")))
        return -1;
    for (int field = 0; field < FIELD_COUNT; field++) {
        PyObject *list = PyObject_GetAttrString(self->cells, field_names[field]);
        self->fields[field] = list ? cells_tuple(list) : NULL;
        Py_XDECREF(list);
        if (!self->fields[field])
            return -1;
    }
    if (!(self->results = PyMem_Calloc(COUNT(RESULTS) + 1, sizeof(Result)))) {
        PyErr_NoMemory();
        return -1;
    }
    for (Py_ssize_t k = 0; k < smaller(PyList_GET_SIZE(descriptions), COUNT(RESULTS)); k++) {
        Result *result = &self->results[k];
        PyObject *layout;
        if (!PyArg_ParseTuple(PyList_GET_ITEM(descriptions, k), "Oppn", &layout,
                              &result->keeps_shape, &result->is_overwritten, &result->kept) ||
            layout_parse(layout, &result->layout) < 0)
            return -1;
    }
    return 0;
}

static PyObject *stepper_new(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
    PyObject *cells, *body, *descriptions;
    int reverse, stops;
    if (!PyArg_ParseTuple(args, "OOO!pp", &cells, &body, &PyList_Type, &descriptions, &reverse,
                          &stops))
        return NULL;
    Stepper *self = runner_new(type, stepper_run);
    if (!self)
        return NULL;
    self->cells = Py_NewRef(cells);
    self->body = Py_NewRef(body);
    self->reverse = reverse;
    self->stops = stops;
    if (stepper_fill(self, descriptions) < 0)
        Py_CLEAR(self);
    return (PyObject *)self;
}

static int stepper_traverse(Stepper *self, visitproc visit, void *arg)
{
    Py_VISIT(self->cells);
    Py_VISIT(self->body);
    Py_VISIT(self->routines);
    Py_VISIT(self->dict);
    for (int field = 0; field < FIELD_COUNT; field++)
        Py_VISIT(self->fields[field]);
    return 0;
}

static void stepper_dealloc(Stepper *self)
{
    PyObject_GC_UnTrack(self);
    for (Py_ssize_t k = 0; self->results && k < COUNT(RESULTS); k++)
        Py_XDECREF(self->results[k].layout.descr);
    PyMem_Free(self->results);
    Py_XDECREF(self->cells);
    Py_XDECREF(self->body);
    Py_XDECREF(self->routines);
    Py_XDECREF(self->dict);
    for (int field = 0; field < FIELD_COUNT; field++)
        Py_XDECREF(self->fields[field]);
    Py_TYPE(self)->tp_free(self);
}

PyTypeObject StepperType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "theano.native._runtime.Stepper",
    .tp_doc = "Stepper(cells, body, descriptions, reverse, stops)",
    .tp_basicsize = sizeof(Stepper),
    .tp_base = &RunnerType,
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_new = stepper_new,
    .tp_dealloc = (destructor)stepper_dealloc,
    .tp_traverse = (traverseproc)stepper_traverse,
    .tp_dictoffset = offsetof(Stepper, dict),
};
