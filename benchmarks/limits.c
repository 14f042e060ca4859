/* Prints what this machine can do at best, on all cores: float32 multiplications per second, bytes
 * per second for arrays that fit the last cache, and steps per second of x = a * x + b. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __AVX512F__
#define VECTOR_BYTES 64
#else
#define VECTOR_BYTES 32
#endif
enum { CHAINS = 12, STEPS = 100000, ITEMS = 250000, TRIES = 2000 };
typedef float Vector __attribute__((vector_size(VECTOR_BYTES)));

static volatile double opaque = 0.5;
static double *a, *b, *c;

static double multiply(void)
{
#pragma omp parallel
    {
        Vector sums[CHAINS], factor = (Vector){0} + (float)opaque;
        for (int k = 0; k < CHAINS; k++)
            sums[k] = factor + (float)k;
        for (int step = 0; step < STEPS; step++)
#pragma GCC unroll 12
            for (int k = 0; k < CHAINS; k++)
                sums[k] = sums[k] * factor + factor;
        for (int k = 0; k < CHAINS; k++)
            for (int lane = 0; lane < VECTOR_BYTES / 4; lane++)
                if (sums[k][lane] < 0)
                    abort();
    }
    return (double)omp_get_max_threads() * STEPS * CHAINS * VECTOR_BYTES / 4;
}

static double move(void)
{
#pragma omp parallel for simd
    for (int i = 0; i < ITEMS; i++)
        c[i] = a[i] + b[i];
    return 3.0 * ITEMS * sizeof(double);
}

static double recur(void)
{
    double x = opaque, factor = opaque;
    for (int step = 0; step < STEPS; step++)
        x = x * factor + factor;
    return x > 0 ? STEPS : 0;
}

int main(void)
{
    double (*tests[])(void) = {multiply, move, recur};
    a = malloc(3 * ITEMS * sizeof(double)), b = a + ITEMS, c = b + ITEMS;
    for (int i = 0; i < 2 * ITEMS; i++)
        a[i] = i;
    for (int k = 0; k < 3; k++) {
        double best = 0;
        for (int try = 0; try < TRIES; try++) {
            double start = omp_get_wtime(), amount = tests[k]();
            double rate = amount / (omp_get_wtime() - start);
            best = rate > best ? rate : best;
        }
        printf("%g\n", best);
    }
}
