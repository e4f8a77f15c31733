struct Norm {
  float eps;
  uint centred;
};

// RMSNorm, LayerNorm and AdaNorm, with a group for each row.
kernel void norm_rows(THREAD, OUTPUT(dst), INPUT(x), INPUT(weight), INPUT(offset), INPUT(scale), INPUT(shift), INPUT(pick),
                      constant Norm &norm) {
  threadgroup float shared[Simds];
  const View VIEW(dst), VIEW(x), VIEW(weight), VIEW(offset), VIEW(scale), VIEW(shift), VIEW(pick);
  const uint row = group.x, modulation = picked(pick, row);

  float mean = 0.0f, squares = 0.0f;
  if (norm.centred != 0) {
    for (uint col = index; col < x.cols; col += Threads) mean += load(x, row, col);
    mean = group_sum(mean, shared, simd_index, lane) / float(x.cols);
  }
  for (uint col = index; col < x.cols; col += Threads) {
    const float off = load(x, row, col) - mean;
    squares += off * off;
  }
  const float gain = rsqrt(group_sum(squares, shared, simd_index, lane) / float(x.cols) + norm.eps);

  for (uint col = index; col < x.cols; col += Threads) {
    const float normed = (load(x, row, col) - mean) * gain * load_or(1.0f, weight, 0, col) + load_or(0.0f, offset, 0, col);
    store(dst, row, col, normed * (1.0f + load_or(0.0f, scale, modulation, col)) + load_or(0.0f, shift, modulation, col));
  }
}

// A group for each run of columns (x) of each frame (y). means and gains are [frames, runs].
kernel void group_moments(THREAD, OUTPUT(means), OUTPUT(gains), INPUT(x), constant float &eps) {
  threadgroup float shared[Simds];
  const View VIEW(means), VIEW(gains), VIEW(x);
  const uint height = x.rows / means.rows, width = x.cols / means.cols, count = height * width;
  const uint top = group.y * height, left = group.x * width;

  float mean = 0.0f, squares = 0.0f;
  for (uint i = index; i < count; i += Threads) mean += load(x, top + i / width, left + i % width);
  mean = group_sum(mean, shared, simd_index, lane) / float(count);
  for (uint i = index; i < count; i += Threads) {
    const float off = load(x, top + i / width, left + i % width) - mean;
    squares += off * off;
  }
  squares = group_sum(squares, shared, simd_index, lane);
  if (index != 0) return;
  store(means, group.y, group.x, mean);
  store(gains, group.y, group.x, rsqrt(squares / float(count) + eps));
}

kernel void group_norm_silu(THREAD, OUTPUT(dst), INPUT(x), INPUT(means), INPUT(gains), INPUT(weight), INPUT(offset)) {
  const View VIEW(dst), VIEW(x), VIEW(means), VIEW(gains), VIEW(weight), VIEW(offset);
  const Cell at = cell(dst, group, index);
  if (!at.inside) return;
  const uint frame = at.row / (x.rows / means.rows), run = at.col / (x.cols / means.cols);
  const float normed = (load(x, at.row, at.col) - load(means, frame, run)) * load(gains, frame, run);
  store(dst, at.row, at.col, swish(normed * load(weight, 0, at.col) + load_or(0.0f, offset, 0, at.col)));
}
