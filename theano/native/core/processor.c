/* Asks the processor itself: __builtin_cpu_supports needs a library that Zig does not link. */
#include "processor.h"

#ifdef __x86_64__
#include <cpuid.h>

/* The registers that the operating system saves for each thread, in XCR0. */
#define SAVES_YMM 0x06
#define SAVES_ZMM 0xe6

Processor processor = {.has_fma = 0, .vector_bytes = 16};

__attribute__((constructor)) static void inspect_processor(void)
{
    unsigned a, b, c, d, saved;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_OSXSAVE) || !(c & bit_AVX) || !(c & bit_FMA))
        return;
    __asm__ volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
    if ((saved & SAVES_YMM) != SAVES_YMM)
        return;
    processor.has_fma = 1;
    if (!__get_cpuid_count(7, 0, &a, &b, &c, &d) || !(b & bit_AVX2))
        return;
    int has_avx512 = b & bit_AVX512F && b & bit_AVX512VL && (saved & SAVES_ZMM) == SAVES_ZMM;
    processor.vector_bytes = has_avx512 ? 64 : 32;
}

#else

Processor processor = {.has_fma = 1, .vector_bytes = 16};

#endif
