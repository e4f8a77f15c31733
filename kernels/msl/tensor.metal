// y = x·wᵀ through Metal 4's tensor operations, on dense operands. A group computes 64 columns (x)
// of 128 rows (y); the operation itself minds the last rows.
using namespace mpp::tensor_ops;

typedef dextents<int32_t, 2> ColsByRows;

template <typename Operand, typename Sum>
inline void multiply_tensors(View y, View x, View w, uint depth, uint3 group) {
  auto inputs = tensor<device Operand, ColsByRows, tensor_inline>((device Operand *)x.bytes, ColsByRows(int(depth), int(y.rows)));
  auto weights = tensor<device Operand, ColsByRows, tensor_inline>((device Operand *)w.bytes, ColsByRows(int(depth), int(y.cols)));
  auto sums = tensor<device Sum, ColsByRows, tensor_inline>((device Sum *)y.bytes, ColsByRows(int(y.cols), int(y.rows)));

  const int top = int(group.y) * 128, left = int(group.x) * 64;
  auto some_inputs = inputs.slice(0, top);
  auto some_weights = weights.slice(0, left);
  auto some_sums = sums.slice(left, top);
  constexpr auto shape = matmul2d_descriptor(128, 64, static_cast<int>(dynamic_extent), false, true, false);
  matmul2d<shape, execution_simdgroups<4>> product;
  product.run(some_inputs, some_weights, some_sums);
}

kernel void multiply_bfloat(THREAD, OUTPUT(y), INPUT(x), INPUT(w)) {
  const View VIEW(y), VIEW(x), VIEW(w);
  multiply_tensors<bfloat, bfloat>(y, x, w, x.cols, group);
}

// The views of x and w count words of four codes.
kernel void multiply_int8(THREAD, OUTPUT(y), INPUT(x), INPUT(w)) {
  const View VIEW(y), VIEW(x), VIEW(w);
  multiply_tensors<int8_t, int32_t>(y, x, w, 4 * x.cols, group);
}
