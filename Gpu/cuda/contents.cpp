#include "Gpu/cuda/contents.hpp"

#include "Gpu/ptx.hpp"
#include "TaskManager/base/text.hpp"
#include "TaskManager/kernel/source_text.hpp"

#include <ceria/error.hpp>

#include <elf.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <map>
#include <set>
#include <span>

namespace ceria::detail::cuda {
namespace {

using Words = std::span<const std::string_view>;

/// Directives, names and numbers, and the marks between them.
std::vector<std::string_view> words_of(std::string_view code) {
  constexpr std::string_view ends = " \t\n(){}[],;=+";
  std::vector<std::string_view> words;
  for (std::size_t at = 0; (at = code.find_first_not_of(" \t\n", at)) != std::string_view::npos;) {
    words.push_back(code.substr(at, std::max(code.find_first_of(ends, at), at + 1) - at));
    at += words.back().size();
  }
  return words;
}

std::size_t number_in(std::string_view word) {
  std::size_t number = 0;
  std::from_chars(word.data(), word.data() + word.size(), number);
  return number;
}

bool has(Words words, std::string_view word) { return std::ranges::count(words, word) != 0; }

/// As in ".param .align 8 .b8 name[16]".
struct Declared {
  explicit Declared(Words words) {
    for (std::size_t at = 0; at < words.size() && words[at] != "="; ++at) {
      const std::string_view word = words[at];
      const std::size_t number = word.size() > 2 && word[0] == '.' ? number_in(word.substr(2)) : 0;
      if (number != 0) {
        bytes *= word[1] == 'v' ? number : number / 8;
        letter = word[1];
      } else if (at != 0 && words[at - 1] == "[") {
        bytes *= number_in(word);
        is_array = true;
      } else if (word.size() > 1 ? word[0] != '.' && number_in(word) == 0
                                 : is_word_character(word[0]) && number_in(word) == 0) {
        name = word;
      }
    }
  }

  std::string_view name;
  std::size_t bytes = 1;
  char letter = 'b';  ///< of its type: bits, signed, unsigned or float
  bool is_array = false;
};

Parameter read_parameter(Words words) {
  const Declared declared(words);
  Parameter parameter = untyped_parameter(declared.bytes);
  if (has(words, ".shared") || has(words, ".texref") || has(words, ".surfref") ||
      has(words, ".samplerref")) {
    parameter.kind = Parameter::Kind::unsupported;
    parameter.type_name = "texture, or pointer to shared memory";
  } else if (has(words, ".ptr")) {
    parameter = {Parameter::Kind::buffer, "", "void", {}};
  } else if (declared.is_array || declared.letter == 'b' || declared.bytes > 8) {
    return parameter;
  } else if (declared.letter != 'f') {
    // PTX does not keep an integer's sign, and a pointer is one too.
    constexpr std::array integers{Scalar::i8, Scalar::i16, Scalar::i32, Scalar::i64};
    parameter.type.scalar = integers.at(std::countr_zero(declared.bytes));
    parameter.type_name = text(declared.bytes == 8 ? "a pointer or " : "", "an integer of ",
                               declared.bytes * 8, " bits");
  } else if (declared.bytes >= 4) {
    const bool is_wide = declared.bytes == 8;
    parameter = {Parameter::Kind::value,
                 "",
                 is_wide ? "double" : "float",
                 {is_wide ? Scalar::f64 : Scalar::f32, 1, declared.bytes}};
  }
  return parameter;
}

/// `head` starts with the kernel's name.
Contents::Kernel read_entry(Words head) {
  Contents::Kernel kernel{std::string(head.front()), {}};
  const auto close = std::ranges::find(head, ")");
  for (auto first = std::ranges::find(head, ".param"); first < close;) {
    const auto end = std::find(first + 1, close, ".param");
    kernel.signature.parameters.push_back(read_parameter({first, end}));
    first = end;
  }
  const std::string_view whole(head.front().begin(), head.back().end());
  const auto [x, y, z] = read_extents(whole, ".maxntid");
  kernel.signature.required_group = read_extents(whole, ".reqntid");
  kernel.signature.max_group_size = x * y * z;
  return kernel;
}

class PtxReader {
 public:
  void add(Words head, Words body) {
    const auto from = [&](std::string_view word) {
      return Words(std::ranges::find(head, word), head.end());
    };
    if (const Words entry = from(".entry"); entry.size() > 1 && !body.empty()) {
      contents_.kernels.push_back(read_entry(entry.subspan(1)));
      bodies_[entry[1]] = body;
    } else if (const Words function = from(".func"); function.size() > 1 && !body.empty()) {
      const auto name = function[1] == "(" ? std::ranges::find(function, ")") : function.begin();
      bodies_[function.end() - name > 1 ? name[1] : ""] = body;
    } else if (entry.empty() && function.empty() && !has(head, ".extern")) {
      add_variable(from(".const"), true);
      add_variable(from(".global"), false);
    }
  }

  Contents finish() {
    for (Contents::Kernel& kernel : contents_.kernels) {
      std::set<std::string_view> seen;
      for (std::vector<std::string_view> open{kernel.symbol}; !zeros_.empty() && !open.empty();) {
        const Words body = bodies_[open.back()];
        open.pop_back();
        for (const std::string_view word : body) {
          if (bodies_.contains(word) && seen.insert(word).second) {
            open.push_back(word);
          } else if (zeros_.contains(word) && seen.insert(word).second) {
            kernel.zeros.emplace_back(word);
          }
        }
      }
    }
    return std::move(contents_);
  }

 private:
  void add_variable(Words words, bool is_constant) {
    if (const Declared declared(words); !declared.name.empty()) {
      contents_.variables.push_back({std::string(declared.name), declared.bytes, is_constant});
      if (is_constant && !has(words, "=")) {
        zeros_.insert(declared.name);
      }
    }
  }

  Contents contents_;
  std::map<std::string_view, Words> bodies_;
  std::set<std::string_view> zeros_;
};

template <class Header>
Header header_of(const std::string& code) {
  Header header{};
  code.copy(reinterpret_cast<char*>(&header), sizeof header);
  return header;
}

}  // namespace

Parameter untyped_parameter(std::size_t bytes) {
  return {Parameter::Kind::untyped, "", text(bytes, " bytes"), {Scalar::none, 1, bytes}};
}

Contents read_ptx(const std::string& ptx) {
  const std::string code = bare_code(ptx);
  const std::vector<std::string_view> words = words_of(code);
  PtxReader reader;
  auto head = words.begin();
  auto body = words.begin();
  int depth = 0;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (*word == "{" && depth++ == 0) {
      body = word;
    } else if ((*word == "}" && depth > 0 && --depth == 0) || (*word == ";" && depth == 0)) {
      body = *word == ";" ? word : body;
      reader.add({head, body}, {body, word});
      head = word + 1;
    }
  }
  Contents contents = reader.finish();
  contents.is_cut_short = has({head, words.end()}, "(");
  return contents;
}

void refuse_cut_short(const std::string& name) {
  throw Error(ErrorCode::compile_failed, name + " ends too early; build or copy it again");
}

bool is_whole_image(const std::string& code, const std::string& name) {
  struct FatHeader {
    std::uint32_t magic;
    std::uint16_t version;
    std::uint16_t own_bytes;
    std::uint64_t further_bytes;
  };
  constexpr std::uint32_t fat_magic = 0xBA55ED50;
  const auto holds = [&](std::uint64_t offset, std::uint64_t bytes) {
    return offset <= code.size() && bytes <= code.size() - offset;
  };
  const auto elf = header_of<Elf64_Ehdr>(code);
  const auto fat = header_of<FatHeader>(code);
  const bool is_cubin = code.starts_with(ELFMAG) && elf.e_machine == EM_CUDA;
  if (!is_cubin && fat.magic != fat_magic) {
    return false;
  }
  if (is_cubin ? !holds(0, sizeof elf) ||
                     !holds(elf.e_shoff, std::uint64_t{elf.e_shnum} * elf.e_shentsize) ||
                     !holds(elf.e_phoff, std::uint64_t{elf.e_phnum} * elf.e_phentsize)
               : !holds(0, sizeof fat) || !holds(fat.own_bytes, fat.further_bytes)) {
    refuse_cut_short(name);
  }
  return true;
}

}  // namespace ceria::detail::cuda
