/* Compiles the template KERNELS for each instruction set; see vectors.h.
 * A template that gains nothing from AVX-512 defines WITHOUT_AVX512. */
#define VECTOR_BYTES 16
#include "each_real.h"

#ifdef __x86_64__
#define IF_32(...) __VA_ARGS__
#define VECTOR_BYTES 32
#include "each_real.h"
#else
#define IF_32(...)
#endif

#if defined(__x86_64__) && !defined(WITHOUT_AVX512)
#define IF_64(...) __VA_ARGS__
#define VECTOR_BYTES 64
#include "each_real.h"
#else
#define IF_64(...)
#endif
