// The compiler calls this to round to bfloat, and older C runtimes do not have it. The result is
// the low half of a float's register: naming its real type would make the function call itself.
#pragma once

extern "C" __attribute__((used)) inline float __truncsfbf2(float value) {
  const unsigned bits = __builtin_bit_cast(unsigned, value);
  return __builtin_bit_cast(float, value != value ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}
