/* The widest vectors that this build has. Compilers vectorise short and mixed loops poorly. */
#include <math.h>

/* Loops are specialised by calling them with constants, which only works if they are inlined. */
#undef CYTHON_INLINE
#define CYTHON_INLINE inline __attribute__((always_inline))

#if defined(__AVX512F__)
#include <immintrin.h>
#define VECTOR_LANES 8
#define widen _mm512_cvtps_pd
#define FUSED _mm512_fmadd_pd
#define sign_bits(x) _mm512_movepi64_mask((__m512i)(x))
#elif defined(__AVX2__)
#include <immintrin.h>
#define VECTOR_LANES 4
#define widen _mm256_cvtps_pd
#define FUSED _mm256_fmadd_pd
#define sign_bits _mm256_movemask_pd
#else
#define VECTOR_LANES 2
#define widen(x) __builtin_convertvector(x, Doubles)
#define sign_bits(x) (((x)[0] < 0) | ((x)[1] < 0) << 1)
#endif
#if defined(__FMA__)
/* The same as a - b, but done by the multipliers, which have less to do than the adders. */
#define subtract(a, b) FUSED(b, repeated(-1), a)
#else
#define subtract(a, b) ((a) - (b))
#endif
#define repeated(x) ((double)(x) - (Doubles){0})
#define as_doubles(words) ((Doubles)(words))
#define if_above(a, b, yes, no) \
    as_doubles(((Words)((a) > (b)) & (Words)(yes)) | (~(Words)((a) > (b)) & (Words)(no)))
#define narrow(x) __builtin_convertvector(x, Floats)
typedef float Floats __attribute__((vector_size(4 * VECTOR_LANES), aligned(4), may_alias));
typedef float WideFloats __attribute__((vector_size(8 * VECTOR_LANES), aligned(4), may_alias));
typedef unsigned long long Words __attribute__((vector_size(8 * VECTOR_LANES), aligned(8), may_alias));
typedef double Doubles __attribute__((vector_size(8 * VECTOR_LANES), aligned(8), may_alias));

#if defined(__FMA__) && defined(__GLIBC__)
#define EXP_IS_PREDICTABLE 1
#else
#define EXP_IS_PREDICTABLE 0
#endif
