/* One set of kernels, for one dtype and instruction set; see core/vectors.h. */
#if VECTOR_BYTES == 16
#include "padding.h"
#endif
#include "direct.h"
#if VECTOR_BYTES == 16
#include "unshared.h"
#endif
#if REAL_BYTES == 4
#include "quads.h"
#include "winograd.h"
#endif

static const Kernels NAMED(kernels) = {
    LANES,
    TILE_VECTORS * LANES,
    {NAMED(forward), NAMED(back_to_images), NAMED(back_to_filters)},
    BASELINE(unshared),
#if REAL_BYTES == 4
    {NAMED(forward_by_tiles), NULL, NAMED(back_to_filters_by_tiles)},
    NAMED(transform_filters),
#endif
};
