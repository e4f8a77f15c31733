// The sound networks' activations.
#include "view.cuh"

inline float bend(float x, float frequency, float gain) {
  const float sine = sinf(frequency * x);
  return x + gain * sine * sine;
}

template <class Out, class X>
__global__ void snake(Out out, X x, const float* frequency, const float* gain) {
  const i64 index = i64(blockIdx.x) * blockDim.x + threadIdx.x;
  const int row = index / x.cols, col = index % x.cols;
  if (row < x.rows) out.set(row, col, bend(x.at(row, col), frequency[col], gain[col]));
}

// smooth_snake works out afresh the twelve samples at twice the rate that each result needs.
template <class Out, class X>
__global__ void smooth_snake(Out out, X x, const float* frequency, const float* gain, const float* up, const float* down) {
  const i64 index = i64(blockIdx.x) * blockDim.x + threadIdx.x;
  const int row = index / x.cols, col = index % x.cols;
  if (row >= x.rows) return;
  float total = 0;
  for (int k = 0; k < 12; k++) {
    const int reach = min(max(2 * row + k - 5, 0), 2 * x.rows - 1) + 5;
    float doubled = 0;
    UNROLL for (int back = 0; back < 6; back++)
      doubled += x.at(min(max(reach / 2 - back, 0), x.rows - 1), col) * up[reach % 2 + 2 * back];
    total += down[k] * bend(2 * doubled, frequency[col], gain[col]);
  }
  out.set(row, col, total);
}
