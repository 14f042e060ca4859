/* Products too small for a call of the BLAS to repay itself. Routines of the second tier write the
 * same sums inline (codegen/products.py), so their order is fixed: term after term, starting from zero,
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

/* The product `first`, and those that follow it by these steps in bytes. */
typedef struct {
    Product first;
    npy_intp count, a_step, b_step;
} Stack;

/* With `k` and `n` constant, a product needs no loop but that over its rows. */
ALWAYS_INLINE void multiply_shaped(const Stack *stack, npy_intp k, npy_intp n, const int fused)
{
    Product p = stack->first; /* a copy, which no store can be thought to change */
    p.k = k;
    p.n = n;
    for (npy_intp left = stack->count; left > 0; left--) {
        if (p.itemsize == 4)
            rows_float(&p, fused);
        else
            rows_double(&p, fused);
        p.a.data += stack->a_step;
        p.b.data += stack->b_step;
        p.c.data += p.m * n * p.itemsize;
    }
}

static WITH_FMA void multiply_fused(const Stack *stack)
{
    npy_intp k = stack->first.k, n = stack->first.n;
    _Pragma("GCC unroll 3") for (int side = 2; side <= 4; side++)
        if (k == side && (n == side || n == 1))
            return n == 1 ? multiply_shaped(stack, side, 1, 1) : multiply_shaped(stack, side, side, 1);
    multiply_shaped(stack, k, n, 1);
}

int tiny_products(const Product *p, npy_intp count, npy_intp a_step, npy_intp b_step)
{
    if (p->k > TINY_TERMS || p->m > TINY_WORK || p->n > TINY_WORK || p->m * p->n * p->k > TINY_WORK)
        return 0;
    Stack stack = {*p, count, a_step, b_step};
    if (has_fma())
        multiply_fused(&stack);
    else
        multiply_shaped(&stack, p->k, p->n, 0);
    return 1;
}
