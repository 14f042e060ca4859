/* The description of a product of matrices. */
#ifndef THEANO_PRODUCT_H
#define THEANO_PRODUCT_H

#include "runtime.h"

/* A BLAS takes its integers by address, and they have 32 bits or 64. Where the low half comes
 * first, a 64-bit integer that fits 32 serves both. */
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
typedef int64_t Count;
#else
typedef int Count;
#endif

typedef void Gemm(const char *, const char *, const Count *, const Count *, const Count *,
                  const void *, const void *, const Count *, const void *, const Count *,
                  const void *, void *, const Count *);
typedef void Gemv(const char *, const Count *, const Count *, const void *, const void *,
                  const Count *, const void *, const Count *, const void *, void *, const Count *);
typedef void Ger(const Count *, const Count *, const void *, const void *, const Count *,
                 const void *, const Count *, void *, const Count *);

typedef struct {
    Gemm *gemm;
    Gemv *gemv;
    Ger *ger;
    const void *one;
} Routines;

/* Steps count items. Either `right` is 1, or `down` is. */
typedef struct {
    char *data;
    npy_intp down, right;
} Matrix;

/* c, of m by n and row-major, gets a (m by k) times b (k by n). */
typedef struct {
    const Routines *blas;
    npy_intp m, n, k, itemsize, pieces;
    Matrix a, b, c;
    const void *alpha, *beta, *one;
} Product;

/* Returns the address of a real zero or one, for `alpha` and `beta`. */
static inline const void *real_factor(npy_intp itemsize, int is_one)
{
    static const float floats[] = {0, 1};
    static const double doubles[] = {0, 1};
    return itemsize == 4 ? (const void *)(floats + is_one) : doubles + is_one;
}

enum { ROWS, COLUMNS, TERMS };

static inline Product part_of(Product p, int axis, npy_intp begin, npy_intp end)
{
    npy_intp bytes = begin * p.itemsize;
    if (axis == ROWS) {
        p.m = end - begin;
        p.a.data += bytes * p.a.down;
        p.c.data += bytes * p.c.down;
    } else if (axis == COLUMNS) {
        p.n = end - begin;
        p.b.data += bytes * p.b.right;
        p.c.data += bytes;
    } else {
        p.k = end - begin;
        p.a.data += bytes * p.a.right;
        p.b.data += bytes * p.b.down;
        p.beta = begin ? p.one : p.beta;
    }
    return p;
}

/* Takes (1) or gives up (-1) a hold on the BLAS's count of threads. */
void hold_blas_to_one_thread(int change);
/* Computes a product of real matrices and returns 1, or leaves it to the BLAS and returns 0. */
int thin_gemm(const Product *p, int threads);
/* The same kernel for any lengths above zero, which is worth using with NEON, or AVX2 and FMA. */
int has_panel_gemm(void);
void panel_gemm(const Product *p, int threads);
/* Computes `count` products of real matrices and returns 1, if each has very few multiplications.
 * The operands of the next are so many bytes on, and the results follow each other. */
int tiny_products(const Product *p, npy_intp count, npy_intp a_step, npy_intp b_step);
/* The same on one thread, if `thin_gemm` would take each. */
int thin_products(const Product *p, npy_intp count, npy_intp a_step, npy_intp b_step);

#endif
