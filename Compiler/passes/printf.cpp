#include "Compiler/passes/passes.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Support/Regex.h>

namespace ceria::compiler {
namespace {

/// One `%...` of a format.
struct Conversion {
  std::string flags;  ///< with the width and the precision
  unsigned lanes = 1;
  unsigned bits = 32;  ///< of an integer
  char letter = 0;
};

/// Rewrites one call. The format and the values are gathered until a call of `print` is full.
class PrintfCall {
 public:
  PrintfCall(llvm::CallInst& call, std::size_t most_values, Print print)
      : call_(call), builder_(&call), most_values_(most_values), print_(print) {}

  void rewrite() {
    llvm::StringRef rest;
    if (!llvm::getConstantStringInfo(call_.getArgOperand(0), rest)) {
      throw NotTaken(call_, "the format of printf is not a string literal");
    }
    while (!rest.empty()) {
      if (rest.consume_front("%%")) {
        format_ += "%%";
      } else if (rest.consume_front("%")) {
        add_conversion(take_conversion(rest));
      } else {
        format_ += rest.front();
        rest = rest.drop_front();
      }
    }
    flush();
    call_.replaceAllUsesWith(builder_.CreateSExt(failed_, call_.getType()));
    call_.eraseFromParent();
  }

 private:
  Conversion take_conversion(llvm::StringRef& rest) {
    static const llvm::Regex pattern(
        "^([-+ #0]*[0-9]*(\\.[0-9]*)?)(v(2|3|4|8|16))?(hh|hl|h|ll|l|z|t|j)?([diouxXfFeEgGaAcsp])");
    llvm::SmallVector<llvm::StringRef> parts;
    if (!pattern.match(rest, &parts)) {
      throw NotTaken(call_, "printf has no conversion \"%" + rest.take_front(4).str() + "\"");
    }
    rest = rest.drop_front(parts[0].size());
    const llvm::StringRef length = parts[5];
    const unsigned bits = length == "hh"                     ? 8
                          : length == "h"                    ? 16
                          : length == "hl" || length.empty() ? 32
                                                             : 64;
    const unsigned lanes = parts[4].empty() ? 1 : std::stoi(parts[4].str());
    return {parts[1].str(), lanes, bits, parts[6].front()};
  }

  void add_conversion(const Conversion& conversion) {
    if (next_argument_ == call_.arg_size()) {
      throw NotTaken(call_, "printf has fewer arguments than its format needs");
    }
    llvm::Value* value = call_.getArgOperand(next_argument_++);
    const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(value->getType());
    if ((vector != nullptr ? vector->getNumElements() : 1) != conversion.lanes) {
      throw_mismatch();
    }
    for (unsigned lane = 0; lane < conversion.lanes; ++lane) {
      if (values_.size() == most_values_) {
        flush();
      }
      format_ += (lane == 0 ? "%" : ",%") + conversion.flags;
      add_value(conversion, vector != nullptr ? builder_.CreateExtractElement(value, lane) : value);
      format_ += conversion.letter;
    }
  }

  void add_value(const Conversion& conversion, llvm::Value* value) {
    const auto is = [&](llvm::StringRef letters) { return letters.contains(conversion.letter); };
    llvm::Type* type = value->getType();
    if (is("sp") && type->isPointerTy()) {
      values_.push_back(builder_.CreateAddrSpaceCast(value, builder_.getPtrTy()));
    } else if (is("fFeEgGaA") && type->isFloatingPointTy()) {
      values_.push_back(builder_.CreateFPExt(value, builder_.getDoubleTy()));
    } else if (is("c") && type->isIntegerTy()) {
      values_.push_back(builder_.CreateZExtOrTrunc(value, builder_.getInt32Ty()));
    } else if (is("diouxX") && type->isIntegerTy()) {
      // Every integer is printed as 64 bits, since CUDA's printf has no "hh".
      value = builder_.CreateIntCast(value, builder_.getIntNTy(conversion.bits), is("di"));
      values_.push_back(builder_.CreateIntCast(value, builder_.getInt64Ty(), is("di")));
      format_ += "ll";
    } else {
      throw_mismatch();
    }
  }

  [[noreturn]] void throw_mismatch() const {
    throw NotTaken(call_, "argument " + std::to_string(next_argument_) +
                              " of printf does not have the type that its format says");
  }

  void flush() {
    llvm::Value* format = builder_.CreateGlobalString(format_, "format", global_space);
    llvm::Value* status =
        print_(builder_, builder_.CreateAddrSpaceCast(format, builder_.getPtrTy()), values_);
    failed_ = builder_.CreateOr(builder_.CreateIsNeg(status), failed_);
    format_.clear();
    values_.clear();
  }

  llvm::CallInst& call_;
  llvm::IRBuilder<> builder_;
  std::size_t most_values_;
  Print print_;
  unsigned next_argument_ = 1;
  std::string format_;
  std::vector<llvm::Value*> values_;
  llvm::Value* failed_ = builder_.getFalse();
};

}  // namespace

void lower_printf(llvm::Function& function, std::size_t most_values, Print print) {
  for (llvm::CallInst* call : all_of_type<llvm::CallInst>(function)) {
    if (callee_name(*call) == "printf") {
      PrintfCall(*call, most_values, print).rewrite();
    }
  }
}

}  // namespace ceria::compiler
