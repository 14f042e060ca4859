/* Products of a compressed matrix, given by its arrays, and dense matrices. A *line* is a row of a
 * CSR matrix or a column of a CSC one. The order of each sum is set by the matrix alone, so results
 * do not depend on the number of threads. */
#include "core/contiguous.h"
#include "core/params.h"
#include "core/vectors.h"
#include "tuning.h"

typedef struct Job {
    enum { BY_ROWS, BY_COLUMNS, SAMPLED } loop;
    void (*run)(const struct Job *, npy_intp first, npy_intp last);
    const int32_t *indices, *indptr;
    const void *data, *y; /* for SAMPLED, `data` is the dense factor with a row for each line */
    void *out;
    npy_intp lines, extent, entries; /* indices are below `extent` */
    npy_intp n, parts;               /* the rows of y have n items */
    char *partial;                   /* the results of all SPARSE_BLOCKS but the first, or NULL */
    npy_intp itemsize;
    double alpha;
    int accumulates, prefetches;
} Job;

ALWAYS_INLINE npy_intp index_ahead(const Job *job, npy_intp k)
{
    return job->indices[smaller(k + SPARSE_ENTRIES_AHEAD, job->entries - 1)];
}

ALWAYS_INLINE void prefetch(const void *start, npy_intp bytes)
{
    for (npy_intp done = 0; done < bytes; done += CACHE_LINE)
        __builtin_prefetch((const char *)start + done);
}

/* Lists the line of `size` entries from `start` on, the first of which is not before `line`, and
 * returns the last. A loop for each line would mispredict its end, which is slow if lines are short. */
ALWAYS_INLINE npy_intp lines_of(const Job *job, npy_intp start, npy_intp size, npy_intp line, int32_t *lines)
{
    memset(lines, 0, size * sizeof *lines);
    for (; job->indptr[line] < start + size; line++)
        lines[larger(job->indptr[line] - start, 0)] = (int32_t)line;
    for (int32_t k = 0, latest = 0; k < size; k++)
        lines[k] = latest = lines[k] > latest ? lines[k] : latest;
    return line - 1;
}

/* The loops wait for memory, and the sums of a wider vector would have another order. */
#define WITHOUT_AVX512
#define KERNELS "products/sparse_rows.h"
#include "core/each_vector.h"

enum { INDICES, INDPTR, SHAPE, DATA, X = DATA, Y, ALPHA, Z }; /* the inputs */

PARAMS(SparseParams, FLAG(is_csc))

#define IN(k) (thunk->in[k].array)

static int malformed(void)
{
    PyErr_SetString(PyExc_ValueError, "malformed sparse matrix: an index is out of range, or indptr "
                                      "does not fit the shape and the number of values");
    return -1;
}

/* Checks the structure, and fills what the jobs have in common. */
static int describe(Thunk *thunk, Job *job)
{
    const SparseParams *params = thunk->params;
    int is_csc = params->is_csc, itemsize = (int)PyArray_ITEMSIZE(IN(Y));
    for (int k = 0; k <= Y; k++)
        if (!thunk_contiguous(thunk, k))
            return -1;
    if (PyArray_SIZE(IN(SHAPE)) != 2)
        return malformed();
    *job = (Job){
        .run = CHOSEN(run, itemsize, 32),
        .indices = PyArray_DATA(IN(INDICES)), .indptr = PyArray_DATA(IN(INDPTR)),
        .data = PyArray_DATA(IN(DATA)), .y = PyArray_DATA(IN(Y)),
        .lines = read_integer(IN(SHAPE), is_csc), .extent = read_integer(IN(SHAPE), !is_csc),
        .entries = PyArray_SIZE(IN(INDICES)), .n = PyArray_DIM(IN(Y), 1), .parts = 1, .alpha = 1,
    };
    if (job->lines < 0 || job->lines > INT32_MAX ||
        job->extent < 0 || PyArray_SIZE(IN(INDPTR)) - 1 != job->lines ||
        !CHOSEN(is_sound, itemsize, 32)(job))
        return malformed();
    job->prefetches = job->extent * job->n * itemsize >= CACHED_BYTES;
    thunk->work = (job->entries + job->lines) * job->n;
    if (thunk->threads > 1 && thunk->work >= SPARSE_WORK_WORTH_THREADS)
        job->parts = thunk->threads * SPARSE_PARTS_PER_THREAD;
    return 0;
}

static int mismatch(Thunk *thunk, const char *which, PyArrayObject *array)
{
    PyErr_Format(PyExc_ValueError,
                 "Shape mismatch: %s, of shape (%zd, %zd), does not fit a sparse matrix of shape "
                 "(%zd, %zd) and the other operands",
                 which, PyArray_DIM(array, 0), PyArray_DIM(array, 1), read_integer(IN(SHAPE), 0),
                 read_integer(IN(SHAPE), 1));
    return -1;
}

/* Returns the line at which a part starts. Parts have about as many entries plus lines. */
static npy_intp start_of(const Job *job, npy_intp part)
{
    if (job->loop == BY_COLUMNS)
        return job->extent * part / job->parts;
    npy_intp goal = (job->entries + job->lines) * part / job->parts, low = 0, high = job->lines;
    while (low < high) {
        npy_intp middle = (low + high) / 2;
        if (job->indptr[middle] + middle < goal)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void run_part(void *context, npy_intp part, int thread)
{
    const Job *job = context;
    job->run(job, start_of(job, part), start_of(job, part + 1));
}

static void run_block(void *context, npy_intp block, int thread)
{
    Job job = *(const Job *)context;
    npy_intp first = job.lines * block / SPARSE_BLOCKS, row_bytes = job.n * job.itemsize;
    job.lines = job.lines * (block + 1) / SPARSE_BLOCKS - first;
    job.indptr += first;
    job.y = (const char *)job.y + first * row_bytes;
    if (block) {
        job.out = job.partial + (block - 1) * job.extent * row_bytes;
        job.accumulates = 0;
    }
    job.run(&job, 0, job.extent);
}

static int execute(Thunk *thunk)
{
    Job *job = thunk->state;
    job->out = PyArray_DATA(thunk->out[0].array);
    if (job->accumulates) {
        const void *alpha = PyArray_DATA(IN(ALPHA));
        job->alpha = PyArray_ITEMSIZE(IN(ALPHA)) == 4 ? *(const float *)alpha : *(const double *)alpha;
        copy_array(thunk->out[0].array, IN(Z));
    }
    if (!job->partial) {
        pool_run(run_part, job, job->parts, thunk->threads);
        return DONE;
    }
    npy_intp size = job->extent * job->n, itemsize = job->itemsize;
    pool_run(run_block, job, SPARSE_BLOCKS, thunk->threads);
    for (int block = 0; block < SPARSE_BLOCKS - 1; block++)
        adder(PyArray_TYPE(IN(Y)))(job->out, itemsize, job->partial + block * size * itemsize,
                                   itemsize, size);
    return DONE;
}

/* matrix * y, or z + alpha * matrix * y. */
static int product_prepare(Thunk *thunk)
{
    const SparseParams *params = thunk->params;
    Job *job = thunk->state;
    if (describe(thunk, job) < 0)
        return -1;
    if (PyArray_SIZE(IN(DATA)) != job->entries)
        return malformed();
    npy_intp dims[2] = {read_integer(IN(SHAPE), 0), job->n};
    if (PyArray_DIM(IN(Y), 0) != read_integer(IN(SHAPE), 1))
        return mismatch(thunk, "the dense factor", IN(Y));
    job->accumulates = thunk->nin > Z;
    if (job->accumulates && !PyArray_CompareLists(PyArray_DIMS(IN(Z)), dims, 2))
        return mismatch(thunk, "the term that is added", IN(Z));
    job->loop = params->is_csc ? BY_COLUMNS : BY_ROWS;
    if (job->loop == BY_COLUMNS && job->parts > 1)
        job->parts =
            job->n * PyArray_ITEMSIZE(IN(Y)) < SPARSE_ROW_BYTES_WORTH_SORTING ? 1 : thunk->threads;
    job->itemsize = PyArray_ITEMSIZE(IN(Y));
    npy_intp row_bytes = job->n * job->itemsize;
    if (job->loop == BY_COLUMNS && row_bytes < SPARSE_ROW_BYTES_WORTH_SORTING &&
        thunk->work >= SPARSE_WORK_WORTH_THREADS && job->entries >= SPARSE_LONG_LINE * job->lines &&
        job->entries >= 4 * SPARSE_BLOCKS * job->extent &&
        !(job->partial = thunk_scratch(thunk, (SPARSE_BLOCKS - 1) * job->extent * row_bytes)))
        return -1;
    return thunk_allocate(thunk, 0, dims) ? 0 : -1;
}

/* The items of x * y.T at the positions of the entries. */
static int sampled_prepare(Thunk *thunk)
{
    const SparseParams *params = thunk->params;
    Job *job = thunk->state;
    if (describe(thunk, job) < 0)
        return -1;
    for (int axis = 0; axis < 2; axis++) {
        PyArrayObject *factor = IN(X + axis);
        if (PyArray_DIM(factor, 0) != read_integer(IN(SHAPE), axis) || PyArray_DIM(factor, 1) != job->n)
            return mismatch(thunk, axis ? "the second factor" : "the first factor", factor);
    }
    job->loop = SAMPLED;
    if (params->is_csc) {
        job->data = PyArray_DATA(IN(Y));
        job->y = PyArray_DATA(IN(X));
    }
    return thunk_allocate(thunk, 0, &job->entries) ? 0 : -1;
}

static const Kind sparse_kinds[] = {
    {"sparse_product", sizeof(Job), product_prepare, execute, bind_SparseParams},
    {"sampled_product", sizeof(Job), sampled_prepare, execute, bind_SparseParams},
    {NULL},
};
REGISTER(sparse_kinds)
