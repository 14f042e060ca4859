/* Folds a piece of a row in the order that folds.py describes, whatever the width of a vector.
 * The lanes are spelled as vectors, since a compiler would keep an array of them in memory. */
#ifndef THEANO_FOLDS
#define THEANO_FOLDS

#if defined(__AVX512F__)
#define FOLD_BYTES 64
#elif defined(__AVX2__)
#define FOLD_BYTES 32
#else
#define FOLD_BYTES 16
#endif
#define FOLD_LANES 16
#define FOLD_UNROLLED _Pragma("GCC unroll 16")

/* How each op combines two numbers, and two vectors. A maximum of vectors looks for NaN apart. */
#define FOLD_CHOICE(mask, a, b) (Vector)(((Words)mask & (Words)a) | (~(Words)mask & (Words)b))
#define FOLD_Add(a, b) a + b
#define FOLD_Mul(a, b) a * b
#define FOLD_AND(a, b) a & b
#define FOLD_OR(a, b) a | b
#define FOLD_XOR(a, b) a ^ b
/* The sum keeps the NaN, and keeps GCC from merging both tests into a branch on the items. */
#define FOLD_Maximum(a, b) a != a ? a + a : a > b ? a : b
#define FOLD_Minimum(a, b) a != a ? a + a : a < b ? a : b
#define FOLD_VECTORS(op, a, b) FOLD_##op(a, b)
#define FOLD_EXTREMES(op, a, b) FOLD_CHOICE(FOLD_BEATS_##op(a, b), a, b)
#define FOLD_BEATS_Maximum(a, b) (a > b)
#define FOLD_BEATS_Minimum(a, b) (a < b)
#define FOLD_LAST_VECTORS FOLD_VECTORS
#define FOLD_LAST_EXTREMES(op, a, b) FOLD_BEATS_##op(a, b) ? a : b
#define FOLD_LOSES_NAN_VECTORS 0
#define FOLD_LOSES_NAN_EXTREMES 1

/* From `fold_masks + 128 - n` on, n bytes are clear and the next 128 - n are set. */
#define FOLD_ONES -1, -1, -1, -1
static const __INT64_TYPE__ fold_masks[32] = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
                                              FOLD_ONES, FOLD_ONES, FOLD_ONES, FOLD_ONES};

/* Folds an item into each lane but the first `skipped`, whose items have had their turn. All are
 * converted at once, since GCC converts half a vector of floats in quarters. */
#define FOLD_STEP(op, kind, first, skipped)                                                       \
    {                                                                                             \
        union {                                                                                   \
            Totals all;                                                                           \
            Vector parts[COUNT];                                                                  \
        } x = {__builtin_convertvector(*(const Items *)(items + first), Totals)};                 \
        const char *masks = (const char *)fold_masks + 128 - (skipped) * sizeof total;            \
        FOLD_UNROLLED for (int v = 0; v < COUNT; v++) {                                           \
            Vector part = x.parts[v];                                                             \
            if (FOLD_LOSES_NAN_##kind)                                                            \
                nans |= (Words)(part != part);                                                    \
            else if (skipped)                                                                     \
                part = FOLD_CHOICE(((const LooseWords *)masks)[v], part, start);                  \
            lanes[v] = FOLD_##kind(op, lanes[v], part);                                           \
        }                                                                                         \
    }

#define DEFINE_FOLD(name, op, kind, Item, Total, identity)                                        \
    static __attribute__((noinline)) Total name(const Item *items, npy_intp count)                \
    {                                                                                             \
        enum {                                                                                    \
            FIT = FOLD_BYTES / sizeof(Total),                                                     \
            WIDTH = FIT < FOLD_LANES ? FIT : FOLD_LANES,                                          \
            COUNT = FOLD_LANES / WIDTH                                                            \
        };                                                                                        \
        typedef Total Vector __attribute__((vector_size(WIDTH * sizeof(Total))));                 \
        typedef __UINT64_TYPE__ Words __attribute__((vector_size(sizeof(Vector))));               \
        typedef Item Items __attribute__((vector_size(FOLD_LANES * sizeof(Item)), aligned(1)));   \
        typedef Total Totals __attribute__((vector_size(FOLD_LANES * sizeof(Total))));            \
        typedef __UINT64_TYPE__ LooseWords __attribute__((vector_size(sizeof(Vector)), aligned(1)));\
        Total total = identity;                                                                   \
        npy_intp i = 0;                                                                           \
        if (count >= FOLD_LANES) {                                                                \
            Vector lanes[COUNT], start = total - (Vector){0};                                     \
            Words nans = {0};                                                                     \
            FOLD_UNROLLED for (int v = 0; v < COUNT; v++) lanes[v] = start;                       \
            for (; i + FOLD_LANES <= count; i += FOLD_LANES)                                      \
                FOLD_STEP(op, kind, i, 0)                                                         \
            if (i < count)                                                                        \
                FOLD_STEP(op, kind, count - FOLD_LANES, i + FOLD_LANES - count)                   \
            FOLD_UNROLLED for (int half = COUNT / 2; half; half /= 2)                             \
                FOLD_UNROLLED for (int v = 0; v < half; v++)                                      \
                    lanes[v] = FOLD_##kind(op, lanes[v], lanes[v + half]);                        \
            Total last[WIDTH];                                                                    \
            __UINT64_TYPE__ has_nan = 0;                                                          \
            FOLD_UNROLLED for (unsigned k = 0; k < sizeof nans / 8; k++) has_nan |= nans[k];      \
            FOLD_UNROLLED for (int l = 0; l < WIDTH; l++) last[l] = lanes[0][l];                  \
            FOLD_UNROLLED for (int half = WIDTH / 2; half; half /= 2)                             \
                FOLD_UNROLLED for (int l = 0; l < half; l++)                                      \
                    last[l] = FOLD_LAST_##kind(op, last[l], last[l + half]);                      \
            return has_nan ? (Total)__builtin_nan("") : last[0];                                  \
        }                                                                                         \
        for (; i < count; i++) {                                                                  \
            Total x = items[i];                                                                   \
            total = FOLD_##op(total, x);                                                          \
        }                                                                                         \
        return total;                                                                             \
    }

/* Bytes and shorts add up exactly in an int, in any order. GCC would widen them one by one above. */
#define DEFINE_COUNT(name, Item)                                                                  \
    static __attribute__((noinline)) int name(const Item *items, npy_intp count)                  \
    {                                                                                             \
        int total = 0;                                                                            \
        _Pragma("omp simd reduction(+:total)") for (npy_intp i = 0; i < count; i++)               \
            total += items[i];                                                                    \
        return total;                                                                             \
    }

#endif
