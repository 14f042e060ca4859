/* What the runtime does for generated routines, whose source begins with this text. */
#ifndef THEANO_SERVICES_H
#define THEANO_SERVICES_H

/* c = alpha * dot(a, b) + beta * c, as the general path computes it. Steps count items, and c, of
 * m by n, is contiguous. */
typedef void ProductService(int threads, int itemsize, npy_intp m, npy_intp n, npy_intp k, void *a,
                            npy_intp a_down, npy_intp a_right, void *b, npy_intp b_down,
                            npy_intp b_right, double alpha, double beta, void *c);

typedef struct {
    int threads;
    ProductService *product;
} Services;

#endif
