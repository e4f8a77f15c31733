// Calls a kernel with its arguments, checking their number, kinds and sizes. Every kernel starts with
// the parameters of the THREAD macro; the rest take buffer indices in order.
#pragma once

namespace emulator {

template <class T> struct Parameter;

template <class T> struct Parameter<T *> {
  static bool accepts(const Argument &given) { return given.is_buffer; }
  static T *from(const Argument &given) { return (T *)(unsigned long)given.bytes; }
};

template <class T> struct Parameter<T &> {
  static bool accepts(const Argument &given) { return !given.is_buffer && given.length == sizeof(T); }
  static T &from(const Argument &given) { return *(T *)(unsigned long)given.bytes; }
};

template <class, unsigned... Index> struct Indices {};

template <class Kernel, Kernel code> struct Entry;

template <class... Params, void (*code)(uint3, uint, uint, uint, Params...)> struct Entry<void (*)(uint3, uint, uint, uint, Params...), code> {
  template <unsigned... Index> static void run(const char *name, Indices<unsigned, Index...>) {
    if (launch->count != sizeof...(Params)) launch->fail("%s takes %zu arguments, not %u", name, sizeof...(Params), launch->count);
    const bool accepted[] = {Parameter<Params>::accepts(launch->arguments[Index])...};
    for (unsigned i = 0; i < launch->count; i++)
      if (!accepted[i]) launch->fail("wrong argument type: argument %u of %s", i, name);
    body = [] {
      const unsigned index = self->index;
      code(uint3{position[0], position[1], position[2]}, index, index / Lanes, index % Lanes, Parameter<Params>::from(launch->arguments[Index])...);
    };
    run_grid();
  }
  static void run(const char *name, const Launch &given) {
    launch = &given;
    run(name, __make_integer_seq<Indices, unsigned, sizeof...(Params)>());
  }
};

}  // namespace emulator

#define ENTRY(name) \
  extern "C" __attribute__((visibility("default"))) void launch_##name(const emulator::Launch &launch) { \
    emulator::Entry<decltype(&name), &name>::run(#name, launch); \
  }
