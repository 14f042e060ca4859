/* How vectors of floats of VECTOR_BYTES are put together from quads, and shuffled within them.
 * The quads of one vector are at p + at[0], p + at[4], and so on. */
#define LOW_OF_QUAD(i) (i / 4 * 4 + i % 4 / 2 + i % 2 * LANES)
#define HIGH_OF_QUAD(i) (LOW_OF_QUAD(i) + 2)
#define INTERLEAVE_LOW(a, b) SHUFFLE(a, b, LOW_OF_QUAD)
#define INTERLEAVE_HIGH(a, b) SHUFFLE(a, b, HIGH_OF_QUAD)

/* GNU C has no way to join vectors that older compilers know, so the wider ones use intrinsics. */
#undef LOAD_QUADS
#undef STORE_QUADS

#if VECTOR_BYTES == 16

#define LOAD_QUADS(p, at) (*(const Loose *)((p) + (at)[0]))
#define STORE_QUADS(p, at, v) (*(Loose *)((p) + (at)[0]) = (v))

#elif VECTOR_BYTES == 32

#include <immintrin.h>
#define QUAD(p, at, k) _mm_loadu_ps((p) + (at)[4 * (k)])
#define LOAD_QUADS(p, at)                                                                          \
    _mm256_insertf128_ps(_mm256_castps128_ps256(QUAD(p, at, 0)), QUAD(p, at, 1), 1)
#define STORE_QUADS(p, at, v)                                                                     \
    (_mm_storeu_ps((p) + (at)[0], _mm256_castps256_ps128(v)),                                     \
     _mm_storeu_ps((p) + (at)[4], _mm256_extractf128_ps(v, 1)))

#else

#define WITH_QUAD(v, p, at, k) _mm512_insertf32x4(v, QUAD(p, at, k), k)
#define LOAD_QUADS(p, at)                                                                          \
    WITH_QUAD(WITH_QUAD(WITH_QUAD(_mm512_castps128_ps512(QUAD(p, at, 0)), p, at, 1), p, at, 2), p, \
              at, 3)
#define STORE_QUAD(p, at, v, k) _mm_storeu_ps((p) + (at)[4 * (k)], _mm512_extractf32x4_ps(v, k))
#define STORE_QUADS(p, at, v)                                                                      \
    (STORE_QUAD(p, at, v, 0), STORE_QUAD(p, at, v, 1), STORE_QUAD(p, at, v, 2),                    \
     STORE_QUAD(p, at, v, 3))

#endif
