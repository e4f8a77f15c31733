#pragma once
#include "view.cuh"

enum Activation { Identity, ReLU, SiLU, GELU, GELUTanh };

inline float sigmoid(float x) { return __fdividef(1, 1 + __expf(-x)); }

template <Activation A> Chunk activate(Chunk c) {
  return chunk_of([&](int i) {
    const float x = c[i];
    switch (A) {
      case ReLU: return x < 0 ? 0 : x;
      case SiLU: return x * sigmoid(x);
      case GELU: return 0.5f * x * (1 + erff(x * 0.70710678f));
      case GELUTanh: return x * sigmoid(1.59576912f * (x + 0.044715f * x * x * x));  // 1 + tanh(u) = 2·sigmoid(2u)
      default: return x;
    }
  });
}
