// The walk of windows, each of whose queries all see the same keys. walk.cuh includes it.
#pragma once

// Each window starts a tile of queries afresh, so a tile's number does not tell its rows. Its Leg does.
struct Leg {
  const u16* slots;  // those that need a mask come last
  const u64* live;   // for each slot, a bit for each key that is seen
  int count, first_query, queries, keys;
};

template <> struct Walk<Window> {
  Leg leg;
  int rows, tiles, count;  // rows of keys, tiles of queries

  Walk(Sight sight, int, int query_tile) : leg(sight.legs[query_tile]), rows(leg.keys), tiles(ceil_div(sight.rows, Tile)), count(leg.count) {}

  int slot(int visit) const { return leg.slots[visit]; }
  bool plain(int slot) const { return leg.live[slot] == ~0ull; }
  Mask mask(int slot, int) const { return {leg.live[slot], 0, -1, 0}; }

  template <class Out> Out result(Out out, int, int first_col) const { return {out.address(leg.first_query, first_col), out.stride, leg.queries, out.cols}; }
};
