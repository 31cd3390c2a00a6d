// LLVM calls these where the processor cannot round to even, and older C libraries lack them.
// Adding 2^(mantissa bits) pushes the fraction out of the number, which the processor rounds to even.

double roundeven(double value) {
    double size = __builtin_fabs(value);
    return size < 0x1p52 ? __builtin_copysign(size + 0x1p52 - 0x1p52, value) : value;
}

float roundevenf(float value) {
    float size = __builtin_fabsf(value);
    return size < 0x1p23f ? __builtin_copysignf(size + 0x1p23f - 0x1p23f, value) : value;
}
