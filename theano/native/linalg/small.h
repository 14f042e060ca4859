/* Linear algebra on matrices too small for LAPACK to repay its call. The runtime and generated
 * routines both compile this text, after core/fused.h, and so get the same bits.
 *
 * Matrices are contiguous, and are overwritten. Each function returns 0 if it has no plain answer. */
#ifndef THEANO_SMALL_H
#define THEANO_SMALL_H

/* What is read of a matrix. In the order of `STRUCTURES` in tensor/linalg/kernels.py. */
enum { GENERAL, LOWER, UPPER, MIRRORED_LOWER, MIRRORED_UPPER, DEFINITE };

#ifndef SMALL_LOOP /* A routine knows the lengths, so it can keep the items in registers. */
#define SMALL_LOOP _Pragma("GCC unroll 4") for
#endif

#define DEFINE_SMALL(real, f)                                                                     \
    /* row -= factor * other, from the column `first` on. */                                      \
    ALWAYS_INLINE void subtract_row##f(int fused, int first, int n, real *row, real factor,       \
                                       const real *other)                                         \
    {                                                                                             \
        SMALL_LOOP (int j = first; j < n; j++)                                                    \
            row[j] = multiply_add##f(fused, -factor, other[j], row[j]);                           \
    }                                                                                             \
    ALWAYS_INLINE void swap_rows##f(int first, int n, real *a, real *b)                           \
    {                                                                                             \
        SMALL_LOOP (int j = first; j < n; j++) {                                                  \
            real item = a[j];                                                                     \
            a[j] = b[j];                                                                          \
            b[j] = item;                                                                          \
        }                                                                                         \
    }                                                                                             \
    ALWAYS_INLINE void mirror##f(npy_intp n, real *a, int lower)                                  \
    {                                                                                             \
        for (npy_intp i = 0; i < n; i++)                                                          \
            for (npy_intp j = 0; j < i; j++)                                                      \
                a[lower ? j * n + i : i * n + j] = a[lower ? i * n + j : j * n + i];              \
    }                                                                                             \
    /* Makes a upper triangular, with partial pivoting, and does the same to the m columns of x.  \
     * Returns the sign of the permutation. */                                                    \
    ALWAYS_INLINE int eliminate##f(int fused, int n, int m, real *a, real *x)                     \
    {                                                                                             \
        int sign = 1;                                                                             \
        SMALL_LOOP (int k = 0; k < n; k++) {                                                      \
            SMALL_LOOP (int i = k + 1; i < n; i++)                                                \
                if (__builtin_fabs##f(a[i * n + k]) > __builtin_fabs##f(a[k * n + k])) {          \
                    swap_rows##f(k, n, a + i * n, a + k * n);                                     \
                    swap_rows##f(0, m, x + i * m, x + k * m);                                     \
                    sign = -sign;                                                                 \
                }                                                                                 \
            SMALL_LOOP (int i = k + 1; i < n; i++) {                                              \
                real factor = a[i * n + k] / a[k * n + k];                                        \
                subtract_row##f(fused, k + 1, n, a + i * n, factor, a + k * n);                   \
                subtract_row##f(fused, 0, m, x + i * m, factor, x + k * m);                       \
            }                                                                                     \
            if (a[k * n + k] == 0)                                                                \
                return 0;                                                                         \
        }                                                                                         \
        return sign;                                                                              \
    }                                                                                             \
    ALWAYS_INLINE int substitute##f(int fused, int lower, int n, int m, const real *a, real *x)   \
    {                                                                                             \
        SMALL_LOOP (int step = 0; step < n; step++) {                                             \
            int i = lower ? step : n - 1 - step;                                                  \
            SMALL_LOOP (int earlier = 0; earlier < step; earlier++) {                             \
                int k = lower ? earlier : n - 1 - earlier;                                        \
                subtract_row##f(fused, 0, m, x + i * m, a[i * n + k], x + k * m);                 \
            }                                                                                     \
            if (a[i * n + i] == 0)                                                                \
                return 0;                                                                         \
            SMALL_LOOP (int j = 0; j < m; j++) x[i * m + j] /= a[i * n + i];                      \
        }                                                                                         \
        return 1;                                                                                 \
    }                                                                                             \
    /* x holds the right side, of m columns, and then the solution. */                            \
    ALWAYS_INLINE int small_solve##f(int fused, int structure, int n, int m, real *a, real *x)    \
    {                                                                                             \
        if (structure >= MIRRORED_LOWER)                                                          \
            mirror##f(n, a, structure == MIRRORED_LOWER);                                         \
        return (structure == LOWER || structure == UPPER || eliminate##f(fused, n, m, a, x)) &&   \
               substitute##f(fused, structure == LOWER, n, m, a, x);                              \
    }                                                                                             \
    ALWAYS_INLINE int small_cholesky##f(int fused, int lower, int n, real *a)                     \
    {                                                                                             \
        const int down = lower ? n : 1, right = lower ? 1 : n;                                    \
        SMALL_LOOP (int i = 0; i < n; i++)                                                        \
            SMALL_LOOP (int j = 0; j <= i; j++) {                                                 \
                real rest = a[i * down + j * right];                                              \
                SMALL_LOOP (int k = 0; k < j; k++)                                                \
                    rest = multiply_add##f(fused, -a[i * down + k * right],                       \
                                           a[j * down + k * right], rest);                        \
                if (j == i && !(rest > 0 && rest < __builtin_inf##f()))                           \
                    return 0;                                                                     \
                a[j * down + i * right] = 0;                                                      \
                a[i * down + j * right] = j == i ? __builtin_sqrt##f(rest) : rest / a[j * n + j]; \
            }                                                                                     \
        return 1;                                                                                 \
    }                                                                                             \
    /* Gives the determinant from the diagonal of a; or its sign, if there is a place for the     \
     * logarithm of its size. */                                                                  \
    ALWAYS_INLINE int diagonal_product##f(npy_intp n, const real *a, int sign, real *result,      \
                                          real *logarithm)                                        \
    {                                                                                             \
        double product = sign, sum = 0;                                                           \
        for (npy_intp i = 0; i < n; i++) {                                                        \
            double item = a[i * n + i], size = __builtin_fabs(item);                              \
            product *= logarithm ? item / size : item;                                            \
            sum += logarithm ? __builtin_log(size) : 0;                                           \
            if (!(__builtin_fabs(product) > 0x1p-1000 && __builtin_fabs(product) < 0x1p1000))     \
                return 0;                                                                         \
        }                                                                                         \
        *result = product;                                                                        \
        if (logarithm)                                                                            \
            *logarithm = sum;                                                                     \
        return 1;                                                                                 \
    }                                                                                             \
    /* Puts the determinant on the diagonal of x, unless it has left the normal numbers. */       \
    ALWAYS_INLINE int determinant_times_one##f(npy_intp n, const real *a, int sign, real *x)      \
    {                                                                                             \
        real size;                                                                                \
        if (!diagonal_product##f(n, a, sign, &size, 0) || !__builtin_isnormal(size))              \
            return 0;                                                                             \
        for (npy_intp i = 0; i < n; i++)                                                          \
            for (npy_intp j = 0; j < n; j++)                                                      \
                x[i * n + j] = i == j ? size : 0;                                                 \
        return 1;                                                                                 \
    }                                                                                             \
    /* x holds the identity, and then the cofactors. */                                           \
    ALWAYS_INLINE int small_cofactors##f(int fused, int n, real *a, real *x)                      \
    {                                                                                             \
        real size;                                                                                \
        if (!diagonal_product##f(n, a, eliminate##f(fused, n, n, a, x), &size, 0) ||              \
            !__builtin_isnormal(size) || !substitute##f(fused, 0, n, n, a, x))                    \
            return 0;                                                                             \
        SMALL_LOOP (int i = 0; i < n; i++)                                                        \
            SMALL_LOOP (int j = 0; j <= i; j++) {                                                 \
                real below = x[i * n + j], above = x[j * n + i];                                  \
                x[j * n + i] = size * below;                                                      \
                x[i * n + j] = size * above;                                                      \
            }                                                                                     \
        return 1;                                                                                 \
    }                                                                                             \
    ALWAYS_INLINE int small_det##f(int fused, int n, real *a, real *result, real *logarithm)      \
    {                                                                                             \
        return diagonal_product##f(n, a, eliminate##f(fused, n, 0, a, a), result, logarithm);     \
    }
DEFINE_SMALL(float, f)
DEFINE_SMALL(double, )

#endif
