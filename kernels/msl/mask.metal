// Attention's operands are q [heads·queries, dim], and k and v [heads·keys, dim].

constant constexpr uint Causal = 1, Sparse = 2;
constant constexpr uint Tile = 64, WidestHead = 256;

// Sparse attention's keys are the sequence's rows, and then the mean of each tile.
struct Sight {
  uint mask, queries, keys, first_query, first_head, rows;
  float scale;  // in powers of two
};

// exact has a row of bits for each tile of queries of each head.
inline bool is_exact(constant Sight &sight, View exact, uint head, uint query, uint tile) {
  const uint tiles = sight.keys - sight.rows, row = (sight.first_head + head) * tiles + (sight.first_query + query) / Tile;
  return ((words(exact, row)[tile / 32] >> (tile % 32)) & 1u) != 0;
}

// mask_of is the logarithm of how many times a query sees a key.
inline float mask_of(constant Sight &sight, View exact, uint head, uint query, uint key) {
  if (key >= sight.keys || (sight.mask == Causal && key > sight.first_query + query)) return -INFINITY;
  if (sight.mask != Sparse) return 0.0f;
  if (key < sight.rows) return is_exact(sight, exact, head, query, key / Tile) ? 0.0f : -INFINITY;
  const uint tile = key - sight.rows;
  return is_exact(sight, exact, head, query, tile) ? -INFINITY : log2(float(min(sight.rows - tile * Tile, uint(Tile))));
}

// A peak that no score is below, and which leaves exp2(−∞ − peak) at zero rather than NaN.
constant constexpr float NoPeak = -1e30f;
