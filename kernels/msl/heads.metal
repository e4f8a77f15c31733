// Moves heads between rows and attention's operands, and attends in the plainest way.

struct Split {
  uint heads, first_head, shared_by, first_row;
};

// Each of dst's heads gets the rows of x from first_row on. A head of x serves shared_by of them.
kernel void split_heads(THREAD, OUTPUT(dst), INPUT(x), constant Split &part) {
  const View VIEW(dst), VIEW(x);
  const Cell at = cell(x.rows, part.heads * dst.cols, group, index);
  if (!at.inside) return;
  const uint head = at.col / dst.cols, channel = at.col % dst.cols, source = (part.first_head + head) / part.shared_by;
  store(dst, head * (dst.rows / part.heads) + part.first_row + at.row, channel, load(x, at.row, source * dst.cols + channel));
}

kernel void join_heads(THREAD, OUTPUT(dst), INPUT(x)) {
  const View VIEW(dst), VIEW(x);
  const Cell at = cell(dst, group, index);
  if (at.inside) store(dst, at.row, at.col, load(x, at.col / x.cols * dst.rows + at.row, at.col % x.cols));
}

// The last resort, with a thread for each query (x) of each head (y).
kernel void attend_plainly(THREAD, OUTPUT(dst), INPUT(q), INPUT(k), INPUT(v), INPUT(exact), constant Sight &sight) {
  const View VIEW(dst), VIEW(q), VIEW(k), VIEW(v), VIEW(exact);
  const uint head = group.y, query = group.x * Threads + index, row = head * sight.queries + query;
  if (query >= sight.queries) return;

  float own[WidestHead], mixed[WidestHead], peak = NoPeak, total = 0.0f;
  for (uint j = 0; j < q.cols; j++) {
    own[j] = load(q, row, j) * sight.scale;
    mixed[j] = 0.0f;
  }
  for (uint key = 0; key < sight.keys; key++) {
    float score = mask_of(sight, exact, head, query, key);
    if (score == -INFINITY) continue;
    for (uint j = 0; j < q.cols; j++) score += own[j] * load(k, head * sight.keys + key, j);
    const float higher = fmax(peak, score), kept = exp2(peak - higher), share = exp2(score - higher);
    for (uint j = 0; j < q.cols; j++) mixed[j] = mixed[j] * kept + share * load(v, head * sight.keys + key, j);
    total = total * kept + share;
    peak = higher;
  }
  for (uint j = 0; j < q.cols; j++) store(dst, row, j, mixed[j] / total);
}
