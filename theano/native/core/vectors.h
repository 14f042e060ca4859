/* Kernels are written once, over the type Vector of GNU C, which both GCC and Clang know.
 *
 * A file names its template in KERNELS and includes each_vector.h, which compiles it for floats and
 * doubles and for each instruction set: NEON or SSE2 with vectors of 16 bytes, AVX2 with 32, and
 * AVX-512 with 64. CHOSEN then finds the version to run. The template sees:
 *
 *   REAL, REAL_BYTES     the type of an item, and its size
 *   Vector, Loose, Mask  a vector of them; one at any address of an item; 32-bit integers as wide
 *   VECTOR_BYTES, LANES  the size of a vector, and its number of items
 *   REGISTERS            how many vectors the processor holds
 *   NAMED(name)          a name of its own for each version
 *   INLINED, OUTLINED    what its functions start with
 */
#ifndef THEANO_VECTORS_H
#define THEANO_VECTORS_H

#include "runtime.h"

#include "core/fused.h"

#define PASTED(a, b) a##_##b
#define JOINED(a, b) PASTED(a, b)
#define NAMED(name) JOINED(JOINED(name, REAL), VECTOR_BYTES)
#define Vector NAMED(Vector)
#define Loose NAMED(Loose)
#define Mask NAMED(Mask)
#define LANES (VECTOR_BYTES / REAL_BYTES)
#define INTEGER_4 int32_t
#define INTEGER_8 int64_t
#define VECTOR_TYPES                                                                              \
    typedef REAL Vector __attribute__((vector_size(VECTOR_BYTES)));                               \
    typedef REAL Loose __attribute__((vector_size(VECTOR_BYTES), aligned(REAL_BYTES)));           \
    typedef JOINED(INTEGER, REAL_BYTES) NAMED(Places) __attribute__((vector_size(VECTOR_BYTES))); \
    typedef int32_t Mask __attribute__((vector_size(VECTOR_BYTES)))
#define INLINED ALWAYS_INLINE JOINED(TARGET, VECTOR_BYTES)
#define OUTLINED static __attribute__((noinline)) JOINED(TARGET, VECTOR_BYTES)

/* KEEP_SCALAR(x) keeps x out of any vector. TERM_BY_TERM stands before the loop of a tile: with
 * NEON, two terms at a time would not fit into the registers. */
#define TARGET_16
#ifdef __x86_64__
#define TARGET_32 __attribute__((target("avx2,fma")))
#ifdef __clang__ /* which without VL keeps sums that are later split to the first 16 registers */
#define TARGET_64 __attribute__((target("avx512f,avx512vl,fma")))
#else
#define TARGET_64 __attribute__((target("avx512f,fma")))
#endif
#define REGISTERS (VECTOR_BYTES == 64 ? 32 : 16)
#define KEEP_SCALAR(x) __asm__("" : "+x"(x))
#define TERM_BY_TERM _Pragma("GCC unroll 2")
#else
#define REGISTERS 32
#define KEEP_SCALAR(x)
#define TERM_BY_TERM _Pragma("GCC unroll 1")
#endif

/* A tile of sums, of TILE_ROWS by TILE_VECTORS, takes three quarters of the registers. */
#define TILE_ROWS 6
#define TILE_VECTORS (REGISTERS / 8)

/* Keeps GCC from loading a vector anew for each of its uses. */
#if defined(__x86_64__) && !defined(__clang__)
#define IN_REGISTER(vector) __asm__("" : "+v"(vector))
#else
#define IN_REGISTER(vector)
#endif

/* UNROLLED is for loops of at most 16 rounds, whose count is constant once all is inlined.
 * IN_LANES(n) is for a loop left to the vectoriser, where Clang would go by the widest type
 * and take several vectors at a time.
 * Lane i of SHUFFLE(a, b, place) is item place(i) of a and b, laid end to end. */
#ifdef __clang__
#define UNROLLED _Pragma("clang loop unroll(full)")
#define PRAGMA(text) _Pragma(#text)
#define IN_LANES(n) PRAGMA(clang loop vectorize_width(n) interleave_count(1))
#define SHUFFLE(a, b, place) __builtin_shufflevector(a, b, EACH_LANE(place))
#else
#define UNROLLED _Pragma("GCC unroll 16")
#define IN_LANES(n)
#define SHUFFLE(a, b, place) __builtin_shuffle(a, b, (NAMED(Places)){EACH_LANE(place)})
#endif
#define EACH_LANE JOINED(JOINED(LANES_OF, REAL), VECTOR_BYTES)
#define LANES_OF_double_16(f) f(0), f(1)
#define LANES_OF_double_32(f) f(0), f(1), f(2), f(3)
#define LANES_OF_double_64(f) f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7)
#define LANES_OF_float_16 LANES_OF_double_32
#define LANES_OF_float_32 LANES_OF_double_64
#define LANES_OF_float_64(f)                                                                      \
    LANES_OF_float_32(f), f(8), f(9), f(10), f(11), f(12), f(13), f(14), f(15)

/* The address of the version of `name` with the widest vectors that have at most `bytes`. */
#define VERSION(name, itemsize, bytes)                                                            \
    ((itemsize) == 4 ? &name##_float_##bytes : &name##_double_##bytes)
#define CHOSEN(name, itemsize, bytes)                                                             \
    (IF_64(smaller(bytes, processor.vector_bytes) >= 64 ? VERSION(name, itemsize, 64) :)          \
     IF_32(smaller(bytes, processor.vector_bytes) >= 32 ? VERSION(name, itemsize, 32) :)          \
     VERSION(name, itemsize, 16))

#endif
