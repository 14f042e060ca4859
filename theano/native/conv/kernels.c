/* The kernels of the convolutions, for each dtype and instruction set. */
#include "conv.h"

/* What is bound by memory is compiled for the baseline instruction set only. */
#define BASELINE(name) JOINED(JOINED(name, REAL), 16)
/* The sums of DOT_FILTERS by DOT_TAPS leave registers for a row of pixels, a mask and a gradient. */
#define DOT_TAPS (REGISTERS == 32 ? 5 : 3)

#define KERNELS "conv/template.h"
#include "core/each_vector.h"

const Kernels *conv_kernels(npy_intp itemsize, npy_intp vector_bytes)
{
    return CHOSEN(kernels, itemsize, vector_bytes);
}
