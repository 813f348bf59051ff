// The steps of a sort, which sort.cl describes.

#include "TaskManager/algorithms/arguments.hpp"
#include "TaskManager/algorithms/radix.hpp"
#include "TaskManager/algorithms/scan.hpp"
#include "sort_cl.hpp"

#include <utility>

namespace ceria::algorithms {
namespace {

template <class Number>
std::size_t staged_bytes(const Words& values) {
  return values.is_one_wide_word() ? 8 : sizeof(Number);
}

template <class Number>
Step sort_step(const char* entry, const Words& values) {
  const bool is_wide = sizeof(Number) == 8;
  Step step{sort_cl, entry, is_wide ? "ulong" : "uint", values.defines()};
  step.defines.emplace_back("KEY", step.types);
  step.defines.emplace_back("SUM", "uint");
  step.defines.emplace_back("STAGED", staged_bytes<Number>(values) == 8 ? "ulong" : "uint");
  step.defines.emplace_back("RUN", tuning::sort_run(staged_bytes<Number>(values)));
  if (std::is_floating_point_v<Number>) {
    step.types = is_wide ? "double" : "float";
    step.defines.emplace_back("INFINITY_BITS", Radix<Number>::infinity_bits);
  } else if (std::is_signed_v<Number>) {
    step.types = is_wide ? "long" : "int";
    step.defines.emplace_back("IS_SIGNED");
  }
  step.types += ", " + values.text();
  return step;
}

/// `values` is empty where there are none. An even number of passes ends in the caller's buffers.
template <class Number>
Task sort_as(const Submitter& steps, const Buffer<std::byte>& key_bytes, Buffer<std::byte> values) {
  using OnCpu = Radix<Number>;
  using Key = typename OnCpu::Key;
  static_assert(OnCpu::digits == tuning::group);
  Buffer<Key> keys = key_bytes.as<Key>();
  const std::size_t size = keys.size();
  const Words words(values.size() / size, {values});
  const std::size_t length = tuning::group * tuning::sort_run(staged_bytes<Number>(words));
  const std::size_t tiles = divide_up(size, length);

  const Step count = sort_step<Number>("count_digits", words);
  const Step move = sort_step<Number>("move_by_digit", words);
  const Counts counts(steps, OnCpu::digits * tiles);
  const Buffer<std::uint32_t>& table = counts.numbers();
  Buffer<Key> other_keys = steps.scratch<Key>(size);
  Buffer<std::byte> other_values =
      values.empty() ? values : steps.scratch<std::byte>(values.size());
  Task last;
  for (std::uint32_t shift = 0; shift < 8 * sizeof(Key); shift += OnCpu::digit_bits) {
    steps.run(count, OnCpu::count_digits, tiles, in(keys), discard(table), size, length, shift);
    counts.scan();
    last = values.empty()
               ? steps.run(move, OnCpu::move_keys, tiles, in(keys), discard(other_keys), in(table),
                           size, length, shift)
               : steps.run(move, OnCpu::move_pairs, tiles, in(keys), discard(other_keys),
                           in(values), discard(other_values), in(table), size, length, shift);
    std::swap(keys, other_keys);
    std::swap(values, other_values);
  }
  return last;
}

Task sort_numbers(const Submitter& steps, const Output& keys, const Buffer<std::byte>& values) {
  if (keys.bytes.empty()) {
    return {};
  }
  switch (keys.type->scalar) {
    case detail::Scalar::i32:
      return sort_as<std::int32_t>(steps, keys.bytes, values);
    case detail::Scalar::u32:
      return sort_as<std::uint32_t>(steps, keys.bytes, values);
    case detail::Scalar::i64:
      return sort_as<std::int64_t>(steps, keys.bytes, values);
    case detail::Scalar::u64:
      return sort_as<std::uint64_t>(steps, keys.bytes, values);
    case detail::Scalar::f32:
      return sort_as<float>(steps, keys.bytes, values);
    default:
      return sort_as<double>(steps, keys.bytes, values);
  }
}

}  // namespace

Task submit_sort(TaskManager& manager, const Output& keys, Target target) {
  return detail::public_call([&] {
    const Require require("sort");
    const Named sorted("keys", keys);
    require.usable(sorted);
    require.numbers(sorted);
    return sort_numbers({manager, target}, keys, {});
  });
}

Task submit_sort_by_key(TaskManager& manager, const Output& keys, const Output& values,
                        Target target) {
  return detail::public_call([&] {
    const Require require("sort_by_key");
    const Named sorted("keys", keys);
    const Named carried("values", values);
    require.usable(sorted);
    require.usable(carried);
    require.numbers(sorted);
    require.same_size(sorted, carried);
    require.apart(sorted, carried);
    return sort_numbers({manager, target}, keys, values.bytes);
  });
}

}  // namespace ceria::algorithms
