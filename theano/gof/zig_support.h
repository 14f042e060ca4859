/* What compiled code expects of a compiler's run-time library, which Zig would take long to build. */

#ifdef __cplusplus
#define AS_IN_C extern "C"
typedef __SIZE_TYPE__ size_t;
void *operator new(size_t size)
{
    void *memory = __builtin_malloc(size ? size : 1);
    if (!memory)
        __builtin_abort(); /* as an exception that nothing catches would */
    return memory;
}
void *operator new[](size_t size) { return operator new(size); }
void operator delete(void *memory) noexcept { __builtin_free(memory); }
void operator delete[](void *memory) noexcept { __builtin_free(memory); }
void operator delete(void *memory, size_t) noexcept { __builtin_free(memory); }
void operator delete[](void *memory, size_t) noexcept { __builtin_free(memory); }
#else
#define AS_IN_C
#endif

#if defined(_WIN32) && defined(__x86_64__)
AS_IN_C int DllMainCRTStartup(void *library, unsigned reason, void *reserved) { return 1; }

__asm__(
    ".text; .globl ___chkstk_ms\n"
    /* A stack grows by one page at a time, so a frame of %rax bytes touches each in turn. */
    "___chkstk_ms: push %rcx; push %rax; lea 24(%rsp), %rcx\n"
    "1: cmp $4096, %rax; jb 2f; sub $4096, %rcx; test %rcx, (%rcx); sub $4096, %rax; jmp 1b\n"
    "2: sub %rax, %rcx; test %rcx, (%rcx); pop %rax; pop %rcx; ret\n");

#ifndef __cplusplus
/* The C library's is off by more than 4 ulp. */
float erfcf(float x) { return __builtin_erfc(x); }
#endif

#ifdef __cplusplus
/* Windows leaves these to the compiler's library. zig_windows.py gives them their plain names. */
extern "C" {
void *stream_(unsigned) __asm__("__acrt_iob_func");
int to_stream_(size_t, void *, const char *, void *, __builtin_va_list)
    __asm__("__stdio_common_vfprintf");
int to_text_(size_t, char *, size_t, const char *, void *, __builtin_va_list)
    __asm__("__stdio_common_vsprintf");
#define WITH_REST(call)                                                                           \
    {                                                                                             \
        __builtin_va_list rest;                                                                   \
        __builtin_va_start(rest, format);                                                         \
        return call;                                                                              \
    }
int theano_printf(const char *format, ...) WITH_REST(to_stream_(0, stream_(1), format, 0, rest))
int theano_fprintf(void *to, const char *format, ...) WITH_REST(to_stream_(0, to, format, 0, rest))
/* 2 asks for the result that C prescribes. */
int theano_sprintf(char *to, const char *format, ...) WITH_REST(to_text_(2, to, -1, format, 0, rest))
int theano_snprintf(char *to, size_t size, const char *format, ...)
    WITH_REST(to_text_(2, to, size, format, 0, rest))
#undef WITH_REST
}
#endif
#endif

#ifndef __cplusplus
/* Products and quotients of complex numbers, as NumPy computes them. The larger part of the divisor
 * scales the rest, so that no square leaves the range. */
#define COMPLEX_ARITHMETIC(real, f, product, quotient)                                            \
    static inline real _Complex product(real a, real b, real c, real d)                           \
    {                                                                                             \
        return __builtin_complex(a * c - b * d, a * d + b * c);                                   \
    }                                                                                             \
    static inline real _Complex quotient(real a, real b, real c, real d)                          \
    {                                                                                             \
        if (c == 0 && d == 0)                                                                     \
            return __builtin_complex(a / 0, b / 0);                                               \
        if (__builtin_fabs##f(c) >= __builtin_fabs##f(d)) {                                       \
            real ratio = d / c, size = c + d * ratio;                                             \
            return __builtin_complex((a + b * ratio) / size, (b - a * ratio) / size);             \
        }                                                                                         \
        real ratio = c / d, size = d + c * ratio;                                                 \
        return __builtin_complex((a * ratio + b) / size, (b * ratio - a) / size);                 \
    }
COMPLEX_ARITHMETIC(float, f, __mulsc3, __divsc3)
COMPLEX_ARITHMETIC(double, , __muldc3, __divdc3)
#endif

#if defined(USES_FLOAT16) && defined(__x86_64__) && !defined(__APPLE__)
#define SUPPORT static __attribute__((used))
#define BITS_AS(target, source, x) ((union { source from; target to; }){x}.to)

#ifndef __F16C__
SUPPORT float __extendhfsf2(_Float16 x)
{
    unsigned bits = BITS_AS(unsigned short, _Float16, x), size = (bits & 0x7fff) << 13;
    float value = BITS_AS(float, unsigned, size) * 0x1p112f;
    size = size >= 0x7c00 << 13 ? size | 0x7f800000 : BITS_AS(unsigned, float, value);
    return BITS_AS(float, unsigned, size | (bits & 0x8000) << 16);
}

SUPPORT _Float16 __truncsfhf2(float x)
{
    unsigned bits = BITS_AS(unsigned, float, x), size = bits & 0x7fffffff, half;
    if (size >= 0x47800000)
        half = size > 0x7f800000 ? 0x7e00 : 0x7c00;
    else if (size < 0x38800000) /* the last digit of a float near 1/2 is the smallest float16 */
        half = BITS_AS(unsigned, float, __builtin_fabsf(x) + 0.5f) - 0x3f000000;
    else
        half = (size - 0x38000000 + 0xfff + (size >> 13 & 1)) >> 13;
    return BITS_AS(_Float16, unsigned short, half | (bits >> 16 & 0x8000));
}
#endif

/* The digits that a float lacks leave a mark in its last one, so that rounding twice is harmless. */
SUPPORT _Float16 __truncdfhf2(double x)
{
    unsigned long long bits = BITS_AS(unsigned long long, double, x), lost = (1 << 29) - 1;
    volatile float odd = BITS_AS(double, unsigned long long, (bits | ((bits & lost) + lost)) & ~lost);
    return odd;
}
#endif
