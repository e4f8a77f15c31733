// The few Foundation classes that Metal's methods take and give.
#include "runtime.h"

struct Any : Object {
  static constexpr auto Class = "NSObject";
};

struct String : Object {
  static constexpr auto Class = "NSString";
  std::string text;
};

struct Number : Object {
  static constexpr auto Class = "NSNumber";
  NSInteger value;
};

struct Array : Object {
  static constexpr auto Class = "NSArray";
  std::vector<std::shared_ptr<Object>> items;
};

struct Dictionary : Object {
  static constexpr auto Class = "NSDictionary";
  std::map<std::shared_ptr<Object>, std::shared_ptr<Object>> entries;
};

struct Error : Object {
  static constexpr auto Class = "NSError";
  std::string description;
};

struct ProcessInfo : Object {
  static constexpr auto Class = "NSProcessInfo";
};

struct NSOperatingSystemVersion {
  NSInteger major, minor, patch;
};

static Id<String> string_of(const std::string &text) {
  auto string = make<String>();
  string->text = text;
  return pooled(string);
}

static Id<Error> error_of(const std::string &description) {
  auto error = make<Error>();
  error->description = description;
  return pooled(error);
}

template <class T> std::shared_ptr<T> element(const std::shared_ptr<Object> &object) {
  auto typed = std::dynamic_pointer_cast<T>(object);
  REQUIRE(typed, "wrong argument type: a collection holds %s for %s", object->kind.c_str(), T::Class);
  return typed;
}

static NSInteger system_major() { return injected("macOS 14") ? 14 : injected("macOS 15") ? 15 : 26; }

METHODS(foundation) {
  method<String>("+stringWithUTF8String:", [](Meta, SEL, const char *text) { return string_of(text); });
  method<String>("-UTF8String", [](Id<String> self, SEL) { return self->text.c_str(); });
  method<Number>("+numberWithInteger:", [](Meta, SEL, NSInteger value) {
    auto number = make<Number>();
    number->value = value;
    return pooled(number);
  });
  method<Array>("+arrayWithObjects:count:", [](Meta, SEL, const uintptr_t *objects, NSUInteger count) {
    auto array = make<Array>();
    for (NSUInteger i = 0; i < count; i++) array->items.push_back(lookup(objects[i]).shared_from_this());
    return pooled(array);
  });
  method<Array>("-firstObject", [](Id<Array> self, SEL) { return pooled(self->items.empty() ? nullptr : self->items[0]); });
  method<Dictionary>("+dictionaryWithObjects:forKeys:count:", [](Meta, SEL, const uintptr_t *objects, const uintptr_t *keys, NSUInteger count) {
    auto dictionary = make<Dictionary>();
    for (NSUInteger i = 0; i < count; i++) dictionary->entries[lookup(keys[i]).shared_from_this()] = lookup(objects[i]).shared_from_this();
    return pooled(dictionary);
  });
  method<Error>("-localizedDescription", [](Id<Error> self, SEL) { return string_of(self->description); });
  method<ProcessInfo>("+processInfo", [](Meta, SEL) { return pooled(make<ProcessInfo>()); });
  method<ProcessInfo>("-operatingSystemVersionString", [](Id<ProcessInfo>, SEL) {
    return string_of("Version " + std::to_string(system_major()) + ".0 (emulated)");
  });
  method<ProcessInfo>("-isOperatingSystemAtLeastVersion:", [](Id<ProcessInfo>, SEL, NSOperatingSystemVersion least) {
    return system_major() > least.major || (system_major() == least.major && least.minor == 0 && least.patch == 0);
  });
}
