cdef extern from "cytrain/simd.h" nogil:
    # Vectors, declared as scalars so that Cython lets arithmetic on them through.
    ctypedef float Floats  # VECTOR_LANES of them
    ctypedef float WideFloats  # Twice as many
    ctypedef double Doubles
    ctypedef unsigned long long Words
    Doubles as_doubles(Words)
    Words as_words(WideFloats)
    Doubles widen(Floats)
    Doubles fused(Doubles a, Doubles b, Doubles c)  # a * b + c; the wider builds round it once.
    Words look_up(const unsigned long long* table, const unsigned char* words)  # By each low byte.
    Doubles repeated(double)
    Doubles where(bint comparison, Doubles yes, Doubles no)
    Doubles larger(Doubles, Doubles)
    Doubles or_negative(bint comparison, Doubles)  # Where it fails, the sign bit is set.
    double in_lane(Doubles, int)
    Floats narrow(Doubles)
    unsigned int sign_bits(Doubles)
    int lowest_bit "__builtin_ctzll"(unsigned long long)
    enum:
        VECTOR_LANES
        EXP_IS_PREDICTABLE
