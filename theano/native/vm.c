/* The virtual machine: runs the thunks of a Plan (see gof/vm.py) without returning to Python. */
#include "inputs.h"

#include <time.h>

/* Tuples, copied from the attributes of the plan that have the same names. */
enum {
    THUNKS, FREES, EMPTIED, NEEDS, IS_LAZY, IS_OVERWRITTEN, /* the others hold cells */
    HOMES, INPUTS, SOURCES, TARGETS, CLEARED, FIELD_COUNT
};
static const char *const field_names[] = {"thunks", "frees",  "emptied", "needs",   "is_lazy", "is_overwritten",
                                          "homes",  "inputs", "sources", "targets", "cleared"};

typedef struct {
    PyObject_HEAD
    PyObject *plan, *fields[FIELD_COUNT];
    Py_ssize_t first_commit, span_count;
    Span *spans; /* one for each input, or none if no input is overwritten */
    uint64_t calls, *last_run; /* for each lazy thunk, the call in which it last ran */
    PyObject *clock; /* NULL, or seconds and runs: a row for each thunk, and one for the whole */
} VM;

#define COUNT(vm, field) PyTuple_GET_SIZE((vm)->fields[field])
#define ITEM(vm, field, i) PyTuple_GET_ITEM((vm)->fields[field], i)

static double seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

static double now(VM *vm) { return vm->clock ? seconds() : 0; }

static void charge(VM *vm, Py_ssize_t row, double start)
{
    if (!vm->clock)
        return;
    double *entry = (double *)PyArray_DATA((PyArrayObject *)vm->clock) + 2 * row;
    entry[0] += now(vm) - start;
    entry[1] += 1;
}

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

/* Python hands the GIL over only to a thread that has waited 5 ms without being woken. */
#define SECONDS_WITH_THE_GIL 0.01
#define BREATHS_BETWEEN_LOOKS 128 /* reading the clock may take a system call */

int breathe(int steps)
{
    static int breaths;
    static double last;
    if ((breaths += steps) >= BREATHS_BETWEEN_LOOKS) {
        breaths = 0;
        if (seconds() - last > SECONDS_WITH_THE_GIL) {
            PyEval_RestoreThread(PyEval_SaveThread());
            last = seconds();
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

static void free_after(VM *vm, Py_ssize_t i)
{
    PyObject *cells = ITEM(vm, FREES, i);
    for (Py_ssize_t k = 0; k < PyTuple_GET_SIZE(cells); k++) {
        PyObject *cell = PyTuple_GET_ITEM(cells, k), *value = cell_get(cell);
        if (!is_private(value) || PyArray_NBYTES((PyArrayObject *)value) > SMALL_BYTES)
            cell_clear(cell);
    }
}

/* Lets the plan describe the node in the pending exception, and drop what was computed. */
static int fail(VM *vm, Py_ssize_t i) { return report_error(vm->plan, "abandon", i); }

int run_thunk(PyObject *thunk)
{
    if (Py_IS_TYPE(thunk, &ThunkType))
        return thunk_run((Thunk *)thunk);
    if (PyObject_TypeCheck(thunk, &VMType))
        return vm_run(thunk);
    if (Py_IS_TYPE(thunk, &EitherType))
        return either_run(thunk);
    if (Py_IS_TYPE(thunk, &StepperType))
        return stepper_run(thunk);
    PyObject *result = PyObject_CallNoArgs(thunk);
    Py_XDECREF(result);
    return result ? 0 : -1;
}

/* The commits overwrite state. None starts until all have been checked and have their memory. */
static int commit(VM *vm)
{
    Py_ssize_t end = vm->first_commit, failed = -1;
    while (end < COUNT(vm, THUNKS) && thunk_prepare((Thunk *)ITEM(vm, THUNKS, end)) == 0)
        end++;
    if (end < COUNT(vm, THUNKS))
        failed = end;
    for (Py_ssize_t i = vm->first_commit; i < end; i++) {
        Thunk *thunk = (Thunk *)ITEM(vm, THUNKS, i);
        double start = now(vm);
        if (failed < 0 && thunk_execute(thunk) < 0)
            failed = i;
        thunk_release(thunk);
        if (failed < 0) {
            charge(vm, i, start);
            free_after(vm, i);
        }
    }
    return failed < 0 ? 0 : fail(vm, failed);
}

/* Runs thunk i; if it is conditional, after the lazy ones that its branch needs. */
static int run_step(VM *vm, Py_ssize_t i)
{
    PyObject *thunk = ITEM(vm, THUNKS, i), *needs = ITEM(vm, NEEDS, i);
    if (needs != Py_None) {
        int side = PyObject_IsTrue(cell_get(PyTuple_GET_ITEM(needs, 2)));
        if (side < 0)
            return fail(vm, i);
        PyObject *positions = PyTuple_GET_ITEM(needs, side);
        for (Py_ssize_t k = 0; k < PyTuple_GET_SIZE(positions); k++) {
            Py_ssize_t lazy = PyLong_AsSsize_t(PyTuple_GET_ITEM(positions, k));
            if (vm->last_run[lazy] != vm->calls && run_step(vm, lazy) < 0)
                return -1;
            vm->last_run[lazy] = vm->calls;
        }
    }
    if (!Py_IS_TYPE(thunk, &ThunkType))
        clear_cells(ITEM(vm, EMPTIED, i));
    double start = now(vm);
    if (run_thunk(thunk) < 0)
        return fail(vm, i);
    charge(vm, i, start);
    free_after(vm, i);
    int was_long = Py_IS_TYPE(thunk, &ThunkType) && ((Thunk *)thunk)->work > SMALL_BYTES;
    return was_long && PyErr_CheckSignals() < 0 ? fail(vm, i) : 0;
}

static int run_plan(VM *vm)
{
    double start = now(vm);
    if (vm->span_count && separate_inputs(vm->spans, vm->span_count, COUNT(vm, HOMES) ? 2 : 1) < 0)
        return -1;
    vm->calls++;
    for (Py_ssize_t i = 0; i < vm->first_commit; i++)
        if (ITEM(vm, IS_LAZY, i) != Py_True && run_step(vm, i) < 0)
            return -1;
    /* Updates are simultaneous, so every value is read before any is stored. */
    Py_ssize_t count = COUNT(vm, SOURCES);
    PyObject *values = PyTuple_New(count);
    if (!values || commit(vm) < 0) {
        Py_XDECREF(values);
        return -1;
    }
    for (Py_ssize_t i = 0; i < count; i++)
        PyTuple_SET_ITEM(values, i, Py_NewRef(cell_get(ITEM(vm, SOURCES, i))));
    for (Py_ssize_t i = 0; i < count; i++)
        cell_put(ITEM(vm, TARGETS, i), Py_NewRef(PyTuple_GET_ITEM(values, i)));
    Py_DECREF(values);
    clear_cells(vm->fields[CLEARED]);
    charge(vm, COUNT(vm, THUNKS), start);
    return 0;
}

int vm_run(PyObject *self)
{
    VM *vm = (VM *)self;
    if (!COUNT(vm, HOMES))
        return run_plan(vm);
    copy_cells(vm->fields[INPUTS], vm->fields[HOMES]);
    int status = run_plan(vm);
    clear_cells(vm->fields[INPUTS]);
    return status;
}

static PyObject *vm_call(VM *vm, PyObject *args, PyObject *keywords)
{
    static char *names[] = {"n_calls", NULL};
    Py_ssize_t n_calls = 1;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "|n", names, &n_calls))
        return NULL;
    for (Py_ssize_t i = 0; i < n_calls; i++)
        if (breathe(1) < 0 || vm_run((PyObject *)vm) < 0)
            return NULL;
    return PyObject_CallMethod(vm->plan, "results", NULL);
}

static PyObject *read_field(PyObject *plan, int field)
{
    PyObject *value = PyObject_GetAttrString(plan, field_names[field]);
    if (value)
        Py_SETREF(value, field < HOMES ? PySequence_Tuple(value) : cells_tuple(value));
    return value;
}

static int read_clock(VM *vm)
{
    if (!(vm->clock = PyObject_GetAttrString(vm->plan, "clock")))
        return -1;
    PyArrayObject *clock = (PyArrayObject *)vm->clock;
    if (vm->clock == Py_None)
        Py_CLEAR(vm->clock);
    else if (!PyArray_Check(vm->clock) || PyArray_TYPE(clock) != NPY_FLOAT64 ||
             !PyArray_ISCARRAY(clock) || PyArray_SIZE(clock) != 2 * (COUNT(vm, THUNKS) + 1)) {
        PyErr_SetString(PyExc_TypeError, "a clock needs two doubles for each thunk, and two more");
        return -1;
    }
    return 0;
}

static PyObject *vm_new(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
    PyObject *plan;
    Py_ssize_t first_commit;
    if (!PyArg_ParseTuple(args, "On", &plan, &first_commit))
        return NULL;
    VM *vm = (VM *)type->tp_alloc(type, 0);
    if (!vm)
        return NULL;
    vm->plan = Py_NewRef(plan);
    vm->first_commit = first_commit;
    for (int field = 0; field < FIELD_COUNT; field++)
        if (!(vm->fields[field] = read_field(plan, field))) {
            Py_DECREF(vm);
            return NULL;
        }
    if (read_clock(vm) < 0) {
        Py_DECREF(vm);
        return NULL;
    }
    if (!(vm->last_run = PyMem_Calloc(COUNT(vm, THUNKS) + 1, sizeof *vm->last_run)) ||
        !(vm->spans = PyMem_Calloc(COUNT(vm, INPUTS) + 1, sizeof *vm->spans))) {
        Py_DECREF(vm);
        return PyErr_NoMemory();
    }
    for (Py_ssize_t i = 0; i < COUNT(vm, INPUTS); i++) {
        vm->spans[i] = (Span){ITEM(vm, INPUTS, i), ITEM(vm, IS_OVERWRITTEN, i) == Py_True};
        if (vm->spans[i].is_overwritten)
            vm->span_count = COUNT(vm, INPUTS);
    }
    return (PyObject *)vm;
}

static int vm_traverse(VM *vm, visitproc visit, void *arg)
{
    Py_VISIT(vm->plan);
    for (int field = 0; field < FIELD_COUNT; field++)
        Py_VISIT(vm->fields[field]);
    return 0;
}

static void vm_dealloc(VM *vm)
{
    PyObject_GC_UnTrack(vm);
    Py_XDECREF(vm->plan);
    Py_XDECREF(vm->clock);
    PyMem_Free(vm->last_run);
    PyMem_Free(vm->spans);
    for (int field = 0; field < FIELD_COUNT; field++)
        Py_XDECREF(vm->fields[field]);
    Py_TYPE(vm)->tp_free(vm);
}

PyTypeObject VMType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "theano.native._runtime.VM",
    .tp_doc = "VM(plan, first_commit)",
    .tp_basicsize = sizeof(VM),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC,
    .tp_new = vm_new,
    .tp_dealloc = (destructor)vm_dealloc,
    .tp_traverse = (traverseproc)vm_traverse,
    .tp_call = (ternaryfunc)vm_call,
};
