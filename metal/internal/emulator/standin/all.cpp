// The stand-in is one translation unit. Each part builds on those before it.
#include "runtime.cpp"
#include "foundation.cpp"
#include "device.cpp"
#include "commands.cpp"
#include "operations.cpp"
#include "graph.cpp"
