/* What the processor can do. A wheel runs on any of its kind, so kernels are chosen at run time. */
#ifndef THEANO_PROCESSOR_H
#define THEANO_PROCESSOR_H

typedef struct {
    int has_fma;      /* a multiply-add that rounds once */
    int vector_bytes; /* 32 for AVX2 with FMA, 64 for AVX-512, or else 16 */
} Processor;

extern Processor processor;

#endif
