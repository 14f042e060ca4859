/* The kernels of thin products. See core/vectors.h. */

/* Reads as many of `count` items as fit, and pads them with zeros. */
INLINED Vector NAMED(load)(const REAL *from, npy_intp count)
{
#if VECTOR_BYTES == 64
    return (Vector)_mm512_maskz_loadu_ps(FIRST_ITEMS(count), from);
#else
    if (count >= LANES)
        return *(const Loose *)from;
    Vector result = {0};
    UNROLLED for (int i = 0; i < LANES - 1; i++) result[i] = i < count ? from[i] : 0;
    return result;
#endif
}

/* Writes as many of `count` items as there are. */
INLINED void NAMED(store)(REAL *to, Vector items, npy_intp count)
{
#if VECTOR_BYTES == 64
    _mm512_mask_storeu_ps(to, FIRST_ITEMS(count), (__m512)items);
#else
    if (count >= LANES) {
        *(Loose *)to = items;
        return;
    }
    const REAL *from = (const REAL *)&items;
    UNROLLED for (int round = 1; round <= __builtin_ctz(LANES); round++) {
        const int piece = LANES >> round;
        if (count & piece) {
            memcpy(to, from, piece * sizeof(REAL));
            to += piece, from += piece;
        }
    }
#endif
}

INLINED void NAMED(transpose)(Vector square[LANES])
{
    /* Each perfect shuffle moves one bit of an item's position from its row to its column. */
    UNROLLED for (int round = 0; round < __builtin_ctz(LANES); round++) {
        Vector next[LANES];
        UNROLLED for (int i = 0; i < LANES / 2; i++) {
            next[2 * i] = SHUFFLE(square[i], square[i + LANES / 2], LOW_HALVES);
            next[2 * i + 1] = SHUFFLE(square[i], square[i + LANES / 2], HIGH_HALVES);
        }
        UNROLLED for (int i = 0; i < LANES; i++) square[i] = next[i];
    }
}

/* Lays out b, at most STRIP_BYTES wide, strip by strip, each as k rows of TILE_VECTORS vectors. */
INLINED void NAMED(pack)(const Product *p, Vector *packed)
{
    const REAL *b = (const REAL *)p->b.data;
    const npy_intp n = p->n, k = p->k, down = p->b.down, right = p->b.right;
#define AT(t, v) packed[((v) / TILE_VECTORS * k + (t)) * TILE_VECTORS + (v) % TILE_VECTORS]
    if (right == 1 && n == STRIP_BYTES / REAL_BYTES) {
        for (npy_intp t = 0; t < k; t++, b += down)
            UNROLLED for (int v = 0; v < STRIP_BYTES / VECTOR_BYTES; v++) {
                if (v * VECTOR_BYTES % CACHE_LINE == 0)
                    __builtin_prefetch(b + 16 * down + v * LANES);
                AT(t, v) = ((const Loose *)b)[v];
            }
        return;
    }
    if (right == 1) {
        /* The lanes past the end of a row are never stored, so they may hold the next one. */
        for (npy_intp t = 0, left = (k - 1) * down + n; t < k; t++, b += down, left -= down)
            UNROLLED for (int v = 0; v < STRIP_BYTES / VECTOR_BYTES; v++) {
                if (v * LANES >= n)
                    break;
                __builtin_prefetch(b + 16 * down + v * LANES);
                AT(t, v) = NAMED(load)(b + v * LANES, left - v * LANES);
            }
        return;
    }
    for (npy_uintp v = 0; v * LANES < (npy_uintp)n; v++) {
        npy_intp t = 0;
        for (; t + LANES <= k; t += LANES) {
            Vector square[LANES];
            UNROLLED for (int i = 0; i < LANES; i++)
                square[i] = *(const Loose *)(b + smaller(v * LANES + i, n - 1) * right + t);
            NAMED(transpose)(square);
            UNROLLED for (int i = 0; i < LANES; i++) AT(t + i, v) = square[i];
        }
        if (VECTOR_BYTES == 64 && k - t > 1) { /* the rest of a square, by masks */
            Vector square[LANES];
            UNROLLED for (int i = 0; i < LANES; i++)
                square[i] = NAMED(load)(b + smaller(v * LANES + i, n - 1) * right + t, k - t);
            NAMED(transpose)(square);
            UNROLLED for (int i = 0; i < LANES - 1; i++)
                if (t + i < k)
                    AT(t + i, v) = square[i];
            continue;
        }
        for (; t < k; t++)
            for (int i = 0; i < LANES; i++)
                AT(t, v)[i] = b[smaller(v * LANES + i, n - 1) * right + t];
    }
#undef AT
}

/* With `rows` and `vectors` constant, the sums stay in registers. */
INLINED void NAMED(tile)(const Product *p, npy_intp row, npy_intp column, const int rows,
                         const int vectors, const REAL *b, npy_intp b_down)
{
    Vector sums[TILE_ROWS][TILE_VECTORS];
    const REAL *a[TILE_ROWS];
    const npy_intp height = smaller(rows, p->m - row), width = p->n - column;
    const npy_intp step = p->a.right, down = p->c.down;
    REAL *c = (REAL *)p->c.data + row * down + column;
    UNROLLED for (int r = 0; r < rows; r++) {
        a[r] = (const REAL *)p->a.data + (row + smaller(r, height - 1)) * p->a.down;
        UNROLLED for (int v = 0; v < vectors; v++) {
            sums[r][v] = (Vector){0};
            __builtin_prefetch(c + r * down + v * LANES + LANES - 1);
        }
    }
    TERM_BY_TERM for (npy_intp t = p->k, at = 0; t > 0; t--, at += step) {
        UNROLLED for (int r = 0; r < rows; r++)
            UNROLLED for (int v = 0; v < vectors; v++) sums[r][v] += a[r][at] * ((const Loose *)b)[v];
        b += b_down;
    }
    /* With a beta of zero, c may hold anything. */
    const REAL alpha = *(const REAL *)p->alpha, beta = *(const REAL *)p->beta;
    if (height == rows && width >= vectors * LANES) {
        UNROLLED for (int r = 0; r < rows; r++) UNROLLED for (int v = 0; v < vectors; v++) {
            Loose *to = (Loose *)(c + r * down) + v;
            *to = beta == 0 ? alpha * sums[r][v] : alpha * sums[r][v] + beta * *to;
        }
        return;
    }
    Vector edge[TILE_ROWS][TILE_VECTORS];
    UNROLLED for (int r = 0; r < rows; r++)
        UNROLLED for (int v = 0; v < vectors; v++) edge[r][v] = alpha * sums[r][v];
#if VECTOR_BYTES == 64 /* without masks, that would be too much code */
    UNROLLED
#endif
    for (int r = 0; r < rows; r++, c += down) {
        if (r >= height)
            break;
        UNROLLED for (int v = 0; v < vectors; v++) {
            Vector items = edge[r][v];
            if (beta != 0)
                items += beta * NAMED(load)(c + v * LANES, width - v * LANES);
            NAMED(store)(c + v * LANES, items, width - v * LANES);
        }
    }
}

/* The first `direct` columns of b are read where they lie, and the others from `packed`. */
INLINED void NAMED(strips)(const Product *p, npy_intp row, const int rows, npy_intp direct,
                           const Vector *packed)
{
    for (npy_intp column = 0; column < p->n; column += STRIP) {
        const npy_intp vectors = ceil_div(p->n - column, LANES);
        const npy_intp down = column < direct ? p->b.down : STRIP;
        const REAL *b = column < direct ? (const REAL *)p->b.data + column
                                        : (const REAL *)packed + (column - direct) * p->k;
        if (vectors >= TILE_VECTORS)
            NAMED(tile)(p, row, column, rows, TILE_VECTORS, b, down);
        else if (vectors == 1)
            NAMED(tile)(p, row, column, rows, 1, b, down);
        else if (TILE_VECTORS > 2 && vectors == 2)
            NAMED(tile)(p, row, column, rows, 2, b, down);
        else if (TILE_VECTORS > 3)
            NAMED(tile)(p, row, column, rows, 3, b, down);
    }
}

/* Vectors lie along the columns. Each panel of b meets all rows of a, strip by strip. */
OUTLINED void NAMED(panels)(const Product *whole, const Method *method)
{
    Vector packed[THIN_PACKED_BYTES / VECTOR_BYTES];
    for (npy_intp begin = 0; begin < whole->k; begin += method->terms)
        for (npy_intp left = 0; left < whole->n; left += method->width) {
            Product p = part_of(*whole, TERMS, begin, smaller(begin + method->terms, whole->k));
            p = part_of(p, COLUMNS, left, smaller(left + method->width, p.n));
            npy_intp direct = method->copies ? 0 : p.n % LANES ? p.n / STRIP * STRIP : p.n;
            for (npy_intp done = direct; done < p.n; done += STRIP_BYTES / REAL_BYTES) {
                Product part = part_of(p, COLUMNS, done, smaller(done + STRIP_BYTES / REAL_BYTES, p.n));
                NAMED(pack)(&part, packed + (done - direct) / LANES * p.k);
            }
            for (npy_intp row = 0; row < p.m;) {
                /* Eight rows are better as four and four than as six and two. */
                npy_intp more = p.m - row;
                npy_intp rows = more <= 2 ? 2 : more > 4 && more != 7 && more != 8 ? TILE_ROWS : 4;
                if (rows == 2)
                    NAMED(strips)(&p, row, 2, direct, packed);
                else if (rows == 4)
                    NAMED(strips)(&p, row, 4, direct, packed);
                else
                    NAMED(strips)(&p, row, TILE_ROWS, direct, packed);
                row += rows;
            }
        }
}

INLINED void NAMED(short_rows_of)(Product p, const Vector *packed, const int terms)
{
    const REAL *a = (const REAL *)p.a.data, alpha = *(const REAL *)p.alpha;
    REAL *c = (REAL *)p.c.data;
    Vector b[SHORT_TERMS];
    UNROLLED for (int t = 0; t < terms; t++) b[t] = packed[t * TILE_VECTORS];
    /* Spare lanes land on the next rows, which are yet to be written. */
    for (npy_intp left = p.m * p.n; left > 0; left -= p.n, a += p.a.down, c += p.n) {
        Vector sum = {0};
        UNROLLED for (int t = 0; t < terms; t++) sum += a[t * p.a.right] * b[t];
        if (left >= LANES)
            *(Loose *)c = alpha * sum;
        else
            NAMED(store)(c, alpha * sum, left);
    }
}

/* For a b that fits into registers, and so is not worth a tile. The rows of c follow each other. */
OUTLINED void NAMED(short_rows)(const Product *p, const Method *method)
{
    Vector packed[SHORT_TERMS * TILE_VECTORS];
    NAMED(pack)(p, packed);
    UNROLLED for (int terms = 2; terms <= SHORT_TERMS; terms++)
        if (p->k == terms)
            NAMED(short_rows_of)(*p, packed, terms);
}

/* Adds up the lanes of each of the vectors of a tile. */
INLINED void NAMED(totals)(const Vector *sums, REAL *totals)
{
    UNROLLED for (int first = 0; first < DOT_ROWS * DOT_COLUMNS; first += LANES) {
        Vector v[LANES];
        UNROLLED for (int i = 0; i < LANES; i++) v[i] = sums[(first + i) % (DOT_ROWS * DOT_COLUMNS)];
        UNROLLED for (int round = 1; round <= __builtin_ctz(LANES); round++)
            UNROLLED for (int i = 0; i < LANES / 2; i++)
                if (i < LANES >> round)
                    v[i] = SHUFFLE(v[i], v[i + (LANES >> round)], LOW_HALVES) +
                           SHUFFLE(v[i], v[i + (LANES >> round)], HIGH_HALVES);
        *(Loose *)(totals + first) = v[0];
    }
}

/* Adds the products of the vectors at `t`, in the lanes of `mask`. */
INLINED void NAMED(add_terms)(Vector *sums, const REAL **a, const REAL **b, npy_intp t, Mask mask)
{
#define TERMS_OF(x) (Vector)((Mask)(*(const Loose *)(x + t)) & mask)
    UNROLLED for (int r = 0; r < DOT_ROWS; r++)
        UNROLLED for (int j = 0; j < DOT_COLUMNS; j++)
            sums[r * DOT_COLUMNS + j] += TERMS_OF(a[r]) * TERMS_OF(b[j]);
#undef TERMS_OF
}

/* A tile whose vectors lie along the terms, of which there are enough to fill one. */
INLINED void NAMED(dot_tile)(const Product *p, npy_intp row, npy_intp column, Mask tail)
{
    const npy_intp height = smaller(DOT_ROWS, p->m - row), width = smaller(DOT_COLUMNS, p->n - column);
    const REAL *a[DOT_ROWS], *b[DOT_COLUMNS], alpha = *(const REAL *)p->alpha, beta = *(const REAL *)p->beta;
    Vector sums[DOT_ROWS * DOT_COLUMNS];
    UNROLLED for (int r = 0; r < DOT_ROWS; r++)
        a[r] = (const REAL *)p->a.data + (row + smaller(r, height - 1)) * p->a.down;
    UNROLLED for (int j = 0; j < DOT_COLUMNS; j++)
        b[j] = (const REAL *)p->b.data + (column + smaller(j, width - 1)) * p->b.right;
    UNROLLED for (int i = 0; i < DOT_ROWS * DOT_COLUMNS; i++) sums[i] = (Vector){0};
    /* Meanwhile the first tiles of these rows fetch one each of the next rows. */
    const REAL *next = a[0] + (DOT_ROWS + column / DOT_COLUMNS % DOT_ROWS) * p->a.down;
    for (npy_intp t = 0, last = p->k - LANES; t < last; t += LANES) {
        __builtin_prefetch(next + t);
        NAMED(add_terms)(sums, a, b, t, ~(Mask){0});
    }
    NAMED(add_terms)(sums, a, b, p->k - LANES, tail);
    REAL totals[DOT_ROWS * DOT_COLUMNS + LANES], *c = (REAL *)p->c.data + row * p->c.down + column;
    NAMED(totals)(sums, totals);
    for (npy_intp r = 0; r < height; r++, c += p->c.down)
        UNROLLED for (int j = 0; j < DOT_COLUMNS; j++)
            if (j < width)
                c[j] = alpha * totals[r * DOT_COLUMNS + j] + (beta == 0 ? 0 : beta * c[j]);
}

/* For few columns: each item of c is a sum along a row of a and a column of b. */
OUTLINED void NAMED(dots)(const Product *whole, const Method *method)
{
    /* A last block of few terms is read from before its start. */
    REAL memory[LANES + THIN_PACKED_BYTES / sizeof(REAL)], *packed = memory + LANES;
    for (npy_intp begin = 0; begin < whole->k; begin += method->terms) {
        Product p = part_of(*whole, TERMS, begin, smaller(begin + method->terms, whole->k));
        if (method->copies) {
            for (npy_intp t = 0; t < p.k; t++)
                for (npy_intp j = 0; j < p.n; j++)
                    packed[j * p.k + t] = ((const REAL *)p.b.data)[t * p.b.down + j];
            p.b = (Matrix){(char *)packed, 1, p.k};
        }
        /* The last vector overlaps the one before, and keeps only the terms that are new. */
        NAMED(Places) lane;
        UNROLLED for (int i = 0; i < LANES; i++) lane[i] = i;
        const Mask tail = (Mask)(lane >= (JOINED(INTEGER, REAL_BYTES))(-p.k & (LANES - 1)));
        for (npy_intp row = 0; row < p.m; row += DOT_ROWS)
            for (npy_intp column = 0; column < p.n; column += DOT_COLUMNS)
                NAMED(dot_tile)(&p, row, column, tail);
    }
}
