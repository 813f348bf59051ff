#include "Compiler/client/messages.hpp"

#include <nlohmann/json.hpp>

#include <stdexcept>

namespace ceria::detail {

NLOHMANN_JSON_SERIALIZE_ENUM(Scalar, {{Scalar::none, "none"},
                                      {Scalar::boolean, "boolean"},
                                      {Scalar::byte, "byte"},
                                      {Scalar::i8, "i8"},
                                      {Scalar::u8, "u8"},
                                      {Scalar::i16, "i16"},
                                      {Scalar::u16, "u16"},
                                      {Scalar::i32, "i32"},
                                      {Scalar::u32, "u32"},
                                      {Scalar::i64, "i64"},
                                      {Scalar::u64, "u64"},
                                      {Scalar::f16, "f16"},
                                      {Scalar::f32, "f32"},
                                      {Scalar::f64, "f64"}})

NLOHMANN_JSON_SERIALIZE_ENUM(Checks, {{Checks::none, "none"},
                                      {Checks::indirect, "indirect"},
                                      {Checks::all, "all"}})

// A kernel has hundreds of terms, so each is a row of numbers.
void to_json(nlohmann::json& row, const Term& term) {
  row = {term.op, term.bits, term.must_fit, term.of[0], term.of[1], term.of[2], term.value};
}

void from_json(const nlohmann::json& row, Term& term) {
  term = {row.at(0), row.at(1), row.at(2), {row.at(3), row.at(4), row.at(5)}, row.at(6)};
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Member, name, offset, scalar, count)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LateForm::Value, parameter, scalar)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LateForm, kernel, values, count, gated)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KernelText, names, parameters_end, body)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Facts::Scalar, parameter, offset, bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Facts::Array, kind, name, parameter, bytes, element, read,
                                   written)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Facts::Access, array, offset, bytes, guard, reads, writes,
                                   indirect, place)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Facts::Reduction, parameter, operation, place)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Facts, terms, scalars, arrays, accesses, reductions, summed,
                                   gathers, may_miss_reduction, untraced, assumes_group,
                                   sees_address, talks, has_barrier, asks_size)

}  // namespace ceria::detail

namespace ceria::compiler {

NLOHMANN_JSON_SERIALIZE_ENUM(Language, {{Language::opencl, "opencl"}, {Language::cuda, "cuda"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Parameter::Kind, {{Parameter::Kind::unsupported, "unsupported"},
                                               {Parameter::Kind::buffer, "buffer"},
                                               {Parameter::Kind::value, "value"},
                                               {Parameter::Kind::local, "local"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Result::Status, {{Result::Status::failed, "failed"},
                                              {Result::Status::not_taken, "not_taken"},
                                              {Result::Status::compiled, "compiled"}})

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Request, version, file, language, embedded, defines,
                                   include_dirs, options, instances, symbols, cpu_level, facts,
                                   compute_capability, checks, group_size, late, libdevice,
                                   most_seconds, print_after)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Parameter, kind, name, type_name, scalar, lanes, size, is_const,
                                   constant_memory, variable_bytes, members)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NativeKernel, not_taken, entry, group_bytes, item_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PtxKernel, not_taken, symbol, launch_words, guarded_dimensions,
                                   starts_early)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Kernel, name, place, parameters, required_group, max_group_size,
                                   static_local_memory, has_dynamic_shared, sees_groups, text,
                                   facts, native, ptx)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Image::Import, symbol, offset)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Image, cpu_level, imports, pointers)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FileRead, path, hash, embedded)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NamedHeader, header, condition)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Result, version, language, status, reason, log, files, absent,
                                   headers, kernels, variables, image, ptx, ir)

namespace {

using nlohmann::json;

template <class Work>
auto explain(const std::string& what, Work work) {
  try {
    return work();
  } catch (const json::exception& error) {
    throw std::invalid_argument(what + ": " + error.what());
  }
}

void check_version(const json& message) {
  if (message.at("version") != format_version) {
    throw std::invalid_argument("the message has version " + message.at("version").dump() +
                                ", not " + std::to_string(format_version) +
                                ": use the ceria-compiler that was built with this library");
  }
}

}  // namespace

std::string encode(const Request& request) {
  return explain("a request's paths and text must be UTF-8", [&] { return json(request).dump(); });
}

std::string encode(const Result& result) {
  json message = result;
  message["image"]["size"] = result.image.bytes.size();
  // Diagnostics quote the source, which may hold any bytes.
  return message.dump(-1, ' ', false, json::error_handler_t::replace) + '\n' + result.image.bytes;
}

Request decode_request(std::string_view text) {
  return explain("not a request", [&] {
    json message = Request{};
    message.update(json::parse(text));
    check_version(message);
    auto request = message.get<Request>();
    const json understood = request;
    for (const auto& field : message.items()) {
      if (understood.value(field.key(), json()) != field.value()) {
        throw std::invalid_argument("a request cannot have \"" + field.key() +
                                    "\": " + field.value().dump());
      }
    }
    return request;
  });
}

Result decode_result(std::string_view text) {
  return explain("not a result of ceria-compiler", [&] {
    const std::size_t end = text.find('\n');
    const json message = json::parse(text.substr(0, end));
    check_version(message);
    if (end == std::string_view::npos || message.at("image").at("size") != text.size() - end - 1) {
      throw std::invalid_argument("the result of ceria-compiler was cut short");
    }
    auto result = message.get<Result>();
    result.image.bytes = text.substr(end + 1);
    return result;
  });
}

}  // namespace ceria::compiler
