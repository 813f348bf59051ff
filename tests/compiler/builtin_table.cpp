#include "tests/compiler/builtin_table.hpp"

#include <cmath>
#include <cstring>
#include <map>
#include <random>
#include <sstream>

namespace ceria::compiler::test {
namespace {

constexpr std::size_t cases_in_a_kernel = 4;
constexpr Exact infinity = std::numeric_limits<Exact>::infinity();

template <class T>
std::pair<const std::string, NumberType> type_entry(const char* name) {
  using Limits = std::numeric_limits<T>;
  const auto read = [](const char* from) {
    T value{};
    std::memcpy(&value, from, sizeof value);
    return static_cast<Exact>(value);
  };
  const auto write = [](char* to, Exact exact) {
    const T value = static_cast<T>(exact);
    std::memcpy(to, &value, sizeof value);
  };
  return {name,
          {name, sizeof(T), !Limits::is_integer, Limits::digits, Limits::lowest(), Limits::max(),
           read, write}};
}

Exact rounded(const NumberType& type, Exact value) {
  std::array<char, 8> bytes{};
  type.write(bytes.data(), value);
  return type.read(bytes.data());
}

Exact least_normal(const NumberType& type) { return type.bytes == 4 ? 0x1p-126L : 0x1p-1022L; }

std::vector<Exact> special_values(const NumberType& type) {
  if (type.is_float) {
    const Exact tiny = least_normal(type);
    return {0.0L, -0.0L, 1,        -1,       0.5,  -0.5,      2,         -2,         3,
            -3,   2.5,   -1.5,     0x1p31L,  tiny, tiny / 64, -tiny / 8, type.least, type.greatest,
            NAN,  65520, infinity, -infinity};
  }
  const Exact half = std::floor(type.greatest / 2);
  std::vector<Exact> values{0, 1, 2, 3, 7, half, half + 1, type.greatest - 1, type.greatest};
  if (type.least < 0) {
    values.insert(values.end(), {-1, -2, -3, -half - 1, type.least + 1, type.least});
  }
  return values;
}

Exact random_value(const NumberType& type, std::mt19937_64& random) {
  const std::uint64_t bits = random();
  const Exact any = type.read(reinterpret_cast<const char*>(&bits));
  const Exact fraction = std::ldexp(static_cast<Exact>(bits), -63) - 1;
  const std::uint64_t choice = random();
  const int shift = static_cast<int>(choice / 8 % (8 * type.bytes));
  if (!type.is_float) {
    return choice % 2 == 0 ? any : std::floor(std::ldexp(any, -shift));
  }
  // Any number; one near a power of 2 that is an integer type's limit; a half; and modest ones.
  const Exact sign = fraction < 0 ? -1 : 1;
  const std::array<Exact, 8> kinds{
      std::isnan(any) ? 0 : any,
      sign * std::ldexp(1 + std::round(fraction * 2) * 0x1p-23L, shift / 2 * 8 % 72 - shift % 2),
      std::round(fraction * 600) / 2,
      std::ldexp(fraction, shift - 24),
      fraction,
      fraction * 4,
      fraction * 40,
      fraction * 800};
  return rounded(type, kinds.at(choice % 8));
}

/// Every pair of special values comes first, so that each width meets them all.
std::vector<Exact> arguments_for(const NumberType& type, std::size_t position, std::size_t count) {
  const std::vector<Exact> special = special_values(type);
  constexpr std::size_t row = 22;
  std::mt19937_64 random(position);
  std::vector<Exact> values(count);
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t index = std::array{i % row, i / row, i % row * 7 + i / row}.at(position);
    values[i] = i < row * row ? special[index % special.size()] : random_value(type, random);
  }
  return values;
}

/// One case's place in the buffers. Each width starts on the same arguments and has its own
/// results.
struct Layout {
  static constexpr std::size_t values = 2048;

  static std::size_t input(std::size_t slot, std::size_t position) {
    return (slot * 3 + position) * values * sizeof(double);
  }
  static std::size_t output(std::size_t slot, int width) { return input(0, slot * 17 + width); }
  static std::size_t items_for(int width) { return values / width; }
};

std::string call_text(const Case& tested, std::size_t slot, int width) {
  std::ostringstream text;
  const auto vector = [&](const std::string& type) { return type + "#"; };
  text << "  if (i < " << Layout::items_for(width) << ") {\n";
  for (std::size_t i = 1; i < tested.types.size(); ++i) {
    text << "    " << vector(tested.types[i]) << " "
         << " abc"[i] << " = vload#(i, (global " << tested.types[i] << "*)(in + "
         << Layout::input(slot, i - 1) << "));\n";
  }
  text << "    " << vector(tested.types[1])
       << " t; int# n; ushort16 h; const int TRUE = " << (width == 1 ? 1 : -1) << ";\n    "
       << vector(tested.types[0]) << " result = (" << tested.text
       << ");\n    vstore#(result, i, (global " << tested.types[0] << "*)(out + "
       << Layout::output(slot, width) << "));\n  }\n";
  std::string filled;
  for (const char c : text.str()) {
    filled += c != '#' ? std::string(1, c) : width > 1 ? std::to_string(width) : "";
  }
  return filled;
}

std::string kernel_name(std::size_t first, bool vectors) {
  return (vectors ? "vectors_" : "scalars_") + std::to_string(first);
}

/// How far `got` is from `wanted`, in units of the error allowed.
Exact miss(const Case& tested, const NumberType& type, Exact got, Exact wanted) {
  if (!type.is_float || std::isnan(wanted) || std::isnan(got)) {
    return got == wanted || (std::isnan(got) && std::isnan(wanted)) ? 0 : infinity;
  }
  if (got == rounded(type, wanted)) {
    const bool wrong_zero = wanted == 0 && std::signbit(got) != std::signbit(wanted);
    return wrong_zero && tested.signed_zeros ? infinity : 0;
  }
  if (std::isinf(got)) {
    got = std::copysign(std::ldexp(1.0L, std::ilogb(type.greatest) + 1), got);
  }
  const Exact size = std::clamp(std::fabs(wanted), least_normal(type), type.greatest);
  const Exact ulp = std::ldexp(1.0L, std::ilogb(size) - type.digits + 1);
  return std::fabs(got - wanted) / std::max<Exact>(tested.ulps * ulp, tested.absolute);
}

/// The arguments of one case, and what the reference makes of them.
class Trial {
 public:
  Trial(const Case& tested, std::size_t slot, std::vector<char>& in) : case_(tested), slot_(slot) {
    static std::map<std::pair<std::string, std::size_t>, std::vector<Exact>> known;
    for (std::size_t position = 0; position < 3; ++position) {
      const NumberType& type =
          number_type(tested.types[std::min(position + 1, tested.types.size() - 1)]);
      std::vector<Exact>& values = known[{type.name, position}];
      if (values.empty()) {
        values = arguments_for(type, position, Layout::values);
      }
      arguments_[position] = values.data();
      for (std::size_t i = 0; position + 1 < tested.types.size() && i < Layout::values; ++i) {
        type.write(&in[Layout::input(slot, position) + i * type.bytes], values[i]);
      }
    }
    for (std::size_t i = 0; i < Layout::values; ++i) {
      bool tried = true;
      for (std::size_t position = 0; position + 1 < tested.types.size(); ++position) {
        const Exact size = std::fabs(arguments_[position][i]);
        tried = tried && (std::isinf(tested.limit) || size <= tested.limit);
      }
      wanted_.push_back(tried
                            ? tested.reference(arguments_[0][i], arguments_[1][i], arguments_[2][i])
                            : std::nullopt);
    }
  }

  void check(const std::vector<char>& out, const std::vector<int>& widths) const {
    const NumberType& type = number_type(case_.types[0]);
    std::ostringstream report;
    int compared = 0;
    int wrong = 0;
    for (const int width : widths) {
      const char* results = &out[Layout::output(slot_, width)];
      for (std::size_t i = 0; i < Layout::items_for(width) * width; ++i) {
        const Exact got = type.read(results + i * type.bytes);
        compared += wanted_[i] ? 1 : 0;
        if (wanted_[i] && miss(case_, type, got, *wanted_[i]) > 1 && ++wrong <= 3) {
          report << "\n  width " << width << std::setprecision(20) << ", of";
          for (std::size_t position = 0; position + 1 < case_.types.size(); ++position) {
            report << " " << arguments_[position][i];
          }
          report << ": " << got << ", not " << *wanted_[i];
        }
      }
    }
    EXPECT_GE(compared, 50) << case_.text;
    EXPECT_TRUE(wrong == 0) << case_.text << " of " << case_.types[1] << " is wrong " << wrong
                            << " times in " << compared << report.str();
  }

 private:
  const Case& case_;
  std::size_t slot_;
  std::array<const Exact*, 3> arguments_{};
  std::vector<std::optional<Exact>> wanted_;
};

}  // namespace

const NumberType& number_type(const std::string& name) {
  static const std::map<std::string, NumberType> types{
      type_entry<std::int8_t>("char"),   type_entry<std::uint8_t>("uchar"),
      type_entry<std::int16_t>("short"), type_entry<std::uint16_t>("ushort"),
      type_entry<std::int32_t>("int"),   type_entry<std::uint32_t>("uint"),
      type_entry<std::int64_t>("long"),  type_entry<std::uint64_t>("ulong"),
      type_entry<float>("float"),        type_entry<double>("double")};
  return types.at(name);
}

// Scalars have kernels of their own, which LLVM can vectorise over work-items.
std::string source_of(const Cases& cases, const Widths& widths) {
  // Scalar forms of the functions that have none.
  std::string text =
      "#define vload(i, p) (p)[i]\n#define vstore(x, i, p) ((p)[i] = (x))\n"
      "#define vloada_half vload_half\n";
  for (const char* mode : {"", "_rte", "_rtz", "_rtp", "_rtn"}) {
    text.append("#define vstorea_half").append(mode).append(" vstore_half").append(mode) += '\n';
  }
  for (std::size_t first = 0; first < cases.size(); first += cases_in_a_kernel) {
    for (const bool vectors : {false, true}) {
      text += "kernel void " + kernel_name(first, vectors) +
              "(global const char* in, global char* out) {\n  size_t i = get_global_id(0);\n";
      for (std::size_t slot = 0; slot < cases_in_a_kernel && first + slot < cases.size(); ++slot) {
        for (const int width : widths(first + slot)) {
          text += vectors == (width > 1) ? call_text(cases[first + slot], slot, width) : "";
        }
      }
      text += "}\n";
    }
  }
  return text;
}

void check_cases(Target target, const Cases& cases, const Widths& widths) {
  const Program program(target, source_of(cases, widths));
  std::vector<char> in(Layout::input(cases_in_a_kernel, 0));
  std::vector<char> out(Layout::output(cases_in_a_kernel, 0));
  for (std::size_t first = 0; first < cases.size(); first += cases_in_a_kernel) {
    std::vector<Trial> trials;
    for (std::size_t slot = 0; slot < cases_in_a_kernel && first + slot < cases.size(); ++slot) {
      trials.emplace_back(cases[first + slot], slot, in);
    }
    std::memset(out.data(), 0x5A, out.size());
    for (const bool vectors : {false, true}) {
      // Groups of 100 leave work-items for the loops that follow the vectorised one.
      program.run(kernel_name(first, vectors), line(Layout::values, 100), {in, out});
    }
    for (std::size_t slot = 0; slot < trials.size(); ++slot) {
      trials[slot].check(out, widths(first + slot));
    }
  }
}

}  // namespace ceria::compiler::test
