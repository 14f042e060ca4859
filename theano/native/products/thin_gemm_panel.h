/* One panel of a product: all its rows, by at most PANEL_BYTES of columns. The panel is cut into
 * strips as wide as a tile. thin_gemm.c includes this once for each dtype and instruction set. */
#define LANES ((int)(VECTOR_BYTES / sizeof(REAL)))
#define STRIP (TILE_VECTORS * LANES)
#define Vector NAMED(Vector)
#define Loose NAMED(Loose)

typedef REAL Vector __attribute__((vector_size(VECTOR_BYTES)));
typedef Vector Loose __attribute__((aligned(sizeof(REAL))));

/* Reads as many of `count` items as fit, and pads them with zeros. */
INLINED Vector NAMED(load)(const REAL *from, npy_intp count)
{
    if (count >= LANES)
        return *(const Loose *)from;
    Vector result = {0};
    UNROLLED for (int i = 0; i < LANES - 1; i++) result[i] = i < count ? from[i] : 0;
    return result;
}

INLINED void NAMED(transpose)(Vector square[LANES])
{
    __typeof__(square[0] < square[0]) low, high;
    UNROLLED for (int i = 0; i < LANES; i++) {
        low[i] = i / 2 + i % 2 * LANES;
        high[i] = low[i] + LANES / 2;
    }
    /* Each perfect shuffle moves one bit of an item's position from its row to its column. */
    UNROLLED for (int round = 0; round < __builtin_ctz(LANES); round++) {
        Vector next[LANES];
        UNROLLED for (int i = 0; i < LANES / 2; i++) {
            next[2 * i] = __builtin_shuffle(square[i], square[i + LANES / 2], low);
            next[2 * i + 1] = __builtin_shuffle(square[i], square[i + LANES / 2], high);
        }
        UNROLLED for (int i = 0; i < LANES; i++) square[i] = next[i];
    }
}

/* Lays out b strip by strip, each as k rows of TILE_VECTORS vectors. */
INLINED void NAMED(pack)(const Product *p, Vector *packed)
{
    const REAL *b = (const REAL *)p->b.data;
    const npy_intp n = p->n, k = p->k, down = p->b.down, right = p->b.right;
#define AT(t, v) packed[((v) / TILE_VECTORS * k + (t)) * TILE_VECTORS + (v) % TILE_VECTORS]
    if (right == 1) {
        for (npy_intp t = 0; t < k; t++, b += down)
            UNROLLED for (int v = 0; v < PANEL_BYTES / VECTOR_BYTES; v++) {
                if (v * LANES >= n)
                    break;
                __builtin_prefetch(b + 16 * down + v * LANES);
                AT(t, v) = NAMED(load)(b + v * LANES, n - v * LANES);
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
        for (; t < k; t++)
            for (int i = 0; i < LANES; i++)
                AT(t, v)[i] = b[smaller(v * LANES + i, n - 1) * right + t];
    }
#undef AT
}

/* With `rows` and `vectors` constant, the sums stay in registers. */
INLINED void NAMED(tile)(const Product *p, npy_intp row, npy_intp column, const int rows,
                         const int vectors, const Vector *b)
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
    _Pragma("GCC unroll 2") for (npy_intp t = p->k, at = 0; t > 0; t--, at += step) {
        UNROLLED for (int r = 0; r < rows; r++)
            UNROLLED for (int v = 0; v < vectors; v++) sums[r][v] += a[r][at] * b[v];
        b += TILE_VECTORS;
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
    REAL edge[TILE_ROWS][STRIP];
    UNROLLED for (int r = 0; r < rows; r++)
        UNROLLED for (int v = 0; v < vectors; v++) ((Loose *)edge[r])[v] = alpha * sums[r][v];
    for (npy_intp r = 0; r < height; r++, c += down)
        for (npy_intp i = 0; i < smaller(width, STRIP); i++)
            c[i] = beta == 0 ? edge[r][i] : edge[r][i] + beta * c[i];
}

INLINED void NAMED(strips)(const Product *p, npy_intp row, const int rows, const Vector *b)
{
    for (npy_intp column = 0; column < p->n; column += STRIP, b += p->k * TILE_VECTORS) {
        npy_intp vectors = ceil_div(p->n - column, LANES);
        if (vectors >= TILE_VECTORS)
            NAMED(tile)(p, row, column, rows, TILE_VECTORS, b);
        else if (vectors == 1)
            NAMED(tile)(p, row, column, rows, 1, b);
        else if (TILE_VECTORS > 2 && vectors == 2)
            NAMED(tile)(p, row, column, rows, 2, b);
        else if (TILE_VECTORS > 3)
            NAMED(tile)(p, row, column, rows, 3, b);
    }
}

static __attribute__((target(TARGET))) void NAMED(panel)(const Product *whole)
{
    Vector packed[THIN_MAX_TERMS * PANEL_BYTES / VECTOR_BYTES];
    npy_intp size = ceil_div(whole->k, ceil_div(whole->k, THIN_MAX_TERMS));
    for (npy_intp begin = 0; begin < whole->k; begin += size) {
        Product p = part_of(*whole, TERMS, begin, smaller(begin + size, whole->k));
        NAMED(pack)(&p, packed);
        for (npy_intp row = 0; row < p.m;) {
            /* Eight rows are better as four and four than as six and two. */
            npy_intp left = p.m - row, rows = left > 4 && left != 7 && left != 8 ? TILE_ROWS : 4;
            if (rows == 4)
                NAMED(strips)(&p, row, 4, packed);
            else
                NAMED(strips)(&p, row, TILE_ROWS, packed);
            row += rows;
        }
    }
}

#undef Loose
#undef Vector
#undef STRIP
#undef LANES
#undef NAMED
#undef REAL
