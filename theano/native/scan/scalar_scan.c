/* The driver of a loop whose body is scalars, and so is generated whole.
 * scan_module/scalar_loop.py writes the kernel and the parameters. */
#include "stacks.h"
#include "tuning.h"

/* Between two such stretches, Ctrl-C is looked for. */
#define STEPS_AT_ONCE (1 << 18)
#define STOPPED 3

/* Takes up to `count` steps and returns how many. The operands are the sequences, the carries, the
 * invariants and the stacks. */
typedef npy_intp (*Kernel)(char *const *data, const npy_intp *step, npy_intp count, int *status);

typedef struct {
    int64_t kernel, sequences, carries, reverse, stops;
    int64_t only_last[]; /* for each stack */
} Spec;

static npy_intp run_stretch(Thunk *thunk, PyArrayObject **stacks, npy_intp n, npy_intp done, int *status)
{
    const Spec *spec = (const Spec *)thunk->words;
    npy_intp count = smaller(n - done, spec->stops ? smaller(larger(done, FIRST_ROWS), STEPS_AT_ONCE) : STEPS_AT_ONCE);
    npy_intp t = spec->reverse ? n - 1 - done : done, sign = spec->reverse ? -1 : 1, step[MAX_OPERANDS];
    char *data[MAX_OPERANDS];
    int operand = 0;
    for (int k = 0; k < thunk->nin - 1; k++, operand++) {
        int carry = k - (int)spec->sequences;
        PyArrayObject *x = carry >= 0 && carry < spec->carries ? thunk->out[1 + carry].array : thunk->in[1 + k].array;
        npy_intp stride = carry < 0 ? PyArray_STRIDE(x, 0) : 0;
        data[operand] = PyArray_BYTES(x) + t * stride;
        step[operand] = sign * stride;
    }
    for (int k = 0, out = 1 + (int)spec->carries; out < thunk->nout; k++, out++, operand++) {
        npy_intp rows = spec->only_last[k] ? 1 : spec->stops ? smaller(n, done + larger(done, count)) : n;
        int is_short = !stacks[k] || (!spec->only_last[k] && done + count > PyArray_DIM(stacks[k], 0));
        if (is_short && stack_grow(&stacks[k], &thunk->out[out].layout, &rows) < 0)
            return -1;
        npy_intp stride = spec->only_last[k] ? 0 : PyArray_ITEMSIZE(stacks[k]);
        data[operand] = PyArray_BYTES(stacks[k]) + t * stride;
        step[operand] = sign * stride;
    }
    PyThreadState *saved = count > SMALL_BYTES ? PyEval_SaveThread() : NULL;
    done += ((Kernel)spec->kernel)(data, step, count, status);
    if (saved)
        PyEval_RestoreThread(saved);
    if (*status & NEGATIVE_POWER) {
        PyErr_Format(PyExc_ValueError, NEGATIVE_POWER_TEXT ", in step %zd of the loop", done);
        return -1;
    }
    if (*status == DIVIDED_BY_ZERO)
        PyErr_Format(PyExc_ZeroDivisionError, "integer division or modulo by zero, in step %zd of the loop", done);
    return *status == DIVIDED_BY_ZERO || PyErr_CheckSignals() < 0 ? -1 : done;
}

static int scalar_scan_prepare(Thunk *thunk)
{
    const Spec *spec = (const Spec *)thunk->words;
    npy_intp n = read_integer(thunk->in[0].array, 0), done = 0;
    int status = DONE, fits = n > 0, first_stack = 1 + (int)spec->carries;
    for (int k = 0; k < spec->sequences; k++)
        fits = fits && PyArray_DIM(thunk->in[1 + k].array, 0) >= n;
    if (!fits) {
        PyErr_Format(PyExc_ValueError, "this loop cannot take %zd steps", n);
        return -1;
    }
    for (int k = 0; k < first_stack; k++) {
        if (!thunk_allocate(thunk, k, NULL))
            return -1;
        if (k > 0)
            copy_array(thunk->out[k].array, thunk->in[spec->sequences + k].array);
    }
    PyArrayObject *stacks[MAX_OPERANDS] = {NULL};
    while (done >= 0 && done < n && status != STOPPED)
        done = run_stretch(thunk, stacks, n, done, &status);
    for (int k = 0; k < thunk->nout - first_stack; k++)
        if (stacks[k]) {
            stack_trim(stacks[k], larger(done, 0));
            thunk_set(thunk, first_stack + k, (PyObject *)stacks[k]);
        }
    *(npy_int64 *)PyArray_DATA(thunk->out[0].array) = done;
    return done < 0 ? -1 : 0;
}

static const Kind scan_kinds[] = {
    {"scalar_scan", 0, scalar_scan_prepare},
    {NULL},
};
REGISTER(scan_kinds)
