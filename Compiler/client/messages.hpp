#pragma once

#include "TaskManager/facts/facts.hpp"
#include "TaskManager/facts/late_form.hpp"

#include <ceria/detail/type.hpp>

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

/// What `ceria-compiler` reads and writes. Each member is the JSON field of that name.
namespace ceria::compiler {

/// Covers the messages and the calling convention.
inline constexpr int format_version = 7;

/// What messages call the text that follows a CUDA file, and names the request's instances.
inline constexpr const char* instances_path = "/ceria-compiler/instances.cu";

enum class Language : std::uint8_t { opencl, cuda };

struct Request {
  int version = format_version;
  std::string file{};
  Language language = Language::opencl;
  /// Contents by path. They hide the files on disk that have those paths.
  std::map<std::string, std::string> embedded{};
  std::vector<std::string> defines{};  ///< "NAME" or "NAME=VALUE"; the last of a name wins
  std::vector<std::string> include_dirs{};
  std::vector<std::string> options{};    ///< flags, one to an element
  std::vector<std::string> instances{};  ///< of CUDA templates, such as "scale<float>"
  std::vector<std::string> symbols{};  ///< CUDA variables that become each kernel's last parameters
  int cpu_level = 0;           ///< native code for x86-64 level 1 to 4; 0 for no native code
  bool facts = false;          ///< wanted even without native code
  int compute_capability = 0;  ///< or else PTX for such a card, as 90 for 9.0
  detail::Checks checks = detail::Checks::none;  ///< that the code is to have
  std::uint64_t group_size = 0;  ///< PTX leaves enough registers for groups this large
  detail::LateForm late{};       ///< of the PTX
  std::string libdevice{};       ///< the toolkit's libdevice.10.bc, for faster maths in PTX
  int most_seconds = 120;        ///< of CPU time; after that the program ends by SIGXCPU
  std::string print_after{};     ///< a pass whose output is wanted in `Result::ir`
};

struct Parameter {
  enum class Kind : std::uint8_t { buffer, value, local, unsupported };

  Kind kind = Kind::value;
  std::string name;
  // The next four describe the element of a pointer.
  std::string type_name;
  detail::Scalar scalar = detail::Scalar::none;
  std::uint32_t lanes = 1;
  std::uint64_t size = 0;  ///< 0 for `void` and incomplete types
  bool is_const = false;   ///< a pointer to const, or into constant memory
  bool constant_memory = false;
  std::uint64_t variable_bytes = 0;       ///< of the variable that it stands for
  std::vector<detail::Member> members{};  ///< of a struct
};

struct NativeKernel {
  std::string not_taken;    ///< why there is no code, with file and line
  std::uint64_t entry = 0;  ///< an offset in the image
  std::uint64_t group_bytes = 0;
  std::uint64_t item_bytes = 0;
};

struct PtxKernel {
  std::string not_taken;
  std::string symbol;
  std::vector<unsigned> launch_words;  ///< which 64 bits of a `PtxLaunch` follow its arguments
  unsigned guarded_dimensions = 0;     ///< the first so many need no group that divides them
  bool starts_early = false;           ///< it waits for the launch before it, so a graph need not
};

struct Kernel {
  std::string name;
  std::string place;  ///< "file:line"
  std::vector<Parameter> parameters;
  std::array<std::uint64_t, 3> required_group{};  ///< zeros if the kernel requires none
  std::uint64_t max_group_size = 0;               ///< from `__launch_bounds__`, or 0
  std::uint64_t static_local_memory = 0;          ///< bytes that the kernel declares itself
  bool has_dynamic_shared = false;                ///< an `extern __shared__` array
  bool sees_groups = false;  ///< its results may depend on how the range is cut into groups
  detail::KernelText text;
  detail::Facts facts;  ///< of a kernel that has code, or would have native code
  NativeKernel native;
  PtxKernel ptx;
};

/// Native code and its constants, to be copied to any address and patched.
struct Image {
  struct Import {
    std::string symbol;
    std::uint64_t offset = 0;  ///< of the 64 bits that get its address
  };

  int cpu_level = 0;
  std::vector<Import> imports;
  std::vector<std::uint64_t> pointers;  ///< offsets of 64 bits to add the image's address to
  std::string bytes;                    ///< not a field: they follow the line of JSON
};

struct FileRead {
  std::string path;
  std::string hash;  ///< XXH3 of the contents, as 32 hex digits
  bool embedded = false;
};

/// The answer to a `#pragma ceria_header`.
struct NamedHeader {
  std::string header;     ///< `"name"` or `<name>`; empty if the tokens give neither
  std::string condition;  ///< for an `#if`: true for a compiler that would name the same
};

struct Result {
  enum class Status : std::uint8_t {
    failed,     ///< the file or the request is wrong
    not_taken,  ///< the file may be right, but needs another compiler
    compiled,   ///< single kernels may still be not taken
  };

  int version = format_version;
  Language language = Language::opencl;
  Status status = Status::failed;
  std::string reason;  ///< one line, unless the file was compiled
  std::string log;     ///< errors and warnings, as "file:line:column: ..."
  std::vector<FileRead> files;
  std::vector<std::string> absent;  ///< paths that would have been read, had they existed
  std::map<std::string, NamedHeader> headers;  ///< by site; also for a file with errors
  std::vector<Kernel> kernels;
  std::vector<std::string> variables;  ///< those that could be among the request's `symbols`
  Image image;
  std::string ptx;
  std::string ir;
};

// All of these throw `std::invalid_argument` for what is no such message.
std::string encode(const Request& request);
std::string encode(const Result& result);
/// Fields that are left out keep their defaults.
Request decode_request(std::string_view text);
Result decode_result(std::string_view text);

}  // namespace ceria::compiler
