// The walk of one window, whose queries all see the same keys. walk.cuh includes it.
#pragma once

// Here sight.rows counts the queries, and the routes have a bit for each key that they see.
template <> struct Walk<Window> {
  int rows, tiles, count;  // rows of keys, tiles of queries
  Routes routes;

  Walk(Sight sight, int, int) : rows(sight.keys), tiles(ceil_div(sight.rows, Tile)), count(sight.routes.slots[0]), routes(sight.routes) {}

  int slot(int visit) const { return routes.slots[1 + visit]; }
  bool plain(int slot) const { return routes.summarised[slot] == ~0ull; }
  Mask mask(int slot, int) const { return {routes.summarised[slot], 0, -1, 0}; }
};
