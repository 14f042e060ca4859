/* Products of matrices of which some side is short, as in a training step.
 * A BLAS first rearranges both operands, which there takes as long as multiplying them. This reads
 * `a` where it lies, and `b` too unless a copy in the nearest caches repays itself. */
#include "core/vectors.h"
#include "product.h"
#include "tuning.h"

#ifdef __x86_64__
#include <immintrin.h>
/* AVX-512's mask, with a bit for each four bytes. */
#define FIRST_ITEMS(count) ((1 << smaller(count, LANES) * (REAL_BYTES / 4)) - 1)
#endif

#define STRIP (TILE_VECTORS * LANES)
#define LOW_HALVES(i) (i / 2 + i % 2 * LANES)
#define HIGH_HALVES(i) (LOW_HALVES(i) + LANES / 2)
/* The widest strip. A panel of b is a whole number of those wide. */
#define STRIP_BYTES 256
#define DOT_ROWS 4
#define DOT_COLUMNS 2
#define SHORT_TERMS 8

/* How a product is computed: b goes by panels of so many `terms` and so `wide`. */
typedef struct Method Method;
struct Method {
    void (*kernel)(const Product *, const Method *);
    npy_intp terms, width;
    int copies;    /* each panel is copied first */
    int is_turned; /* it is the transpose that is computed, into a buffer */
};

#define KERNELS "products/thin_gemm_panel.h"
#include "core/each_vector.h"

static Matrix flipped(Matrix x) { return (Matrix){x.data, x.right, x.down}; }

/* Returns the transpose of `p`, without a place for its result. */
static Product turned(Product p)
{
    return (Product){.m = p.n, .n = p.m, .k = p.k, .itemsize = p.itemsize, .a = flipped(p.b),
                     .b = flipped(p.a), .alpha = p.alpha, .beta = real_factor(p.itemsize, 0),
                     .one = p.one};
}

/* Whether vectors had better lie along the terms than along the few columns. The sides are
 * estimates of the cycles for DOT_ROWS rows. */
static int suits_dots(const Product *p)
{
    npy_intp lanes = processor.vector_bytes / p->itemsize;
    return p->a.right == 1 && p->k >= lanes && p->n < lanes &&
           ceil_div(p->n, DOT_COLUMNS) * (4 * ceil_div(p->k, lanes) + THIN_DOT_CYCLES) < p->k * 8 / 3;
}

static int overwrites(const Product *p)
{
    return !memcmp(p->beta, real_factor(p->itemsize, 0), p->itemsize);
}

static int suits_short_rows(const Product *p)
{
    return p->k >= 2 && p->k <= SHORT_TERMS && p->n * p->itemsize <= processor.vector_bytes &&
           p->c.down == p->n && overwrites(p);
}

/* Whether the transpose reads the large operand along its rows, with few of its own. */
static int suits_turning(const Product *p)
{
    if (p->m < p->n)
        return p->b.right != 1 && p->n >= 4 * p->m && p->k >= 4 * p->m &&
               p->m * p->itemsize <= processor.vector_bytes;
    return p->a.right != 1 && p->m >= 4 * p->n && p->n <= THIN_FEW_ROWS && p->k >= 4 * p->n;
}

/* The order of the sums must not depend on `threads`, since convolutions come here too. */
static Method method_of(const Product *p, int threads)
{
    const npy_intp size = p->itemsize, strip = STRIP_BYTES / size, near = THIN_NEAR_BYTES / size;
    const npy_intp share = round_up(ceil_div(p->n, threads), strip);
    Method method = {CHOSEN(panels, size, 64), THIN_PACKED_BYTES / STRIP_BYTES, strip, 1};
    int is_read_once = p->m <= TILE_ROWS || (p->m <= THIN_FEW_ROWS && p->k * p->n * size > THIN_FAR_BYTES);
    if (suits_short_rows(p)) {
        method.kernel = CHOSEN(short_rows, size, 64);
    } else if (suits_dots(p)) {
        method.kernel = CHOSEN(dots, size, 64);
        method.terms = THIN_PACKED_BYTES / size / p->n;
        method.copies = p->b.down != 1;
    } else if (p->b.right == 1 && (is_read_once || p->k * p->b.down <= near)) {
        method.width = smaller(share, near / THIN_STREAMS);
        method.terms = smaller(method.terms, near / smaller(near / THIN_STREAMS, p->n));
        method.copies = 0;
    } else if (p->k * strip < near) { /* then long pieces of each row of c are written at once */
        method.width = smaller(share, near / p->k / strip * strip);
    }
    method.terms = ceil_div(p->k, ceil_div(p->k, method.terms));
    return method;
}

#define ADD_TRANSPOSE(real)                                                                       \
    for (npy_intp i = 0; i < p->m; i++)                                                           \
        for (npy_intp j = 0; j < p->n; j++) {                                                     \
            real *to = (real *)p->c.data + i * p->c.down + j, beta = *(const real *)p->beta;      \
            real item = ((const real *)buffer)[j * p->m + i];                                     \
            *to = beta == 0 ? item : item + beta * *to;                                           \
        }

/* The result of `p` must fit into the buffer. */
static __attribute__((noinline)) void multiply_turned(const Product *p, const Method *method)
{
    double buffer[THIN_TURNED_BYTES / sizeof(double)];
    Product other = turned(*p);
    other.c = (Matrix){(char *)buffer, other.n, 1};
    method->kernel(&other, method);
    if (p->itemsize == 4)
        ADD_TRANSPOSE(float)
    else
        ADD_TRANSPOSE(double)
}

/* Tasks are blocks of the result. */
typedef struct {
    const Product *product;
    Method method;
    npy_intp width, height, blocks; /* each band of columns is cut into so many blocks of rows */
} Grid;

static void multiply_block(void *context, npy_intp index, int thread)
{
    const Grid *grid = context;
    npy_intp column = index / grid->blocks * grid->width, row = index % grid->blocks * grid->height;
    Product p = *grid->product;
    p = part_of(p, COLUMNS, column, smaller(column + grid->width, p.n));
    p = part_of(p, ROWS, row, smaller(row + grid->height, p.m));
    (grid->method.is_turned ? multiply_turned : grid->method.kernel)(&p, &grid->method);
}

static int is_tall(const Product *p)
{
    return p->m >= THIN_TALL * p->n || (p->m >= THIN_TALL_ROWS && p->k <= THIN_ALWAYS_SIDE);
}

static Grid grid_of(const Product *p, int threads)
{
    Grid grid = {p, .width = p->n, .height = p->m};
    if (suits_turning(p)) {
        Product other = turned(*p);
        grid.method = method_of(&other, threads);
        grid.method.is_turned = 1;
        npy_intp *length = p->m < p->n ? &grid.width : &grid.height;
        npy_intp most = THIN_TURNED_BYTES / p->itemsize / smaller(p->m, p->n) / 16 * 16;
        *length = round_up(ceil_div(*length, round_up(ceil_div(*length, most), threads)), 16);
    } else if (is_tall(p)) {
        /* Threads that shared these rows would take the lines of c from each other. */
        grid.method = method_of(p, 1);
        npy_intp blocks = round_up(ceil_div(p->m, THIN_TALL_ROWS), threads);
        grid.height = round_up(ceil_div(p->m, blocks), TILE_ROWS);
    } else {
        /* Threads share the columns, so that each meets the same weights in every product. */
        grid.method = method_of(p, threads);
        npy_intp strip = STRIP_BYTES / p->itemsize, share = round_up(ceil_div(p->n, threads), strip / 4);
        if (grid.method.kernel == CHOSEN(panels, p->itemsize, 64))
            grid.width = grid.method.copies ? grid.method.width : share;
        npy_intp bands = ceil_div(p->n, grid.width), height = round_up(ceil_div(p->m, threads), TILE_ROWS);
        if (bands % threads && bands < TASKS_FOR_EVEN_SHARES * threads) {
            /* Whole bands would not go round. Threads that share the rows each copy all of b. */
            if (share > strip && share * p->m < p->n * (height + THIN_COPY_ROWS))
                grid.width = share;
            else
                grid.height = height;
        }
    }
    grid.blocks = ceil_div(p->m, grid.height);
    return grid;
}

int has_panel_gemm(void)
{
#ifdef __aarch64__
    return 1;
#else
    return processor.vector_bytes >= 32;
#endif
}

void panel_gemm(const Product *p, int threads)
{
    Grid grid = grid_of(p, threads);
    pool_run(multiply_block, &grid, ceil_div(p->n, grid.width) * grid.blocks, threads);
}

static int is_thin(const Product *p)
{
#if defined(__APPLE__) && defined(__aarch64__)
    return 0; /* SciPy's BLAS is Accelerate there, which has a matrix unit that NEON cannot match */
#endif
    npy_intp shortest = smaller(p->m, smaller(p->n, p->k));
    /* For an outer product, a BLAS would first pass over the result to clear it. */
    int is_outer = p->k == 1 && p->m >= 2 && p->n * p->itemsize >= STRIP_BYTES && overwrites(p);
    return (shortest >= 2 || is_outer) && shortest <= THIN_LONGEST_SIDE && has_panel_gemm() &&
           (shortest <= THIN_ALWAYS_SIDE || (is_tall(p) && p->a.right == 1) ||
            p->m * p->k * p->itemsize < THIN_LARGEST_LEFT_BYTES);
}

int thin_gemm(const Product *p, int threads)
{
    if (!is_thin(p))
        return 0;
    panel_gemm(p, threads);
    return 1;
}

int thin_products(const Product *first, npy_intp count, npy_intp a_step, npy_intp b_step)
{
    if (!is_thin(first))
        return 0;
    Product p = *first;
    Grid grid = grid_of(&p, 1);
    npy_intp tasks = ceil_div(p.n, grid.width) * grid.blocks;
    for (; count > 0; count--, p.a.data += a_step, p.b.data += b_step, p.c.data += p.m * p.n * p.itemsize)
        if (tasks == 1 && !grid.method.is_turned)
            grid.method.kernel(&p, &grid.method);
        else
            for (npy_intp task = 0; task < tasks; task++)
                multiply_block(&grid, task, 0);
    return 1;
}
