#include "tests/compiler/builtin_table.hpp"

#include <map>

namespace ceria::compiler::test {
namespace {

/// To compile every function at every width takes minutes. So each gets a scalar and one of the
/// vectors, unless CERIA_TEST_ALL_WIDTHS is set.
std::vector<int> widths_of(std::size_t number) {
  if (std::getenv("CERIA_TEST_ALL_WIDTHS") != nullptr) {
    return {1, 2, 3, 4, 8, 16};
  }
  return {1, std::array{2, 3, 4, 8, 3, 2, 16}.at(number % 7)};
}

std::vector<int> only_scalar(std::size_t /*number*/) { return {1}; }

/// A GPU's driver would take a minute to compile all maths at once.
constexpr std::size_t maths_parts = 6;

const std::map<std::string, std::function<Cases()>>& families() {
  static const auto all = [] {
    std::map<std::string, std::function<Cases()>> found{{"fast_maths", fast_maths_cases},
                                                        {"half", half_cases}};
    for (const std::string type : {"float", "double"}) {
      for (std::size_t part = 0; part < maths_parts; ++part) {
        found["maths_" + type + "_" + std::to_string(part)] = [=] {
          const Cases cases = maths_cases(type);
          return Cases(cases.begin() + cases.size() * part / maths_parts,
                       cases.begin() + cases.size() * (part + 1) / maths_parts);
        };
      }
      found["relational_" + type] = [=] { return relational_cases(type); };
      found["convert_" + type] = [=] { return conversion_cases(type); };
    }
    for (const std::string& type : integer_types) {
      found["integer_" + type] = [=] { return integer_cases(type); };
      found["convert_" + type] = [=] { return conversion_cases(type); };
    }
    return found;
  }();
  return all;
}

struct Family {
  Target target;
  std::string name;

  friend void PrintTo(const Family& family, std::ostream* stream) { *stream << family.name; }
};

std::vector<Family> families_on_targets() {
  std::vector<Family> found;
  for (const auto& [name, cases] : families()) {
    found.push_back({Target::native, name});
    found.push_back({Target::gpu, name});
    // Only these get other code there.
    if (name.find("maths") != std::string::npos) {
      found.push_back({Target::gpu_with_libdevice, name});
    }
    if (name.starts_with("maths") || name == "half") {
      found.push_back({Target::oldest_cpu, name});
    }
  }
  return found;
}

class Builtins : public testing::TestWithParam<Family> {};

TEST_P(Builtins, AgreeWithTheReference) {
  const auto& [target, name] = GetParam();
  if (const std::string reason = missing(target); !reason.empty()) {
    GTEST_SKIP() << reason;
  }
  check_cases(target, families().at(name)(),
              target == Target::oldest_cpu ? only_scalar : widths_of);
}

INSTANTIATE_TEST_SUITE_P(, Builtins, testing::ValuesIn(families_on_targets()),
                         [](const auto& instance) {
                           return instance.param.name + "_" + name_of(instance.param.target);
                         });

}  // namespace
}  // namespace ceria::compiler::test
