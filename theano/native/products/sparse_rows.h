/* The loops of sparse.c; see core/vectors.h. */

typedef REAL NAMED(Four) __attribute__((vector_size(4 * sizeof(REAL)), aligned(sizeof(REAL))));
typedef REAL NAMED(Two) __attribute__((vector_size(2 * sizeof(REAL)), aligned(sizeof(REAL))));
#define AT(pointer) (*(Loose *)(pointer))
/* A row takes up to half of the registers at a time. */
#define MOST_VECTORS (REGISTERS / 2)
/* A sampled product has as many partial sums with any instruction set. */
#define SAMPLED_VECTORS (32 / VECTOR_BYTES)

OUTLINED int NAMED(is_sound)(const Job *job)
{
    uint32_t largest = 0, falls = 0;
    for (npy_intp i = 0; i < job->lines; i++)
        falls |= job->indptr[i + 1] < job->indptr[i];
    for (npy_intp k = 0; k < job->entries; k++)
        largest = (uint32_t)job->indices[k] > largest ? (uint32_t)job->indices[k] : largest;
    return !falls && job->indptr[0] == 0 && job->indptr[job->lines] == job->entries &&
           (job->entries == 0 || (largest <= INT32_MAX && largest < job->extent));
}

/* Some columns of out[i] (+)= alpha * (line i, as a row) * y: so many whole vectors, and then so
 * many single items. The counts are constants where this is inlined, so the sums stay in registers. */
INLINED void NAMED(gather)(const Job *job, npy_intp i, npy_intp column, const int vectors, const int singles)
{
    const REAL *data = job->data, *y = (const REAL *)job->y + column, alpha = job->alpha;
    REAL rest[4] = {0}, *out = (REAL *)job->out + i * job->n + column;
    Vector sums[MOST_VECTORS] = {{0}};
    for (npy_intp k = job->indptr[i], end = job->indptr[i + 1]; k < end; k++) {
        const REAL *row = y + job->indices[k] * job->n;
        if (vectors > 1 && job->prefetches)
            prefetch(y + index_ahead(job, k) * job->n, vectors * VECTOR_BYTES);
        UNROLLED
        for (int v = 0; v < vectors; v++)
            sums[v] += data[k] * AT(row + v * LANES);
        UNROLLED
        for (int c = 0; c < singles; c++)
            rest[c] += data[k] * row[c];
    }
    UNROLLED
    for (int v = 0; v < vectors; v++)
        AT(out + v * LANES) = job->accumulates ? AT(out + v * LANES) + alpha * sums[v] : sums[v];
    UNROLLED
    for (int c = 0; c < singles; c++)
        out[c] = job->accumulates ? out[c] + alpha * rest[c] : rest[c];
}

#define GATHER_ALL(vectors, singles)                                                              \
    for (; column + vectors * LANES + singles <= job->n; column += vectors * LANES + singles)     \
        NAMED(gather)(job, i, column, vectors, singles);

/* With one column, a single sum would make each addition wait for the last. */
INLINED void NAMED(gather_one)(const Job *job, npy_intp i)
{
    const REAL *data = job->data, *y = job->y, alpha = job->alpha;
    REAL sums[4] = {0}, *out = (REAL *)job->out + i;
    npy_intp k = job->indptr[i], end = job->indptr[i + 1];
    for (; k + 4 <= end; k += 4) {
        UNROLLED
        for (int c = 0; c < 4; c++) {
            sums[c] += data[k + c] * y[job->indices[k + c]];
            KEEP_SCALAR(sums[c]); /* a vector's gather is slower than its loads */
        }
    }
    for (; k < end; k++)
        sums[0] += data[k] * y[job->indices[k]];
    REAL sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    *out = job->accumulates ? *out + alpha * sum : sum;
}

INLINED void NAMED(by_rows)(const Job *job, npy_intp first, npy_intp last)
{
    if (job->n == 1)
        for (npy_intp i = first; i < last; i++)
            NAMED(gather_one)(job, i);
    else
        for (npy_intp i = first; i < last; i++) {
            npy_intp column = 0;
#if MOST_VECTORS == 16
            GATHER_ALL(16, 0)
#endif
            GATHER_ALL(8, 0) GATHER_ALL(4, 0) GATHER_ALL(2, 0) GATHER_ALL(1, 0)
            GATHER_ALL(0, 4) GATHER_ALL(0, 2) GATHER_ALL(0, 1)
        }
}

/* to += scale * from, for n items. */
INLINED void NAMED(add_row)(REAL *to, REAL scale, const REAL *from, npy_intp n)
{
    npy_intp c = 0;
    for (; c + LANES <= n; c += LANES)
        AT(to + c) += scale * AT(from + c);
    if (LANES > 4 && n & 4) {
        *(NAMED(Four) *)(to + c) += scale * *(const NAMED(Four) *)(from + c);
        c += 4;
    }
    if (LANES > 2 && n & 2)
        *(NAMED(Two) *)(to + c) += scale * *(const NAMED(Two) *)(from + c);
    if (n & 1)
        to[n - 1] += scale * from[n - 1];
}

/* out += alpha * (line j, as a column) * row. */
INLINED void NAMED(scatter)(const Job *job, npy_intp j, const REAL *row, const npy_intp n)
{
    const REAL *data = job->data, alpha = job->alpha;
    for (npy_intp k = job->indptr[j], end = job->indptr[j + 1]; k < end; k++) {
        if (n > 1 && job->prefetches)
            prefetch((REAL *)job->out + index_ahead(job, k) * n,
                     smaller(n * sizeof(REAL), SPARSE_FETCHED_BYTES));
        NAMED(add_row)((REAL *)job->out + job->indices[k] * n, alpha * data[k], row, n);
    }
}

/* Computes the rows from `first` to `last` of the result, for which it reads all of the matrix. */
INLINED void NAMED(by_columns)(const Job *job, npy_intp first, npy_intp last)
{
    const REAL *data = job->data, *y = job->y, alpha = job->alpha;
    const npy_intp n = job->n;
    REAL *out = job->out;
    if (!job->accumulates)
        memset(out + first * n, 0, (last - first) * n * sizeof(REAL));
    if (job->parts == 1 && job->entries >= SPARSE_LONG_LINE * job->lines) {
        for (npy_intp j = 0; j < job->lines; j++)
            if (n == 1)
                NAMED(scatter)(job, j, &(REAL){y[j]}, 1);
            else
                NAMED(scatter)(job, j, y + j * n, n);
        return;
    }
    int32_t own[SPARSE_BATCH], lines[SPARSE_BATCH];
    for (npy_intp start = 0, line = 0; start < job->entries; start += SPARSE_BATCH) {
        npy_intp count = 0, size = smaller(SPARSE_BATCH, job->entries - start);
        line = lines_of(job, start, size, line, lines);
        if (n == 1) {
            for (npy_intp k = 0; k < size; k++)
                out[job->indices[start + k]] += alpha * data[start + k] * y[lines[k]];
            continue;
        }
        for (npy_intp k = 0; k < size; k++) { /* without a branch, which could not be predicted */
            own[count] = (int32_t)k;
            count += (npy_uintp)(job->indices[start + k] - first) < (npy_uintp)(last - first);
        }
        for (npy_intp at = 0; at < count; at++) {
            npy_intp k = start + own[at];
            if (job->prefetches && at + SPARSE_ENTRIES_AHEAD < count)
                prefetch(out + job->indices[start + own[at + SPARSE_ENTRIES_AHEAD]] * n,
                         smaller(n * sizeof(REAL), SPARSE_FETCHED_BYTES));
            NAMED(add_row)(out + job->indices[k] * n, alpha * data[k], y + lines[own[at]] * n, n);
        }
    }
}

/* For each entry of the lines from `first` to `last`: x[its line] . y[its index]. */
INLINED void NAMED(sampled)(const Job *job, npy_intp first, npy_intp last)
{
    const npy_intp n = job->n;
    for (npy_intp i = first; i < last; i++)
        for (npy_intp k = job->indptr[i]; k < job->indptr[i + 1]; k++) {
            const REAL *x = (const REAL *)job->data + i * n;
            const REAL *y = (const REAL *)job->y + job->indices[k] * n;
            REAL sum = 0;
            npy_intp c = 0;
            if (job->prefetches)
                prefetch((const REAL *)job->y + index_ahead(job, k) * n,
                         smaller(n * sizeof(REAL), SPARSE_FETCHED_BYTES));
            if (n >= SAMPLED_VECTORS * LANES) {
                Vector sums[SAMPLED_VECTORS] = {{0}};
                for (; c + SAMPLED_VECTORS * LANES <= n; c += SAMPLED_VECTORS * LANES)
                    UNROLLED for (int v = 0; v < SAMPLED_VECTORS; v++)
                        sums[v] += AT(x + c + v * LANES) * AT(y + c + v * LANES);
                UNROLLED for (int lane = 0; lane < SAMPLED_VECTORS * LANES; lane++)
                    sum += sums[lane / LANES][lane % LANES];
            }
            UNROLLED
            for (int rest = 0; rest < SAMPLED_VECTORS * LANES - 1; rest++)
                if (c + rest < n)
                    sum += x[c + rest] * y[c + rest];
            ((REAL *)job->out)[k] = sum;
        }
}

OUTLINED void NAMED(run)(const Job *job, npy_intp first, npy_intp last)
{
    const Job own = *job; /* the compiler then knows that no store changes it */
    if (own.loop == BY_ROWS)
        NAMED(by_rows)(&own, first, last);
    else if (own.loop == BY_COLUMNS)
        NAMED(by_columns)(&own, first, last);
    else
        NAMED(sampled)(&own, first, last);
}
