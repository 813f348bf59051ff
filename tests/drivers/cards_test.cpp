// One card under several drivers.

#include "tests/drivers/support.hpp"

namespace ceria::test {
namespace {

fake::Device card_at(int index, const std::string& platform, const std::string& address) {
  return bumping_device(
      {.index = index, .memory = 10 * mebibyte, .describe = [=](DeviceInfo& info) {
         info.platform = platform;
         info.pci_address = address;
       }});
}

/// Gives each device in turn a task of 6 MiB, and returns what they hold together at the end.
std::size_t held_after_a_task_each(const std::vector<fake::Device>& devices) {
  TaskManager manager = fake::make_manager(devices);
  const Kernel bump = register_bump(manager);
  std::vector<Buffer<char>> buffers;
  for (int round = 0; round < 2; ++round) {
    for (const DeviceInfo& device : manager.devices()) {
      const Buffer<char>& buffer = buffers.emplace_back(manager.allocate<char>(6 * mebibyte));
      manager.create_task(bump).on(device).spawn(inout(buffer)).wait();
    }
  }
  for (const Buffer<char>& buffer : buffers) {
    EXPECT_EQ(buffer.read()[0], 1);
  }
  return manager.stats().device_memory / mebibyte;
}

TEST(Cards, AllDriversThatGiveOneAddressShareABudget) {
  EXPECT_EQ(
      held_after_a_task_each({card_at(0, "AMD", "c1:00.0"), card_at(1, "rusticl", "0000:c1:00.0"),
                              card_at(2, "third", "0000:c1:00.0")}),
      6U);
}

TEST(Cards, OtherAddressesOrNoneMeanOtherCards) {
  EXPECT_EQ(
      held_after_a_task_each({card_at(0, "AMD", "c1:00.0"), card_at(1, "rusticl", "0000:c6:00.0"),
                              card_at(2, "third", ""), card_at(3, "fourth", "")}),
      24U);
}

TEST(Cards, WhatOneDriverListsAtOneAddressAreTwoCards) {
  EXPECT_EQ(held_after_a_task_each({card_at(0, "AMD", "02:00.0"), card_at(1, "AMD", "02:00.0")}),
            12U);
}

}  // namespace
}  // namespace ceria::test
