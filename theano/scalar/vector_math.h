/* exp, log, log1p and tanh without branches or calls, so that any compiler vectorises them and the
 * loop around them keeps its values in registers. They are within 3 ulp, and keep NaN, infinities,
 * subnormals and the sign of zero. */
#ifndef Py_PYTHON_H

#if defined(__FMA__) || defined(__aarch64__)
#define MAD(f, a, b, c) __builtin_fma##f(a, b, c)
#else
#define MAD(f, a, b, c) ((a) * (b) + (c))
#endif
#define INLINE static inline __attribute__((always_inline))
#ifdef __clang__
#define BOUNDS static
#else /* Weak hides the values: GCC makes one instruction of a clamp only if they are unknown. */
#define BOUNDS __attribute__((weak, visibility("hidden")))
#endif

/* Interpolants at Chebyshev nodes, highest power first: of (exp(r) - 1 - r) / r^2 for
 * |r| <= log(2) / 2, and of (2 atanh(s) - 2 s) / s^3, in s^2, for |s| <= 3 - 2 sqrt(2). */
#define EXP_TERMSf \
    0.00139261761f, 0.00836317307f, 0.0416665547f, 0.16666577f, 0.5f
#define EXP_TERMS \
    2.0914679376583935e-09, 2.510520637395701e-08, 2.7557273661348637e-07, \
    2.7557255425746435e-06, 2.4801587325533363e-05, 0.00019841269874800493, \
    0.0013888888888883752, 0.008333333333326141, 0.04166666666666667, 0.1666666666666667, \
    0.5
#define LOG_TERMSf 0.295799494f, 0.399887806f, 0.66666685f
#define LOG_TERMS \
    0.14616449685043406, 0.15331721600556042, 0.18182889125261723, 0.2222221113479508, \
    0.28571428625975487, 0.39999999999899505, 0.666666666666667

/* log(2) in two parts. The first is short enough to be multiplied by any exponent exactly. */
#define LN2_HIGHf 0.693359375f
#define LN2_LOWf -2.12194440e-4f
#define LN2_HIGH 0x1.62e42feep-1
#define LN2_LOW 0x1.a39ef35793c76p-33

/* `digits` is the width of the fraction and `bias` that of the exponent. Adding ROUNDER to a small
 * number rounds it, and leaves the integer in the lowest bits. */
#define ROUNDER(real, digits) ((real)(3ULL << (digits - 1)))
#define DEFINE_FUNCTIONS(real, word, f, digits, bias)                                             \
    BOUNDS const real exp_bounds##f[] = {                                                         \
        -0.7 * (bias + digits + 2), 0.7 * (bias + digits + 2), digits};                           \
    INLINE word bits##f(real x) { word u; __builtin_memcpy(&u, &x, sizeof u); return u; }         \
    INLINE real number##f(word u) { real x; __builtin_memcpy(&x, &u, sizeof x); return x; }       \
    INLINE real horner##f(real x, const real *terms, int count)                                   \
    {                                                                                             \
        real sum = terms[0];                                                                      \
        _Pragma("GCC unroll 16") for (int k = 1; k < count; k++) sum = MAD(f, sum, x, terms[k]);  \
        return sum;                                                                               \
    }                                                                                             \
    /* exp(x) is 2^n (1 + excess), where `rounded` holds n. */                                    \
    INLINE real exp_rounded##f(real x)                                                            \
    {                                                                                             \
        return MAD(f, x, (real)1.4426950408889634, ROUNDER(real, digits));                        \
    }                                                                                             \
    INLINE real exp_excess##f(real x, real rounded)                                               \
    {                                                                                             \
        static const real terms[] = {EXP_TERMS##f};                                               \
        real n = rounded - ROUNDER(real, digits);                                                 \
        real r = MAD(f, n, -(LN2_LOW##f), MAD(f, n, -LN2_HIGH##f, x));                            \
        return MAD(f, r * r, horner##f(r, terms, sizeof terms / sizeof *terms), r);               \
    }                                                                                             \
    INLINE real vector_exp##f(real x)                                                             \
    {                                                                                             \
        real low = exp_bounds##f[0], high = exp_bounds##f[1];                                     \
        x = low > x ? low : x;                                                                    \
        x = high < x ? high : x;                                                                  \
        real rounded = exp_rounded##f(x), excess = exp_excess##f(x, rounded);                     \
        /* Two factors, since 2^n alone may be out of range. */                                   \
        word n = bits##f(rounded) + 2 * bias, half = n >> 1;                                      \
        real scale = number##f(half << digits);                                                   \
        return MAD(f, excess, scale, scale) * number##f((n - half) << digits);                    \
    }                                                                                             \
    INLINE real vector_tanh##f(real x)                                                            \
    {                                                                                             \
        real twice = 2 * __builtin_fabs##f(x), high = exp_bounds##f[2];                           \
        twice = high < twice ? high : twice;                                                      \
        real rounded = exp_rounded##f(twice), scale = number##f((bits##f(rounded) + bias) << digits); \
        real grown = MAD(f, exp_excess##f(twice, rounded), scale, scale - 1);                     \
        return __builtin_copysign##f(grown / (grown + 2), x);                                     \
    }                                                                                             \
    /* log(x + rest) - shift log(2), for a normal x and a rest below its last digit. */           \
    INLINE real log_of_sum##f(real x, real rest, real shift, int has_rest)                        \
    {                                                                                             \
        static const real terms[] = {LOG_TERMS##f};                                               \
        const word one = bits##f(1), base = bits##f(ROUNDER(real, digits));                       \
        word exponent = (bits##f(x) + (one - bits##f((real)0.7071067811865476))) >> digits;       \
        word inverse = one - (exponent << digits);                                                \
        real n = number##f(base + exponent) - (ROUNDER(real, digits) + bias + shift);             \
        real t = number##f(bits##f(x) + inverse) - 1;                                             \
        if (has_rest)                                                                             \
            t = MAD(f, rest * number##f(inverse + bits##f(4)), (real)0.25, t);                    \
        real s = t / (2 + t), square = s * s;                                                     \
        real tail = MAD(f, square, horner##f(square, terms, sizeof terms / sizeof *terms), -t);   \
        return MAD(f, n, LN2_HIGH##f, t + MAD(f, s, tail, n * LN2_LOW##f));                       \
    }                                                                                             \
    INLINE real log_checked##f(real x, real usual)                                                \
    {                                                                                             \
        const real infinity = __builtin_inf##f();                                                 \
        real unusual = x == 0 ? -infinity : x < 0 ? __builtin_nan##f("") : x;                     \
        return (x > 0) & (x < infinity) ? usual : unusual;                                        \
    }                                                                                             \
    INLINE real vector_log##f(real x)                                                             \
    {                                                                                             \
        int tiny = x < number##f((word)1 << digits);                                              \
        real normal = x * (tiny ? (real)(1ULL << digits) : 1);                                    \
        return log_checked##f(x, log_of_sum##f(normal, 0, tiny ? (real)digits : 0, 0));           \
    }                                                                                             \
    INLINE real vector_log1p##f(real x)                                                           \
    {                                                                                             \
        real sum = 1 + x, usual = log_of_sum##f(sum, x - (sum - 1), 0, 1);                        \
        return log_checked##f(sum, sum == 1 ? x : usual);                                         \
    }
DEFINE_FUNCTIONS(float, npy_uint32, f, 23, 127)
DEFINE_FUNCTIONS(double, npy_uint64, , 52, 1023)

#define exp vector_exp
#define expf vector_expf
#define tanh vector_tanh
#define tanhf vector_tanhf
#define log vector_log
#define logf vector_logf
#define log1p vector_log1p
#define log1pf vector_log1pf

#endif
