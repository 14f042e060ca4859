/* Tape: one call of a function on a device, as gpu/tape.py has written it down. Its steps move
 * values between cells, check what it assumes of them, run thunks of the host, and call the driver
 * and its libraries. Replayer is the base of the VM that runs its latest tape without Python. */
#include "runtime.h"

#include <structmember.h>

/* A step is a tuple of its kind and of what gpu/steps.py describes. */
enum { MOVE, CLEAR, SAME, SHAPED, EQUAL, RUN, SEND, RECEIVE, CALLS, KIND_COUNT };
static const char *const forms[] = {"cc", "c", "lo", "la", "la", "occcc", "li", "lai", "aio"};

/* Every function takes integers and pointers alone, and no more than 24. Giving it more words
 * than it reads does no harm, as it is the caller that clears them away. */
typedef int64_t Word;
#define EIGHT(w, k) w[k], w[k + 1], w[k + 2], w[k + 3], w[k + 4], w[k + 5], w[k + 6], w[k + 7]
#define WORDS Word, Word, Word, Word, Word, Word, Word, Word
typedef int (*Foreign)(WORDS, WORDS, WORDS);

typedef struct {
    PyObject_HEAD
    PyObject *steps;
    PyArrayObject *words;
    unsigned long forks;
    Py_ssize_t position, failed_call, runs, patience;
    int status;
} Tape;

#define PART(step, k) PyTuple_GET_ITEM(step, k)
#define WORD(tape, number) (((Word *)PyArray_DATA((tape)->words))[PyLong_AsSsize_t(number)])

static int is_shaped(PyObject *value, PyObject *model)
{
    PyArrayObject *x = (PyArrayObject *)value, *y = (PyArrayObject *)model;
    return PyArray_CheckExact(value) && PyArray_SAMESHAPE(x, y) &&
           PyArray_EquivTypes(PyArray_DESCR(x), PyArray_DESCR(y));
}

/* Returns the contiguous array that `cell` then holds. */
static PyArrayObject *made_dense(PyObject *cell)
{
    PyArrayObject *x = (PyArrayObject *)cell_get(cell);
    if (PyArray_IS_C_CONTIGUOUS(x))
        return x;
    PyObject *copy = array_new(PyArray_DESCR(x), PyArray_NDIM(x), PyArray_DIMS(x));
    if (copy) {
        copy_array((PyArrayObject *)copy, x);
        cell_put(cell, copy);
    }
    return (PyArrayObject *)copy;
}

/* A thunk's cells may be those of a constant or of a shared variable, so they are restored. */
static int run_thunk(PyObject *step)
{
    PyObject *inputs = PART(step, 2), *outputs = PART(step, 4);
    PyObject *former = PyTuple_New(PyTuple_GET_SIZE(inputs));
    if (!former)
        return -1;
    for (Py_ssize_t k = 0; k < PyTuple_GET_SIZE(inputs); k++)
        PyTuple_SET_ITEM(former, k, Py_NewRef(cell_get(PART(inputs, k))));
    copy_cells(inputs, PART(step, 3));
    int status = run_callable(PART(step, 1));
    copy_cells(PART(step, 5), outputs);
    clear_cells(outputs);
    for (Py_ssize_t k = 0; k < PyTuple_GET_SIZE(inputs); k++)
        cell_put(PART(inputs, k), Py_NewRef(PART(former, k)));
    Py_DECREF(former);
    return status < 0 ? -1 : 1;
}

static int call_at(const Word *w) { return ((Foreign)w[0])(EIGHT(w, 1), EIGHT(w, 9), EIGHT(w, 17)); }

static int call_method(PyObject *object, const char *name)
{
    PyObject *result = PyObject_CallMethod(object, name, NULL);
    Py_XDECREF(result);
    return result ? 0 : -1;
}

static int make_calls(Tape *tape, PyObject *step)
{
    const Word *words = PyArray_DATA(tape->words);
    const Word *positions = PyArray_DATA((PyArrayObject *)PART(step, 1));
    npy_intp count = PyArray_SIZE((PyArrayObject *)PART(step, 1)), k = 0;
    Py_ssize_t leaving = PyLong_AsSsize_t(PART(step, 2));
    int status = 0;
    if (call_method(PART(step, 3), "acquire") < 0)
        return -1;
    Py_BEGIN_ALLOW_THREADS
    while (k < count && !(status = call_at(words + positions[k])))
        k++;
    if (k > 0 && leaving >= 0) /* it undoes the first call */
        call_at(words + leaving);
    Py_END_ALLOW_THREADS
    tape->status = status;
    tape->failed_call = status ? positions[k] : -1;
    return call_method(PART(step, 3), "release") < 0 ? -1 : !status;
}

/* Returns 1 to go on, 0 to stop, or -1. */
static int take_step(Tape *tape, PyObject *step)
{
    PyObject *first = PART(step, 1), *object;
    PyArrayObject *x, *model;
    switch (PyLong_AsLong(PART(step, 0))) {
    case MOVE:
        copy_cells(first, PART(step, 2));
        return 1;
    case CLEAR:
        clear_cells(first);
        return 1;
    case SAME:
        if (!(object = PyObject_CallNoArgs(PART(step, 2))))
            return -1;
        Py_DECREF(object);
        return object == cell_get(first) && object != Py_None;
    case SHAPED:
        return is_shaped(cell_get(first), PART(step, 2));
    case EQUAL:
        if (!is_shaped(cell_get(first), PART(step, 2)))
            return 0;
        model = (PyArrayObject *)PART(step, 2);
        x = made_dense(first);
        return x ? !memcmp(PyArray_DATA(x), PyArray_DATA(model), PyArray_NBYTES(x)) : -1;
    case RUN:
        return run_thunk(step);
    case SEND:
        if (!PyArray_Check(cell_get(first)))
            return 0;
        if ((x = made_dense(first)))
            WORD(tape, PART(step, 2)) = (Word)PyArray_DATA(x);
        return x ? 1 : -1;
    case RECEIVE:
        model = (PyArrayObject *)PART(step, 2);
        if (!(object = array_new(PyArray_DESCR(model), PyArray_NDIM(model), PyArray_DIMS(model))))
            return -1;
        memcpy(PyArray_DATA((PyArrayObject *)object), (void *)WORD(tape, PART(step, 3)),
               PyArray_NBYTES(model));
        cell_put(first, object);
        return 1;
    default:
        return make_calls(tape, step);
    }
}

/* Returns 1 if it came to its end, 0 if it stopped at `position`, or -1. */
static int play(Tape *tape)
{
    PyObject *steps = Py_NewRef(tape->steps);
    int status = tape->forks == fork_count;
    tape->runs++;
    tape->patience--;
    tape->position = tape->status = 0;
    while (status > 0 && tape->position < PyTuple_GET_SIZE(steps))
        if ((status = take_step(tape, PART(steps, tape->position))) > 0)
            tape->position++;
    Py_DECREF(steps);
    return status;
}

static PyObject *tape_call(Tape *tape, PyObject *args, PyObject *keywords)
{
    int status = play(tape);
    return status < 0 ? NULL : PyBool_FromLong(status);
}

static int fits(Tape *tape, char form, PyObject *part)
{
    for (Py_ssize_t k = 0; form == 'c' && PyTuple_Check(part) && k < PyTuple_GET_SIZE(part); k++)
        if (!PyList_Check(PART(part, k)))
            return 0;
    return form == 'c'   ? PyTuple_Check(part)
           : form == 'l' ? PyList_Check(part)
           : form == 'a' ? PyArray_Check(part)
           : form == 'i' ? PyLong_Check(part) && PyLong_AsSsize_t(part) < PyArray_SIZE(tape->words)
                         : 1;
}

static int set_steps(Tape *tape, PyObject *steps, void *unused)
{
    int is_sound = steps && PyTuple_Check(steps);
    for (Py_ssize_t i = 0; is_sound && i < PyTuple_GET_SIZE(steps); i++) {
        PyObject *step = PART(steps, i);
        long kind = PyTuple_Check(step) && PyTuple_GET_SIZE(step) ? PyLong_AsLong(PART(step, 0)) : -1;
        is_sound = kind >= 0 && kind < KIND_COUNT &&
                   PyTuple_GET_SIZE(step) == 1 + (Py_ssize_t)strlen(forms[kind]);
        for (Py_ssize_t k = 1; is_sound && k < PyTuple_GET_SIZE(step); k++)
            is_sound = fits(tape, forms[kind][k - 1], PART(step, k));
    }
    if (!is_sound) {
        PyErr_SetString(PyExc_TypeError, "these are not the steps of a tape");
        return -1;
    }
    Py_XSETREF(tape->steps, Py_NewRef(steps));
    return 0;
}

static PyObject *get_steps(Tape *tape, void *unused) { return Py_NewRef(tape->steps); }

static PyObject *tape_new(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
    PyObject *words, *steps;
    if (!PyArg_ParseTuple(args, "O!O", &PyArray_Type, &words, &steps))
        return NULL;
    Tape *tape = (Tape *)type->tp_alloc(type, 0);
    if (!tape)
        return NULL;
    tape->words = (PyArrayObject *)Py_NewRef(words);
    tape->forks = fork_count;
    if (set_steps(tape, steps, NULL) < 0)
        Py_CLEAR(tape);
    return (PyObject *)tape;
}

static int tape_traverse(Tape *tape, visitproc visit, void *arg)
{
    Py_VISIT(tape->steps);
    return 0;
}

static void tape_dealloc(Tape *tape)
{
    PyObject_GC_UnTrack(tape);
    Py_XDECREF(tape->steps);
    Py_XDECREF(tape->words);
    Py_TYPE(tape)->tp_free(tape);
}

static PyMemberDef tape_members[] = {
    {"position", T_PYSSIZET, offsetof(Tape, position), READONLY, "The step at which it stopped."},
    {"status", T_INT, offsetof(Tape, status), READONLY, "What a call that failed returned, or 0."},
    {"failed_call", T_PYSSIZET, offsetof(Tape, failed_call), READONLY, "The first word of that."},
    {"runs", T_PYSSIZET, offsetof(Tape, runs), READONLY, "How often it has begun."},
    {"patience", T_PYSSIZET, offsetof(Tape, patience), 0, "The runs until a Replayer asks Python."},
    {NULL},
};

static PyGetSetDef tape_properties[] = {{"steps", (getter)get_steps, (setter)set_steps}, {NULL}};

PyTypeObject TapeType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "theano.native._runtime.Tape",
    .tp_doc = "Tape(words, steps). Calling it tells whether it came to its end.",
    .tp_basicsize = sizeof(Tape),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_new = tape_new,
    .tp_dealloc = (destructor)tape_dealloc,
    .tp_traverse = (traverseproc)tape_traverse,
    .tp_call = (ternaryfunc)tape_call,
    .tp_members = tape_members,
    .tp_getset = tape_properties,
};

typedef struct {
    Runner runner;
    PyObject *tape;
} Replayer;

static int replayer_run(PyObject *self)
{
    Tape *tape = (Tape *)((Replayer *)self)->tape;
    int is_tried = tape && Py_IS_TYPE(tape, &TapeType) && tape->patience > 0;
    if (is_tried) {
        Py_INCREF(tape);
        int status = play(tape);
        Py_ssize_t position = tape->position;
        Py_DECREF(tape);
        if (status)
            return status > 0 ? 0 : report_error(self, "_abandon", position);
    }
    PyObject *result = PyObject_CallMethod(self, "_take_over", "O", is_tried ? Py_True : Py_False);
    Py_XDECREF(result);
    return result ? 0 : -1;
}

static PyObject *replayer_new(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
    return runner_new(type, replayer_run);
}

static int replayer_traverse(Replayer *replayer, visitproc visit, void *arg)
{
    Py_VISIT(replayer->tape);
    return 0;
}

static void replayer_dealloc(Replayer *replayer)
{
    PyObject_GC_UnTrack(replayer);
    Py_XDECREF(replayer->tape);
    Py_TYPE(replayer)->tp_free(replayer);
}

static PyMemberDef replayer_members[] = {
    {"_tape", T_OBJECT, offsetof(Replayer, tape), 0, "The Tape that a call tries first."},
    {NULL},
};

PyTypeObject ReplayerType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "theano.native._runtime.Replayer",
    .tp_doc = "Plays its _tape. If that stops, or is not tried, it calls _take_over(was_tried).",
    .tp_basicsize = sizeof(Replayer),
    .tp_base = &RunnerType,
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC,
    .tp_new = replayer_new,
    .tp_dealloc = (destructor)replayer_dealloc,
    .tp_traverse = (traverseproc)replayer_traverse,
    .tp_members = replayer_members,
};
