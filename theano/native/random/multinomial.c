/* Turns uniform samples into outcomes, for each row of a matrix of probabilities. */
#include "core/params.h"

#include <float.h>

enum { PVALS, UNIFORMS, DRAWS }; /* the inputs */

PARAMS(ChoiceParams, FLAG(replace))

static int replaces(const Thunk *thunk) { return ((const ChoiceParams *)thunk->params)->replace; }

static double real_at(PyArrayObject *array, const void *item)
{
    return PyArray_ITEMSIZE(array) == sizeof(float) ? *(const float *)item : *(const double *)item;
}

static void add_to(PyArrayObject *out, npy_intp row, npy_intp column, npy_intp value)
{
    void *item = PyArray_GETPTR2(out, row, column);
    switch (PyArray_TYPE(out)) {
    case NPY_FLOAT32: *(float *)item += value; break;
    case NPY_FLOAT64: *(double *)item += value; break;
    case NPY_INT32: *(int32_t *)item += value; break;
    default: *(int64_t *)item += value;
    }
}

/* Fills `sums` with the running sums of the weights p. Tells whether an outcome can be drawn. */
static int accumulate(const double *p, double *sums, npy_intp n)
{
    double sum = 0;
    int is_valid = 1;
    for (npy_intp k = 0; k < n; k++) {
        is_valid &= p[k] >= 0;
        sums[k] = sum += p[k];
    }
    return is_valid && sum > 0 && sum <= DBL_MAX;
}

/* Returns the first outcome whose running sum exceeds the share `u` of the total, or is it. */
static npy_intp pick(const double *sums, npy_intp n, double u)
{
    double total = sums[n - 1], share = u * total;
    npy_intp low = 0, high = n - 1;
    while (low < high) {
        npy_intp middle = low + (high - low) / 2;
        if (sums[middle] > share || sums[middle] == total)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static int prepare(Thunk *thunk, int counting)
{
    PyArrayObject *pvals = thunk->in[PVALS].array;
    npy_intp rows = PyArray_DIM(pvals, 0), outcomes = PyArray_DIM(pvals, 1), needed;
    npy_intp draws = read_integer(thunk->in[DRAWS].array, 0);
    npy_intp given = PyArray_SIZE(thunk->in[UNIFORMS].array);
    if (draws < 0 || __builtin_mul_overflow(rows, draws, &needed) || needed != given) {
        PyErr_Format(PyExc_ValueError, "%zd uniform samples do not give %zd draws for %zd rows",
                     given, draws, rows);
        return -1;
    }
    if (!counting && !replaces(thunk) && draws > outcomes) {
        PyErr_Format(PyExc_ValueError, "cannot draw %zd of %zd outcomes without replacement", draws,
                     outcomes);
        return -1;
    }
    npy_intp dims[2] = {rows, counting ? outcomes : draws};
    npy_intp bytes = (2 * outcomes + 1) * sizeof(double);
    thunk->work = given * outcomes;
    return thunk_scratch(thunk, bytes) && thunk_allocate(thunk, 0, dims) ? 0 : -1;
}

static int execute(Thunk *thunk, int counting)
{
    PyArrayObject *pvals = thunk->in[PVALS].array, *uniforms = thunk->in[UNIFORMS].array;
    PyArrayObject *out = thunk->out[0].array;
    npy_intp rows = PyArray_DIM(pvals, 0), outcomes = PyArray_DIM(pvals, 1);
    npy_intp draws = read_integer(thunk->in[DRAWS].array, 0);
    double *p = (double *)thunk->scratch, *sums = p + outcomes;
    int removes = !counting && !replaces(thunk);
    memset(PyArray_DATA(out), 0, PyArray_NBYTES(out));
    for (npy_intp row = 0; row < rows; row++) {
        for (npy_intp k = 0; k < outcomes; k++)
            p[k] = real_at(pvals, PyArray_GETPTR2(pvals, row, k));
        for (npy_intp draw = 0; draw < draws; draw++) {
            if ((draw == 0 || removes) && !accumulate(p, sums, outcomes)) {
                PyGILState_STATE gil = PyGILState_Ensure();
                PyErr_Format(PyExc_ValueError,
                             "row %zd of the probabilities has one that is negative or not finite, "
                             "or too few above 0", row);
                PyGILState_Release(gil);
                return RAISED;
            }
            double u = real_at(uniforms, PyArray_GETPTR1(uniforms, draw * rows + row));
            npy_intp outcome = pick(sums, outcomes, u);
            if (counting)
                add_to(out, row, outcome, 1);
            else
                add_to(out, row, draw, outcome);
            if (removes)
                p[outcome] = 0;
        }
    }
    return DONE;
}

static int multinomial_prepare(Thunk *thunk) { return prepare(thunk, 1); }
static int multinomial_execute(Thunk *thunk) { return execute(thunk, 1); }
static int choice_prepare(Thunk *thunk) { return prepare(thunk, 0); }
static int choice_execute(Thunk *thunk) { return execute(thunk, 0); }

static const Kind multinomial_kinds[] = {
    {"multinomial", 1, multinomial_prepare, multinomial_execute},
    {"choice_from_uniform", 1, choice_prepare, choice_execute, bind_ChoiceParams},
    {NULL},
};
REGISTER(multinomial_kinds)
