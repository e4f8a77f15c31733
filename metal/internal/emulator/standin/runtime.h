// A strict stand-in for the Objective-C runtime. An object is a number that is never reused, so
// that every use of one can be checked.
#pragma once
#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#define EXPORT extern "C" __attribute__((visibility("default")))

using NSUInteger = uint64_t;
using NSInteger = int64_t;
using SEL = const char *;

// Ends the process, as Metal's validation layer would.
[[noreturn]] __attribute__((format(printf, 1, 2))) void fail(const char *format, ...);
#define REQUIRE(condition, ...) ((condition) ? void() : fail(__VA_ARGS__))

// Whether a test has asked for this misbehaviour.
bool injected(const std::string &fault);

struct Object : std::enable_shared_from_this<Object> {
  virtual ~Object() = default;
  std::string kind;
  bool is_class = false;
  uintptr_t id = 0;
  // What the program owns. Objects hold each other by shared_ptr, which gives the program no rights.
  int retains = 0;
};

Object &lookup(uintptr_t id);
uintptr_t own(std::shared_ptr<Object> object);
uintptr_t autorelease(uintptr_t id);

// An object as it crosses the boundary. Using it checks that it is alive and of its class.
template <class T> struct Id {
  uintptr_t value = 0;
  explicit operator bool() const { return value != 0; }
  T *operator->() const {
    Object &object = lookup(value);
    T *typed = dynamic_cast<T *>(&object);
    REQUIRE(typed, "wrong argument type: %s for %s", object.kind.c_str(), T::Class);
    return typed;
  }
  std::shared_ptr<T> hold() const { return std::static_pointer_cast<T>(operator->()->shared_from_this()); }
};

template <class T> std::shared_ptr<T> make() {
  auto object = std::make_shared<T>();
  object->kind = T::Class;
  return object;
}
template <class T> Id<T> owned(std::shared_ptr<T> object) { return {own(object)}; }
template <class T> Id<T> pooled(std::shared_ptr<T> object) { return {object ? autorelease(own(object)) : 0}; }

// The receiver of a class method.
struct Meta {
  uintptr_t value;
};

// Type encodings, as the compiler would record them.
template <class T> inline const char *encoding = std::is_pointer_v<T> ? "^v" : "{?=QQQ}";
template <class T> inline const char *encoding<Id<T>> = "@";
template <> inline const char *encoding<Meta> = "@";
template <> inline const char *encoding<void> = "v";
template <> inline const char *encoding<bool> = "B";
template <> inline const char *encoding<float> = "f";
template <> inline const char *encoding<uint32_t> = "I";
template <> inline const char *encoding<NSUInteger> = "Q";
template <> inline const char *encoding<NSInteger> = "q";
template <> inline const char *encoding<const char *> = "*";

void define(const std::string &owner, const std::string &selector, void *code, const std::string &types);

template <class Result, class Self, class... Args>
void define(const char *owner, const char *selector, Result (*code)(Self, SEL, Args...)) {
  define(owner, selector, reinterpret_cast<void *>(code), ((std::string(encoding<Result>) + "@:") + ... + encoding<Args>));
}

// Defines a method of T from a lambda. The selector starts with + or -.
template <class T, class Lambda> void method(const char *selector, Lambda code) { define(T::Class, selector, +code); }

// Runs the block that follows when the library is loaded.
#define METHODS(name) \
  static void define_##name(); \
  static const bool defined_##name = (define_##name(), true); \
  static void define_##name()
