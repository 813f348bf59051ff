#pragma once

#include "Compiler/client/messages.hpp"

namespace clang {
class Preprocessor;
}

namespace ceria::compiler {

/// Answers each `#pragma ceria_header SITE TOKENS` in `result`, with the header that
/// `#include TOKENS` would name there.
void answer_header_questions(clang::Preprocessor& preprocessor, Result& result);

}  // namespace ceria::compiler
