/* What lets one source be compiled as CUDA and as OpenCL. */
#define ON_DEVICE

#ifdef __OPENCL_VERSION__
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF
#define KERNEL __kernel void
#define GLOBAL __global
#define SHARED __local
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define THREAD ((npy_int64)get_local_id(0))
#define THREADS ((npy_int64)get_local_size(0))
#define GROUP ((npy_int64)get_group_id(0))
#define GROUPS ((npy_int64)get_num_groups(0))
#define float_of_bits(bits) as_float(bits)
#define bits_of_double(x) as_ulong(x)
#define ALIGNED(bytes) __attribute__((aligned(bytes)))
#define EXCHANGE THROUGH_SHARED
typedef char npy_int8;
typedef long npy_int64;
typedef unsigned long npy_uint64;
#define load_half(at) vload_half(0, (const GLOBAL half *)(at))
#define store_half(at, x) vstore_half(x, 0, (GLOBAL half *)(at))
static inline float round_half(float x)
{
    ushort bits;
    vstore_half(x, 0, (half *)&bits);
    return vload_half(0, (const half *)&bits);
}
#else
#define KERNEL extern "C" __global__ void
#define GLOBAL
#define SHARED __shared__
#define BARRIER __syncthreads()
#define THREAD ((npy_int64)threadIdx.x)
#define THREADS ((npy_int64)blockDim.x)
#define GROUP ((npy_int64)blockIdx.x)
#define GROUPS ((npy_int64)gridDim.x)
#define inline __device__ inline
#define float_of_bits(bits) __int_as_float(bits)
#define bits_of_double(x) ((npy_uint64)__double_as_longlong(x))
#define ALIGNED(bytes) __align__(bytes)
#define INFINITY __builtin_inff()
/* Within a warp, threads read each other's registers. */
#define EXCHANGE(to, from, gap, shared)                                                           \
    if ((gap) < 32)                                                                               \
        to = __shfl_xor_sync(~0u, +from, (int)(gap));                                             \
    else                                                                                          \
        THROUGH_SHARED(to, from, gap, shared)
typedef signed char npy_int8;
typedef long long npy_int64;
typedef unsigned long long npy_uint64;
static inline unsigned short to_half(float x)
{
    unsigned short bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
    return bits;
}
static inline float from_half(unsigned short bits)
{
    float x;
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
    return x;
}
#define load_half(at) from_half(*(const unsigned short *)(at))
#define store_half(at, x) (*(unsigned short *)(at) = to_half(x))
#define round_half(x) from_half(to_half(x))
#endif

typedef unsigned char npy_bool, npy_uint8;
typedef short npy_int16;
typedef unsigned short npy_uint16;
typedef int npy_int32;
typedef unsigned npy_uint32;
typedef float npy_float32;
typedef double npy_float64;
#define __builtin_inff() float_of_bits(0x7f800000)
#define __builtin_inf() ((double)__builtin_inff())
#define __builtin_nan(text) float_of_bits(0x7fc00000)
/* A half is computed as a float, and rounded after each step. */
#define _Float16 float

/* EXCHANGE gives each thread of a group the value `from` of the one whose number differs by `gap`. */
#define THROUGH_SHARED(to, from, gap, shared)                                                     \
    do {                                                                                          \
        shared[THREAD] = from;                                                                    \
        BARRIER;                                                                                  \
        to = shared[THREAD ^ (gap)];                                                              \
        BARRIER;                                                                                  \
    } while (0)
#define FOR_EACH(i, count) for (npy_int64 i = GROUP * THREADS + THREAD; i < (count); i += GROUPS * THREADS)
/* An array is given as its buffer, and the position of its first item there, in bytes. */
#define ARRAY(name) GLOBAL char *name##_buffer, npy_int64 name##_start
#define AT(name, bytes) (name##_buffer + name##_start + (bytes))
#define ITEMS(type, name) ((GLOBAL type *)AT(name, 0))

/* The last parameters of a kernel that checks something, or that a failed check stops. */
#define STATUS ARRAY(status), npy_int64 check

/* The first check that fails leaves its number, and a value that it found wrong. */
static inline void report(GLOBAL npy_int64 *status, npy_int64 check, npy_int64 value)
{
    if (!status[0])
        status[1] = value, status[0] = check;
}

/* Four neighbours are moved by one instruction, or two. */
#define DEFINE_PACK(type, bytes)                                                                  \
    typedef struct ALIGNED(bytes) { type items[4]; } Pack_##type;                                 \
    static inline void load_##type(type *to, GLOBAL type *from)                                   \
    {                                                                                             \
        Pack_##type pack = *(GLOBAL Pack_##type *)from;                                           \
        to[0] = pack.items[0], to[1] = pack.items[1], to[2] = pack.items[2], to[3] = pack.items[3]; \
    }                                                                                             \
    static inline void store_##type(type *from, GLOBAL type *to)                                  \
    {                                                                                             \
        Pack_##type pack = {{from[0], from[1], from[2], from[3]}};                                \
        *(GLOBAL Pack_##type *)to = pack;                                                         \
    }

typedef struct {
    npy_int64 rank, lengths[8], steps[8];
} Shape;

/* The position, in bytes, of item number i in C order. */
static inline npy_int64 position(Shape shape, npy_int64 i)
{
    npy_int64 bytes = 0;
#pragma unroll
    for (int d = 7; d > 0; d--) /* with constant indices, the shape stays among the arguments */
        if (d < shape.rank) {
            bytes += i % shape.lengths[d] * shape.steps[d];
            i /= shape.lengths[d];
        }
    return bytes + i * shape.steps[0];
}
