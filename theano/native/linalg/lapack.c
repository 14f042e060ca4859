/* Systems, inverses, Cholesky factors and determinants of real matrices, or of stacks of them.
 *
 * Only the plain case is computed here. Whatever is singular, out of range or of the wrong shape
 * goes to the op's own `compute`, which has the answer or words the error. LAPACK sees each of our
 * matrices as its transpose. */
#include "core/fused.h"
#include "core/params.h"
#include "products/product.h"
#include "tuning.h"

#include <limits.h>
#include <stdatomic.h>

#define SMALL_LOOP for
#include "small.h"

static struct {
    void (*potrf)(const char *, const int *, void *, const int *, int *);
    void (*getrf)(const int *, const int *, void *, const int *, int *, int *);
    void (*trsv)(const char *, const char *, const char *, const int *, const void *, const int *,
                 void *, const int *);
    void (*trsm)(const char *, const char *, const char *, const char *, const int *, const int *,
                 const void *, const void *, const int *, void *, const int *);
} routines[2]; /* s, d */

PyObject *set_lapack(PyObject *module, PyObject *args)
{
    unsigned long long a[2][4];
    if (!PyArg_ParseTuple(args, "(KKKK)(KKKK)", a[0], a[0] + 1, a[0] + 2, a[0] + 3, a[1], a[1] + 1,
                          a[1] + 2, a[1] + 3))
        return NULL;
    for (int i = 0; i < 2; i++) {
        routines[i].potrf = (void *)a[i][0];
        routines[i].getrf = (void *)a[i][1];
        routines[i].trsv = (void *)a[i][2];
        routines[i].trsm = (void *)a[i][3];
    }
    Py_RETURN_NONE;
}

enum { SOLVE, INVERT, FACTOR, DETERMINANT, COFACTORS };
static const char *const jobs[] = {"solve", "invert", "factor", "determinant", "cofactors"};
/* Whose LU factors the last input holds, as `pivot_prepare` leaves them. */
enum { OF_NONE, OF_MATRIX, OF_TRANSPOSE };
static const char *const owners[] = {"none", "matrix", "transpose"};

PARAMS(LinalgParams, CHOICE(job, jobs) INTEGER_IN(structure, GENERAL, DEFINITE)
       CHOICE(factors, owners) OBJECT(compute))

/* One call. The matrix `a` is n by n, and `x` is n by m; both may be overwritten. */
typedef struct {
    int job, structure, n, m, itemsize, is_double, threads;
    int is_transposed; /* `a` holds the transpose of what the structure speaks of */
    int factors;       /* unless OF_NONE, `a` holds these already, and is only read */
    char *a, *x, *logarithm;
    int *pivots;
} Work;

ALWAYS_INLINE int compute_small(const Work *w, int fused)
{
#define EITHER(name, ...) (w->is_double ? name(fused, __VA_ARGS__) : name##f(fused, __VA_ARGS__))
    void *a = w->a, *x = w->x, *logarithm = w->logarithm;
    return w->job == FACTOR        ? EITHER(small_cholesky, w->structure == LOWER, w->n, x)
           : w->job == DETERMINANT ? EITHER(small_det, w->n, a, x, logarithm)
           : w->job == COFACTORS   ? EITHER(small_cofactors, w->n, a, x)
                                   : EITHER(small_solve, w->structure, w->n, w->m, a, x);
}

static WITH_FMA int compute_small_fused(const Work *w) { return compute_small(w, 1); }

static double diagonal_item(const Work *w, const char *a, npy_intp i)
{
    npy_intp position = i * w->n + i;
    return w->is_double ? ((const double *)a)[position] : ((const float *)a)[position];
}

/* A triangle of the matrix: `a` itself or its transpose, and perhaps with ones on its diagonal. */
typedef struct {
    const Work *work;
    int is_lower, is_transposed, is_unit, width;
} Triangle;

static void substitute_columns(void *context, npy_intp piece, int thread)
{
    const Triangle *t = context;
    const Work *w = t->work;
    const char *side = t->is_lower == t->is_transposed ? "L" : "U", *unit = t->is_unit ? "U" : "N";
    int count = (int)smaller(t->width, w->m - piece * t->width);
    if (w->m == 1)
        routines[w->is_double].trsv(side, t->is_transposed ? "N" : "T", unit, &w->n, w->a, &w->n,
                                    w->x, &w->m);
    else
        routines[w->is_double].trsm("R", side, t->is_transposed ? "T" : "N", unit, &count, &w->n,
                                    real_factor(w->itemsize, 1), w->a,
                                    &w->n, w->x + piece * t->width * w->itemsize, &w->m);
}

static int substitute_large(const Work *w, int is_lower, int is_transposed, int is_unit)
{
    for (npy_intp i = 0; i < w->n && !is_unit; i++)
        if (diagonal_item(w, w->a, i) == 0)
            return 0;
    npy_intp pieces = smaller(w->threads, 1 + (npy_intp)w->n * w->n * w->m / (2 * PARALLEL_GEMM));
    Triangle t = {w, is_lower, is_transposed, is_unit};
    t.width = (int)round_up(ceil_div(w->m, pieces), BLAS_PIECE_SIDE);
    pool_run(substitute_columns, &t, ceil_div(w->m, t.width), (int)pieces);
    return 1;
}

static int factor_large(const Work *w, char *a, int is_lower)
{
    int info;
    routines[w->is_double].potrf(is_lower ? "U" : "L", &w->n, a, &w->n, &info);
    for (npy_intp i = 0; i < w->n && !info; i++)
        info = !isfinite(diagonal_item(w, a, i)); /* what is not finite reaches the diagonal */
    return !info;
}

static void exchange_rows(const Work *w, int is_backwards)
{
    for (npy_intp k = 0; k < w->n; k++) {
        npy_intp i = is_backwards ? w->n - 1 - k : k, other = w->pivots[i] - 1;
        if (other != i && w->is_double)
            swap_rows(0, w->m, (double *)w->x + i * w->m, (double *)w->x + other * w->m);
        else if (other != i)
            swap_rowsf(0, w->m, (float *)w->x + i * w->m, (float *)w->x + other * w->m);
    }
}

/* Does the job by the LU factors, of the matrix or of its transpose. */
static int eliminate_large(const Work *w)
{
    int info = 0, sign = 1;
    if (!w->factors)
        routines[w->is_double].getrf(&w->n, &w->n, w->a, &w->n, w->pivots, &info);
    for (npy_intp i = 0; i < w->n; i++)
        sign = w->pivots[i] - 1 == i ? sign : -sign;
    void *a = w->a, *x = w->x, *logarithm = w->logarithm;
    if (info || w->job == DETERMINANT)
        return !info && (w->is_double ? diagonal_product(w->n, a, sign, x, logarithm)
                                      : diagonal_productf(w->n, a, sign, x, logarithm));
    if (w->job == COFACTORS && !(w->is_double ? determinant_times_one(w->n, a, sign, x)
                                              : determinant_times_onef(w->n, a, sign, x)))
        return 0;
    if ((w->factors == OF_TRANSPOSE) == (w->job == COFACTORS)) {
        exchange_rows(w, 0);
        return substitute_large(w, 1, 1, 1) && substitute_large(w, 0, 1, 0);
    }
    int is_done = substitute_large(w, 1, 0, 0) && substitute_large(w, 0, 0, 1);
    exchange_rows(w, 1);
    return is_done;
}

static int compute_large(const Work *w)
{
    npy_intp n = w->n, size = w->itemsize;
    int is_lower = w->structure == LOWER;
    if (w->job == FACTOR) {
        for (npy_intp i = 0; i < n; i++)
            memset(w->x + (i * n + (is_lower ? i + 1 : 0)) * size, 0, (is_lower ? n - 1 - i : i) * size);
        return factor_large(w, w->x, is_lower);
    }
    if (is_lower || w->structure == UPPER)
        return substitute_large(w, is_lower, w->is_transposed, 0);
    if (w->structure == DEFINITE) /* of which the transpose's lower triangle is read */
        return factor_large(w, w->a, 1) && substitute_large(w, 1, 0, 0) && substitute_large(w, 0, 1, 0);
    if (w->structure != GENERAL && w->is_double)
        mirror(n, (double *)w->a, w->structure != MIRRORED_LOWER);
    else if (w->structure != GENERAL)
        mirrorf(n, (float *)w->a, w->structure != MIRRORED_LOWER);
    return eliminate_large(w);
}

/* Copies the matrix `a` to where LAPACK reads it as it is, or else as its transpose. */
static void copy_matrix(char *data, PyArrayObject *a, int by_columns)
{
    npy_intp n = PyArray_DIM(a, 0), itemsize = PyArray_ITEMSIZE(a);
    View from, to = {data, 2, {n, n}};
    to.strides[by_columns] = n * itemsize;
    to.strides[!by_columns] = itemsize;
    view_of(a, &from);
    transfer_views(copier(itemsize), to, from);
}

/* Takes the factors that the last input holds, if it holds any. */
static int take_factors(Thunk *thunk, Work *w)
{
    PyArrayObject *factors = thunk->in[thunk->nin - 1].array;
    int owner = (int)((const LinalgParams *)thunk->params)->factors;
    if (!owner || PyArray_DIM(factors, 0) != w->n + 1 || PyArray_DIM(factors, 1) != w->n ||
        !PyArray_IS_C_CONTIGUOUS(factors) || w->n <= SMALL_ORDER)
        return 0;
    if (!(w->pivots = (int *)thunk_scratch(thunk, w->n * sizeof(int))))
        return -1;
    w->a = PyArray_BYTES(factors);
    w->factors = owner;
    const char *last = PyArray_GETPTR1(factors, w->n);
    for (int i = 0; i < w->n; i++) {
        double row = w->is_double ? ((const double *)last)[i] : ((const float *)last)[i];
        w->pivots[i] = row >= 1 && row <= w->n ? (int)row : i + 1;
    }
    return 1;
}

/* Gives `w` its matrix: a copy, unless LAPACK only reads it and can do so where it lies. */
static int take_matrix(Thunk *thunk, Work *w, int is_small)
{
    PyArrayObject *a = thunk->in[0].array;
    int has_factors = take_factors(thunk, w);
    if (has_factors)
        return has_factors;
    int is_only_read = !is_small && (w->structure == LOWER || w->structure == UPPER);
    if (is_only_read && (PyArray_IS_C_CONTIGUOUS(a) || PyArray_IS_F_CONTIGUOUS(a))) {
        w->a = PyArray_BYTES(a);
        w->is_transposed = !PyArray_IS_C_CONTIGUOUS(a);
        return 0;
    }
    npy_intp row = (npy_intp)w->n * w->itemsize;
    if (!(w->a = thunk_scratch(thunk, w->n * (row + sizeof(int)))))
        return -1;
    w->pivots = (int *)(w->a + w->n * row);
    w->is_transposed = !is_small;
    copy_matrix(w->a, a, w->is_transposed);
    return 0;
}

static void set_identity(const Work *w)
{
    memset(w->x, 0, (size_t)w->n * w->n * w->itemsize);
    for (npy_intp i = 0; i < w->n; i++)
        if (w->is_double)
            ((double *)w->x)[i * w->n + i] = 1;
        else
            ((float *)w->x)[i * w->n + i] = 1;
}

/* The same job for `count` matrices. Each of the `pieces` has `room` bytes behind `first.a`. */
typedef struct {
    Work first;
    PyArrayObject *a;
    npy_intp count, pieces, room;
    int is_small;
    atomic_int has_failed;
} Stack;

/* Points `w` at the results of the matrix `k`, and returns where that matrix lies. */
ALWAYS_INLINE char *aim_at_item(Work *w, const Stack *s, npy_intp k)
{
    w->x = s->first.x + k * w->itemsize * (w->job == DETERMINANT ? 1 : (npy_intp)w->n * w->m);
    w->logarithm = s->first.logarithm ? s->first.logarithm + k * w->itemsize : NULL;
    if (w->job == INVERT || w->job == COFACTORS) {
        Work copy = *w; /* so that `w` can stay in registers */
        set_identity(&copy);
    }
    char *data = PyArray_BYTES(s->a);
    for (int axis = PyArray_NDIM(s->a) - 3; axis > 0; k /= PyArray_DIM(s->a, axis--))
        data += k % PyArray_DIM(s->a, axis) * PyArray_STRIDE(s->a, axis);
    return data + k * PyArray_STRIDE(s->a, 0);
}

ALWAYS_INLINE int run_small(const Stack *s, Work w, npy_intp begin, npy_intp end, int n, int fused)
{
    const npy_intp *strides = PyArray_STRIDES(s->a) + PyArray_NDIM(s->a) - 2;
    w.n = n;
    for (npy_intp k = begin; k < end; k++) {
        const char *data = aim_at_item(&w, s, k);
        for (int i = 0; i < n && w.job != FACTOR; i++)
            for (int j = 0; j < n; j++) {
                const char *item = data + i * strides[0] + j * strides[1];
                if (w.is_double)
                    memcpy(w.a + (i * n + j) * sizeof(double), item, sizeof(double));
                else
                    memcpy(w.a + (i * n + j) * sizeof(float), item, sizeof(float));
            }
        if (!compute_small(&w, fused))
            return 0;
    }
    return 1;
}

/* The commonest orders have loops of their own, which the compiler unrolls. */
static WITH_FMA int run_small_fused(const Stack *s, Work w, npy_intp begin, npy_intp end)
{
    return w.n == 2   ? run_small(s, w, begin, end, 2, 1)
           : w.n == 3 ? run_small(s, w, begin, end, 3, 1)
                      : run_small(s, w, begin, end, w.n, 1);
}

static int run_large(const Stack *s, Work w, npy_intp begin, npy_intp end)
{
    const npy_intp *strides = PyArray_STRIDES(s->a) + PyArray_NDIM(s->a) - 2;
    for (npy_intp k = begin; k < end; k++) {
        View from = {aim_at_item(&w, s, k), 2, {w.n, w.n}, {strides[0], strides[1]}};
        View to = {w.a, 2, {w.n, w.n}, {w.itemsize, (npy_intp)w.n * w.itemsize}};
        if (w.job != FACTOR)
            transfer_views(copier(w.itemsize), to, from);
        if (!compute_large(&w))
            return 0;
    }
    return 1;
}

static void run_stack_piece(void *context, npy_intp piece, int thread)
{
    Stack *s = context;
    Work w = s->first;
    w.a += piece * s->room;
    w.pivots = (int *)(w.a + (npy_intp)w.n * w.n * w.itemsize);
    npy_intp begin = s->count * piece / s->pieces, end = s->count * (piece + 1) / s->pieces;
    if (!(!s->is_small ? run_large(s, w, begin, end)
          : has_fma()  ? run_small_fused(s, w, begin, end)
                       : run_small(s, w, begin, end, w.n, 0)))
        s->has_failed = 1;
}

/* Threads take whole matrices, unless there are too few to go round. */
static int compute_stack(Thunk *thunk, Work w, npy_intp count, int is_small)
{
    npy_intp n = w.n, work = count * n * n * (n + w.m);
    Stack s = {w, thunk->in[0].array, count, .is_small = is_small};
    s.pieces = count < w.threads ? 1 : smaller(w.threads, 1 + work / PARALLEL_GEMV);
    s.room = round_up(n * (n * w.itemsize + sizeof(int)), 128) + 128; /* no shared cache lines */
    s.first.threads = s.pieces > 1 ? 1 : w.threads;
    s.first.is_transposed = !is_small;
    if (!(s.first.a = thunk_scratch(thunk, s.pieces * s.room)))
        return -1;
    thunk->work = work;
    PyThreadState *saved = work >= WORK_WORTH_THE_GIL ? PyEval_SaveThread() : NULL;
    hold_blas_to_one_thread(!is_small);
    pool_run(run_stack_piece, &s, s.pieces, (int)s.pieces);
    hold_blas_to_one_thread(-!is_small);
    if (saved)
        PyEval_RestoreThread(saved);
    return !s.has_failed;
}

/* Returns 1 if the outputs are done, 0 if this is not the plain case, or -1. */
static int compute_plain(Thunk *thunk)
{
    const LinalgParams *params = thunk->params;
    PyArrayObject *a = thunk->in[0].array, *b = thunk->in[params->job == SOLVE].array;
    int depth = PyArray_NDIM(a) - 2;
    npy_intp n = PyArray_DIM(a, depth), count = 1;
    npy_intp m = PyArray_NDIM(b) > depth + 1 ? PyArray_DIM(b, depth + 1) : 1;
    for (int axis = 0; axis < depth; axis++)
        count *= PyArray_DIM(a, axis) == PyArray_DIM(b, axis) ? PyArray_DIM(a, axis) : 0;
    if (n != PyArray_DIM(a, depth + 1) || n != PyArray_DIM(b, depth) || !count || !n || !m ||
        larger(n, m) > INT_MAX)
        return 0;
    Work w = {(int)params->job, (int)params->structure, (int)n, (int)m, (int)PyArray_ITEMSIZE(a)};
    w.is_double = w.itemsize == 8;
    w.threads = thunk->threads;
    int is_small = n <= SMALL_ORDER && n * m <= SMALL_ITEMS;
    PyArrayObject *out = thunk_allocate(thunk, 0, PyArray_DIMS(b));
    if (!out || (thunk->nout > 1 && !thunk_allocate(thunk, 1, PyArray_DIMS(b))))
        return -1;
    w.x = PyArray_BYTES(out);
    w.logarithm = thunk->nout > 1 ? PyArray_BYTES(thunk->out[1].array) : NULL;
    if (w.job == SOLVE || w.job == FACTOR)
        copy_array(out, b);
    if (depth)
        return compute_stack(thunk, w, count, is_small);
    if (w.job != FACTOR && take_matrix(thunk, &w, is_small) < 0)
        return -1;
    if (w.job == INVERT || w.job == COFACTORS)
        set_identity(&w);
    if (is_small)
        return has_fma() ? compute_small_fused(&w) : compute_small(&w, 0);
    thunk->work = n * n * m;
    PyThreadState *saved = thunk->work >= WORK_WORTH_THE_GIL ? PyEval_SaveThread() : NULL;
    /* Only a large factorisation gains more from the library's threads than it loses to ours. */
    int holds = n < LAPACK_PARALLEL_ORDER || (w.job != FACTOR && w.job != DETERMINANT);
    hold_blas_to_one_thread(holds);
    int is_done = compute_large(&w);
    hold_blas_to_one_thread(-holds);
    if (saved)
        PyEval_RestoreThread(saved);
    return is_done;
}

static int linalg_prepare(Thunk *thunk)
{
    int status = compute_plain(thunk);
    if (status != 0)
        return status < 0 ? -1 : 0;
    const LinalgParams *params = thunk->params;
    PyObject *results = PyObject_CallFunctionObjArgs(
        params->compute, thunk->in[0].array, params->job == SOLVE ? thunk->in[1].array : NULL, NULL);
    for (int k = 0; results && k < thunk->nout; k++) {
        Py_CLEAR(thunk->out[k].array);
        thunk_set(thunk, k, Py_NewRef(PyList_GET_ITEM(results, k)));
    }
    Py_XDECREF(results);
    return results ? 0 : -1;
}

/* The LU factors as LAPACK leaves them, and a last row for its pivots. A matrix that is small,
 * singular or not square has a single zero instead, and its users then do without. */
static int pivot_prepare(Thunk *thunk)
{
    PyArrayObject *a = thunk->in[0].array, *out;
    npy_intp itemsize = PyArray_ITEMSIZE(a), order = PyArray_DIM(a, 0);
    if (order > SMALL_ORDER && order == PyArray_DIM(a, 1)) {
        int n = (int)order, info, *pivots = (int *)thunk_scratch(thunk, n * sizeof(int));
        if (!pivots || !(out = thunk_allocate(thunk, 0, (npy_intp[]){order + 1, order})))
            return -1;
        copy_matrix(PyArray_BYTES(out), a, 1);
        thunk->work = order * order * order;
        PyThreadState *saved = thunk->work >= WORK_WORTH_THE_GIL ? PyEval_SaveThread() : NULL;
        hold_blas_to_one_thread(n < LAPACK_PARALLEL_ORDER);
        routines[itemsize == 8].getrf(&n, &n, PyArray_BYTES(out), &n, pivots, &info);
        hold_blas_to_one_thread(-(n < LAPACK_PARALLEL_ORDER));
        if (saved)
            PyEval_RestoreThread(saved);
        void *last = PyArray_GETPTR1(out, n);
        for (int i = 0; i < n; i++)
            if (itemsize == 8)
                ((double *)last)[i] = pivots[i];
            else
                ((float *)last)[i] = (float)pivots[i];
        if (!info)
            return 0;
        Py_CLEAR(thunk->out[0].array);
    }
    if (!(out = thunk_allocate(thunk, 0, (npy_intp[]){1, 1})))
        return -1;
    memset(PyArray_BYTES(out), 0, itemsize);
    return 0;
}

static const Kind linalg_kinds[] = {
    {"linalg", 0, linalg_prepare, NULL, bind_LinalgParams},
    {"pivot", 0, pivot_prepare},
    {NULL},
};
REGISTER(linalg_kinds)
