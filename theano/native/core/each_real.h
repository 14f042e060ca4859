/* Compiles the template KERNELS for floats and for doubles, in vectors of VECTOR_BYTES. */
#define REAL float
#define REAL_BYTES 4
VECTOR_TYPES;
#include KERNELS
#undef REAL
#undef REAL_BYTES

#define REAL double
#define REAL_BYTES 8
VECTOR_TYPES;
#include KERNELS
#undef REAL
#undef REAL_BYTES

#undef VECTOR_BYTES
