/* One set of kernels. kernels.c includes this once for each dtype and instruction set. */
#define LANES ((int)(VECTOR_BYTES / sizeof(REAL)))
#define Vector NAMED(Vector)
#define Loose NAMED(Loose)
#define Mask NAMED(Mask)

typedef REAL Vector __attribute__((vector_size(VECTOR_BYTES)));
typedef REAL Loose __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(REAL))));
typedef int32_t Mask __attribute__((vector_size(VECTOR_BYTES)));

#if VECTOR_BYTES == 16
#include "padding.h"
#endif
#include "direct.h"
#if VECTOR_BYTES == 16
#include "unshared.h"
#endif
#ifdef HAS_TILES
#include "quads.h"
#include "winograd.h"
#endif

static const Kernels NAMED(kernels) = {
    LANES,
    TILE_VECTORS * LANES,
    {NAMED(forward), NAMED(back_to_images), NAMED(back_to_filters)},
    BASELINE(unshared),
#ifdef HAS_TILES
    {NAMED(forward_by_tiles), NULL, NAMED(back_to_filters_by_tiles)},
    NAMED(transform_filters),
#endif
};

#undef Mask
#undef Loose
#undef Vector
#undef LANES
#undef NAMED
#undef REAL
#undef HAS_TILES
