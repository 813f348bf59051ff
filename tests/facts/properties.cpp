#include "tests/facts/properties.hpp"

#include "tests/support/run_program.hpp"

namespace ceria::generated {
namespace {

using detail::Checks;
using detail::Facts;
using detail::Verdict;

std::string tell(const Touch& touch) {
  std::ostringstream out;
  out << "work-item " << touch.item[0] << ", " << touch.item[1] << ", " << touch.item[2]
      << (touch.writes ? " writes " : " reads ") << touch.bytes << " bytes of p" << touch.buffer
      << " at " << (touch.undefined ? "an undefined offset" : std::to_string(touch.offset));
  return out.str();
}

/// Whether an access of the facts, at an offset if that is known, may be what made a wrong touch.
bool explains(const Facts::Access& access, std::optional<std::int64_t> offset, const Touch& touch) {
  const bool is_there = !offset || touch.undefined ||
                        static_cast<std::uint64_t>(*offset) - touch.offset <
                            static_cast<std::uint64_t>(touch.is_vector ? touch.bytes : 1);
  return !touch.inside && access.array == touch.buffer && access.writes == touch.writes && is_there;
}

std::string check_proofs(const Case& launch, const Facts& facts, const Verdict& verdict) {
  for (const Touch& touch : launch.touches) {
    const bool is_wrong = touch.undefined ? touch.overflows : !touch.inside;
    const auto is_checked = [&](const Facts::Access& access) {
      return verdict.checks == Checks::indirect && access.indirect && explains(access, {}, touch);
    };
    if (is_wrong && touch.needed && verdict.checks != Checks::all &&
        std::ranges::none_of(facts.accesses, is_checked)) {
      return "unchecked, but " + tell(touch);
    }
  }
  return "";
}

std::string check_violation(const Case& launch, const Facts& facts, const Verdict& verdict) {
  if (!verdict.violation || launch.strays) {
    return "";
  }
  const detail::Violation& violation = *verdict.violation;
  const Facts::Access& access = facts.accesses.at(violation.access);
  const bool is_real = std::ranges::any_of(launch.touches, [&](const Touch& touch) {
    return violation.work_item.value_or(touch.item) == touch.item &&
           explains(access, violation.offset, touch);
  });
  return is_real ? ""
                 : "no violation, as claimed at " + access.place + ": " +
                       tell({.item = violation.work_item.value_or(Extent{}),
                             .buffer = access.array,
                             .offset = violation.offset.value_or(0),
                             .writes = access.writes,
                             .undefined = !violation.offset});
}

bool is_in_band(const Verdict::Use& use, std::uint64_t index, std::int64_t byte, bool writes) {
  return std::ranges::any_of(use.bands, [&](const detail::Band& band) {
    const std::int64_t moved = byte - band.stride * static_cast<std::int64_t>(index);
    return (writes ? band.writes : band.reads) && band.low <= byte && byte < band.high &&
           band.first_index <= index && index < band.end_index && band.first <= moved &&
           moved < band.end;
  });
}

std::string check_use(const Case& launch, std::size_t buffer, const Verdict::Use& use,
                      std::uint64_t step) {
  if (use.overwritten && !launch.buffers[buffer].writable) {
    return "overwritten, but p" + std::to_string(buffer) + " may not be written";
  }
  std::vector<const Touch*> writers(launch.buffers[buffer].initial.size());
  for (const Touch& touch : launch.touches) {
    if (touch.buffer != buffer || !touch.needed || touch.undefined || touch.offset < 0 ||
        touch.offset > std::ssize(writers) - touch.bytes) {
      continue;
    }
    const std::uint64_t index = touch.item.at(launch.dimensions - 1) / step;
    for (std::int64_t byte = touch.offset; byte < touch.offset + touch.bytes; ++byte) {
      // A compiler may keep what a work-item has written, instead of reading it back.
      const bool reads =
          touch.reads && (writers[byte] == nullptr || writers[byte]->item != touch.item);
      if (reads && use.overwritten) {
        return "overwritten, but " + tell(touch);
      }
      if ((reads && !is_in_band(use, index, byte, false)) ||
          (touch.writes && !is_in_band(use, index, byte, true))) {
        return "in no band: " + tell(touch);
      }
      writers[byte] = touch.writes ? &touch : writers[byte];
    }
  }
  const auto fails = [&](const Touch& touch) {
    return touch.buffer == buffer && touch.is_vector && !touch.inside;
  };
  if (const auto gap = std::ranges::find(writers, nullptr);
      use.overwritten && gap != writers.end() && !launch.undefined &&
      std::ranges::none_of(launch.touches, fails)) {
    return "overwritten, but not byte " + std::to_string(gap - writers.begin()) + " of p" +
           std::to_string(buffer);
  }
  return "";
}

/// A buffer's bytes, with others before and after that no kernel may change.
class Fenced {
 public:
  explicit Fenced(const Bytes& contents) : all_(contents.size() + 2 * fence, filler) {
    std::ranges::copy(contents, start());
  }

  std::uint8_t* start() { return &all_[fence]; }
  [[nodiscard]] bool holds(const Bytes& contents) const {
    return std::equal(contents.begin(), contents.end(), &all_[fence]);
  }
  [[nodiscard]] bool is_intact() const {
    return std::count(all_.begin(), all_.begin() + fence, filler) == fence &&
           std::count(all_.end() - fence, all_.end(), filler) == fence;
  }

 private:
  static constexpr std::ptrdiff_t fence = 4096;
  static constexpr std::uint8_t filler = 0xA5;
  Bytes all_;
};

std::uint64_t run_entry(const Case& launch, const Extent& group, const compiler::NativeCode& code,
                        const compiler::NativeKernel& native, std::vector<Fenced>& buffers) {
  std::vector<std::uint64_t> values;
  values.reserve(3 * buffers.size() + launch.scalars.size());
  for (Fenced& buffer : buffers) {
    values.push_back(reinterpret_cast<std::uintptr_t>(buffer.start()));
  }
  for (const Case::Scalar& scalar : launch.scalars) {
    values.push_back(scalar.value);
  }
  for (const Case::Buffer& buffer : launch.buffers) {
    values.push_back(buffer.initial.size());
    values.push_back(buffer.writable ? buffer.initial.size() : 0);
  }
  std::uint32_t flag = 0;
  values.push_back(reinterpret_cast<std::uintptr_t>(&flag));
  std::vector<const void*> arguments(values.size());
  std::ranges::transform(values, arguments.begin(), [](const auto& value) { return &value; });
  const compiler::Grid grid(launch.dimensions, launch.range, group);
  compiler::Scratch scratch;
  scratch.reserve(native, grid, 0);
  return code.entry(native)(&grid, arguments.data(), 0, grid.groups(), scratch.group_memory(),
                            scratch.item_memory());
}

std::string check_fault(const Case& launch, const Facts& facts, std::uint64_t code) {
  if (code == 0) {
    const auto wrong = std::ranges::find_if(
        launch.touches, [](const Touch& touch) { return touch.needed && !touch.inside; });
    return wrong == launch.touches.end() ? "" : "no fault, but " + tell(*wrong);
  }
  const compiler::Fault fault = compiler::Fault::decode(code);
  const bool is_far = std::abs(fault.offset) == compiler::Fault::far;
  const bool is_real = std::ranges::any_of(launch.touches, [&](const Touch& touch) {
    return is_far ? !touch.inside || touch.wraps
                  : explains(facts.accesses.at(fault.access), fault.offset, touch);
  });
  return is_real ? ""
                 : "a false fault at " + facts.accesses.at(fault.access).place + ", offset " +
                       std::to_string(fault.offset);
}

}  // namespace

compiler::Result compile_text(const std::string& text, bool is_cuda, bool native, Checks checks) {
  const std::string file = is_cuda ? "k.cu" : "k.cl";
  const compiler::Request request{
      .file = file,
      .language = is_cuda ? compiler::Language::cuda : compiler::Language::opencl,
      .embedded = {{file, text}},
      .options = {"-w"},
      .cpu_level = native ? compiler::host_cpu_level() : 0,
      .facts = true,
      .checks = checks};
  const auto run = test::run_program({"ceria-compiler"}, {.input = encode(request)});
  if (run.status != 0) {
    throw std::runtime_error("ceria-compiler: status " + std::to_string(run.status) + "\n" +
                             run.err);
  }
  compiler::Result result = compiler::decode_result(run.out);
  if (result.status != compiler::Result::Status::compiled) {
    throw std::runtime_error(result.reason + "\n" + result.log);
  }
  return result;
}

std::string check_verdict(const Case& launch, const Facts& facts, const Verdict& verdict,
                          std::uint64_t step) {
  std::string wrong = facts.untraced.empty() ? check_proofs(launch, facts, verdict)
                                             : "a pointer is not traced at " + facts.untraced;
  wrong = wrong.empty() ? check_violation(launch, facts, verdict) : wrong;
  for (std::size_t buffer = 0; wrong.empty() && buffer < launch.buffers.size(); ++buffer) {
    wrong = check_use(launch, buffer, verdict.uses.at(buffer), step);
  }
  return wrong;
}

std::string check_native(const Case& launch, const Extent& group, const compiler::NativeCode& code,
                         const compiler::Kernel& kernel) {
  const compiler::NativeKernel& native = kernel.native;
  if (!native.not_taken.empty()) {
    return "no code: " + native.not_taken;
  }
  std::vector<Fenced> buffers;
  buffers.reserve(launch.buffers.size());
  for (const Case::Buffer& buffer : launch.buffers) {
    buffers.emplace_back(buffer.initial);
  }
  const std::uint64_t fault = run_entry(launch, group, code, native, buffers);
  const bool has_result = !launch.out_of_bounds && !launch.racy && !launch.undefined;
  for (std::size_t index = 0; index < buffers.size(); ++index) {
    const Case::Buffer& buffer = launch.buffers[index];
    if (!buffers[index].is_intact() ||
        (!buffer.writable && !buffers[index].holds(buffer.initial))) {
      return "a forbidden byte is changed, in or near p" + std::to_string(index);
    }
    if (has_result && fault == 0 && !buffers[index].holds(buffer.final)) {
      return "a wrong result in p" + std::to_string(index);
    }
  }
  return launch.undefined ? "" : check_fault(launch, kernel.facts, fault);
}

}  // namespace ceria::generated
