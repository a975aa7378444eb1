/* Operations on vectors that Cython has no words for. */
#include <stdint.h>
#include "cytrain/trellis/simd.h"
typedef uint64_t Words __attribute__((vector_size(8 * VECTOR_LANES), aligned(8), may_alias));
#define as_doubles(words) ((Doubles)(words))
#define in_every_lane(x) ((Doubles){0} + (double)(x))
#define to_single(x) widen(__builtin_convertvector(x, Floats))
#define if_less(a, b, x, y) \
    as_doubles(((Words)((a) < (b)) & (Words)(x)) | (~(Words)((a) < (b)) & (Words)(y)))
