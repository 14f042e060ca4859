/* Systems, inverses, Cholesky factors and determinants of real matrices.
 *
 * Only the plain case is computed here. Whatever is singular, out of range or of the wrong shape
 * goes to the op's own `compute`, which has the answer or words the error. LAPACK sees each of our
 * matrices as its transpose. */
#include "core/fused.h"
#include "core/params.h"
#include "products/product.h"
#include "tuning.h"

#include <limits.h>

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

enum { SOLVE, INVERT, FACTOR, DETERMINANT };
static const char *const jobs[] = {"solve", "invert", "factor", "determinant"};

PARAMS(LinalgParams, CHOICE(job, jobs) INTEGER_IN(structure, GENERAL, DEFINITE) OBJECT(compute))

/* One call. The matrix `a` is n by n, and `x` is n by m; both may be overwritten. */
typedef struct {
    int job, structure, n, m, itemsize, is_double, threads;
    int is_transposed; /* `a` holds the transpose of what the structure speaks of */
    char *a, *x, *logarithm;
    int *pivots;
} Work;

ALWAYS_INLINE int compute_small(const Work *w, int fused)
{
#define EITHER(name, ...) (w->is_double ? name(fused, __VA_ARGS__) : name##f(fused, __VA_ARGS__))
    void *a = w->a, *x = w->x, *logarithm = w->logarithm;
    return w->job == FACTOR        ? EITHER(small_cholesky, w->structure == LOWER, w->n, x)
           : w->job == DETERMINANT ? EITHER(small_det, w->n, a, x, logarithm)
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

static int pivot_large(const Work *w)
{
    int info, sign = 1;
    routines[w->is_double].getrf(&w->n, &w->n, w->a, &w->n, w->pivots, &info);
    for (npy_intp i = 0; i < w->n; i++) {
        npy_intp other = w->pivots[i] - 1;
        sign = other == i ? sign : -sign;
        if (other != i && w->job != DETERMINANT && w->is_double)
            swap_rows(0, w->m, (double *)w->x + i * w->m, (double *)w->x + other * w->m);
        else if (other != i && w->job != DETERMINANT)
            swap_rowsf(0, w->m, (float *)w->x + i * w->m, (float *)w->x + other * w->m);
    }
    return info ? 0 : sign;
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
    int sign = pivot_large(w);
    void *a = w->a, *x = w->x, *logarithm = w->logarithm;
    if (w->job == DETERMINANT)
        return w->is_double ? diagonal_product(n, a, sign, x, logarithm)
                            : diagonal_productf(n, a, sign, x, logarithm);
    return sign && substitute_large(w, 1, 1, 1) && substitute_large(w, 0, 1, 0);
}

/* Gives `w` its matrix: a copy, unless LAPACK only reads it and can do so where it lies. */
static int take_matrix(Thunk *thunk, Work *w, int is_small)
{
    PyArrayObject *a = thunk->in[0].array;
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
    View from, to = {w->a, 2, {w->n, w->n}};
    to.strides[w->is_transposed] = row;
    to.strides[!w->is_transposed] = w->itemsize;
    view_of(a, &from);
    transfer_views(copier(w->itemsize), to, from);
    return 0;
}

/* Returns 1 if the outputs are done, 0 if this is not the plain case, or -1. */
static int compute_plain(Thunk *thunk)
{
    const LinalgParams *params = thunk->params;
    PyArrayObject *a = thunk->in[0].array, *b = thunk->in[thunk->nin - 1].array;
    npy_intp n = PyArray_DIM(a, 0), m = n ? PyArray_SIZE(b) / n : 0;
    if (n != PyArray_DIM(a, 1) || n != PyArray_DIM(b, 0) || !m || larger(n, m) > INT_MAX)
        return 0;
    Work w = {(int)params->job, (int)params->structure, (int)n, (int)m, (int)PyArray_ITEMSIZE(a)};
    w.is_double = w.itemsize == 8;
    w.threads = thunk->threads;
    int is_small = n <= SMALL_ORDER && n * m <= SMALL_ITEMS;
    PyArrayObject *out = thunk_allocate(thunk, 0, PyArray_DIMS(b));
    if (!out || (thunk->nout > 1 && !thunk_allocate(thunk, 1, NULL)))
        return -1;
    w.x = PyArray_BYTES(out);
    w.logarithm = thunk->nout > 1 ? PyArray_BYTES(thunk->out[1].array) : NULL;
    if (w.job != FACTOR && take_matrix(thunk, &w, is_small) < 0)
        return -1;
    if (w.job == INVERT) {
        memset(w.x, 0, PyArray_NBYTES(out));
        copier(w.itemsize)(w.x, (n + 1) * w.itemsize,
                           w.is_double ? (char *)&(double){1} : (char *)&(float){1}, 0, n);
    } else if (w.job != DETERMINANT) {
        copy_array(out, b);
    }
    if (is_small)
        return has_fma() ? compute_small_fused(&w) : compute_small(&w, 0);
    thunk->work = n * n * m;
    PyThreadState *saved = thunk->work >= WORK_WORTH_THE_GIL ? PyEval_SaveThread() : NULL;
    /* Only a large factorisation gains more from the library's threads than it loses to ours. */
    int holds = n < LAPACK_PARALLEL_ORDER || w.job == SOLVE || w.job == INVERT;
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
    PyObject *results = PyObject_CallFunctionObjArgs(
        ((const LinalgParams *)thunk->params)->compute, thunk->in[0].array,
        thunk->nin > 1 ? thunk->in[1].array : NULL, NULL);
    for (int k = 0; results && k < thunk->nout; k++) {
        Py_CLEAR(thunk->out[k].array);
        thunk_set(thunk, k, Py_NewRef(PyList_GET_ITEM(results, k)));
    }
    Py_XDECREF(results);
    return results ? 0 : -1;
}

static const Kind linalg_kinds[] = {{"linalg", 0, linalg_prepare, NULL, bind_LinalgParams}, {NULL}};
REGISTER(linalg_kinds)
