#pragma once

#include "tests/support/fake_device.hpp"

#include <algorithm>

namespace ceria::detail {

struct Affine {
  std::int32_t offset;
  float scale;
  std::int64_t unused;
};

/// A fake device with the kernels of this folder's files.
inline std::unique_ptr<Device> conforming_fake(Api api) {
  using fake::buffer;
  using fake::value;
  using Word = std::uint32_t;
  using Long = std::uint64_t;
  const fake::Device device({.api = api});
  device.add_kernel("add", {buffer<Word>(), value<Word>()}, [](const fake::Call& call) {
    const Word amount = call.value<Word>(1);
    for (Word& word : call.buffer<Word>(0).first(call.range[0])) {
      word += amount;
    }
  });
  device.add_kernel("affine", {buffer<const int>(), buffer<float>(), value<Affine>()},
                    [](const fake::Call& call) {
                      const auto map = call.value<Affine>(2);
                      for (std::size_t i = 0; i < call.range[0]; ++i) {
                        call.buffer<float>(1)[i] =
                            static_cast<float>(call.buffer<int>(0)[i] + map.offset) * map.scale;
                      }
                    });
  device.add_kernel("number", {buffer<Word>(), value<Word>(), value<Word>(), value<Word>()},
                    [](const fake::Call& call) {
                      Word number = 0;
                      for (Word& cell : call.buffer<Word>(0).first(call.range.count())) {
                        cell += ++number;
                      }
                    });
  device.add_kernel("note_last", {buffer<Long>(), value<Long>(), value<Long>()},
                    [](const fake::Call& call) {
                      for (Long i = call.value<Long>(1); i < call.range[0]; ++i) {
                        call.buffer<Long>(0)[i - call.value<Long>(1)] = i;
                      }
                    });
  const std::string groups = api == Api::cuda ? "groups.cu" : "groups.cl";
  device.add_kernel(
      "reverse_groups", {buffer<Word>(), fake::local<Word>()},
      [](const fake::Call& call) {
        for (std::size_t first = 0; first < call.range[0]; first += (*call.group)[0]) {
          const std::span group = call.buffer<Word>(0).subspan(first, (*call.group)[0]);
          std::reverse(group.begin(), group.end());
        }
      },
      groups);
  device.add_kernel(
      "note_range", {buffer<Word>(), value<Word>()},
      [](const fake::Call& call) {
        std::fill_n(call.buffer<Word>(0).begin(), call.range[0], static_cast<Word>(call.range[0]));
      },
      groups);
  return device.connect();
}

}  // namespace ceria::detail
