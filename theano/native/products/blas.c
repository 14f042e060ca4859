/* out = beta * z + alpha * dot(x, y), for vectors and matrices, on a Fortran BLAS.
 * The pool splits the output between threads while the BLAS itself is held to one: two pools that
 * take turns on the same cores are far slower than either alone. */
#include "product.h"
#include "core/contiguous.h"
#include "core/params.h"
#include "tuning.h"

#include <limits.h>

static const float one_float[2] = {1, 0};
static const double one_double[2] = {1, 0}, zero[2] = {0, 0};
static Routines routines[4]; /* s, d, c, z */

static struct {
    int (*get)(void);
    void (*set)(int);
    Lock lock;
    int holders, users_count;
} threads = {.lock = NEW_LOCK};

void hold_blas_to_one_thread(int change)
{
    if (!change || !threads.set)
        return;
    lock_take(&threads.lock);
    if (threads.holders == 0)
        threads.users_count = threads.get();
    threads.holders += change;
    if (threads.users_count != 1 && threads.holders == (change > 0))
        threads.set(change > 0 ? 1 : threads.users_count);
    lock_give(&threads.lock);
}

/* The holders did not survive the fork, but the next one must restore the user's count. */
static int owes_count;

static void after_fork(void)
{
    threads.lock = (Lock)NEW_LOCK;
    owes_count |= threads.holders > 0;
    threads.holders = 0;
}

int blas_init(void)
{
    if (on_fork(after_fork))
        return 0;
    PyErr_NoMemory();
    return -1;
}

PyObject *set_blas(PyObject *module, PyObject *args)
{
    unsigned long long a[4][3], get, set;
    if (!PyArg_ParseTuple(args, "((KKK)(KKK)(KKK)(KKK))KK", a[0], a[0] + 1, a[0] + 2, a[1],
                          a[1] + 1, a[1] + 2, a[2], a[2] + 1, a[2] + 2, a[3], a[3] + 1, a[3] + 2,
                          &get, &set))
        return NULL;
    for (int i = 0; i < 4; i++)
        routines[i] = (Routines){(Gemm *)a[i][0], (Gemv *)a[i][1], (Ger *)a[i][2],
                                 i % 2 ? (const void *)one_double : one_float};
    threads.get = (int (*)(void))get;
    threads.set = (void (*)(int))set;
    Py_RETURN_NONE;
}

/* How a column-major BLAS sees the transpose of a matrix. */
typedef struct {
    const char *operation;
    Count leading;
} Operand;

static int is_row_major(Matrix x, npy_intp rows, npy_intp columns)
{
    return (columns <= 1 || x.right == 1) && (rows <= 1 || x.down >= columns);
}

static Operand transpose_of(Matrix x, npy_intp rows, npy_intp columns)
{
    if (is_row_major(x, rows, columns))
        return (Operand){"N", larger(1, rows > 1 ? x.down : columns)};
    return (Operand){"T", larger(1, columns > 1 ? x.right : rows)};
}

/* out = beta * out + alpha * dot(matrix, vector) */
static void gemv(const Product *p, Matrix matrix, Count rows, const char *vector, npy_intp step,
                 npy_intp out_step)
{
    Count columns = p->k, in = columns > 1 ? step : 1, out = rows > 1 ? out_step : 1;
    Operand x = transpose_of(matrix, rows, columns);
    int transposed = *x.operation == 'N';
    p->blas->gemv(transposed ? "T" : "N", transposed ? &columns : &rows,
                  transposed ? &rows : &columns, p->alpha, matrix.data, &x.leading, vector, &in,
                  p->beta, p->c.data, &out);
}

static void call_blas(const Product *p)
{
    Count m = p->m, n = p->n, k = p->k;
    Count leading = transpose_of(p->c, m, n).leading;
    if (k > 0 && n == 1) {
        gemv(p, p->a, m, p->b.data, p->b.down, p->c.down);
    } else if (k > 0 && m == 1) {
        gemv(p, (Matrix){p->b.data, p->b.right, p->b.down}, n, p->a.data, p->a.right, 1);
    } else if (k == 1 && memcmp(p->beta, p->blas->one, p->itemsize) == 0) {
        Count a_step = p->a.down, b_step = p->b.right;
        p->blas->ger(&n, &m, p->alpha, p->b.data, &b_step, p->a.data, &a_step, p->c.data, &leading);
    } else {
        Operand a = transpose_of(p->a, m, k), b = transpose_of(p->b, k, n);
        p->blas->gemm(b.operation, a.operation, &n, &m, &k, p->alpha, p->b.data, &b.leading,
                      p->a.data, &a.leading, p->beta, p->c.data, &leading);
    }
}

/* The BLAS may count in 32 bits, so larger products are halved until they fit. */
static void multiply(Product p)
{
    npy_intp lengths[] = {p.m, p.n, p.k};
    npy_intp steps[] = {larger(p.a.down, p.c.down), p.b.right, larger(p.a.right, p.b.down)};
    for (int axis = ROWS; axis <= TERMS; axis++)
        if (lengths[axis] > 1 && larger(lengths[axis], steps[axis]) > INT_MAX) {
            multiply(part_of(p, axis, 0, lengths[axis] / 2));
            multiply(part_of(p, axis, lengths[axis] / 2, lengths[axis]));
            return;
        }
    if (p.m && p.n)
        call_blas(&p);
}

static void multiply_piece(void *context, npy_intp piece, int thread)
{
    const Product *p = context;
    npy_intp length = larger(p->m, p->n),
             size = round_up(ceil_div(length, p->pieces), BLAS_PIECE_SIDE);
    multiply(part_of(*p, p->m >= p->n ? ROWS : COLUMNS, smaller(piece * size, length),
                     smaller((piece + 1) * size, length)));
}

/* Sees input `position`, or its last two axes, as a matrix. It is copied if the BLAS cannot walk
 * its strides. */
static int read_matrix(Thunk *thunk, int position, int vector_is_row, Matrix *matrix,
                       npy_intp *rows, npy_intp *columns)
{
    PyArrayObject *x = thunk->in[position].array;
    int last = PyArray_NDIM(x) - 1, has_rows = last || !vector_is_row;
    int has_columns = last || vector_is_row, first = last == 2;
    npy_intp itemsize = PyArray_ITEMSIZE(x);
    npy_intp down = PyArray_STRIDE(x, first), right = PyArray_STRIDE(x, last);
    *rows = has_rows ? PyArray_DIM(x, first) : 1;
    *columns = has_columns ? PyArray_DIM(x, last) : 1;
    *matrix = (Matrix){PyArray_BYTES(x), down / itemsize, right / itemsize};
    Matrix flipped = {NULL, matrix->right, matrix->down};
    if (PyArray_IS_C_CONTIGUOUS(x) ||
        (down % itemsize == 0 && right % itemsize == 0 &&
         (is_row_major(*matrix, *rows, *columns) || is_row_major(flipped, *columns, *rows))))
        return 0;
    *matrix = (Matrix){thunk_contiguous(thunk, position), *columns, 1};
    return matrix->data ? 0 : -1;
}

static int mismatch(const char *problem, int ndim, const npy_intp *dims, PyArrayObject *other)
{
    PyObject *first = PyArray_IntTupleFromIntp(ndim, dims);
    PyObject *second = PyArray_IntTupleFromIntp(PyArray_NDIM(other), PyArray_DIMS(other));
    if (first && second)
        PyErr_Format(PyExc_ValueError, problem, first, second);
    Py_XDECREF(first);
    Py_XDECREF(second);
    return -1;
}

/* Completes `p`, whose lengths are set, as a plain product into `out`. */
static void aim_at(Product *p, PyArrayObject *out)
{
    p->itemsize = PyArray_ITEMSIZE(out);
    p->blas = &routines[PyArray_ISCOMPLEX(out) ? 2 + (p->itemsize == 16) : p->itemsize == 8];
    p->c = (Matrix){PyArray_BYTES(out), p->n, 1};
    p->alpha = p->one = p->blas->one;
    p->beta = zero;
    if (owes_count) {
        owes_count = 0;
        threads.set(threads.users_count);
    }
}

static npy_intp work_of(const Product *p, npy_intp count)
{
    return (npy_intp)fmin((double)p->m * p->n * p->k * count, 1e18);
}

/* Some gemv multiply by a beta of zero, and so keep a NaN found in fresh memory. */
static void clear_for_gemv(const Product *p, PyArrayObject *out)
{
    if (p->m == 1 || p->n == 1 || p->k == 0)
        memset(PyArray_DATA(out), 0, PyArray_NBYTES(out));
}

static void run_product(Product *p, int count)
{
    npy_intp work = work_of(p, 1);
    int is_real = p->blas < &routines[2], is_gemm = p->m > 1 && p->n > 1 && p->k > 1;
    npy_intp shares = larger(work / PARALLEL_GEMM, p->m * p->n / PARALLEL_GEMV);
    if (is_real && (tiny_products(p, 1, 0, 0) || thin_gemm(p, (int)smaller(count, 1 + shares))))
        return;
    if (count == 1 || !threads.set || work < BLAS_ALWAYS_SERIAL) {
        multiply(*p);
        return;
    }
    p->pieces = smaller(2 * (work / (is_gemm ? PARALLEL_GEMM : PARALLEL_GEMV)),
                        smaller(count, larger(p->m, p->n) / BLAS_PIECE_SIDE));
    p->pieces = larger(p->pieces, 1);
    hold_blas_to_one_thread(1);
    pool_run(multiply_piece, p, p->pieces, count);
    hold_blas_to_one_thread(-1);
}

/* The positions of the inputs, with -1 for one that is absent. */
PARAMS(ProductParams,
       INTEGER_IN(x, 0, thunk->nin - 1) INTEGER_IN(y, 0, thunk->nin - 1)
       INTEGER_IN(z, -1, thunk->nin - 1)
       INTEGER_IN(alpha, -1, thunk->nin - 1) INTEGER_IN(beta, -1, thunk->nin - 1)
       FLAG(is_outer)) /* x is a column and y a row */

static int product_prepare(Thunk *thunk)
{
    Product *p = thunk->state;
    const ProductParams *at = thunk->params;
    npy_intp k, dims[2];
    if (read_matrix(thunk, (int)at->x, !at->is_outer, &p->a, &p->m, &p->k) < 0 ||
        read_matrix(thunk, (int)at->y, at->is_outer, &p->b, &k, &p->n) < 0)
        return -1;
    PyArrayObject *x = thunk->in[at->x].array, *y = thunk->in[at->y].array;
    if (k != p->k)
        return mismatch("Shape mismatch: shapes %S and %S are not aligned for a product",
                        PyArray_NDIM(x), PyArray_DIMS(x), y);
    int ndim = thunk->out[0].layout.ndim;
    dims[0] = ndim == 2 || PyArray_NDIM(x) == 2 ? p->m : p->n;
    dims[1] = p->n;
    if (at->z >= 0 && !PyArray_CompareLists(dims, PyArray_DIMS(thunk->in[at->z].array), ndim))
        return mismatch("Shape mismatch: a product of shape %S is added to an array of shape %S",
                        ndim, dims, thunk->in[at->z].array);
    PyArrayObject *out = thunk_allocate(thunk, 0, dims);
    if (!out)
        return -1;
    aim_at(p, out);
    if (at->alpha >= 0)
        p->alpha = PyArray_DATA(thunk->in[at->alpha].array);
    if (at->z >= 0)
        p->beta = at->beta >= 0 ? PyArray_DATA(thunk->in[at->beta].array) : p->blas->one;
    thunk->work = work_of(p, 1);
    return 0;
}

static int product_execute(Thunk *thunk)
{
    const ProductParams *params = thunk->params;
    if (params->z >= 0)
        copy_in_parallel(thunk->out[0].array, thunk->in[params->z].array, thunk->threads);
    else
        clear_for_gemv(thunk->state, thunk->out[0].array);
    run_product(thunk->state, thunk->threads);
    return DONE;
}

void product_for_routines(int threads, int itemsize, npy_intp m, npy_intp n, npy_intp k, void *a,
                          npy_intp a_down, npy_intp a_right, void *b, npy_intp b_down,
                          npy_intp b_right, double alpha, double beta, void *c)
{
    const Routines *blas = &routines[itemsize == 8];
    Product p = {.blas = blas, .m = m, .n = n, .k = k, .itemsize = itemsize,
                 .a = {a, a_down, a_right}, .b = {b, b_down, b_right}, .c = {c, n, 1},
                 .alpha = &alpha, .beta = &beta, .one = blas->one};
    float factors[] = {alpha, beta};
    if (itemsize == 4) {
        p.alpha = factors;
        p.beta = factors + 1;
    }
    run_product(&p, threads);
}

/* A product for each index of the first axis. The state describes the first of them. */
static int batch_prepare(Thunk *thunk)
{
    Product *p = thunk->state;
    npy_intp k;
    if (read_matrix(thunk, 0, 0, &p->a, &p->m, &p->k) < 0 ||
        read_matrix(thunk, 1, 0, &p->b, &k, &p->n) < 0)
        return -1;
    PyArrayObject *x = thunk->in[0].array, *y = thunk->in[1].array;
    npy_intp dims[] = {PyArray_DIM(x, 0), p->m, p->n};
    if (k != p->k || dims[0] != PyArray_DIM(y, 0))
        return mismatch("Shape mismatch: shapes %S and %S are not aligned for a batched product", 3,
                        PyArray_DIMS(x), y);
    if (!thunk_allocate(thunk, 0, dims))
        return -1;
    aim_at(p, thunk->out[0].array);
    thunk->work = work_of(p, dims[0]);
    return 0;
}

static void run_batch(const Thunk *thunk, npy_intp begin, npy_intp end, int count)
{
    Product p = *(const Product *)thunk->state;
    npy_intp a_step = PyArray_STRIDE(thunk->in[0].array, 0);
    npy_intp b_step = PyArray_STRIDE(thunk->in[1].array, 0), c_step = p.m * p.n * p.itemsize;
    p.a.data += begin * a_step;
    p.b.data += begin * b_step;
    p.c.data += begin * c_step;
    /* A routine may stand in for a small stack, and knows only the order of tiny products. */
    int fills_tiles = p.m * p.n >= TINY_RESULT && PyArray_SIZE(thunk->out[0].array) > SMALL_ITEMS;
    if (p.blas < &routines[2] &&
        ((!fills_tiles && tiny_products(&p, end - begin, a_step, b_step)) ||
         (count == 1 && thin_products(&p, end - begin, a_step, b_step)) ||
         tiny_products(&p, end - begin, a_step, b_step)))
        return;
    for (; begin < end; begin++, p.a.data += a_step, p.b.data += b_step, p.c.data += c_step)
        run_product(&p, count);
}

static void run_batch_piece(void *context, npy_intp piece, int thread)
{
    const Thunk *thunk = context;
    npy_intp n = PyArray_DIM(thunk->out[0].array, 0), pieces = ((Product *)thunk->state)->pieces;
    run_batch(thunk, n * piece / pieces, n * (piece + 1) / pieces, 1);
}

static int batch_execute(Thunk *thunk)
{
    Product *p = thunk->state;
    npy_intp n = PyArray_SIZE(thunk->out[0].array) ? PyArray_DIM(thunk->out[0].array, 0) : 0;
    npy_intp least = p->m > 1 && p->n > 1 && p->k > 1 ? PARALLEL_GEMM : PARALLEL_GEMV;
    least = p->m * p->n * p->k <= TINY_WORK ? PARALLEL_GEMV : least;
    clear_for_gemv(p, thunk->out[0].array);
    npy_intp moved = n * (p->m * p->k + p->k * p->n + p->m * p->n);
    p->pieces = smaller(thunk->threads, 1 + larger(thunk->work / least, moved / PARALLEL_GEMV));
    /* Threads take whole products, unless there are too few to share evenly. */
    if (thunk->work < BLAS_ALWAYS_SERIAL || !threads.set ||
        (n % p->pieces && n < TASKS_FOR_EVEN_SHARES * p->pieces)) {
        run_batch(thunk, 0, n, thunk->threads);
        return DONE;
    }
    hold_blas_to_one_thread(1);
    pool_run(run_batch_piece, thunk, p->pieces, thunk->threads);
    hold_blas_to_one_thread(-1);
    return DONE;
}

static const Kind blas_kinds[] = {
    {"product", sizeof(Product), product_prepare, product_execute, bind_ProductParams},
    {"batched_product", sizeof(Product), batch_prepare, batch_execute},
    {NULL},
};
REGISTER(blas_kinds)
