/* The functions of the C library, with their forms for vectors where glibc's libmvec has them.
 * VECTOR_MATH is the minor version of the glibc whose libmvec can be linked, or 0.
 *
 * libm, and each width of libmvec, round in their own ways, so a result would depend on whether its
 * item fell in the body of a loop or in the remainder. So only the widest form is ever called, with
 * an ordinary number in the spare lanes. */
#ifndef Py_PYTHON_H

#if VECTOR_MATH >= 22 && defined(__x86_64__)
#define HAS_LIBMVEC
#if defined(__AVX512DQ__)
#define WIDEST_BYTES 64
#define WIDEST TEXT_OF(WIDEST_BYTES) ", zmm"
#define DOUBLES_PREFIX _ZGVeN8
#define FLOATS_PREFIX _ZGVeN16
#elif defined(__AVX2__)
#define WIDEST_BYTES 32
#define WIDEST TEXT_OF(WIDEST_BYTES) ", ymm"
#define DOUBLES_PREFIX _ZGVdN4
#define FLOATS_PREFIX _ZGVdN8
#else
#define WIDEST_BYTES 16
#define WIDEST TEXT_OF(WIDEST_BYTES) ", xmm"
#define DOUBLES_PREFIX _ZGVbN2
#define FLOATS_PREFIX _ZGVbN4
#endif
#endif

#if defined(HAS_LIBMVEC) && !defined(__clang__)
/* GCC calls the forms by itself. These local definitions take the place of the narrower ones. */
#define TEXT(word) #word
#define TEXT_OF(word) TEXT(word)
#define DOUBLES TEXT_OF(DOUBLES_PREFIX)
#define FLOATS TEXT_OF(FLOATS_PREFIX)
#ifdef __AVX__
#define VEX(with, without) with
#else
#define VEX(with, without) without
#endif
__asm__(
    /* Keep the first `bytes` of register n, and take the others from the table. */
    ".macro fill n, bytes, reg, table\n"
    "  .if \\bytes == 4\n" VEX("vmovd %xmm\\n, %eax; vmovd %eax, %xmm\\n\n",
                               "movd %xmm\\n, %eax; movd %eax, %xmm\\n\n")
    "  .elseif \\bytes == 8\n" VEX("v", "") "movq %xmm\\n, %xmm\\n\n"
    "  .elseif \\bytes == 16\n vmovaps %xmm\\n, %xmm\\n\n"
    "  .else\n vmovaps %ymm\\n, %ymm\\n\n"
    "  .endif\n" VEX("vorps \\table-\\bytes(%rip), %\\reg\\n, %\\reg\\n\n",
                    "movups \\table-\\bytes(%rip), %xmm2; orps %xmm2, %xmm\\n\n")
    ".endm\n"
    ".macro form label, bytes, args, table, target\n"
    "  widened \\label, \\bytes, \\args, \\table, \\target, " WIDEST "\n"
    ".endm\n"
    ".macro widened label, bytes, args, table, target, width, reg\n"
    "  .if \\bytes < \\width\n"
    "    \\label: fill 0, \\bytes, \\reg, \\table\n"
    "    .ifc \\args, vv\n fill 1, \\bytes, \\reg, \\table\n .endif\n"
    "    push %rax; call \\target\\()@PLT; pop %rax\n"
    "    .if \\bytes < 32\n" VEX("vzeroupper", "") "\n .endif\n"
    "    ret\n"
    "  .endif\n"
    ".endm\n"
    ".macro forms_of_double name, args=v, table=.Lbelow_one\n"
    "  form \\name, 8, \\args, \\table\\()8, " DOUBLES "\\args\\()_\\name\n"
    "  form _ZGVbN2\\args\\()_\\name, 16, \\args, \\table\\()8, " DOUBLES "\\args\\()_\\name\n"
    "  form _ZGVdN4\\args\\()_\\name, 32, \\args, \\table\\()8, " DOUBLES "\\args\\()_\\name\n"
    ".endm\n"
    ".macro forms_of_float name, args=v, table=.Lbelow_one\n"
    "  form \\name\\()f, 4, \\args, \\table\\()4, " FLOATS "\\args\\()_\\name\\()f\n"
    "  form _ZGVbN4\\args\\()_\\name\\()f, 16, \\args, \\table\\()4, " FLOATS "\\args\\()_\\name\\()f\n"
    "  form _ZGVdN8\\args\\()_\\name\\()f, 32, \\args, \\table\\()4, " FLOATS "\\args\\()_\\name\\()f\n"
    ".endm\n"
    ".macro forms name, args, table\n"
    "  forms_of_double \\name, \\args, \\table; forms_of_float \\name, \\args, \\table\n"
    ".endm\n"
    ".macro ordinary table, value\n"
    "  .zero 32; \\table\\()8: .rept 8; .double \\value; .endr\n"
    "  .zero 32; \\table\\()4: .rept 16; .float \\value; .endr\n"
    ".endm\n"
    ".pushsection .rodata; .balign 32; ordinary .Lbelow_one, 0.75; ordinary .Labove_one, 1.5\n"
    ".popsection\n");
#define VECTOR_FORMS __attribute__((simd("notinbranch"), const, nothrow))
#define WITH_VECTORS(name, args, side)                                                            \
    VECTOR_FORMS double name(PARAMETERS_##args(double));                                          \
    VECTOR_FORMS float name##f(PARAMETERS_##args(float));                                         \
    __asm__(".pushsection .text; forms " #name ", " #args ", .L" #side "_one; .popsection");
#define BLOCK_OF_SCALARS(real, name, args)

#else
/* Elsewhere a loop runs as codegen/passes.py describes. block_<name> replaces the first `count`
 * items of x by its results, and may use one vector's room beyond them. */
#define IN_PASSES
#define BLOCK_ITEMS 128
#define BLOCK(type, name) type name[BLOCK_ITEMS + 16] __attribute__((aligned(64)))
#define FOR_BLOCKS(start, stop)                                                                   \
    for (npy_intp block = start, filled; (filled = smaller_index(stop - block, BLOCK_ITEMS)) > 0; \
         block += BLOCK_ITEMS)
#define BLOCK_OF_SCALARS(real, name, args)                                                        \
    static inline void block_##name(npy_intp count, PARAMETERS_##args(real *))                    \
    {                                                                                             \
        for (npy_intp k = 0; k < count; k++)                                                      \
            x[k] = name(OPERANDS_##args(ITEM));                                                   \
    }
#define ITEM(array) array[k]

#ifdef HAS_LIBMVEC
typedef double doubles __attribute__((vector_size(WIDEST_BYTES), aligned(8), may_alias));
typedef float floats __attribute__((vector_size(WIDEST_BYTES), aligned(4), may_alias));
#define ORDINARY_below 0.75f
#define ORDINARY_above 1.5f
#define FIRST_LANE(x) ({ Vector lanes = ordinary; lanes[0] = x; lanes; })
#define PADDED(x) *(Vector *)(x + count) = ordinary
#define LANES(x) *(Vector *)(x + k)
#define JOINED(a, b) a##b
#define WIDEST_OF(prefix, suffix) JOINED(prefix, suffix)
#define BY_WIDEST(real, name, args, side, widest)                                                 \
    __attribute__((const, nothrow)) real##s widest(PARAMETERS_##args(real##s));                   \
    static inline real name(PARAMETERS_##args(real)) __asm__("one_" #name);                       \
    static inline real name(PARAMETERS_##args(real))                                              \
    {                                                                                             \
        typedef real##s Vector;                                                                   \
        const Vector ordinary = (Vector){0} + ORDINARY_##side;                                    \
        return widest(OPERANDS_##args(FIRST_LANE))[0];                                            \
    }                                                                                             \
    static inline void block_##name(npy_intp count, PARAMETERS_##args(real *))                    \
    {                                                                                             \
        typedef real##s Vector;                                                                   \
        const Vector ordinary = (Vector){0} + ORDINARY_##side;                                    \
        OPERANDS_##args(PADDED);                                                                  \
        _Pragma("nounroll") for (npy_intp k = 0; k < count; k += WIDEST_BYTES / sizeof(real))     \
            LANES(x) = widest(OPERANDS_##args(LANES));                                            \
    }
#define WITH_VECTORS(name, args, side)                                                            \
    BY_WIDEST(double, name, args, side, WIDEST_OF(DOUBLES_PREFIX, args##_##name))                 \
    BY_WIDEST(float, name##f, args, side, WIDEST_OF(FLOATS_PREFIX, args##_##name##f))
#endif
#endif

#define PARAMETERS_v(type) type x
#define PARAMETERS_vv(type) type x, type y
#define OPERANDS_v(each) each(x)
#define OPERANDS_vv(each) each(x), each(y)
#define SINCE_0(name, args, side)                                                                 \
    double name(PARAMETERS_##args(double));                                                       \
    float name##f(PARAMETERS_##args(float));
#define WITHOUT_VECTORS(name, args, side)                                                         \
    SINCE_0(name, args, side)                                                                     \
    BLOCK_OF_SCALARS(double, name, args) BLOCK_OF_SCALARS(float, name##f, args)
#ifdef HAS_LIBMVEC
#define SINCE_22 WITH_VECTORS
#else
#define SINCE_22 WITHOUT_VECTORS
#endif
#if VECTOR_MATH >= 35
#define SINCE_35 SINCE_22
#else
#define SINCE_35 WITHOUT_VECTORS
#endif
/* Declares a function whose forms for vectors have been in libmvec `since` that version, if not 0. */
#define LIBM(name, args, since, side) SINCE_##since(name, args, side)

#else
#define LIBM(name, args, since, side)
#endif
