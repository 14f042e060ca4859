/* Products too small for a call of the BLAS to repay itself. Routines of the second tier write the
 * same sums inline (tensor/blas.py), so their order is fixed: term after term, starting from zero,
 * each in one rounding if the processor has such an instruction. */
#include "core/fused.h"
#include "product.h"
#include "tuning.h"

/* So many sums at a time hide the latency of each. */
#define CHAINS 4

#define DEFINE_TINY(real, f)                                                                      \
    ALWAYS_INLINE void columns_##real(const Product *p, const real *a, npy_intp first,            \
                                      const int count, real *c, const int fused)                  \
    {                                                                                             \
        const real *b = (const real *)p->b.data + first * p->b.right;                             \
        const real alpha = *(const real *)p->alpha, beta = *(const real *)p->beta;                \
        real sums[CHAINS] = {0};                                                                  \
        for (npy_intp t = 0; t < p->k; t++, a += p->a.right, b += p->b.down)                      \
            for (int j = 0; j < count; j++)                                                       \
                sums[j] = multiply_add##f(fused, *a, b[j * p->b.right], sums[j]);                 \
        for (int j = 0; j < count; j++) {                                                         \
            real scaled = alpha * sums[j], *to = c + first + j;                                   \
            *to = beta == 0 ? scaled : multiply_add##f(fused, beta, *to, scaled);                 \
        }                                                                                         \
    }                                                                                             \
    ALWAYS_INLINE void rows_##real(const Product *p, const int fused)                             \
    {                                                                                             \
        for (npy_intp i = 0; i < p->m; i++) {                                                     \
            const real *a = (const real *)p->a.data + i * p->a.down;                              \
            real *c = (real *)p->c.data + i * p->c.down;                                          \
            npy_intp j = 0;                                                                       \
            for (; j + CHAINS <= p->n; j += CHAINS)                                               \
                columns_##real(p, a, j, CHAINS, c, fused);                                        \
            if (p->n & 2)                                                                         \
                columns_##real(p, a, j, 2, c, fused);                                             \
            if (p->n & 1)                                                                         \
                columns_##real(p, a, p->n - 1, 1, c, fused);                                      \
        }                                                                                         \
    }
DEFINE_TINY(float, f)
DEFINE_TINY(double, )

ALWAYS_INLINE void multiply(const Product *whole, const int fused)
{
    const Product p = *whole; /* which no store can then be thought to change */
    if (p.itemsize == 4)
        rows_float(&p, fused);
    else
        rows_double(&p, fused);
}

static WITH_FMA void multiply_fused(const Product *p) { multiply(p, 1); }

int tiny_product(const Product *p)
{
    if (p->k > TINY_TERMS || p->m > TINY_WORK || p->n > TINY_WORK || p->m * p->n * p->k > TINY_WORK)
        return 0;
    if (has_fma())
        multiply_fused(p);
    else
        multiply(p, 0);
    return 1;
}
