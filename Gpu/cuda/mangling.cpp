#include "Gpu/cuda/mangling.hpp"

#include "TaskManager/base/text.hpp"
#include "TaskManager/kernel/source_text.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>
#include <optional>

namespace ceria::detail::cuda {
namespace {

struct Family {
  std::string_view number;
  std::string_view vector;  ///< its name, less the lanes
  Scalar scalar;
  std::size_t bytes;
};

std::optional<Type> built_in_type(std::string_view name) {
  static constexpr std::array<Family, 15> families{{
      {"void", "", Scalar::none, 0},
      {"bool", "", Scalar::boolean, 1},
      {"char", "", Scalar::byte, 1},
      {"signed char", "char", Scalar::i8, 1},
      {"unsigned char", "uchar", Scalar::u8, 1},
      {"short", "short", Scalar::i16, 2},
      {"unsigned short", "ushort", Scalar::u16, 2},
      {"int", "int", Scalar::i32, 4},
      {"unsigned int", "uint", Scalar::u32, 4},
      {"long", "long", Scalar::i64, 8},
      {"unsigned long", "ulong", Scalar::u64, 8},
      {"long long", "longlong", Scalar::i64, 8},
      {"unsigned long long", "ulonglong", Scalar::u64, 8},
      {"float", "float", Scalar::f32, 4},
      {"double", "double", Scalar::f64, 8},
  }};
  for (const Family& family : families) {
    for (std::uint32_t lanes = 1; lanes <= 4; ++lanes) {
      if (name == family.number || name == text(family.vector, lanes)) {
        return Type{family.scalar, lanes, family.bytes * lanes};
      }
    }
  }
  return name == "__half" ? std::optional(Type{Scalar::f16, 1, 2}) : std::nullopt;
}

bool remove_suffix(std::string_view& text, std::string_view suffix) {
  const bool has_it = text.ends_with(suffix);
  text.remove_suffix(has_it ? suffix.size() : 0);
  return has_it;
}

bool take_type(std::string_view name, Parameter& parameter) {
  if (name.ends_with('&')) {
    parameter = {Parameter::Kind::unsupported, "", std::string(name), {}};
    return true;
  }
  remove_suffix(name, " restrict");
  const bool is_pointer = remove_suffix(name, "*");
  remove_suffix(name, " volatile");
  const bool is_const = remove_suffix(name, " const");
  const std::optional<Type> type = built_in_type(name);
  if (is_pointer || type) {
    parameter = {is_pointer ? Parameter::Kind::buffer : Parameter::Kind::value, "",
                 std::string(name), type.value_or(Type{}), is_const && is_pointer};
  }
  return type.has_value();
}

}  // namespace

std::string demangle(const std::string& symbol) {
  int status = 0;
  const std::unique_ptr<char, void (*)(void*)> plain(
      symbol.starts_with("_Z") ? abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, &status)
                               : nullptr,
      std::free);
  std::string text = plain ? plain.get() : symbol;
  for (const char* hidden : {"(anonymous namespace)", "_INTERNAL_"}) {
    for (std::size_t at = 0, end = 0; (at = text.find(hidden, at)) != std::string::npos &&
                                      (end = text.find("::", at)) != std::string::npos;) {
      text.erase(at, end + 2 - at);
    }
  }
  return text;
}

std::string mangle_variable(const std::string& name) {
  std::string parts;
  std::string_view rest = name;
  for (std::string_view word = take_token(rest); !word.empty(); word = take_token(rest)) {
    parts += word == ":" ? "" : text(word.size(), word);
  }
  return name.find(':') == std::string::npos ? name : "_ZN" + parts + "E";
}

std::vector<std::string> items_of(std::string_view list) {
  std::vector<std::string> items;
  int depth = 0;
  for (std::size_t start = 1, at = 1; at < list.size() && depth >= 0; ++at) {
    const char c = list[at];
    depth += static_cast<int>(c == '<' || c == '(') - static_cast<int>(c == '>' || c == ')');
    if (depth < 0 || (depth == 0 && c == ',')) {
      const std::string_view item = trim_blanks(list.substr(start, at - start));
      if (!item.empty()) {
        items.emplace_back(item);
      }
      start = at + 1;
    }
  }
  return items;
}

KernelName read_symbol(const std::string& symbol) {
  std::string text = demangle(symbol);
  if (!text.ends_with(')')) {
    return {text, {}};
  }
  if (text.starts_with("void ")) {
    text.erase(0, 5);
  }
  std::size_t open = text.size() - 1;
  for (int depth = 1; depth > 0 && open > 0;) {
    --open;
    depth += static_cast<int>(text[open] == ')') - static_cast<int>(text[open] == '(');
  }
  return {text.substr(0, open), text.substr(open)};
}

bool take_types(const KernelName& spelling, std::vector<Parameter>& parameters) {
  const std::vector<std::string> types = items_of(spelling.parameters);
  bool is_complete = types.size() == parameters.size();
  for (std::size_t index = 0; types.size() == parameters.size() && index < types.size(); ++index) {
    is_complete &= take_type(types[index], parameters[index]);
  }
  return is_complete;
}

}  // namespace ceria::detail::cuda
