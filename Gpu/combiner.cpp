#include "Gpu/combiner.hpp"

#include "TaskManager/kernel/reduction.hpp"
#include "combine_cl.hpp"
#include "combine_cu.hpp"

#include <array>

namespace ceria::detail {

static_assert(Scalar{3} == Scalar::i8 && Scalar{13} == Scalar::f64 && Reduction{0} == sum &&
                  Reduction{1} == minimum,
              "the kernels know these by number");

namespace {

/// A machine may have NVRTC and not Ceria's compiler, or the other way round.
std::shared_ptr<const Program> build_by_either(Accelerator& device, const BuildRequest& request) {
  try {
    if (auto own = device.runs_own_code() ? device.build(request, Builder::ceria) : nullptr;
        own && !own->refusal) {
      return own;
    }
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported) {
      throw;
    }
  }
  return device.build(request, Builder::driver);
}

}  // namespace

void Combiner::build() {
  if (!program_ && !error_) {
    try {
      const Api api = context_.accelerator.info().api;
      BuildRequest request;
      request.source = std::make_shared<const Source>(
          make_source(api == Api::cuda ? combine_cu : combine_cl, file, {.api = api}));
      program_ = build_by_either(context_.accelerator, request);
    } catch (...) {
      error_ = std::current_exception();
    }
  }
  if (error_) {
    std::rethrow_exception(error_);
  }
}

void Combiner::clear(std::size_t queue, const Argument& target, Extent copy) {
  alignas(std::uint64_t) std::array<std::byte, sizeof(std::uint64_t)> identity{};
  fill_identity(target, identity.data(), 1);
  context_.device.fill(queue, copy, {identity.data(), target.type->size}, Track::none);
}

EventPtr Combiner::combine(std::size_t queue, const Argument& target, Extent total, Extent copy,
                           Track track) {
  using Passed = LaunchArgument::Kind;
  build();
  const std::size_t skip = total.offset % context_.accelerator.alignment();
  const Scalar scalar = target.type->scalar == Scalar::byte ? Scalar::i8 : target.type->scalar;
  const std::array values{
      static_cast<std::uint32_t>(skip), static_cast<std::uint32_t>(target.count),
      static_cast<std::uint32_t>(scalar), static_cast<std::uint32_t>(target.reduction)};
  std::array<LaunchArgument, 2 + values.size()> arguments{
      {{Passed::buffer, {total.memory, total.offset - skip, total.bytes + skip}, nullptr, true},
       {Passed::buffer, copy, nullptr, true}}};
  for (std::size_t index = 0; index < values.size(); ++index) {
    arguments[2 + index] = {Passed::value, {nullptr, 0, sizeof(std::uint32_t)}, &values[index]};
  }
  return context_.device.launch(
      queue, {program_->kernels.at(0).get(), target.count, std::nullopt, arguments}, track);
}

}  // namespace ceria::detail
