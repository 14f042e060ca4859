/* Connectionist temporal classification: the cost of each sequence, and its gradient.
 * A state is a label or one of the blanks around it. Probabilities are kept as logarithms. */
#include "core/contiguous.h"

typedef struct {
    npy_intp times, batch, symbols, longest, thread_items;
    const int64_t *labels, *lengths;
    const char *scores;
    char *costs, *gradient;
    int is_float;
    double *memory;
} Ctc;

static double read_real(const Ctc *p, const char *data, npy_intp at)
{
    return p->is_float ? ((const float *)data)[at] : ((const double *)data)[at];
}

static void write_real(const Ctc *p, char *data, npy_intp at, double value)
{
    if (p->is_float)
        ((float *)data)[at] = (float)value;
    else
        ((double *)data)[at] = value;
}

static double log_sum(double a, double b, double c)
{
    double top = fmax(a, fmax(b, c));
    return top == -INFINITY ? a + b + c : top + log(exp(a - top) + exp(b - top) + exp(c - top));
}

/* Puts the softmax of the scores at `at` in `row`, and returns the logarithm of its divisor. */
static double softmax(const Ctc *p, npy_intp at, double *row)
{
    double top = -INFINITY, sum = 0;
    for (npy_intp k = 0; k < p->symbols; k++) {
        row[k] = read_real(p, p->scores, at + k);
        top = row[k] > top ? row[k] : top;
    }
    for (npy_intp k = 0; k < p->symbols; k++)
        sum += row[k] = exp(row[k] - top);
    for (npy_intp k = 0; k < p->symbols; k++)
        row[k] /= sum;
    return top + log(sum);
}

/* Returns the logarithm of the weight that reaches state s from the states `way` of it. A path may
 * skip a blank between two different labels. */
static double arriving(const double *from, const int64_t *states, npy_intp count, npy_intp s,
                       int way)
{
    npy_intp near = s + way, far = s + 2 * way;
    return log_sum(from[s], near >= 0 && near < count ? from[near] : -INFINITY,
                   far >= 0 && far < count && states[far] != states[s] ? from[far] : -INFINITY);
}

static void run_sequence(void *context, npy_intp b, int thread)
{
    const Ctc *p = context;
    const npy_intp length = p->lengths[b], most = 2 * p->longest + 1, down = p->batch * p->symbols;
    double *row = p->memory + thread * p->thread_items, *after = row + p->symbols;
    int64_t *states = (int64_t *)(after + most);
    double *before = after + 2 * most; /* a row for the start, and one for each time */
    npy_intp count = 1;
    states[0] = 0;
    for (const int64_t *label = p->labels + b * p->longest;
         label < p->labels + (b + 1) * p->longest; label++)
        if (*label >= 0) {
            states[count++] = *label;
            states[count++] = 0;
        }
    for (npy_intp s = 0; s < count; s++) {
        before[s] = s == 0 ? 0 : -INFINITY;
        after[s] = s == count - 1 ? 0 : -INFINITY;
    }
    for (npy_intp t = 0, at = b * p->symbols; t < length; t++, at += down, before += count) {
        double divisor = softmax(p, at, row);
        for (npy_intp s = 0; s < count; s++)
            before[count + s] = arriving(before, states, count, s, -1) +
                                read_real(p, p->scores, at + states[s]) - divisor;
    }
    double total = log_sum(before[count - 1], count > 1 ? before[count - 2] : -INFINITY, -INFINITY);
    write_real(p, p->costs, b, -total);
    for (npy_intp t = length - 1; p->gradient && total != -INFINITY && t >= 0;
         t--, before -= count) {
        npy_intp at = t * down + b * p->symbols;
        double divisor = softmax(p, at, row);
        for (npy_intp s = 0; s < count; s++) { /* in place, since only later states are read */
            double rest = arriving(after, states, count, s, 1);
            row[states[s]] -= exp(before[s] + rest - total);
            after[s] = rest + read_real(p, p->scores, at + states[s]) - divisor;
        }
        for (npy_intp k = 0; k < p->symbols; k++)
            write_real(p, p->gradient, at + k, row[k]);
    }
}

static int check_targets(const Ctc *p)
{
    for (npy_intp i = 0; i < p->batch * p->longest; i++)
        if (p->labels[i] == 0 || p->labels[i] >= p->symbols) {
            PyErr_Format(PyExc_ValueError,
                         "the label %lld is not between 1 and %zd; 0 is the blank",
                         (long long)p->labels[i], p->symbols - 1);
            return -1;
        }
    for (npy_intp b = 0; b < p->batch; b++)
        if (p->lengths[b] < 0 || p->lengths[b] > p->times) {
            PyErr_Format(PyExc_ValueError, "the length %lld is not between 0 and %zd",
                         (long long)p->lengths[b], p->times);
            return -1;
        }
    return 0;
}

/* The inputs are the scores, the labels and the lengths. The second output is optional. */
static int ctc_prepare(Thunk *thunk)
{
    Ctc *p = thunk->state;
    if (!(p->scores = thunk_contiguous(thunk, 0)) ||
        !(p->labels = (int64_t *)thunk_contiguous(thunk, 1)) ||
        !(p->lengths = (int64_t *)thunk_contiguous(thunk, 2)))
        return -1;
    const npy_intp *dims = PyArray_DIMS(thunk->in[0].array);
    p->times = dims[0];
    p->batch = dims[1];
    p->symbols = dims[2];
    p->longest = PyArray_DIM(thunk->in[1].array, 1);
    p->is_float = PyArray_ITEMSIZE(thunk->in[0].array) == 4;
    if (!p->symbols || PyArray_DIM(thunk->in[1].array, 0) != p->batch ||
        PyArray_DIM(thunk->in[2].array, 0) != p->batch) {
        PyErr_SetString(PyExc_ValueError,
                        "CTC needs a blank, and labels and a length for each sequence");
        return -1;
    }
    if (check_targets(p) < 0 || !thunk_allocate(thunk, 0, &p->batch) ||
        (thunk->nout > 1 && !thunk_allocate(thunk, 1, dims)))
        return -1;
    p->costs = PyArray_BYTES(thunk->out[0].array);
    p->gradient = thunk->nout > 1 ? PyArray_BYTES(thunk->out[1].array) : NULL;
    p->thread_items = p->symbols + (p->times + 3) * (2 * p->longest + 1);
    thunk->work = 10 * p->batch * p->thread_items;
    npy_intp threads = smaller(thunk->threads, p->batch);
    p->memory = (double *)thunk_scratch(thunk, threads * p->thread_items * sizeof(double));
    return p->memory ? 0 : -1;
}

static int ctc_execute(Thunk *thunk)
{
    Ctc *p = thunk->state;
    if (p->gradient)
        memset(p->gradient, 0, PyArray_NBYTES(thunk->out[1].array));
    pool_run(run_sequence, p, p->batch, thunk->threads);
    return DONE;
}

static const Kind ctc_kinds[] = {{"ctc", sizeof(Ctc), ctc_prepare, ctc_execute}, {NULL}};
REGISTER(ctc_kinds)
