/* Multiply-adds that round once where the processor can. They are written out, and never left to
 * the compiler, so that the runtime and generated routines agree to the bit. */
#ifndef THEANO_FUSED_H
#define THEANO_FUSED_H

#define ALWAYS_INLINE static inline __attribute__((always_inline))

ALWAYS_INLINE double multiply_add(int fused, double a, double b, double c)
{
    return fused ? __builtin_fma(a, b, c) : a * b + c;
}

ALWAYS_INLINE float multiply_addf(int fused, float a, float b, float c)
{
    return fused ? __builtin_fmaf(a, b, c) : a * b + c;
}

#ifdef __x86_64__
#define WITH_FMA __attribute__((target("fma")))
#else
#define WITH_FMA
#endif
#define has_fma() processor.has_fma

#endif
