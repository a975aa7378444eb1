/* The widest vectors that this build has. Compilers vectorise short and mixed loops poorly. */
#include <math.h>

/* Loops are specialised by calling them with constants, which only works if they are inlined. */
#undef CYTHON_INLINE
#define CYTHON_INLINE inline __attribute__((always_inline))

#if defined(__AVX512F__)
#include <immintrin.h>
#define VECTOR_LANES 8
#define widen _mm512_cvtps_pd
#define fused _mm512_fmadd_pd
#define larger _mm512_max_pd
#define look_up(t, i) ((Words)_mm512_i64gather_epi64((__m512i)(*(Words*)(i) & 255), t, 8))
#define sign_bits(x) _mm512_movepi64_mask((__m512i)(x))
#elif defined(__AVX2__)
#include <immintrin.h>
#define VECTOR_LANES 4
#define widen _mm256_cvtps_pd
#define fused _mm256_fmadd_pd
#define larger _mm256_max_pd
#define look_up(t, i) ((Words){t[i[0]], t[i[8]], t[i[16]], t[i[24]]})
#define sign_bits _mm256_movemask_pd
#else
#define VECTOR_LANES 2
#define fused(a, b, c) ((a) * (b) + (c))
#define larger(a, b) where((a) > (b), a, b)
#define look_up(t, i) ((Words){t[i[0]], t[i[8]]})
#define widen(x) __builtin_convertvector(x, Doubles)
#define sign_bits(x) (as_words(x)[0] >> 63 | as_words(x)[1] >> 63 << 1)
#endif
#define repeated(x) ((double)(x) - (Doubles){0})
#define as_doubles(words) ((Doubles)(words))
#define as_words(floats) ((Words)(floats))
#define where(test, yes, no) as_doubles(((Words)(test) & (Words)(yes)) | (~(Words)(test) & (Words)(no)))
#define or_negative(test, x) as_doubles((Words)(x) | ~(Words)(test))
#define in_lane(x, lane) ((x)[lane])
#define narrow(x) __builtin_convertvector(x, Floats)
typedef float Floats __attribute__((vector_size(4 * VECTOR_LANES), aligned(4), may_alias));
typedef float WideFloats __attribute__((vector_size(8 * VECTOR_LANES), aligned(4), may_alias));
typedef unsigned long long Words __attribute__((vector_size(8 * VECTOR_LANES), aligned(8), may_alias));
typedef double Doubles __attribute__((vector_size(8 * VECTOR_LANES), aligned(8), may_alias));

#if defined(__AVX2__) && defined(__GLIBC__)
#define EXP_IS_PREDICTABLE 1
#else
#define EXP_IS_PREDICTABLE 0
#endif
