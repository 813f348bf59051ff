#include "Gpu/chores.hpp"

#include <ceria/detail/exact_sum.h>
#include "TaskManager/base/scratch.hpp"
#include "TaskManager/base/text.hpp"
#include "TaskManager/kernel/reduction.hpp"
#include "chores_cl.hpp"
#include "combine_cu.hpp"
#include "exact_sum_h.hpp"

#include <array>

namespace ceria::detail {

static_assert(Scalar{3} == Scalar::i8 && Scalar{13} == Scalar::f64 && Reduction{0} == sum &&
                  Reduction{1} == minimum,
              "the kernels know these by number");

namespace {

/// Of a fill or a copy, for each work-item.
constexpr std::size_t item_bytes = 16;

BuildRequest request_for(Api api) {
  BuildRequest request;
  request.source = std::make_shared<const Source>(
      make_source(api == Api::cuda ? combine_cu
                                   : text("#ifdef __CERIA__\n", exact_sum_h, "#endif\n", chores_cl),
                  Chores::file, {.api = api}));
  return request;
}

/// Null if there is none: a machine may have NVRTC and not Ceria's compiler.
std::shared_ptr<const Program> build_own(Accelerator& device) try {
  BuildRequest request = request_for(Api::opencl);
  request.late.gated = true;
  const auto program = device.runs_own_code() ? device.build(request, Builder::ceria) : nullptr;
  return program && !program->refusal ? program : nullptr;
} catch (const Error& error) {
  if (error.code() != ErrorCode::unsupported) {
    throw;
  }
  return nullptr;
}

}  // namespace

std::uint64_t identity_of(const Argument& target) {
  alignas(std::uint64_t) std::array<std::byte, sizeof(std::uint64_t)> bytes{};
  fill_identity(target, bytes.data(), bytes.size() / target.type->size);
  return std::bit_cast<std::uint64_t>(bytes);
}

void Chores::build() {
  if (!program_ && !error_) {
    try {
      Accelerator& device = context_.accelerator;
      program_ = build_own(device);
      is_own_ = program_ != nullptr;
      program_ = is_own_ ? program_ : device.build(request_for(device.info().api), Builder::driver);
    } catch (...) {
      error_ = std::current_exception();
    }
  }
  if (error_) {
    std::rethrow_exception(error_);
  }
}

std::uint32_t Chores::skip(Extent extent) const {
  return static_cast<std::uint32_t>(extent.offset % context_.accelerator.alignment());
}

/// Each kernel takes the gate after these arguments, which are extents and numbers.
template <class... Arguments>
EventPtr Chores::run(std::size_t queue, const char* name, std::size_t items, Track track,
                     const Arguments&... arguments) {
  build();
  const auto describe = [&]<class T>(const T& argument) -> LaunchArgument {
    if constexpr (std::is_same_v<T, Extent>) {
      const std::size_t before = skip(argument);
      return {LaunchArgument::Kind::buffer,
              {argument.memory, argument.offset - before, argument.bytes + before}};
    } else {
      return {LaunchArgument::Kind::value, {nullptr, 0, sizeof argument}, &argument};
    }
  };
  std::array all{describe(arguments)..., describe(gate_.alarm.flags)};
  find_whole_buffers(all);
  const auto kernel = std::ranges::find_if(
      program_->kernels, [&](const auto& each) { return each->signature.name == name; });
  if (kernel == program_->kernels.end()) {
    throw Error(ErrorCode::unsupported, text(file, " has no kernel named ", name));
  }
  Launch launch{kernel->get(), items, std::nullopt, all};
  gate_.guard(launch);
  return context_.device.launch(queue, launch, track);
}

bool Chores::takes_kernel(Extent to) const {
  return to.bytes != 0 &&
         (gate_.alarm.flags.memory != nullptr || (is_own_ && to.bytes <= tuning::largest_chore));
}

EventPtr Chores::fill(std::size_t queue, Extent to, std::span<const std::byte> pattern,
                      Track track) {
  if (!takes_kernel(to)) {
    return context_.device.fill(queue, to, pattern, track);
  }
  std::array<std::byte, sizeof(std::uint64_t)> repeated{};
  for (std::size_t index = 0; index < repeated.size(); ++index) {
    repeated.at(index) = pattern[index % pattern.size()];
  }
  return run(queue, "fill", divide_up(to.bytes, item_bytes), track, to, std::uint64_t{skip(to)},
             to.bytes, repeated);
}

EventPtr Chores::copy(std::size_t queue, Extent to, Extent from, Track track) {
  return takes_kernel(to) ? run(queue, "copy", divide_up(to.bytes, item_bytes), track, to, from,
                                std::uint64_t{skip(to)}, std::uint64_t{skip(from)}, to.bytes)
                          : context_.device.copy(queue, to, from, track);
}

void Chores::clear(std::size_t queue, const Argument& target, Extent copy) {
  const std::uint64_t identity = identity_of(target);
  fill(queue, copy, std::as_bytes(std::span(&identity, 1)).first(target.type->size), Track::none);
}

EventPtr Chores::combine(std::size_t queue, const Argument& target, bool is_exact, Extent total,
                         Extent copy, Track track) {
  const Scalar scalar = target.type->scalar == Scalar::byte ? Scalar::i8 : target.type->scalar;
  if (is_exact) {
    return run(queue, "round_sums", target.count * exact_words, track, total, copy, skip(total),
               std::uint32_t{scalar == Scalar::f32});
  }
  return run(queue, "combine", target.count, track, total, copy, skip(total),
             static_cast<std::uint32_t>(target.count), static_cast<std::uint32_t>(scalar),
             static_cast<std::uint32_t>(target.reduction), identity_of(target));
}

void Chores::begin_round(std::size_t queue, Extent flag, std::size_t most) {
  const Alarm alarm = std::exchange(gate_, {}).alarm;
  run(queue, "begin_round", 1, Track::none, flag, skip(flag),
      static_cast<std::uint32_t>(flag.bytes), alarm.flags, most,
      reinterpret_cast<std::uint64_t>(alarm.report));
  gate_ = {alarm, true};
}

}  // namespace ceria::detail
