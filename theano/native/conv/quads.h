/* How vectors of floats of VECTOR_BYTES are put together from quads, and shuffled within them.
 * The quads of one vector are at p + at[0], p + at[4], and so on. */
#undef INTERLEAVE_LOW
#undef INTERLEAVE_HIGH
#undef LOAD_QUADS
#undef STORE_QUADS

#if VECTOR_BYTES == 16

#define INTERLEAVE_LOW(a, b) ((Vector){(a)[0], (b)[0], (a)[1], (b)[1]})
#define INTERLEAVE_HIGH(a, b) ((Vector){(a)[2], (b)[2], (a)[3], (b)[3]})
#define LOAD_QUADS(p, at) (*(const Loose *)((p) + (at)[0]))
#define STORE_QUADS(p, at, v) (*(Loose *)((p) + (at)[0]) = (v))

#elif VECTOR_BYTES == 32

#include <immintrin.h>
#define QUAD(p, at, k) _mm_loadu_ps((p) + (at)[4 * (k)])
#define INTERLEAVE_LOW _mm256_unpacklo_ps
#define INTERLEAVE_HIGH _mm256_unpackhi_ps
#define LOAD_QUADS(p, at)                                                                          \
    _mm256_insertf128_ps(_mm256_castps128_ps256(QUAD(p, at, 0)), QUAD(p, at, 1), 1)
#define STORE_QUADS(p, at, v)                                                                     \
    (_mm_storeu_ps((p) + (at)[0], _mm256_castps256_ps128(v)),                                     \
     _mm_storeu_ps((p) + (at)[4], _mm256_extractf128_ps(v, 1)))

#else

#define INTERLEAVE_LOW _mm512_unpacklo_ps
#define INTERLEAVE_HIGH _mm512_unpackhi_ps
#define WITH_QUAD(v, p, at, k) _mm512_insertf32x4(v, QUAD(p, at, k), k)
#define LOAD_QUADS(p, at)                                                                          \
    WITH_QUAD(WITH_QUAD(WITH_QUAD(_mm512_castps128_ps512(QUAD(p, at, 0)), p, at, 1), p, at, 2), p, \
              at, 3)
#define STORE_QUAD(p, at, v, k) _mm_storeu_ps((p) + (at)[4 * (k)], _mm512_extractf32x4_ps(v, k))
#define STORE_QUADS(p, at, v)                                                                      \
    (STORE_QUAD(p, at, v, 0), STORE_QUAD(p, at, v, 1), STORE_QUAD(p, at, v, 2),                    \
     STORE_QUAD(p, at, v, 3))

#endif
