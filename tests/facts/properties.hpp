#pragma once

#include "Compiler/client/native_code.hpp"
#include "TaskManager/facts/verdict.hpp"
#include "tests/facts/cases.hpp"

/// What must hold between a case and what Ceria makes of it. Each check says what is wrong, or
/// returns an empty string.
namespace ceria::generated {

/// Compiles a file for its facts, and its native code if asked to. Throws if that fails.
compiler::Result compile_text(const std::string& text, bool is_cuda, bool native,
                              detail::Checks checks = detail::Checks::none);

/// `step` is that of the setting.
std::string check_verdict(const Case& launch, const detail::Facts& facts,
                          const detail::Verdict& verdict, std::uint64_t step);

std::string check_native(const Case& launch, const Extent& group, const compiler::NativeCode& code,
                         const compiler::Kernel& kernel);

}  // namespace ceria::generated
