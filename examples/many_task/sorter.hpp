#pragma once

#include "examples/many_task/device_sort.hpp"
#include "examples/many_task/key_order.hpp"
#include "examples/many_task/tuning.hpp"
#include "examples/many_task/where.hpp"

#include <ceria/ceria.hpp>

#include <cstddef>
#include <map>
#include <optional>
#include <type_traits>
#include <vector>

namespace many_task {

/// How many times their own size a first sort of `bytes` of keys takes of the host's memory.
/// It compiles nothing, so ask before making a sorter.
unsigned host_copies(const ceria::TaskManager& manager, Where where, double bytes);

/// Sorts keys of one width, given as their bits. `Sorter` is the typed way in.
template <class Word>
class WordSorter {
 public:
  using Words = ceria::Buffer<Word>;

  WordSorter(ceria::TaskManager& manager, Where where, const Tuning& tuning);
  Where sort(const Words& keys, Kind kind);

 private:
  Chooser& chooser_for(std::size_t count);
  void submit(const Words& keys, Kind kind, Where where);
  void sort_buckets(const Words& keys, Kind kind, Where where);

  ceria::TaskManager& manager_;
  Where where_;
  Tuning tuning_;
  std::vector<ceria::DeviceInfo> devices_;  // the best first
  std::optional<DeviceSort<Word>> device_sort_;
  std::map<std::size_t, Chooser> choosers_;  // by the number of bits in the count
  Words scratch_;                            // kept, as fresh pages cost more than filling them
};

/// Sorts 32-bit or 64-bit numbers in ascending order: -0 before +0, and NaNs last.
/// One thread at a time may use a sorter, from outside the manager's tasks.
///
///     ceria::TaskManager manager;
///     many_task::Sorter<float> sorter(manager);
///     sorter.sort(manager.wrap(values));
template <class Key>
requires(std::is_arithmetic_v<Key> && sizeof(Key) == sizeof(WordOf<Key>)) class Sorter {
 public:
  /// Compiles the kernels, unless only the CPU is to sort. Throws if `where` needs a device and
  /// the manager has none.
  explicit Sorter(ceria::TaskManager& manager, Where where = Where::any, const Tuning& tuning = {})
      : words_(manager, where, tuning) {}

  /// Returns when the keys are sorted and released, and says where they were sorted.
  Where sort(const ceria::Buffer<Key>& keys) {
    return words_.sort(keys.template as<WordOf<Key>>(), kind_of<Key>);
  }

 private:
  WordSorter<WordOf<Key>> words_;
};

}  // namespace many_task
