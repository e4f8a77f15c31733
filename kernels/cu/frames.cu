// Depthwise convolutions, gates, and means of frames.
#include "activation.cuh"

// A Box is a size along time, height and width.
template <int T, int H, int W> struct Box {
  static constexpr int time = T, height = H, width = W, cells = T * H * W;

  static constexpr int cell(int t, int y, int x) { return (t * H + y) * W + x; }
  static constexpr bool holds(int t, int y, int x) { return t >= 0 && t < T && y >= 0 && y < H && x >= 0 && x < W; }

  template <class Visit> static __forceinline__ void each(Visit visit) {
    UNROLL for (int t = 0; t < T; t++)
      UNROLL for (int y = 0; y < H; y++)
        UNROLL for (int x = 0; x < W; x++) visit(t, y, x);
  }
};

template <class X> constexpr bool has_pairs = X::aligned && sizeof(typename X::Element) == 2;

template <class X> float2 load_two(X x, int row, int col, bool real) {
  using T = typename X::Element;
  if constexpr (has_pairs<X>) {
    const u32 both = real ? *(u32*)x.address(row, col) : 0;
    return {widen(T{u16(both)}), widen(T{u16(both >> 16)})};
  } else {
    return {real ? x.at(row, col) : 0, real && col + 1 < x.cols ? x.at(row, col + 1) : 0};
  }
}

template <class Out> void store_two(Out out, int row, int col, float2 two) {
  if constexpr (has_pairs<Out>) {
    *(u32*)out.address(row, col) = pair<typename Out::Element>(two.x, two.y);
  } else {
    out.set(row, col, two.x);
    if (col + 1 < out.cols) out.set(row, col + 1, two.y);
  }
}

// A thread keeps the weights of two channels, and sums a patch of cells at a time in its registers.
template <class Kernel, class Patch, class Out, class X, class W>
__global__ __launch_bounds__(128, 2) void depthwise(Out out, X in, W w, int time, int height, int width) {
  using Reach = Box<Patch::time + Kernel::time - 1, Patch::height + Kernel::height - 1, Patch::width + Kernel::width - 1>;
  const int col = 2 * (blockIdx.y * blockDim.x + threadIdx.x);
  if (col >= in.cols) return;
  float2 taps[Kernel::cells];
  UNROLL for (int i = 0; i < Kernel::cells; i++) taps[i] = {w.at(0, col * Kernel::cells + i), w.at(0, min(col + 1, in.cols - 1) * Kernel::cells + i)};

  const auto inside = [&](u32 t, u32 y, u32 x) { return (t < time) & (y < height) & (x < width); };
  const auto row_of = [&](int t, int y, int x) { return (t * height + y) * width + x; };
  const int across = ceil_div(width, Patch::width), down = ceil_div(height, Patch::height);
  for (int patch = blockIdx.x; patch < ceil_div(time, Patch::time) * down * across; patch += gridDim.x) {
    const int t0 = patch / across / down * Patch::time, y0 = patch / across % down * Patch::height, x0 = patch % across * Patch::width;
    float2 sums[Patch::cells] = {};
    Reach::each([&](int t, int y, int x) {
      const int at_t = t0 + t - Kernel::time / 2, at_y = y0 + y - Kernel::height / 2, left = x0 - Kernel::width / 2;
      const float2 value = load_two(in.shifted(row_of(at_t, at_y, left), 0), x, col, inside(at_t, at_y, left + x));
      Kernel::each([&](int dt, int dy, int dx) {
        if (!Patch::holds(t - dt, y - dy, x - dx)) return;
        float2 &sum = sums[Patch::cell(t - dt, y - dy, x - dx)], tap = taps[Kernel::cell(dt, dy, dx)];
        sum = {fmaf(value.x, tap.x, sum.x), fmaf(value.y, tap.y, sum.y)};
      });
    });
    Patch::each([&](int t, int y, int x) {
      if (inside(t0 + t, y0 + y, x0 + x)) store_two(out.shifted(row_of(t0 + t, y0 + y, x0), 0), x, col, sums[Patch::cell(t, y, x)]);
    });
  }
}

// gate has a logit for each Run of columns.
template <int Run, class X, class Logits>
__global__ void gate(X x, Logits logits) {
  fill(x, [&](int row, int col) {
    Chunk logit;
    if constexpr (Run == 1) logit = logits.load(row, col);
    else logit = chunk_of([&](int i) { return logits.at(row, min((Run % 8 ? col + i : col) / Run, logits.cols - 1)); });
    return x.load(row, col) * chunk_of([&](int i) { return sigmoid(logit[i]); });
  });
}

// mean has a thread for each chunk of the result.
template <class Out, class X>
__global__ void mean(Out out, X x) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x, across = ceil_div(x.cols, 8), run = x.rows / out.rows;
  const int row = index / across, col = index % across * 8;
  if (row >= out.rows) return;
  Chunk total = {};
#pragma unroll 8
  for (int i = 0; i < run; i++) total = total + x.load(row * run + i, col);
  out.store(row, col, total * (1.0f / run));
}
