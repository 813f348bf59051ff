#include "tests/compiler/program.hpp"

#include "tests/compiler/gpu.hpp"
#include "tests/support/run_program.hpp"

#include <cstring>
#include <future>

namespace ceria::compiler::test {
namespace {

Result compile_all_of(const Request& request) {
  Result result = compile(request);
  if (result.status != Result::Status::compiled) {
    throw std::runtime_error(result.reason + "\n" + result.log);
  }
  return result;
}

std::filesystem::path libdevice() { return toolkit_file("nvvm/libdevice/libdevice.10.bc"); }

void run_stretch(NativeEntry* entry, const NativeKernel& kernel, const Grid& grid,
                 const void* const* arguments, std::size_t local_bytes, std::uint64_t first,
                 std::uint64_t end) {
  Scratch scratch;
  scratch.reserve(kernel, grid, local_bytes);
  // Code that counts on fresh memory being zero must fail.
  const auto spoil = [](std::byte* memory, std::size_t bytes) {
    std::fill_n(memory, std::min<std::size_t>(bytes, 1 << 20), std::byte{0x5A});
  };
  spoil(scratch.group_memory(), kernel.group_bytes + local_bytes);
  spoil(scratch.item_memory(), kernel.item_bytes * grid.group_items());
  EXPECT_EQ(entry(&grid, arguments, first, end, scratch.group_memory(), scratch.item_memory()), 0U);
}

}  // namespace

Result compile(const Request& request) {
  const auto run = ceria::test::run_program({"ceria-compiler"}, {.input = encode(request)});
  if (run.status != 0 || !run.err.empty()) {
    throw std::runtime_error("ceria-compiler: status " + std::to_string(run.status) + "\n" +
                             run.err);
  }
  return decode_result(run.out);
}

Request request_for(const std::string& text) {
  return {.file = "k.cl", .embedded = {{"k.cl", text}}, .cpu_level = host_cpu_level()};
}

std::string ir_after(const std::string& pass, const std::string& text) {
  Request request = request_for(text);
  request.cpu_level = pass.starts_with("ptx") ? 0 : 3;
  request.compute_capability = pass.starts_with("ptx") ? 80 : 0;
  request.checks = pass == "checks" ? detail::Checks::all : detail::Checks::none;
  request.print_after = pass;
  std::string ir = compile_all_of(request).ir;
  EXPECT_NE(ir, "") << "no pass is called " << pass;
  return ir;
}

std::filesystem::path toolkit_file(const std::string& name) {
  const char* home = std::getenv("CUDA_HOME");
  const auto path = std::filesystem::path(home != nullptr ? home : "/usr/local/cuda") / name;
  return exists(path) ? path : "";
}

std::string missing(Target target) {
  if (target >= Target::gpu && gpu::compute_capability() == 0) {
    return "no NVIDIA GPU";
  }
  return target == Target::gpu_with_libdevice && libdevice().empty() ? "no CUDA toolkit" : "";
}

std::string name_of(Target target) {
  return std::array{"native", "checked", "oldest_cpu", "gpu", "gpu_with_libdevice"}.at(
      static_cast<std::size_t>(target));
}

Program::Program(Target target, Request request) {
  if (target >= Target::gpu) {
    request.cpu_level = 0;
    request.compute_capability = gpu::compute_capability();
    request.libdevice = target == Target::gpu_with_libdevice ? libdevice() : "";
    result_ = compile_all_of(request);
    module_ = gpu::load(result_.ptx);
  } else {
    request.checks = target == Target::checked ? detail::Checks::all : request.checks;
    request.cpu_level = target == Target::oldest_cpu ? 1 : request.cpu_level;
    result_ = compile_all_of(request);
    code_.emplace(result_.image);
  }
}

const Kernel& Program::kernel(const std::string& name) const {
  for (const Kernel& found : result_.kernels) {
    if (found.name == name) {
      return found;
    }
  }
  throw std::runtime_error("no kernel is called " + name);
}

void Program::run(const std::string& name, const Grid& grid,
                  const std::vector<Argument>& arguments) const {
  const Kernel& called = kernel(name);
  ASSERT_GE(arguments.size(), called.parameters.size());
  std::vector<std::uint32_t> offsets(arguments.size());
  std::vector<const void*> pointers;
  std::size_t local_bytes = 0;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Argument& argument = arguments[i];
    ASSERT_EQ(argument.kind,
              i < called.parameters.size() ? called.parameters[i].kind : Parameter::Kind::local);
    if (argument.kind == Parameter::Kind::local) {
      offsets[i] = local_bytes;
      local_bytes += (argument.size + local_alignment - 1) / local_alignment * local_alignment;
      pointers.push_back(&offsets[i]);
    } else {
      pointers.push_back(argument.kind == Parameter::Kind::buffer ? &argument.data : argument.data);
    }
  }
  if (!code_) {
    gpu::run(module_.get(), called, grid, arguments, pointers, local_bytes);
    return;
  }
  pointers.resize(called.parameters.size());
  for (const detail::Facts::Array& array : called.facts.arrays) {
    const bool is_given = array.kind == detail::Facts::Array::Kind::parameter;
    pointers.insert(pointers.end(), 2, is_given ? &arguments[array.parameter].size : &local_bytes);
  }
  std::uint32_t flag = 0;
  const std::uint32_t* const flag_address = &flag;
  pointers.push_back(&flag_address);
  NativeEntry* const entry = code_->entry(called.native);
  const auto run_groups = [&](std::uint64_t first, std::uint64_t end) {
    run_stretch(entry, called.native, grid, pointers.data(), local_bytes, first, end);
  };
  auto other_thread = std::async(std::launch::async, run_groups, 0, grid.groups() / 2);
  run_groups(grid.groups() / 2, grid.groups());
  other_thread.get();
}

}  // namespace ceria::compiler::test
