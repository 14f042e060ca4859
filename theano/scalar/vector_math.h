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
    /* Weak hides the values: GCC makes one instruction of a clamp only if they are unknown. */   \
    __attribute__((weak, visibility("hidden"))) const real exp_bounds##f[] = {                    \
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

/* libm, and each width of libmvec, round in their own ways, so a result would depend on whether its
 * item fell in the body of a loop or in the remainder. These local definitions take the place of
 * all but the widest form: they fill the spare lanes with an ordinary number, and call that one. */
#if VECTOR_MATH >= 22 && defined(__x86_64__)
#if defined(__AVX512DQ__)
#define WIDEST_BYTES 64
#define WIDEST TEXT_OF(WIDEST_BYTES) ", zmm"
#define DOUBLES_PREFIX _ZGVeN8
#define FLOATS_PREFIX _ZGVeN16
#elif defined(__AVX2__)
#define WIDEST_BYTES 32
#define WIDEST TEXT_OF(WIDEST_BYTES) ", ymm"
#define DOUBLES_PREFIX _ZGVdN4
#define FLOATS_PREFIX _ZGVdN8
#else
#define WIDEST_BYTES 16
#define WIDEST TEXT_OF(WIDEST_BYTES) ", xmm"
#define DOUBLES_PREFIX _ZGVbN2
#define FLOATS_PREFIX _ZGVbN4
#endif
#define TEXT(word) #word
#define TEXT_OF(word) TEXT(word)
#define DOUBLES TEXT_OF(DOUBLES_PREFIX)
#define FLOATS TEXT_OF(FLOATS_PREFIX)
#ifdef __AVX__
#define VEX(with, without) with
#else
#define VEX(with, without) without
#endif
__asm__(
    /* Keep the first `bytes` of register n, and take the others from the table. */
    ".macro fill n, bytes, reg, table\n"
    "  .if \\bytes == 4\n" VEX("vmovd %xmm\\n, %eax; vmovd %eax, %xmm\\n\n",
                               "movd %xmm\\n, %eax; movd %eax, %xmm\\n\n")
    "  .elseif \\bytes == 8\n" VEX("v", "") "movq %xmm\\n, %xmm\\n\n"
    "  .elseif \\bytes == 16\n vmovaps %xmm\\n, %xmm\\n\n"
    "  .else\n vmovaps %ymm\\n, %ymm\\n\n"
    "  .endif\n" VEX("vorps \\table-\\bytes(%rip), %\\reg\\n, %\\reg\\n\n",
                    "movups \\table-\\bytes(%rip), %xmm2; orps %xmm2, %xmm\\n\n")
    ".endm\n"
    ".macro form label, bytes, args, table, target\n"
    "  widened \\label, \\bytes, \\args, \\table, \\target, " WIDEST "\n"
    ".endm\n"
    ".macro widened label, bytes, args, table, target, width, reg\n"
    "  .if \\bytes < \\width\n"
    "    \\label: fill 0, \\bytes, \\reg, \\table\n"
    "    .ifc \\args, vv\n fill 1, \\bytes, \\reg, \\table\n .endif\n"
    "    push %rax; call \\target\\()@PLT; pop %rax\n"
    "    .if \\bytes < 32\n" VEX("vzeroupper", "") "\n .endif\n"
    "    ret\n"
    "  .endif\n"
    ".endm\n"
    ".macro forms_of_double name, args=v, table=.Lbelow_one\n"
    "  form \\name, 8, \\args, \\table\\()8, " DOUBLES "\\args\\()_\\name\n"
    "  form _ZGVbN2\\args\\()_\\name, 16, \\args, \\table\\()8, " DOUBLES "\\args\\()_\\name\n"
    "  form _ZGVdN4\\args\\()_\\name, 32, \\args, \\table\\()8, " DOUBLES "\\args\\()_\\name\n"
    ".endm\n"
    ".macro forms_of_float name, args=v, table=.Lbelow_one\n"
    "  form \\name\\()f, 4, \\args, \\table\\()4, " FLOATS "\\args\\()_\\name\\()f\n"
    "  form _ZGVbN4\\args\\()_\\name\\()f, 16, \\args, \\table\\()4, " FLOATS "\\args\\()_\\name\\()f\n"
    "  form _ZGVdN8\\args\\()_\\name\\()f, 32, \\args, \\table\\()4, " FLOATS "\\args\\()_\\name\\()f\n"
    ".endm\n"
    ".macro forms name, args, table\n"
    "  forms_of_double \\name, \\args, \\table; forms_of_float \\name, \\args, \\table\n"
    ".endm\n"
    ".macro ordinary table, value\n"
    "  .zero 32; \\table\\()8: .rept 8; .double \\value; .endr\n"
    "  .zero 32; \\table\\()4: .rept 16; .float \\value; .endr\n"
    ".endm\n"
    ".pushsection .rodata; .balign 32; ordinary .Lbelow_one, 0.75; ordinary .Labove_one, 1.5\n"
    ".popsection\n");
#define FORMS_22(name, args, side)                                                                \
    __asm__(".pushsection .text; forms " #name ", " #args ", .L" #side "_one; .popsection");
#define VECTOR_22 __attribute__((simd("notinbranch"), const, nothrow))
#else
#define FORMS_22(name, args, side)
#define VECTOR_22
#endif

/* VECTOR_MATH is the minor version of a glibc whose libmvec can be linked. LIBM declares a function
 * of the C library, with its forms for vectors if they have been there `since` then. */
#if VECTOR_MATH >= 35
#define FORMS_35 FORMS_22
#define VECTOR_35 VECTOR_22
#else
#define FORMS_35 FORMS_0
#define VECTOR_35
#endif
#define FORMS_0(name, args, side)
#define VECTOR_0
#define ARGUMENTS_v(real) real
#define ARGUMENTS_vv(real) real, real
#define LIBM(name, args, since, side)                                                             \
    VECTOR_##since double name(ARGUMENTS_##args(double));                                         \
    VECTOR_##since float name##f(ARGUMENTS_##args(float));                                        \
    FORMS_##since(name, args, side)

#else
#define LIBM(name, args, since, side)
#endif
