#include "TaskManager/algorithms/arguments.hpp"

#include <ceria/error.hpp>

#include <algorithm>

namespace ceria::algorithms {
namespace {

bool overlap(const Named& first, const Named& second) {
  return std::max(first.begin, second.begin) < std::min(first.end, second.end);
}

std::string size_of(const Named& buffer) {
  return buffer.name + " has " + std::to_string(buffer.size) +
         (buffer.size == 1 ? " element" : " elements");
}

}  // namespace

void Require::refuse(const std::string& why) const {
  throw Error(ErrorCode::invalid_argument, algorithm_ + (": " + why));
}

void Require::that(bool holds, const Named& buffer, const char* otherwise) const {
  if (!holds) {
    refuse(buffer.name + otherwise);
  }
}

void Require::usable(const Named& buffer) const {
  that(buffer.has_memory, buffer, " is a Buffer that was never given memory");
  if (buffer.size > most_algorithm_elements) {
    throw Error(ErrorCode::limit_exceeded,
                algorithm_ + (": " + size_of(buffer)) + ", past the limit of " +
                    std::to_string(most_algorithm_elements) + "; work on slices");
  }
}

void Require::numbers(const Named& buffer) const {
  that(buffer.type.scalar != detail::Scalar::none && buffer.type.size >= 4, buffer,
       " must hold numbers of 32 or 64 bits");
}

void Require::counts(const Named& buffer) const {
  that(buffer.type.scalar == detail::Scalar::u32 || buffer.type.scalar == detail::Scalar::i32,
       buffer, " must hold integers of 32 bits");
}

void Require::one_element(const Named& buffer) const {
  if (buffer.size != 1) {
    refuse(size_of(buffer) + ", but must have 1");
  }
}

void Require::same_type(const Named& first, const Named& second) const {
  if (first.type.scalar != second.type.scalar || first.type.size != second.type.size) {
    refuse(first.name + " and " + second.name + " have different types of element");
  }
}

void Require::same_size(const Named& first, const Named& second) const {
  if (first.size != second.size) {
    refuse(size_of(first) + ", but " + size_of(second) + "; slice the longer one");
  }
}

void Require::apart(const Named& first, const Named& second) const {
  if (overlap(first, second)) {
    refuse(first.name + " and " + second.name + " overlap; give each memory of its own");
  }
}

void Require::identical_or_apart(const Named& first, const Named& second) const {
  if (overlap(first, second) && first.begin != second.begin) {
    refuse(first.name + " and " + second.name + " overlap; they must be identical, or apart");
  }
}

}  // namespace ceria::algorithms
