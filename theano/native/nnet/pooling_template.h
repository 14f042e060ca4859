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

/* Combines the items of one window that lie together. */
ALWAYS_INLINE REAL NAMED(fold)(const Mode mode, const REAL *x, npy_intp n, REAL total)
{
    npy_intp i = 0;
    if (n >= 2 * FOLD_LANES) {
        REAL lanes[FOLD_LANES];
        memcpy(lanes, x, sizeof lanes);
        for (i = FOLD_LANES; i + FOLD_LANES <= n; i += FOLD_LANES)
            NAMED(combine)(mode, lanes, x + i, FOLD_LANES);
        /* Not by `combine`: GCC 12 would hold its `restrict` to be true across the rounds. */
        _Pragma("GCC unroll 4") for (int half = FOLD_LANES / 2; half; half /= 2)
            for (int k = 0; k < half; k++)
                lanes[k] = mode == MAX ? NAMED(maximum)(lanes[k], lanes[k + half])
                                       : lanes[k] + lanes[k + half];
        total = lanes[0];
    }
    for (; i < n; i++)
        NAMED(combine)(mode, &total, x + i, 1);
    return total;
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
        int slides = across->stride <= 8 && (across->out > 1 || down->out > 1);
        if (slides)
            memcpy(windows, rows, starts * sizeof(REAL));
        for (npy_intp shift = 1; slides && shift < across->window; shift++)
            NAMED(combine)(p->mode, windows, rows + shift, starts);
        for (npy_intp k = 0; k < down->out; k++, out += across->out) {
            const REAL *row = (slides ? windows : rows) + k * p->width;
            for (npy_intp i = 0; slides && i < across->out; i++)
                out[i] = row[i * across->stride];
            for (npy_intp i = 0; !slides && i < across->out; i++, row += across->stride)
                out[i] = p->mode == MAX ? NAMED(fold)(MAX, row, across->window, identity)
                                        : NAMED(fold)(SUM, row, across->window, identity);
            for (npy_intp i = 0; p->mode > SUM && i < across->out; i++)
                out[i] /= zs->divisor * p->spans[1][k].divisor * p->spans[2][i].divisor;
        }
    }
}

/* Shares the gradient of each sum or average between the items of its window. */
static void NAMED(share)(const Pooling *p, const REAL *given, REAL *out, REAL *gradient)
{
    const Axis *across = &p->axis[2];
    const npy_intp n = across->image, count = across->out;
    /* The windows of one pass do not overlap, so they can be laid out as one row. */
    const npy_intp passes = smaller(ceil_div(across->window, across->stride), count);
    memset(out, 0, p->image_size * sizeof(REAL));
    for (const Span *zs = p->spans[0]; zs < p->spans[0] + p->axis[0].out; zs++)
        for (const Span *ys = p->spans[1]; ys < p->spans[1] + p->axis[1].out; ys++, given += count)
            for (npy_intp pass = 0; pass < passes; pass++) {
                memset(gradient, 0, n * sizeof(REAL));
                for (npy_intp k = pass; k < count; k += passes) {
                    const Span xs = p->spans[2][k];
                    REAL value = given[k];
                    if (p->mode > SUM)
                        value /= zs->divisor * ys->divisor * xs.divisor;
                    for (npy_intp i = xs.begin; i < xs.end; i++)
                        gradient[i] = value;
                }
                for (npy_intp z = zs->begin; z < zs->end; z++)
                    for (npy_intp y = ys->begin; y < ys->end; y++)
                        NAMED(combine)(SUM, out + (z * p->axis[1].image + y) * n, gradient, n);
            }
}

/* Returns where in the image the first winner of a window is, or -1 if nothing reaches `best`. */
static npy_intp NAMED(winner)(const Pooling *p, const REAL *x, const Span *zs, const Span *ys,
                              const Span *xs, REAL best)
{
    for (npy_intp z = zs->begin; z < zs->end; z++)
        for (npy_intp y = ys->begin; y < ys->end; y++) {
            npy_intp row = (z * p->axis[1].image + y) * p->axis[2].image;
            for (npy_intp i = row + xs->begin; i < row + xs->end; i++)
                if (x[i] >= best || x[i] != x[i])
                    return i;
        }
    return -1;
}

/* The same for a row of windows. A small one is searched without a branch, by a bit for each item.
 */
static void NAMED(winners)(const Pooling *p, const REAL *x, const Span *zs, const Span *ys,
                           const REAL *best, npy_intp *restrict places)
{
    static const unsigned inside[] = {0, 0x111, 0x333, 0x777, 0xfff};
    const Axis *a = p->axis;
    const npy_intp n = a[2].image, top = ys->begin * n, bottom = (ys->end - 1) * n;
    const npy_intp middle = smaller(top + n, bottom);
    const int is_small = a[0].image == 1 && a[1].window <= 3 && a[2].window <= 4;
    const npy_intp last_begin = is_small ? p->image_size - bottom - 4 : -1;
    const Span *xs = p->spans[2];
    for (npy_intp k = 0, count = a[2].out; k < count; k++, xs++) {
        unsigned bits = 0;
        if (xs->begin <= last_begin) {
            const REAL *corner = x + xs->begin;
            bits = NAMED(reaching)(corner + top, best[k]) |
                   NAMED(reaching)(corner + middle, best[k]) << 4 |
                   NAMED(reaching)(corner + bottom, best[k]) << 8;
            bits &= inside[xs->end - xs->begin];
        }
        if (bits) {
            unsigned bit = __builtin_ctz(bits);
            places[k] = top + xs->begin + bit / 4 * n + bit % 4;
        } else
            places[k] = NAMED(winner)(p, x, zs, ys, xs, best[k]);
    }
}

/* Moves an item between each window and its first winner, in the direction of the role. Searching
 * has a loop of its own, since its loads would wait for each store whose address is not known. */
static void NAMED(route)(const Pooling *p, const REAL *x, const REAL *maxima, const REAL *given,
                         REAL *out, npy_intp *places)
{
    const npy_intp count = p->axis[2].out;
    npy_intp first = 0;
    if (p->role == SPREAD)
        memset(out, 0, p->image_size * sizeof(REAL));
    for (const Span *zs = p->spans[0]; zs < p->spans[0] + p->axis[0].out; zs++)
        for (const Span *ys = p->spans[1]; ys < p->spans[1] + p->axis[1].out;
             ys++, first += count) {
            NAMED(winners)(p, x, zs, ys, maxima + first, places);
            if (p->role == COLLECT)
                for (npy_intp k = 0; k < count; k++)
                    out[first + k] = places[k] < 0 ? 0 : given[places[k]];
            else
                for (npy_intp k = 0; k < count; k++)
                    if (places[k] >= 0)
                        out[places[k]] += given[first + k];
        }
}

/* With constant arguments a window needs no loop. Returns 0 if a maximum may have met a NaN: a sum
 * tells that more cheaply than a test of each item. */
ALWAYS_INLINE int NAMED(pool_squares)(const Pooling *p, const REAL *restrict x, REAL *restrict out,
                                      const int is_max, const int side, const int stride)
{
    const npy_intp n = p->axis[2].image, count = p->axis[2].out;
    const REAL divisor = p->mode > SUM ? side * side : 1;
    int has_nan = 0;
    for (npy_intp k = 0; k < p->axis[1].out; k++, x += stride * n, out += count)
        for (npy_intp i = 0; i < count; i++) {
            REAL total = 0, best = x[i * stride];
            _Pragma("GCC unroll 4") for (int right = 0; right < side; right++) {
                REAL column = x[i * stride + right], high = column;
                _Pragma("GCC unroll 4") for (int down = 1; down < side; down++) {
                    REAL item = x[down * n + i * stride + right];
                    column += item;
                    high = high > item ? high : item;
                }
                total = is_max && !right ? column : total + column;
                best = right && best > high ? best : high;
            }
            has_nan |= is_max && total != total;
            out[i] = is_max ? best : total / divisor;
        }
    return !has_nan;
}

/* The same as `share`, for such windows if they adjoin. */
ALWAYS_INLINE void NAMED(share_squares)(const Pooling *p, const REAL *restrict given,
                                        REAL *restrict out, const int side)
{
    const npy_intp n = p->axis[2].image, count = p->axis[2].out;
    const REAL divisor = p->mode > SUM ? side * side : 1;
    if (p->image_size != side * side * p->out_size)
        memset(out, 0, p->image_size * sizeof(REAL));
    for (npy_intp k = 0; k < p->axis[1].out; k++, given += count, out += side * n)
        for (npy_intp i = 0; i < count; i++) {
            const REAL value = 0 + given[i] / divisor;
            _Pragma("GCC unroll 16") for (int item = 0; item < side * side; item++)
                out[item / side * n + i * side + item % side] = value;
        }
}

/* Pools or shares and returns 1, if the windows are squares of a common kind. */
static int NAMED(by_squares)(const Pooling *p, const REAL *from, REAL *out)
{
#define KIND(side, step)                                                                          \
    if (p->square == side && p->axis[2].stride == step && (p->role == POOL || side == step)) {    \
        if (p->role == POOL)                                                                      \
            return p->mode == MAX ? NAMED(pool_squares)(p, from, out, 1, side, step)              \
                                  : NAMED(pool_squares)(p, from, out, 0, side, step);             \
        NAMED(share_squares)(p, from, out, side);                                                 \
        return 1;                                                                                 \
    }
    KIND(2, 2) KIND(3, 2) KIND(3, 3) KIND(4, 4)
#undef KIND
    return 0;
}

/* Returns what is left of a gradient after an item has had its turn. */
static inline REAL NAMED(offer)(REAL value, REAL item, REAL best, REAL *to)
{
    int wins = (item >= best) | (item != item);
    *to = wins ? value : 0;
    return wins ? 0 : value;
}

static inline void NAMED(spread_two_rows)(const REAL *upper, const REAL *lower, const REAL *best,
                                          const REAL *given, REAL *restrict to_upper,
                                          REAL *restrict to_lower, npy_intp count)
{
    for (npy_intp i = 0; i < count; i++) {
        REAL left = NAMED(offer)(given[i], upper[2 * i], best[i], to_upper + 2 * i);
        left = NAMED(offer)(left, upper[2 * i + 1], best[i], to_upper + 2 * i + 1);
        left = NAMED(offer)(left, lower[2 * i], best[i], to_lower + 2 * i);
        NAMED(offer)(left, lower[2 * i + 1], best[i], to_lower + 2 * i + 1);
    }
}

static void NAMED(spread_pairs)(const Pooling *p, const REAL *restrict x, const REAL *maxima,
                                const REAL *given, REAL *restrict out)
{
    const npy_intp n = p->axis[2].image, count = p->axis[2].out;
    if (p->image_size != 4 * p->out_size)
        memset(out, 0, p->image_size * sizeof(REAL));
    for (npy_intp k = 0; k < p->axis[1].out; k++, x += 2 * n, out += 2 * n)
        NAMED(spread_two_rows)(x, x + n, maxima + k * count, given + k * count, out, out + n,
                               count);
}

static void NAMED(run)(void *context, npy_intp task, int thread)
{
    const Pooling *p = context;
    REAL *memory = (REAL *)(p->memory + thread * p->thread_bytes);
    int in_pairs = p->mode == MAX && p->square == 2 && p->axis[2].stride == 2;
    for (npy_intp k = task * p->per_task; k < smaller((task + 1) * p->per_task, p->images); k++) {
        npy_intp image = k * p->image_size, pooled = k * p->out_size;
        const REAL *x = (REAL *)p->x + image, *maxima = (REAL *)p->maxima + pooled;
        REAL *given = (REAL *)p->given, *result = (REAL *)p->result;
        if (p->role == COLLECT)
            NAMED(route)(p, x, maxima, given + image, result + pooled, (npy_intp *)memory);
        else if (p->role == POOL) {
            if (!NAMED(by_squares)(p, x, result + pooled))
                NAMED(pool)(p, x, result + pooled, memory);
        } else if (in_pairs)
            NAMED(spread_pairs)(p, x, maxima, given + pooled, result + image);
        else if (p->mode == MAX)
            NAMED(route)(p, x, maxima, given + pooled, result + image, (npy_intp *)memory);
        else if (!NAMED(by_squares)(p, given + pooled, result + image))
            NAMED(share)(p, given + pooled, result + image, memory);
    }
}

#undef NAMED
#undef REAL
