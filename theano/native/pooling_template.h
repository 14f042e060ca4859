/* The loops of pooling, over one image. pooling.c includes this once for each dtype.
 * They combine whole rows, so that they vectorise whatever the window and the stride. */

/* A NaN beats everything. */
static inline REAL NAMED(maximum)(REAL a, REAL b)
{
    REAL best = a > b ? a : b;
    return a != a ? a : best;
}

static inline void NAMED(combine)(Mode mode, REAL *restrict to, const REAL *restrict from,
                                  npy_intp n)
{
    if (mode == MAX)
        for (npy_intp i = 0; i < n; i++)
            to[i] = NAMED(maximum)(to[i], from[i]);
    else
        for (npy_intp i = 0; i < n; i++)
            to[i] += from[i];
}

static void NAMED(pool)(const Pooling *p, const REAL *x, REAL *out, REAL *rows)
{
    const Axis *down = &p->axis[1], *across = &p->axis[2];
    const npy_intp n = across->image, size = down->out * p->width;
    const npy_intp starts = size - across->window + 1;
    const REAL identity = p->mode == MAX ? -INFINITY : 0;
    REAL *windows = rows + size;
    for (const Span *zs = p->spans[0]; zs < p->spans[0] + p->axis[0].out; zs++) {
        for (npy_intp i = 0; i < size; i++)
            rows[i] = identity;
        for (npy_intp k = 0; k < down->out; k++)
            for (npy_intp z = zs->begin; z < zs->end; z++)
                for (npy_intp y = p->spans[1][k].begin; y < p->spans[1][k].end; y++)
                    NAMED(combine)(p->mode, rows + k * p->width + across->pad,
                                   x + (z * down->image + y) * n, n);
        /* The window at every column is cheaper than those at some, unless they are far apart. */
        int slides = across->stride <= 8;
        if (slides)
            memcpy(windows, rows, starts * sizeof(REAL));
        for (npy_intp shift = 1; slides && shift < across->window; shift++)
            NAMED(combine)(p->mode, windows, rows + shift, starts);
        for (npy_intp k = 0; k < down->out; k++, out += across->out) {
            const REAL *row = (slides ? windows : rows) + k * p->width;
            for (npy_intp i = 0; i < across->out; i++)
                out[i] = row[i * across->stride];
            for (npy_intp shift = 1; !slides && shift < across->window; shift++)
                for (npy_intp i = 0; i < across->out; i++)
                    NAMED(combine)(p->mode, out + i, row + i * across->stride + shift, 1);
            for (npy_intp i = 0; p->mode > SUM && i < across->out; i++)
                out[i] /= zs->divisor * p->spans[1][k].divisor * p->spans[2][i].divisor;
        }
    }
}

/* Adds `gradient` to a row, where that equals `best` if the mode is MAX. */
static inline void NAMED(add_row)(Mode mode, REAL *restrict to, const REAL *x, const REAL *best,
                                  const REAL *gradient, npy_intp n)
{
    if (mode != MAX)
        NAMED(combine)(SUM, to, gradient, n);
    else
        for (npy_intp i = 0; i < n; i++) {
            REAL value = gradient[i];
            to[i] += x[i] == best[i] ? value : 0;
        }
}

static void NAMED(spread)(const Pooling *p, const REAL *x, const REAL *maxima, const REAL *given,
                          REAL *out, REAL *gradient)
{
    const Axis *across = &p->axis[2];
    const npy_intp n = across->image, count = across->out;
    /* The windows of one pass do not overlap, so they can be laid out as one row. */
    const npy_intp passes = smaller(ceil_div(across->window, across->stride), count);
    REAL *best = gradient + n;
    npy_intp first = 0;
    memset(out, 0, p->image_size * sizeof(REAL));
    for (const Span *zs = p->spans[0]; zs < p->spans[0] + p->axis[0].out; zs++)
        for (const Span *ys = p->spans[1]; ys < p->spans[1] + p->axis[1].out; ys++, first += count)
            for (npy_intp pass = 0; pass < passes; pass++) {
                memset(gradient, 0, 2 * n * sizeof(REAL));
                for (npy_intp k = pass; k < count; k += passes) {
                    const Span xs = p->spans[2][k];
                    REAL value = given[first + k], top = p->mode == MAX ? maxima[first + k] : 0;
                    if (p->mode > SUM)
                        value /= zs->divisor * ys->divisor * xs.divisor;
                    for (npy_intp i = xs.begin; i < xs.end; i++) {
                        gradient[i] = value;
                        best[i] = top;
                    }
                }
                for (npy_intp z = zs->begin; z < zs->end; z++)
                    for (npy_intp y = ys->begin; y < ys->end; y++) {
                        npy_intp row = (z * p->axis[1].image + y) * n;
                        NAMED(add_row)(p->mode, out + row, x + row, best, gradient, n);
                    }
            }
}

static void NAMED(collect)(const Pooling *p, const REAL *x, const REAL *maxima, const REAL *given,
                           REAL *out)
{
    for (const Span *zs = p->spans[0]; zs < p->spans[0] + p->axis[0].out; zs++)
        for (const Span *ys = p->spans[1]; ys < p->spans[1] + p->axis[1].out; ys++)
            for (const Span *xs = p->spans[2]; xs < p->spans[2] + p->axis[2].out; xs++) {
                REAL best = *maxima++, sum = 0;
                for (npy_intp z = zs->begin; z < zs->end; z++)
                    for (npy_intp y = ys->begin; y < ys->end; y++) {
                        npy_intp row = (z * p->axis[1].image + y) * p->axis[2].image;
                        for (npy_intp i = row + xs->begin; i < row + xs->end; i++)
                            sum += x[i] == best ? given[i] : 0;
                    }
                *out++ = sum;
            }
}

static void NAMED(pool_pairs)(const Pooling *p, const REAL *restrict x, REAL *restrict out)
{
    const npy_intp n = p->axis[2].image, count = p->axis[2].out;
    for (npy_intp k = 0; k < p->axis[1].out; k++, x += 2 * n, out += count)
        for (npy_intp i = 0; i < count; i++)
            out[i] = NAMED(maximum)(NAMED(maximum)(x[2 * i], x[2 * i + 1]),
                                    NAMED(maximum)(x[n + 2 * i], x[n + 2 * i + 1]));
}

static void NAMED(spread_pairs)(const Pooling *p, const REAL *restrict x, const REAL *maxima,
                                const REAL *given, REAL *restrict out)
{
    const npy_intp n = p->axis[2].image, count = p->axis[2].out;
    if (p->image_size != 4 * p->out_size)
        memset(out, 0, p->image_size * sizeof(REAL));
    for (npy_intp y = 0; y < 2 * p->axis[1].out; y++, x += n, out += n)
        for (npy_intp i = 0; i < count; i++) {
            REAL best = maxima[y / 2 * count + i], value = given[y / 2 * count + i];
            out[2 * i] = x[2 * i] == best ? value : 0;
            out[2 * i + 1] = x[2 * i + 1] == best ? value : 0;
        }
}

static void NAMED(run)(void *context, npy_intp task, int thread)
{
    const Pooling *p = context;
    REAL *memory = (REAL *)(p->memory + thread * p->thread_bytes);
    int in_pairs = is_two_by_two(p);
    for (npy_intp k = task * p->per_task; k < smaller((task + 1) * p->per_task, p->images); k++) {
        npy_intp image = k * p->image_size, pooled = k * p->out_size;
        const REAL *x = (REAL *)p->x + image, *maxima = (REAL *)p->maxima + pooled;
        REAL *given = (REAL *)p->given, *result = (REAL *)p->result;
        if (p->role == COLLECT)
            NAMED(collect)(p, x, maxima, given + image, result + pooled);
        else if (p->role == POOL && in_pairs)
            NAMED(pool_pairs)(p, x, result + pooled);
        else if (p->role == POOL)
            NAMED(pool)(p, x, result + pooled, memory);
        else if (in_pairs)
            NAMED(spread_pairs)(p, x, maxima, given + pooled, result + image);
        else
            NAMED(spread)(p, x, maxima, given + pooled, result + image, memory);
    }
}

#undef NAMED
#undef REAL
