/* The kernels of the convolutions, for each dtype and instruction set. */
#include "conv.h"

#define UNROLLED _Pragma("GCC unroll 16")
#define INLINED static inline __attribute__((always_inline)) TARGET
#define OUTLINED static __attribute__((noinline)) TARGET
/* What is bound by memory is compiled for the baseline instruction set only. */
#define JOINED(name, dtype) name##_##dtype
#define OF_DTYPE(name, dtype) JOINED(name, dtype)
#define BASELINE(name) OF_DTYPE(name, REAL)
/* Keeps the compiler from loading a vector anew for each of its uses. */
#ifdef __x86_64__
#define IN_REGISTER(vector) __asm__("" : "+v"(vector))
#else
#define IN_REGISTER(vector)
#endif

/* A tile of sums, of TILE_ROWS by TILE_VECTORS or of DOT_FILTERS by DOT_TAPS, takes about three
 * quarters of the registers. */
#define TARGET
#define VECTOR_BYTES 16
#define TILE_VECTORS 2
#define DOT_TAPS 3
#define REAL float
#define HAS_TILES
#define NAMED(name) name##_float
#include "template.h"
#define REAL double
#define NAMED(name) name##_double
#include "template.h"

#ifdef __x86_64__
#undef TARGET
#undef VECTOR_BYTES
#define TARGET __attribute__((target("avx2,fma")))
#define VECTOR_BYTES 32
#define REAL float
#define HAS_TILES
#define NAMED(name) name##_float_avx2
#include "template.h"
#define REAL double
#define NAMED(name) name##_double_avx2
#include "template.h"

#undef TARGET
#undef VECTOR_BYTES
#undef TILE_VECTORS
#undef DOT_TAPS
#define TARGET __attribute__((target("avx512f,fma")))
#define VECTOR_BYTES 64
#define TILE_VECTORS 4
#define DOT_TAPS 5
#define REAL float
#define HAS_TILES
#define NAMED(name) name##_float_avx512
#include "template.h"
#define REAL double
#define NAMED(name) name##_double_avx512
#include "template.h"
#endif

const Kernels *conv_kernels(npy_intp itemsize, npy_intp vector_bytes)
{
#ifdef __x86_64__
    if (vector_bytes >= 64 && __builtin_cpu_supports("avx512f"))
        return itemsize == 4 ? &kernels_float_avx512 : &kernels_double_avx512;
    if (vector_bytes >= 32 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return itemsize == 4 ? &kernels_float_avx2 : &kernels_double_avx2;
#endif
    return itemsize == 4 ? &kernels_float : &kernels_double;
}
