#include "Gpu/opencl/compiler.hpp"

#include "Gpu/opencl/build_log.hpp"
#include "Gpu/opencl/compiler_text.hpp"
#include "Gpu/opencl/kernel.hpp"
#include "Gpu/opencl/pocl_binary.hpp"
#include "Gpu/ptx.hpp"

#include <map>
#include <utility>

namespace ceria::detail::opencl {
namespace {

/// A binary's notes are one of these characters, then the compiler's flags.
constexpr char group_mark = 'G';
constexpr char blind_to_groups = '-';

cl::Program program_from(const Context& context, const std::string& text) {
  return context.make<cl::Program>("create a program", context.context, text, false);
}

cl_int build(const Context& context, const cl::Program& program, const std::string& flags) {
  return clBuildProgram(program(), 1, &context.device(), flags.c_str(), nullptr, nullptr);
}

/// PoCL puts this before any name that a built-in function has too, such as `step` or `mix`.
constexpr std::string_view renaming_prefix = "_cl_";

std::string as_written(const std::string& reported) {
  return tidy(reported).substr(reported.starts_with(renaming_prefix) ? renaming_prefix.size() : 0);
}

cl::Kernel kernel_of(const Context& context, const cl::Program& program, const std::string& name) {
  cl_int status = CL_SUCCESS;
  cl::Kernel kernel(program, name.c_str(), &status);
  if (status == CL_INVALID_KERNEL_NAME) {
    kernel = cl::Kernel(program, (std::string(renaming_prefix) + name).c_str(), &status);
  }
  context.check(status, "create a kernel");
  return kernel;
}

template <cl_kernel_arg_info Name>
auto argument_info(const Context& context, const cl::Kernel& kernel, cl_uint index) {
  cl_int status = CL_SUCCESS;
  auto value = kernel.getArgInfo<Name>(index, &status);
  context.check(status, "describe a kernel's parameter");
  return value;
}

/// Leaves `type` to `resolve_types`.
Parameter describe_parameter(const Context& context, const cl::Kernel& kernel, cl_uint index) {
  const auto space = argument_info<CL_KERNEL_ARG_ADDRESS_QUALIFIER>(context, kernel, index);
  const auto access = argument_info<CL_KERNEL_ARG_ACCESS_QUALIFIER>(context, kernel, index);
  const auto qualifiers = argument_info<CL_KERNEL_ARG_TYPE_QUALIFIER>(context, kernel, index);
  const std::string reported = tidy(argument_info<CL_KERNEL_ARG_TYPE_NAME>(context, kernel, index));

  Parameter parameter;
  parameter.name = as_written(argument_info<CL_KERNEL_ARG_NAME>(context, kernel, index));
  parameter.type_name = element_type_name(reported);
  const std::string& type = parameter.type_name;
  const bool has_access =
      access != CL_KERNEL_ARG_ACCESS_NONE && space != CL_KERNEL_ARG_ADDRESS_PRIVATE;
  const bool opaque = has_access || type == "sampler_t" || type == "queue_t" ||
                      (type.starts_with("image") && type.ends_with("d_t"));
  if (opaque && reported.find('*') == std::string::npos) {
    parameter.kind = Parameter::Kind::unsupported;
  } else if (space == CL_KERNEL_ARG_ADDRESS_LOCAL) {
    parameter.kind = Parameter::Kind::local;
  } else if (space != CL_KERNEL_ARG_ADDRESS_PRIVATE) {
    parameter.kind = Parameter::Kind::buffer;
    parameter.constant_memory = space == CL_KERNEL_ARG_ADDRESS_CONSTANT;
    parameter.is_const = parameter.constant_memory || (qualifiers & CL_KERNEL_ARG_TYPE_CONST) != 0;
  }
  return parameter;
}

std::vector<Signature> describe_kernels(const Context& context, cl::Program& program) {
  std::vector<cl::Kernel> kernels;
  if (program.getInfo<CL_PROGRAM_NUM_KERNELS>() != 0) {
    context.check(program.createKernels(&kernels), "create a program's kernels");
  }
  std::vector<Signature> signatures;
  for (const cl::Kernel& kernel : kernels) {
    Signature& signature = signatures.emplace_back();
    signature.name = as_written(kernel.getInfo<CL_KERNEL_FUNCTION_NAME>());
    // The bindings would first ask for an answer's size, which some drivers give as 0.
    const auto ask = [&](cl_kernel_work_group_info name, auto& answer) {
      context.check(clGetKernelWorkGroupInfo(kernel(), context.device(), name, sizeof answer,
                                             &answer, nullptr),
                    "describe a kernel");
    };
    ask(CL_KERNEL_COMPILE_WORK_GROUP_SIZE, signature.required_group);
    ask(CL_KERNEL_WORK_GROUP_SIZE, signature.max_group_size);
    ask(CL_KERNEL_LOCAL_MEM_SIZE, signature.static_local_memory);
    const cl_uint count = kernel.getInfo<CL_KERNEL_NUM_ARGS>();
    for (cl_uint index = 0; index < count; ++index) {
      signature.parameters.push_back(describe_parameter(context, kernel, index));
    }
  }
  return signatures;
}

/// By name; null for a sampler.
using Types = std::map<std::string, std::optional<Type>>;

/// Leaves `records` empty, and returns the log, if the probe does not compile.
std::string run_probe(const Context& context, const CompilerInput& input, const TypeProbe& probe,
                      std::vector<TypeProbe::Record>& records) {
  records.clear();
  const cl::Program program = program_from(context, probe.added_to(input.text));
  if (build(context, program, input.flags) != CL_SUCCESS) {
    return program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(context.device);
  }
  constexpr const char* action = "measure a kernel's parameter types";
  records.resize(probe.type_names.size());
  const std::size_t bytes = records.size() * sizeof(TypeProbe::Record);
  const auto buffer = context.make<cl::Buffer>(
      action, context.context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, bytes, records.data());
  const auto queue = context.make<cl::CommandQueue>(action, context.context, context.device, 0);
  cl::Kernel kernel = kernel_of(context, program, TypeProbe::kernel_name);
  context.check(kernel.setArg(0, buffer), action);
  context.check(queue.enqueueNDRangeKernel(kernel, cl::NullRange, 1, 1), action);
  context.check(queue.enqueueReadBuffer(buffer, CL_TRUE, 0, bytes, records.data()), action);
  return {};
}

/// For a compiler without the built-in functions, or a name that spoils the probe of all types.
std::optional<Type> probe_alone(const Context& context, const CompilerInput& input,
                                const std::string& name) {
  using Method = TypeProbe::Method;
  std::vector<TypeProbe::Record> records;
  // The last is for a driver that reports a struct's tag alone.
  for (const TypeProbe& probe : {TypeProbe{Method::arithmetic, {name}},
                                 {Method::size, {name}},
                                 {Method::size, {"struct " + name}}}) {
    run_probe(context, input, probe, records);
    if (!records.empty()) {
      return probe.decode(records[0]);
    }
  }
  return Type{};
}

void probe_types(const Context& context, const CompilerInput& input, std::vector<std::string> names,
                 Types& types) {
  TypeProbe probe{TypeProbe::Method::builtins, std::move(names)};
  std::vector<TypeProbe::Record> records;
  while (!probe.type_names.empty()) {
    const std::string log = run_probe(context, input, probe, records);
    const auto is_incomplete = [&](const std::string& name) {
      return log.find("incomplete type '" + name + "'") != std::string::npos;
    };
    if (std::erase_if(probe.type_names, is_incomplete) == 0) {
      break;
    }
  }
  for (std::size_t i = 0; i < probe.type_names.size(); ++i) {
    const std::string& name = probe.type_names[i];
    types[name] = records.empty() ? probe_alone(context, input, name) : probe.decode(records[i]);
  }
}

/// A type that no probe can measure, such as an incomplete struct, stays unknown.
void resolve_types(const Context& context, const CompilerInput& input,
                   std::vector<Signature>& signatures) {
  std::vector<Parameter*> parameters;
  for (Signature& signature : signatures) {
    for (Parameter& parameter : signature.parameters) {
      if (parameter.kind != Parameter::Kind::unsupported) {
        parameters.push_back(&parameter);
      }
    }
  }
  Types types;
  std::vector<std::string> unknown;
  for (const Parameter* parameter : parameters) {
    const std::optional<Type> builtin = builtin_type(parameter->type_name);
    const bool nameless = parameter->type_name.find(" at ") != std::string::npos;  // "(unnamed at"
    if (types.emplace(parameter->type_name, builtin.value_or(Type{})).second && !builtin &&
        !nameless) {
      unknown.push_back(parameter->type_name);
    }
  }
  probe_types(context, input, std::move(unknown), types);
  for (Parameter* parameter : parameters) {
    const std::optional<Type>& type = types.at(parameter->type_name);
    parameter->type = type.value_or(Type{});
    parameter->kind = type ? parameter->kind : Parameter::Kind::unsupported;
  }
}

Program make_program(const Context& context, const cl::Program& built, const Binary& binary) {
  Program program;
  for (const Signature& signature : binary.signatures) {
    program.kernels.push_back(std::make_unique<Kernel>(kernel_of(context, built, signature.name),
                                                       signature,
                                                       !binary.notes.starts_with(blind_to_groups)));
  }
  return program;
}

/// Empty if the driver gives none that it could load again.
std::string code_of(const Context& context, const CompilerInput& input, cl::Program program) {
  constexpr int attempts = 4;
  for (int attempt = 1;; ++attempt) {
    const auto codes = program.getInfo<CL_PROGRAM_BINARIES>();
    std::string code =
        codes.empty() ? std::string() : std::string(codes[0].begin(), codes[0].end());
    if (!has_empty_pocl_file(code)) {
      return code;
    }
    // A program keeps the binary that it first gave.
    program = program_from(context, input.text);
    if (attempt == attempts || build(context, program, input.flags) != CL_SUCCESS) {
      return {};
    }
  }
}

/// Null if the driver refuses the binary.
cl::Program program_from(const Context& context, const Binary& binary) {
  if (binary.code.empty() || binary.notes.empty()) {
    return {};
  }
  const std::size_t size = binary.code.size();
  const auto* code = reinterpret_cast<const unsigned char*>(binary.code.data());
  cl::Program program(clCreateProgramWithBinary(context.context(), 1, &context.device(), &size,
                                                &code, nullptr, nullptr));
  const bool built =
      program() != nullptr && build(context, program, binary.notes.substr(1)) == CL_SUCCESS;
  return built ? program : cl::Program();
}

}  // namespace

Program compile_program(const Context& context, const BuildRequest& request, Binary& binary) {
  CompilerInput input = compiler_input(request);
  input.flags += context.extra_flags;
  cl::Program program = program_from(context, input.text);
  if (const cl_int status = build(context, program, input.flags); status != CL_SUCCESS) {
    if (status == CL_OUT_OF_HOST_MEMORY || status == CL_OUT_OF_RESOURCES) {
      throw context.failure(status, "compile " + request.source->name);
    }
    std::string log = tidy(program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(context.device));
    if (status != CL_BUILD_PROGRAM_FAILURE || log.empty()) {
      log += "\n" + describe_status(status) + " with the flags " + input.flags;
    }
    const std::string extensions = context.device.getInfo<CL_DEVICE_EXTENSIONS>();
    throw build_failure({request.source->name, input.text, log, extensions}, context.info);
  }
  binary.signatures = describe_kernels(context, program);
  resolve_types(context, input, binary.signatures);
  binary.notes = (may_see_groups(input.text) ? group_mark : blind_to_groups) + input.flags;
  binary.code = binary.signatures.empty() ? std::string() : code_of(context, input, program);
  // NVIDIA's binary is PTX, which the driver compiles on first sight and then keeps. Showing it
  // now makes the next run's load a look-up.
  if (context.info.platform.starts_with("NVIDIA")) {
    program_from(context, binary);
    // The PTX has the required group size even where the driver reports none.
    for (Signature& signature : binary.signatures) {
      if (signature.required_group[0] == 0) {
        signature.required_group = required_group_in_ptx(binary.code, signature.name);
      }
    }
  }
  return make_program(context, program, binary);
}

Program load_program(const Context& context, const Binary& binary) {
  if (binary.signatures.empty()) {
    return {};
  }
  const cl::Program program = program_from(context, binary);
  if (program() == nullptr) {
    throw context.failure(CL_INVALID_BINARY, "load a compiled program");
  }
  return make_program(context, program, binary);
}

}  // namespace ceria::detail::opencl
