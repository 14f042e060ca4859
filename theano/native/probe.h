/* Links and loads only if libmvec is at least of glibc 2.VERSION, both there and here. */
#ifdef __clang__
#define IS_CLANG 1
#else
#define IS_CLANG 0
#endif

__attribute__((visibility("default"))) int answers[] = {IS_CLANG, CHOICE};

#if VERSION >= 22
void _ZGVbN2v_sin(void), (*since_22)(void) = _ZGVbN2v_sin;
#endif
#if VERSION >= 35
void _ZGVbN2v_erf(void), (*since_35)(void) = _ZGVbN2v_erf;
#endif
