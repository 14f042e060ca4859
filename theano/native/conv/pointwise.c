/* Filters of one tap. For each image, the convolution is then a plain product of matrices. */
#include "conv.h"
#include "products/product.h"
#include "tuning.h"

static npy_intp pixels_of(const Conv *conv)
{
    return conv->axis[1].out * conv->axis[2].out * conv->axis[3].out;
}

int conv_is_pointwise(const Conv *conv)
{
    npy_intp step = 1;
    for (int d = AXES - 1; d > 0; step *= conv->axis[d--].out) {
        const Axis *a = &conv->axis[d];
        if (a->kernel != 1 || a->stride != 1 || a->before || a->image != a->out ||
            (a->out > 1 && (conv->x.steps[d] != step || conv->y.steps[d] != step)))
            return 0;
    }
    return conv->direction != BACK_TO_IMAGES && conv->groups == 1 &&
           step >= POINTWISE_FEWEST_PIXELS && has_panel_gemm();
}

static void multiply_image(const Conv *conv, npy_intp image, npy_intp share, int threads)
{
    npy_intp itemsize = conv->itemsize;
    const void *zero = real_factor(itemsize, 0), *one = real_factor(itemsize, 1);
    Matrix x = {conv->x.data + image * conv->x.steps[0] * itemsize, conv->x.channel_step, 1};
    Matrix y = {conv->y.data + image * conv->y.steps[0] * itemsize, conv->y.channel_step, 1};
    Matrix w = {sums_of(conv, (Part){.share = share}), conv->channels, 1};
    Product p = {.m = conv->filters, .n = pixels_of(conv), .k = conv->channels, .a = w, .b = x, .c = y,
                 .itemsize = itemsize, .alpha = one, .beta = zero, .one = one};
    if (conv->direction == BACK_TO_FILTERS) {
        p.n = conv->channels, p.k = pixels_of(conv);
        p.a = y, p.b = (Matrix){x.data, 1, x.down}, p.c = w;
        p.beta = one;
    }
    panel_gemm(&p, threads);
}

static void run_share(void *context, npy_intp share, int thread)
{
    const Conv *conv = context;
    npy_intp images = conv->axis[0].out, shares = conv->direction == FORWARD ? images : conv->shares;
    for (npy_intp image = images * share / shares; image < images * (share + 1) / shares; image++)
        multiply_image(conv, image, conv->direction == FORWARD ? 0 : share, 1);
}

void conv_run_pointwise(Conv *conv, int threads)
{
    npy_intp images = conv->axis[0].out, shares = conv->direction == FORWARD ? images : conv->shares;
    if (smaller(images, shares) >= 2 * threads) {
        pool_run(run_share, conv, shares, threads);
        return;
    }
    /* The same sums, but with the threads inside each product. */
    for (npy_intp share = 0, image = 0; share < shares; share++)
        for (; image < images * (share + 1) / shares; image++)
            multiply_image(conv, image, conv->direction == FORWARD ? 0 : share, threads);
}
