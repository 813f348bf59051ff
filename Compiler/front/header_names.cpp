#include "Compiler/front/header_names.hpp"

#include <clang/Lex/MacroArgs.h>
#include <clang/Lex/Pragma.h>
#include <clang/Lex/Preprocessor.h>

namespace ceria::compiler {
namespace {

/// Before a macro's name, this is a number that tells which of its definitions is in force.
constexpr const char* note_prefix = "CERIA_DEFINITION_OF_";

/// Gathers what an expansion depends on, as terms for an `#if`.
class Dependencies : public clang::PPCallbacks {
 public:
  explicit Dependencies(clang::Preprocessor& preprocessor) : preprocessor_(preprocessor) {}

  void begin() { numbers_.emplace(); }

  std::string end() {
    std::string condition = "1";
    for (const auto& [macro, number] : *numbers_) {
      condition.append(" && ").append(macro).append(" == ").append(number);
    }
    numbers_.reset();
    return condition;
  }

  /// A word that stays as it is here may be a macro for another compiler, so all words count.
  void MacroExpands(const clang::Token& name, const clang::MacroDefinition& definition,
                    clang::SourceRange /*range*/, const clang::MacroArgs* arguments) override {
    if (!numbers_) {
      return;
    }
    add(name);
    const clang::MacroInfo& macro = *definition.getMacroInfo();
    for (const clang::Token& token : macro.tokens()) {
      if (macro.getParameterNum(token.getIdentifierInfo()) < 0) {
        add(token);
      }
    }
    for (unsigned i = 0; arguments != nullptr && i < arguments->getNumMacroArguments(); ++i) {
      const clang::Token* first = arguments->getUnexpArgument(i);
      std::for_each(first, first + clang::MacroArgs::getArgLength(first),
                    [&](const clang::Token& token) { add(token); });
    }
  }

 private:
  /// The digits that a macro stands for; empty if it stands for anything else.
  [[nodiscard]] std::string number_of(const std::string& name) const {
    const clang::MacroInfo* macro =
        preprocessor_.getMacroInfo(preprocessor_.getIdentifierInfo(name));
    if (macro == nullptr || !macro->isObjectLike() || macro->getNumTokens() != 1) {
      return {};
    }
    const std::string digits = preprocessor_.getSpelling(macro->tokens().front());
    const bool decimal = digits.find_first_not_of("0123456789") == std::string::npos &&
                         (digits[0] != '0' || digits.size() == 1);
    return decimal ? digits : "";
  }

  void add(const clang::Token& token) {
    if (token.getIdentifierInfo() == nullptr) {
      return;
    }
    const std::string name = token.getIdentifierInfo()->getName().str();
    const std::string note = number_of(note_prefix + name);
    (*numbers_)[note_prefix + name] = note.empty() ? "0" : note;
    // The compiler's own macros have no note.
    if (const std::string own = number_of(name); note.empty() && !own.empty()) {
      (*numbers_)[name] = own;
    }
  }

  clang::Preprocessor& preprocessor_;
  std::optional<std::map<std::string, std::string>> numbers_;  ///< by macro, during a question
};

class Question : public clang::PragmaHandler {
 public:
  Question(Dependencies& dependencies, Result& result)
      : PragmaHandler("ceria_header"), dependencies_(dependencies), result_(result) {}

  void HandlePragma(clang::Preprocessor& preprocessor, clang::PragmaIntroducer /*introducer*/,
                    clang::Token& token) override {
    preprocessor.LexUnexpandedToken(token);
    if (token.isNot(clang::tok::identifier)) {
      return;
    }
    NamedHeader& answer = result_.headers[preprocessor.getSpelling(token)];
    dependencies_.begin();
    if (!preprocessor.LexHeaderName(token) && token.is(clang::tok::header_name)) {
      answer.header = preprocessor.getSpelling(token);
    }
    while (token.isNot(clang::tok::eod)) {
      preprocessor.Lex(token);
    }
    answer.condition = dependencies_.end();
  }

 private:
  Dependencies& dependencies_;
  Result& result_;
};

}  // namespace

void answer_header_questions(clang::Preprocessor& preprocessor, Result& result) {
  auto dependencies = std::make_unique<Dependencies>(preprocessor);
  preprocessor.AddPragmaHandler(std::make_unique<Question>(*dependencies, result).release());
  preprocessor.addPPCallbacks(std::move(dependencies));
}

}  // namespace ceria::compiler
