/* The virtual machine: runs the thunks of a Binding (see gof/vm.py) without returning to Python. */
#include "inputs.h"
#include "routine.h"
#include "tuning.h"

/* Tuples, copied from the attributes of the binding that have the same names. */
enum {
    THUNKS, FREES, EMPTIED, NEEDS, IS_LAZY, IS_OVERWRITTEN, /* the others hold cells */
    HOMES, INPUTS, SOURCES, TARGETS, CLEARED, FIELD_COUNT
};
static const char *const field_names[] = {"thunks",  "frees",          "emptied", "needs",
                                          "is_lazy", "is_overwritten", "homes",   "inputs",
                                          "sources", "targets",        "cleared"};

typedef struct {
    Runner runner;
    PyObject *bound, *fields[FIELD_COUNT];
    Py_ssize_t first_commit, span_count;
    Span *spans; /* one for each input, or none if no input is overwritten */
    uint64_t calls, *last_run; /* for each lazy thunk, the call in which it last ran */
    PyObject *clock; /* NULL, or seconds and runs: a row for each thunk, and one for the whole */
    /* The second tier, or None; for each step, a tuple of the routines that start there; how many
     * more calls may miss a routine before the tier looks again; and whether it watches this one. */
    PyObject *tier, *shortcuts;
    long long patience;
    int has_missed, is_observed;
} VM;

#define COUNT(vm, field) PyTuple_GET_SIZE((vm)->fields[field])
#define ITEM(vm, field, i) PyTuple_GET_ITEM((vm)->fields[field], i)

static double now(VM *vm) { return vm->clock ? monotonic_seconds() : 0; }

static void charge(VM *vm, Py_ssize_t row, double start)
{
    if (!vm->clock)
        return;
    double *entry = (double *)PyArray_DATA((PyArrayObject *)vm->clock) + 2 * row;
    entry[0] += now(vm) - start;
    entry[1] += 1;
}

static void free_cells(PyObject *cells)
{
    for (Py_ssize_t k = 0; k < PyTuple_GET_SIZE(cells); k++) {
        PyObject *cell = PyTuple_GET_ITEM(cells, k), *value = cell_get(cell);
        if (!is_private(value) || PyArray_NBYTES((PyArrayObject *)value) > SMALL_BYTES)
            cell_clear(cell);
    }
}

/* Lets the binding describe the node in the pending exception, and drop what was computed. */
static int fail(VM *vm, Py_ssize_t i) { return report_error(vm->bound, "abandon", i); }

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
            free_cells(ITEM(vm, FREES, i));
        }
    }
    return failed < 0 ? 0 : fail(vm, failed);
}

static int observe(VM *vm, Py_ssize_t i)
{
    PyObject *result = PyObject_CallMethod(vm->tier, "observe", "n", i);
    Py_XDECREF(result);
    return result ? 0 : -1;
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
    int is_built_in = Py_IS_TYPE(thunk, &ThunkType);
    if (!is_built_in)
        clear_cells(ITEM(vm, EMPTIED, i));
    double start = now(vm);
    if ((is_built_in ? thunk_run((Thunk *)thunk) : run_callable(thunk)) < 0)
        return fail(vm, i);
    charge(vm, i, start);
    if (vm->is_observed && observe(vm, i) < 0)
        return fail(vm, i);
    free_cells(ITEM(vm, FREES, i));
    int was_long = is_built_in && ((Thunk *)thunk)->work > WORK_WORTH_A_SIGNAL_CHECK;
    return was_long && PyErr_CheckSignals() < 0 ? fail(vm, i) : 0;
}

/* Counts the calls in which the general path ran where a routine might have. */
static int consult_tier(VM *vm)
{
    vm->is_observed = 0;
    if (vm->tier == Py_None || !vm->has_missed || --vm->patience > 0)
        return 0;
    PyObject *calls = PyObject_CallMethod(vm->tier, "look", NULL);
    vm->patience = calls ? PyLong_AsLongLong(calls) : -1;
    Py_XDECREF(calls);
    vm->is_observed = vm->patience == 0;
    return vm->patience < 0 ? -1 : 0;
}

/* Runs one of `routines` in place of the steps from i on. Returns the step to go on with, which is
 * i if none could, or -1. */
static Py_ssize_t take_shortcut(VM *vm, Py_ssize_t i, PyObject *routines)
{
    for (Py_ssize_t k = 0; k < PyTuple_GET_SIZE(routines); k++) {
        Routine *routine = (Routine *)PyTuple_GET_ITEM(routines, k);
        int status = routine_run(routine);
        if (status < 0)
            return fail(vm, i);
        if (status == 0)
            continue;
        for (Py_ssize_t j = 0; j < PyTuple_GET_SIZE(routine->after); j++) {
            Py_ssize_t view = PyLong_AsSsize_t(PyTuple_GET_ITEM(routine->after, j));
            if (run_callable(ITEM(vm, THUNKS, view)) < 0)
                return fail(vm, view);
        }
        free_cells(routine->frees);
        return routine->stop;
    }
    return i;
}

static int run_steps(VM *vm)
{
    int taken = 0, missed = 0;
    for (Py_ssize_t i = 0, next; i < vm->first_commit; i = larger(next, i + 1)) {
        PyObject *routines = PyList_GET_ITEM(vm->shortcuts, i);
        next = i;
        if (PyTuple_GET_SIZE(routines) && !vm->is_observed) {
            if ((next = take_shortcut(vm, i, routines)) < 0)
                return -1;
            taken |= next > i;
            missed |= next == i;
        }
        if (next == i && ITEM(vm, IS_LAZY, i) != Py_True && run_step(vm, i) < 0)
            return -1;
    }
    vm->has_missed = missed || !taken;
    return 0;
}

static int run_plan(VM *vm)
{
    double start = now(vm);
    if (vm->span_count && separate_inputs(vm->spans, vm->span_count, COUNT(vm, HOMES) ? 2 : 1) < 0)
        return -1;
    vm->calls++;
    if (consult_tier(vm) < 0 || run_steps(vm) < 0)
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

static int vm_run(PyObject *self)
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
        if (allow_interruption(1) < 0 || vm_run((PyObject *)vm) < 0)
            return NULL;
    return PyObject_CallMethod(vm->bound, "results", NULL);
}

static PyObject *read_field(PyObject *bound, int field)
{
    PyObject *value = PyObject_GetAttrString(bound, field_names[field]);
    if (value)
        Py_SETREF(value, field < HOMES ? PySequence_Tuple(value) : cells_tuple(value));
    return value;
}

static int read_clock(VM *vm)
{
    if (!(vm->clock = PyObject_GetAttrString(vm->bound, "clock")))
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
    PyObject *bound;
    Py_ssize_t first_commit;
    if (!PyArg_ParseTuple(args, "On", &bound, &first_commit))
        return NULL;
    VM *vm = runner_new(type, vm_run);
    if (!vm)
        return NULL;
    vm->bound = Py_NewRef(bound);
    vm->first_commit = first_commit;
    for (int field = 0; field < FIELD_COUNT; field++)
        if (!(vm->fields[field] = read_field(bound, field))) {
            Py_DECREF(vm);
            return NULL;
        }
    vm->has_missed = 1;
    if (read_clock(vm) < 0 || !(vm->tier = PyObject_GetAttrString(bound, "tier")) ||
        !(vm->shortcuts = PyObject_GetAttrString(bound, "shortcuts"))) {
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
    Py_VISIT(vm->bound);
    Py_VISIT(vm->tier);
    Py_VISIT(vm->shortcuts);
    for (int field = 0; field < FIELD_COUNT; field++)
        Py_VISIT(vm->fields[field]);
    return 0;
}

static void vm_dealloc(VM *vm)
{
    PyObject_GC_UnTrack(vm);
    Py_XDECREF(vm->bound);
    Py_XDECREF(vm->clock);
    Py_XDECREF(vm->tier);
    Py_XDECREF(vm->shortcuts);
    PyMem_Free(vm->last_run);
    PyMem_Free(vm->spans);
    for (int field = 0; field < FIELD_COUNT; field++)
        Py_XDECREF(vm->fields[field]);
    Py_TYPE(vm)->tp_free(vm);
}

PyTypeObject VMType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "theano.native._runtime.VM",
    .tp_doc = "VM(bound, first_commit)",
    .tp_basicsize = sizeof(VM),
    .tp_base = &RunnerType,
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC,
    .tp_new = vm_new,
    .tp_dealloc = (destructor)vm_dealloc,
    .tp_traverse = (traverseproc)vm_traverse,
    .tp_call = (ternaryfunc)vm_call,
};
