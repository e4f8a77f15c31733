// A Product is raw sums with what they still lack. Only 8-bit products have scales.
struct Product {
  View raw, row_scales, col_scales, offsets;
};

#define PRODUCT INPUT(raw), INPUT(row_scales), INPUT(col_scales), INPUT(offsets)
#define OPEN_PRODUCT(name) \
  const View VIEW(raw), VIEW(row_scales), VIEW(col_scales), VIEW(offsets); \
  const Product name = {raw, row_scales, col_scales, offsets}

inline float value_of(Product y, uint row, uint col) {
  const float scale = given(y.row_scales) ? load(y.row_scales, row, 0) * load(y.col_scales, 0, col) : 1.0f;
  return load(y.raw, row, col) * scale + load_or(0.0f, y.offsets, 0, col);
}

kernel void finish_plain(THREAD, OUTPUT(dst), PRODUCT, constant uint &activation) {
  OPEN_PRODUCT(y);
  const View VIEW(dst);
  const Cell at = cell(dst, group, index);
  if (at.inside) store(dst, at.row, at.col, activate(activation, value_of(y, at.row, at.col)));
}

kernel void finish_gated(THREAD, OUTPUT(dst), PRODUCT, constant uint &activation) {
  OPEN_PRODUCT(y);
  const View VIEW(dst);
  const Cell at = cell(dst, group, index);
  if (at.inside) store(dst, at.row, at.col, activate(activation, value_of(y, at.row, at.col)) * value_of(y, at.row, dst.cols + at.col));
}

kernel void finish_added(THREAD, OUTPUT(dst), PRODUCT, INPUT(gate), INPUT(pick), constant uint &activation) {
  OPEN_PRODUCT(y);
  const View VIEW(dst), VIEW(gate), VIEW(pick);
  const Cell at = cell(dst, group, index);
  if (!at.inside) return;
  const float added = load_or(1.0f, gate, picked(pick, at.row), at.col) * value_of(y, at.row, at.col);
  store(dst, at.row, at.col, activate(activation, load(dst, at.row, at.col) + added));
}

struct NormRope {
  uint queries, keys, dim, first_row;
  float eps;
};

// A SIMD group for each head (x) of each row (y).
kernel void finish_rope(THREAD, OUTPUT(dst), PRODUCT, INPUT(q_norm), INPUT(k_norm), INPUT(rope), constant NormRope &heads) {
  OPEN_PRODUCT(y);
  const View VIEW(dst), VIEW(q_norm), VIEW(k_norm), VIEW(rope);
  const uint row = group.y, head = group.x * Simds + simd_index, first = head * heads.dim;
  if (first >= dst.cols) return;
  const bool turned = head < heads.queries + heads.keys;

  View weight = head < heads.queries ? q_norm : k_norm;
  float gain = 1.0f;
  if (turned && heads.eps > 0.0f) {
    float squares = 0.0f;
    for (uint j = lane; j < heads.dim; j += Lanes) squares += value_of(y, row, first + j) * value_of(y, row, first + j);
    gain = rsqrt(simd_sum(squares) / float(heads.dim) + heads.eps);
  } else {
    weight.rows = 0;
  }

  const uint angles = turned ? rope.cols / 2 : 0u;
  for (uint j = lane; j < heads.dim; j += Lanes) {
    float value = value_of(y, row, first + j) * load_or(1.0f, weight, 0, j);
    if (j < 2 * angles) {
      const uint place = (heads.first_row + row) % rope.rows, angle = j % angles, other = j < angles ? j + angles : angle;
      const float across = value_of(y, row, first + other) * load_or(1.0f, weight, 0, other) * load(rope, place, angles + angle);
      value = value * load(rope, place, angle) + (j < angles ? -across : across);
    }
    store(dst, row, first + j, value * gain);
  }
}
