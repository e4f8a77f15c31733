#include "runtime.h"

#include <cstdarg>
#include <cstdio>
#include <set>
#include <unistd.h>
#include <unordered_map>

struct Method {
  void *code;
  std::string types;
};

static std::unordered_map<std::string, Method> methods;  // by owner, sign and selector
static std::map<std::string, uintptr_t> classes;
static std::unordered_map<uintptr_t, std::shared_ptr<Object>> living;
static const uintptr_t FirstId = 0x1d00000000;
static uintptr_t next_id = FirstId;
static thread_local std::vector<std::vector<uintptr_t>> pools;
static std::string fault;
static SEL last_selector = "nothing";

void fail(const char *format, ...) {
  va_list args;
  va_start(args, format);
  fputs("emulator: ", stderr);
  vfprintf(stderr, format, args);
  fprintf(stderr, " (at or after %s)\n", last_selector);
  _exit(70);
}

bool injected(const std::string &name) { return fault == name; }

Object &lookup(uintptr_t id) {
  REQUIRE(id >= FirstId && id < next_id, "wrong argument type: %#lx is no object", id);
  auto found = living.find(id);
  REQUIRE(found != living.end(), "use after release");
  return *found->second;
}

uintptr_t own(std::shared_ptr<Object> object) {
  if (!object->id) object->id = next_id++;
  object->retains++;
  living[object->id] = object;
  return object->id;
}

uintptr_t autorelease(uintptr_t id) {
  REQUIRE(!pools.empty(), "leak: this thread has no autorelease pool");
  pools.back().push_back(id);
  return id;
}

void define(const std::string &owner, const std::string &selector, void *code, const std::string &types) {
  methods[owner + selector] = {code, types};
  if (classes.count(owner)) return;
  auto meta = std::make_shared<Object>();
  meta->kind = owner;
  meta->is_class = true;
  classes[owner] = own(meta);
}

static Method *find_method(uintptr_t owner, bool of_class, SEL selector) {
  auto found = methods.find(lookup(owner).kind + (of_class ? '+' : '-') + selector);
  return found == methods.end() ? nullptr : &found->second;
}

static uintptr_t answer_nil() { return 0; }

extern "C" __attribute__((used)) void *code_for(uintptr_t receiver, SEL selector) {
  last_selector = selector;
  if (!receiver) return reinterpret_cast<void *>(answer_nil);
  Object &object = lookup(receiver);
  Method *found = find_method(receiver, object.is_class, selector);
  REQUIRE(found, "unknown selector for %s", object.kind.c_str());
  return found->code;
}

// Finds the method, then jumps to it with the caller's registers and stack as they were.
EXPORT __attribute__((naked)) void objc_msgSend() {
  asm("push %rdi; push %rsi; push %rdx; push %rcx; push %r8; push %r9; sub $8, %rsp; movq %xmm0, (%rsp);"
      "call code_for;"
      "movq (%rsp), %xmm0; add $8, %rsp; pop %r9; pop %r8; pop %rcx; pop %rdx; pop %rsi; pop %rdi;"
      "jmp *%rax");
}

EXPORT uintptr_t objc_getClass(const char *name) {
  REQUIRE(classes.count(name), "unknown class %s", name);
  return classes[name];
}

EXPORT SEL sel_registerName(const char *name) {
  static std::set<std::string> names;
  return names.insert(name).first->c_str();
}

EXPORT Method *class_getInstanceMethod(uintptr_t owner, SEL selector) { return find_method(owner, false, selector); }
EXPORT Method *class_getClassMethod(uintptr_t owner, SEL selector) { return find_method(owner, true, selector); }
EXPORT const char *method_getTypeEncoding(Method *method) { return method->types.c_str(); }

EXPORT uintptr_t objc_retain(uintptr_t id) {
  if (id) lookup(id).retains++;
  return id;
}

EXPORT void objc_release(uintptr_t id) {
  if (id && --lookup(id).retains == 0) living.erase(id);
}

EXPORT uintptr_t objc_autoreleasePoolPush() {
  pools.emplace_back();
  return pools.size();
}

EXPORT void objc_autoreleasePoolPop(uintptr_t pool) {
  REQUIRE(pool == pools.size(), "a pool was drained out of order, or on another thread");
  for (uintptr_t id : pools.back()) objc_release(id);
  pools.pop_back();
}

EXPORT void emulator_inject(const char *name) { fault = name; }

EXPORT const char *emulator_leaks() {
  static std::string kinds;
  kinds.clear();
  for (auto &[id, object] : living)
    if (!object->is_class) kinds += object->kind + " ";
  return kinds.c_str();
}
