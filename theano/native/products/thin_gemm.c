/* Products of matrices of which some side is short, as in a training step.
 * A BLAS first rearranges both operands, which there takes as long as multiplying them. This reads
 * `a` where it lies, and copies `b` in pieces that stay in the nearest caches. */
#include "product.h"
#include "tuning.h"

#if defined(__x86_64__) && defined(__GNUC__) && !defined(__clang__)

#define UNROLLED _Pragma("GCC unroll 16")
#define INLINED static inline __attribute__((always_inline, target(TARGET)))
#define TILE_ROWS 6
#define PANEL_BYTES 256

/* A tile of c takes three quarters of the registers. */
#define TARGET "avx2,fma"
#define VECTOR_BYTES 32
#define TILE_VECTORS 2
#define REAL float
#define NAMED(name) name##_float_avx2
#include "thin_gemm_panel.h"
#define REAL double
#define NAMED(name) name##_double_avx2
#include "thin_gemm_panel.h"
#undef TARGET
#undef VECTOR_BYTES
#undef TILE_VECTORS

#define TARGET "avx512f"
#define VECTOR_BYTES 64
#define TILE_VECTORS 4
#define REAL float
#define NAMED(name) name##_float_avx512
#include "thin_gemm_panel.h"
#define REAL double
#define NAMED(name) name##_double_avx512
#include "thin_gemm_panel.h"

typedef struct {
    const Product *product;
    void (*panel)(const Product *);
    npy_intp width, height, blocks; /* each panel of columns is cut into blocks of rows */
} Grid;

static void multiply_block(void *context, npy_intp index, int thread)
{
    const Grid *grid = context;
    npy_intp column = index / grid->blocks * grid->width, row = index % grid->blocks * grid->height;
    Product p = *grid->product;
    p = part_of(p, COLUMNS, column, smaller(column + grid->width, p.n));
    p = part_of(p, ROWS, row, smaller(row + grid->height, p.m));
    grid->panel(&p);
}

int has_panel_gemm(void) { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"); }

void panel_gemm(const Product *p, int threads)
{
    Grid grid = {p, p->itemsize == 4 ? panel_float_avx2 : panel_double_avx2, PANEL_BYTES / p->itemsize};
    if (__builtin_cpu_supports("avx512f"))
        grid.panel = p->itemsize == 4 ? panel_float_avx512 : panel_double_avx512;
    /* Threads share the columns, so that each meets the same weights in every product. */
    npy_intp panels = ceil_div(p->n, grid.width);
    npy_intp blocks = panels % threads && panels < TASKS_FOR_EVEN_SHARES * threads ? threads : 1;
    grid.height = round_up(ceil_div(p->m, blocks), TILE_ROWS);
    grid.blocks = ceil_div(p->m, grid.height);
    pool_run(multiply_block, &grid, panels * grid.blocks, threads);
}

int thin_gemm(const Product *p, int threads)
{
    npy_intp shortest = smaller(p->m, smaller(p->n, p->k));
    if (shortest < 2 || shortest > THIN_LONGEST_SIDE || !has_panel_gemm() ||
        (shortest > THIN_ALWAYS_SIDE && p->m * p->k * p->itemsize >= THIN_LARGEST_LEFT_BYTES))
        return 0;
    panel_gemm(p, threads);
    return 1;
}

#else

int has_panel_gemm(void) { return 0; }
void panel_gemm(const Product *p, int threads) {}
int thin_gemm(const Product *p, int threads) { return 0; }

#endif
