/* What the C expressions of scalar ops rely on. Kernels include no header, to compile quickly. */
#ifndef THEANO_PRELUDE
#define THEANO_PRELUDE

#if defined(EXPECTS_GCC) && defined(__clang__)
#error "these arguments are for GCC"
#endif

#if !defined(Py_PYTHON_H) && !defined(ON_DEVICE)
typedef unsigned char npy_bool, npy_uint8;
typedef signed char npy_int8;
typedef short npy_int16;
typedef unsigned short npy_uint16;
typedef int npy_int32;
typedef unsigned npy_uint32;
typedef __INT64_TYPE__ npy_int64;
typedef __UINT64_TYPE__ npy_uint64;
typedef __INTPTR_TYPE__ npy_intp;
typedef float npy_float32;
typedef double npy_float64;

double j0(double), j1(double);
#endif

#ifndef ON_DEVICE
static inline npy_intp smaller_index(npy_intp a, npy_intp b) { return a < b ? a : b; }
static inline npy_intp unknown_one(void)
{
    npy_intp one = 1;
    __asm__("" : "+r"(one));
    return one;
}
/* A vector that is loaded from items which were just stored one by one would wait for them. */
#define FILL_AT_ONCE(array, ...)                                                                  \
    {                                                                                             \
        typedef __typeof__(*array) Whole __attribute__((vector_size(sizeof array), aligned(1)));  \
        *(Whole *)array = (Whole){__VA_ARGS__};                                                   \
    }
#endif

static inline npy_uint64 float_to_unsigned(double x)
{
    return x < 0 ? (npy_uint64)(npy_int64)x : (npy_uint64)x;
}

/* Computes both, since a call in one arm of a conditional keeps a loop from being vectorised. */
static inline double either_of(int first, double a, double b) { return first ? a : b; }
static inline float either_off(int first, float a, float b) { return first ? a : b; }

static inline npy_uint64 power_unsigned(npy_uint64 base, npy_uint64 exponent)
{
    npy_uint64 result = 1;
    for (; exponent; exponent >>= 1, base *= base)
        result *= exponent & 1 ? base : 1;
    return result;
}

/* Of the negative powers, only those of 1 and -1 are integers. The caller reports the others. */
static inline npy_int64 power_signed(npy_int64 base, npy_int64 exponent)
{
    if (exponent < 0 && base != 1 && base != -1)
        return 0;
    return power_unsigned(base, exponent);
}

/* The remainder has the sign of the divisor, and the quotient agrees with it, as in Python. */
#define FLOORED_DIVISION(type, f)                                                                 \
    static inline type floored_mod##f(type a, type b)                                             \
    {                                                                                             \
        type rest = __builtin_fmod##f(a, b);                                                      \
        return rest == 0 ? __builtin_copysign##f((type)0, b) : (rest < 0) != (b < 0) ? rest + b : rest; \
    }                                                                                             \
    static inline type floored_div##f(type a, type b)                                             \
    {                                                                                             \
        type rest = __builtin_fmod##f(a, b);                                                      \
        type whole = __builtin_rint##f((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0));    \
        return b == 0 ? a / b : whole == 0 ? __builtin_copysign##f((type)0, a / b) : whole;             \
    }
FLOORED_DIVISION(double, )
FLOORED_DIVISION(float, f)

/* Scaling by a power of two is exact, and keeps the squares in range. */
#define SCALED_HYPOT(type, f, large, factor)                                                      \
    static inline type scaled_hypot##f(type x, type y)                                            \
    {                                                                                             \
        type size = __builtin_fabs##f(x) + __builtin_fabs##f(y);                                  \
        type scale = size > large ? 1 / factor : size < 1 / large ? factor : 1;                   \
        type back = size > large ? factor : size < 1 / large ? 1 / factor : 1;                    \
        type root = __builtin_sqrt##f((x * scale) * (x * scale) + (y * scale) * (y * scale));     \
        type infinity = __builtin_inf##f(); /* which wins even over NaN */                        \
        int is_far = (__builtin_fabs##f(x) == infinity) | (__builtin_fabs##f(y) == infinity);     \
        return is_far ? infinity : root * back;                                                   \
    }
SCALED_HYPOT(double, , 0x1p400, 0x1p600)
SCALED_HYPOT(float, f, 0x1p40f, 0x1p90f)

/* log(x) - 1 / 2x - psi(x), by Stirling's series, for x >= 10. */
static inline double special_psi_rest(double x)
{
    double r = 1 / (x * x);
    return r * (1. / 12 - r * (1. / 120 - r * (1. / 252 - r * (1. / 240 - r * (1. / 132 -
           r * (691. / 32760 - r / 12))))));
}

static inline double special_psi(double x)
{
    const double pi = 3.141592653589793, root = 1.4616321449683622, root_low = 9.549995429965697e-17;
    double reflection = 0;
    if (x <= 0) {
        double part = x - __builtin_rint(x);
        if (part == 0)
            return x == 0 ? -1 / x : __builtin_nan("");
        reflection = pi / __builtin_tan(pi * part);
        x = 1 - x;
    }
    if (x >= 10)
        return __builtin_log(x) - 0.5 / x - special_psi_rest(x) - reflection;
    /* As psi(x) - psi(root), term by term, so that nothing cancels near the root. */
    double gap = x - root - root_low, sum = 0.5 / ((x + 10) * (root + 10));
    for (int k = 9; k >= 0; k--)
        sum += 1 / ((x + k) * (root + k));
    return gap * sum + __builtin_log1p(gap / (root + 10)) -
           (special_psi_rest(x + 10) - special_psi_rest(root + 10)) - reflection;
}

static inline double special_tri_gamma(double x)
{
    const double pi = 3.141592653589793;
    double y = x > 0 ? x : 1 - x, sum = 0;
    for (; y < 14; y++)
        sum += 1 / (y * y);
    double r = 1 / (y * y);
    sum += (1 + 0.5 / y + r * (1. / 6 - r * (1. / 30 - r * (1. / 42 - r * (1. / 30 -
            r * (5. / 66 - r * (691. / 2730 - r * 7 / 6))))))) / y;
    if (x > 0)
        return sum;
    double whole = __builtin_rint(x), pole = pi / __builtin_sin(pi * (x - whole));
    return x == whole ? __builtin_inf() : pole * pole - sum;
}

static inline double special_erfcx(double x)
{
    if (x < -27)
        return __builtin_inf();
    if (x < 26) {
        double high = (float)x; /* its square is exact */
        return __builtin_exp(high * high) * __builtin_exp((x - high) * (x + high)) * __builtin_erfc(x);
    }
    double r = 0.5 / (x * x), sum = 1;
    for (int k = 15; k > 0; k -= 2)
        sum = 1 - k * r * sum;
    return sum * 0.5641895835477563 / x;
}

static inline double special_erfcx_rest(double x)
{
    if (!(x >= 2))
        return 0.5641895835477563 / special_erfcx(x) - x;
    double rest = 0; /* Laplace's continued fraction */
    for (int k = 6 + (int)(116 / x); k > 0; k--)
        rest = 0.5 * k / (x + rest);
    return rest;
}

#endif
