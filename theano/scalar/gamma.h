/* gammaln and psi for vectors. Above zero they have no branches, and are within 4 ulp; the other
 * lanes, which are rare, are computed one by one. On a device, that is how all are. */
#if defined(IN_PASSES) || defined(HAS_LIBMVEC)

/* For z = 0.75 + u up to 2.75, quotients fitted to gammaln(z) / (z - 1) / (z - 2) - 1 / 2 and to
 * psi(z) / (z - root) - 7 / 8. From 5.75 on, the rest of Stirling's series in 1 / x^2. */
#define GAMMALN_ABOVE                                                                             \
    -0.0003637295726508678, -0.013318361738567494, -0.1265385537559084, -0.44820218646984833,     \
    -0.6180570825493754, -0.16883007067889316, 0.26610605809290555, 0.15049904458014512
#define GAMMALN_BELOW                                                                             \
    0.0007422032034207788, 0.03214328602829028, 0.39545955249956594, 2.0369546691193285,          \
    5.107507784489503, 6.5454319594864385, 4.109431133933445, 1
#define GAMMALN_REST                                                                              \
    0.0041683966296772795, -0.0018346463271317296, 0.0008401380598441483, -0.0005952215948563795, \
    0.0007936507123087569, -0.0027777777776264063, 0.08333333333333329
#define PSI_ABOVE                                                                                 \
    -0.0001788138046667257, -0.008072513415320575, -0.09608108781308582, -0.4080044773512687,     \
    -0.5330382678129751, 0.2778899654011511, 0.6508738485383445
#define PSI_BELOW                                                                                 \
    0.00020642636348190712, 0.010366949336337949, 0.1484992220906396, 0.8672562036661,            \
    2.2874154098531756, 2.6204801961533675, 1
#define PSI_REST                                                                                  \
    0.05098623612251137, -0.019914704148950153, 0.007553001778860302, -0.004166434848293264,      \
    0.0039682528286156095, -0.008333333331216622, 0.08333333333333269
#define POLYNOMIAL(x, ...)                                                                        \
    ({                                                                                            \
        static const double terms[] = {__VA_ARGS__};                                              \
        horner(x, terms, sizeof terms / sizeof *terms);                                           \
    })

/* Below 5.75, x is z + steps, with -1 to 3 steps; up to three factors lie between the two. */
#define STEPS_TO_Z(x)                                                                             \
    double near = x < 5.75 ? x : 1, steps = near < 0.75 ? -1 : near > 2.75 ? 1 : 0;               \
    steps += (near > 3.75 ? 1. : 0.) + (near > 4.75 ? 1. : 0.);                                   \
    double u = near - (steps + 0.75), first = steps < 0 ? near : steps > 0 ? near - 1 : 1;        \
    double second = steps > 1 ? near - 2 : 1, third = steps > 2 ? near - 3 : 1;

INLINE double positive_gammaln(double x)
{
    STEPS_TO_Z(x)
    double logarithm = vector_log(x < 5.75 ? first * second * third : x);
    double shape = 0.5 + POLYNOMIAL(u, GAMMALN_ABOVE) / POLYNOMIAL(u, GAMMALN_BELOW);
    double roots = (near - (steps + 1)) * (near - (steps + 2));
    double small = MAD(, roots, shape, steps < 0 ? -logarithm : logarithm), r = 1 / x;
    double rest = MAD(, r, POLYNOMIAL(r * r, GAMMALN_REST), 0.4189385332046727);
    return x < 5.75 ? small : MAD(, x - 0.5, logarithm - 1, rest);
}

INLINE double positive_psi(double x)
{
    STEPS_TO_Z(x)
    double gap = near - (steps + 1) - 0.46163214496836236 + 1.5522348162858677e-17;
    double slope = 0.875 + POLYNOMIAL(u, PSI_ABOVE) / POLYNOMIAL(u, PSI_BELOW);
    double above = steps > 2 ? MAD(, third, first + second, first * second)
                   : steps > 1 ? first + second : steps;
    double r = (x < 5.75 ? above : 1) / (x < 5.75 ? first * second * third : x);
    double large = vector_log(x) - r * MAD(, r, POLYNOMIAL(r * r, PSI_REST), 0.5);
    return x < 5.75 ? MAD(, gap, slope, r) : large;
}

#ifdef IN_PASSES
#define DEFINE_GAMMA(name, other, real, f, prefix)                                                \
    static __attribute__((noinline)) real lanes_##name##f(real x)                                 \
    {                                                                                             \
        return x > 0 ? (real)positive_##name(x) : (real)other(x);                                 \
    }                                                                                             \
    static __attribute__((noinline)) void block_lanes_##name##f(npy_intp count, real *x)          \
    {                                                                                             \
        enum { LANES = 8 };                                                                       \
        BLOCK(real, given);                                                                       \
        int others = 0;                                                                           \
        for (int l = 0; l < LANES; l++)                                                           \
            x[count + l] = 1;                                                                     \
        /* Whole vectors only, so that no remainder is compiled. */                               \
        npy_intp padded = (count + LANES - 1) & -LANES;                                           \
        _Pragma("omp simd reduction(|:others)") for (npy_intp k = 0; k < padded; k++) {           \
            others |= !((given[k] = x[k]) > 0);                                                   \
            x[k] = positive_##name(x[k]);                                                         \
        }                                                                                         \
        for (npy_intp k = 0; others && k < count; k++)                                            \
            x[k] = given[k] > 0 ? x[k] : other(given[k]);                                         \
    }
#else
#define WIDEST_FORM(real, label, positive, other)                                                 \
    typedef real label##_lanes __attribute__((vector_size(WIDEST_BYTES)));                        \
    __attribute__((visibility("hidden"))) label##_lanes label(label##_lanes x)                    \
    {                                                                                             \
        enum { LANES = WIDEST_BYTES / sizeof(real) };                                             \
        union { label##_lanes all; real each[LANES]; } in = {x}, out;                             \
        real others = 0;                                                                          \
        _Pragma("omp simd reduction(+:others)") for (int l = 0; l < LANES; l++) {                 \
            out.each[l] = positive(in.each[l]);                                                   \
            others += in.each[l] > 0 ? 0 : 1;                                                     \
        }                                                                                         \
        for (int l = 0; others && l < LANES; l++)                                                 \
            out.each[l] = in.each[l] > 0 ? out.each[l] : other(in.each[l]);                       \
        return out.all;                                                                           \
    }
#define FORM_NAMED(prefix, real, suffix, ...) WIDEST_FORM(real, prefix##suffix, __VA_ARGS__)
#define FORM_OF(prefix, ...) FORM_NAMED(prefix, __VA_ARGS__)
#define DEFINE_GAMMA(name, other, real, f, prefix)                                                \
    FORM_OF(prefix, real, v_lanes_##name##f, positive_##name, other)                              \
    VECTOR_FORMS real lanes_##name##f(real);                                                         \
    __asm__(".pushsection .text; forms_of_" #real " lanes_" #name "; .popsection");
#endif
#define DEFINE_gammaln_float64() DEFINE_GAMMA(gammaln, lgamma, double, , DOUBLES_PREFIX)
#define DEFINE_gammaln_float32() DEFINE_GAMMA(gammaln, lgamma, float, f, FLOATS_PREFIX)
#define DEFINE_psi_float64() DEFINE_GAMMA(psi, special_psi, double, , DOUBLES_PREFIX)
#define DEFINE_psi_float32() DEFINE_GAMMA(psi, special_psi, float, f, FLOATS_PREFIX)

#else
#define lanes_gammaln lgamma
#define lanes_gammalnf lgamma
#define lanes_psi special_psi
#define lanes_psif special_psi
#define DEFINE_gammaln_float64()
#define DEFINE_gammaln_float32()
#define DEFINE_psi_float64()
#define DEFINE_psi_float32()
#endif
