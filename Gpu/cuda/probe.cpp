#include "Gpu/cuda/probe.hpp"

#include "Gpu/cuda/mangling.hpp"

namespace ceria::detail::cuda {
namespace {

// The source below spells these values as numbers.
static_assert(static_cast<int>(Scalar::boolean) == 1 && static_cast<int>(Scalar::byte) == 2 &&
              static_cast<int>(Scalar::i8) == 3 && static_cast<int>(Scalar::u64) == 10 &&
              static_cast<int>(Scalar::f16) == 11 && static_cast<int>(Scalar::f64) == 13);
static_assert(static_cast<int>(Parameter::Kind::buffer) == 0 &&
              static_cast<int>(Parameter::Kind::value) == 1 &&
              static_cast<int>(Parameter::Kind::unsupported) == 3);

// Reserved names keep a -D option from rewriting it.
constexpr std::string_view probe_text = R"(
struct __half;
struct __half2;
namespace ceria_probe {
template <int _Scalar, int _Lanes = 1>
struct is { static const int scalar = _Scalar, lanes = _Lanes; };
template <class _Type, bool _Enum = __is_enum(_Type)> struct number : is<0> {};
template <class _Type> struct number<_Type, true> : number<__underlying_type(_Type)> {};
#define CERIA_NUMBER(type, ...) template <> struct number<type> : is<__VA_ARGS__> {};
#define CERIA_FAMILY(type, name, scalar) \
  CERIA_NUMBER(type, scalar) CERIA_NUMBER(name##1, scalar) CERIA_NUMBER(name##2, scalar, 2) \
  CERIA_NUMBER(name##3, scalar, 3) CERIA_NUMBER(name##4, scalar, 4)
CERIA_NUMBER(bool, 1) CERIA_NUMBER(char, 2) CERIA_NUMBER(__half, 11) CERIA_NUMBER(__half2, 11, 2)
CERIA_FAMILY(signed char, char, 3) CERIA_FAMILY(unsigned char, uchar, 4)
CERIA_FAMILY(short, short, 5) CERIA_FAMILY(unsigned short, ushort, 6)
CERIA_FAMILY(int, int, 7) CERIA_FAMILY(unsigned, uint, 8)
CERIA_FAMILY(long, long, 9) CERIA_FAMILY(unsigned long, ulong, 10)
CERIA_FAMILY(long long, longlong, 9) CERIA_FAMILY(unsigned long long, ulonglong, 10)
CERIA_FAMILY(float, float, 12) CERIA_FAMILY(double, double, 13)

template <class _Type, class = decltype(sizeof(0))> struct size { static const long bytes = 0; };
template <class _Type>
struct size<_Type, decltype(sizeof(_Type))> { static const long bytes = sizeof(_Type); };

template <int _Kind, int _Const, int _Scalar, int _Lanes, long _Bytes, class _Type> struct facts;
template <int _Kind, int _Const, class _Type> struct element {
  typedef number<_Type> found;
  typedef facts<_Kind, _Const, found::scalar, found::lanes, size<_Type>::bytes, _Type> type;
};
template <int _Kind, int _Const, class _Type>
struct element<_Kind, _Const, volatile _Type> : element<_Kind, _Const, _Type> {};
template <class _Type> struct parameter : element<1, 0, _Type> {};
template <class _Type> struct parameter<_Type*> : element<0, 0, _Type> {};
template <class _Type> struct parameter<const _Type*> : element<0, 1, _Type> {};
template <class _Type> struct parameter<_Type* __restrict__> : parameter<_Type*> {};
template <class _Type> struct parameter<_Type&> : element<3, 0, _Type> {};

template <class... _Type> struct list;
template <class... _Type>
__device__ list<typename parameter<_Type>::type...>* ceria_list(void (*)(_Type...));
template <class _Type> struct flat { typedef _Type type; };
template <class _Type, decltype(sizeof(0)) _Size> struct flat<_Type[_Size]> : flat<_Type> {};
template <class _Type> __device__ void (*ceria_variable(_Type&))(typename flat<_Type>::type*);
template <class _List> __global__ void ceria_tell() {}
}
)";

std::vector<std::string> template_arguments(std::string_view text) {
  return items_of(text.substr(std::min(text.find('<'), text.size())));
}

}  // namespace

std::string_view probe_source() { return probe_text; }

Probe make_probe(std::size_t number, std::string_view scope, const std::string& pointer) {
  const std::string alias = "ceria_kernel_" + std::to_string(number);
  std::string declaration =
      "typedef decltype(::ceria_probe::ceria_list(" + pointer + ")) " + alias + ";\n";
  if (!scope.empty()) {
    const std::string name(scope.substr(0, scope.size() - 2));
    declaration = "namespace " + name + " { " + declaration + "}\n";
  }
  return {declaration, "ceria_probe::ceria_tell<" + std::string(scope) + alias + ">"};
}

Probe make_variable_probe(std::size_t number, const std::string& name) {
  return make_probe(number, "", "::ceria_probe::ceria_variable(" + name + ")");
}

std::vector<Parameter> read_probe(const std::string& symbol) {
  std::vector<Parameter> parameters;
  for (const std::string& text : template_arguments(template_arguments(demangle(symbol)).at(0))) {
    const std::vector<std::string> facts = template_arguments(text);
    Parameter& parameter = parameters.emplace_back();
    parameter.kind = static_cast<Parameter::Kind>(std::stoi(facts.at(0)));
    parameter.is_const = std::stoi(facts.at(1)) != 0;
    parameter.type.scalar = static_cast<Scalar>(std::stoi(facts.at(2)));
    parameter.type.lanes = static_cast<std::uint32_t>(std::stoi(facts.at(3)));
    parameter.type.size = std::stoul(facts.at(4));
    parameter.type_name = facts.at(5);
  }
  return parameters;
}

}  // namespace ceria::detail::cuda
