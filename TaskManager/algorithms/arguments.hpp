#pragma once

#include <ceria/algorithms.hpp>

#include <cstddef>
#include <cstdint>
#include <string>

namespace ceria::algorithms {

/// What the checks need to know of a buffer that the caller gave.
struct Named {
  template <class Byte>
  Named(const char* parameter, const Elements<Byte>& elements)
      : name(parameter),
        type(*elements.type),
        size(elements.size()),
        has_memory(detail::BufferAccess::storage(elements.bytes) != nullptr),
        begin(reinterpret_cast<std::uintptr_t>(detail::BufferAccess::data(elements.bytes))),
        end(begin + elements.bytes.size()) {}

  std::string name;
  detail::Type type;
  std::size_t size;
  bool has_memory;
  std::uintptr_t begin;
  std::uintptr_t end;
};

/// The checks of one algorithm's arguments. Each throws an `Error` that starts with its name.
class Require {
 public:
  explicit Require(const char* algorithm) : algorithm_(algorithm) {}

  /// It has memory, and is within the limit.
  void usable(const Named& buffer) const;
  void numbers(const Named& buffer) const;
  void counts(const Named& buffer) const;
  void one_element(const Named& buffer) const;
  void same_type(const Named& first, const Named& second) const;
  void same_size(const Named& first, const Named& second) const;
  void apart(const Named& first, const Named& second) const;
  void identical_or_apart(const Named& first, const Named& second) const;

 private:
  void that(bool holds, const Named& buffer, const char* otherwise) const;
  [[noreturn]] void refuse(const std::string& why) const;

  const char* algorithm_;
};

}  // namespace ceria::algorithms
