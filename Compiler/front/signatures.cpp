#include "Compiler/front/signatures.hpp"

#include "Compiler/front/files.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/Mangle.h>
#include <clang/AST/TypeLoc.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Lex/Lexer.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/Demangle/Demangle.h>

#include <bit>

namespace ceria::compiler {
namespace {

using detail::Scalar;

Scalar scalar_in(const clang::ASTContext& tree, clang::QualType type) {
  if (type->isBooleanType()) {
    return Scalar::boolean;
  }
  const bool is_integer = type->isIntegralOrEnumerationType();
  if ((!is_integer && !type->isRealFloatingType()) || tree.getTypeSize(type) > 64) {
    return Scalar::none;
  }
  const auto width = std::countr_zero(tree.getTypeSize(type) / 8);
  if (!is_integer) {
    return std::array{Scalar::none, Scalar::f16, Scalar::f32, Scalar::f64}.at(width);
  }
  // Only C++ has a `char` that is neither `signed char` nor `unsigned char`.
  if (tree.getLangOpts().CPlusPlus && tree.hasSameUnqualifiedType(type, tree.CharTy)) {
    return Scalar::byte;
  }
  return type->isSignedIntegerOrEnumerationType()
             ? std::array{Scalar::i8, Scalar::i16, Scalar::i32, Scalar::i64}.at(width)
             : std::array{Scalar::u8, Scalar::u16, Scalar::u32, Scalar::u64}.at(width);
}

std::string opencl_name(Scalar scalar, std::uint32_t lanes) {
  static constexpr std::array names{"",    "bool", "char", "char",  "uchar", "short", "ushort",
                                    "int", "uint", "long", "ulong", "half",  "float", "double"};
  return names.at(static_cast<std::size_t>(scalar)) + (lanes > 1 ? std::to_string(lanes) : "");
}

void describe_type(const clang::ASTContext& tree, clang::QualType written, Parameter& parameter) {
  clang::QualType type = written.getCanonicalType().getUnqualifiedType();
  parameter.type_name = written.getUnqualifiedType().getAsString(tree.getPrintingPolicy());
  if (type->isIncompleteType() || type->isFunctionType()) {
    return;
  }
  parameter.size = tree.getTypeSizeInChars(type).getQuantity();
  const std::string resolved = type.getAsString(tree.getPrintingPolicy());
  const clang::RecordDecl* record = type->getAsRecordDecl();
  if (const auto* vector = type->getAs<clang::VectorType>()) {
    parameter.lanes = vector->getNumElements();
    type = vector->getElementType();
  } else if (record != nullptr &&
             tree.getSourceManager().getPresumedLoc(record->getLocation()).getFilename() ==
                 std::string_view(cuda_header_path)) {
    parameter.lanes = std::distance(record->field_begin(), record->field_end());
    type = record->field_begin()->getType();
  }
  parameter.scalar = scalar_in(tree, type);
  if (parameter.scalar != Scalar::none) {
    parameter.type_name =
        tree.getLangOpts().OpenCL ? opencl_name(parameter.scalar, parameter.lanes) : resolved;
  }
}

Parameter describe_parameter(const clang::ASTContext& tree, const clang::ParmVarDecl& declared) {
  Parameter parameter;
  parameter.name = declared.getName();
  clang::QualType type = declared.getType();
  if (type->isOpenCLSpecificType() || type->isReferenceType()) {
    parameter.kind = Parameter::Kind::unsupported;
    parameter.type_name = type.getUnqualifiedType().getAsString(tree.getPrintingPolicy());
    return parameter;
  }
  if (type->isPointerType()) {
    type = type->getPointeeType();
    const bool is_local = type.getAddressSpace() == clang::LangAS::opencl_local;
    parameter.kind = is_local ? Parameter::Kind::local : Parameter::Kind::buffer;
    parameter.constant_memory = type.getAddressSpace() == clang::LangAS::opencl_constant;
    parameter.is_const = parameter.constant_memory || type.isConstant(tree);
    // Of a pointer to an array, OpenCL's drivers report the element, and NVRTC the array.
    type = tree.getLangOpts().OpenCL ? tree.getBaseElementType(type) : type;
  }
  describe_type(tree, type, parameter);
  return parameter;
}

/// After the pragmas that must come first in a block, but before one that belongs to a loop.
clang::SourceLocation start_of_body(const clang::ASTContext& tree,
                                    const clang::FunctionDecl& function) {
  const auto* body = llvm::dyn_cast<clang::CompoundStmt>(function.getBody());
  if (body == nullptr || !body->getLBracLoc().isFileID()) {
    return {};
  }
  return body->body_empty() || llvm::isa<clang::AttributedStmt>(body->body_front())
             ? clang::Lexer::getLocForEndOfToken(body->getLBracLoc(), 0, tree.getSourceManager(),
                                                 tree.getLangOpts())
             : tree.getSourceManager().getExpansionLoc(body->body_front()->getBeginLoc());
}

detail::KernelText find_text(const clang::ASTContext& tree, const clang::FunctionDecl& function) {
  const clang::SourceManager& files = tree.getSourceManager();
  const clang::FunctionTypeLoc type = function.getFunctionTypeLoc();
  if (!type || function.isReferenced() || function.getPreviousDecl() != nullptr ||
      function.getMostRecentDecl() != &function) {
    return {};
  }
  bool is_plain = true;
  const auto offset_of = [&](clang::SourceLocation place) -> std::uint64_t {
    is_plain &= place.isValid() && place.isFileID() && files.isWrittenInMainFile(place);
    return is_plain ? files.getFileIDSize(files.getMainFileID()) - files.getFileOffset(place) : 0;
  };
  detail::KernelText text{
      {}, offset_of(type.getRParenLoc()), offset_of(start_of_body(tree, function))};
  for (const clang::ParmVarDecl* parameter : function.parameters()) {
    text.names.push_back(offset_of(parameter->getLocation()));
  }
  return is_plain ? text : detail::KernelText{};
}

Kernel describe_kernel(const clang::ASTContext& tree, const clang::FunctionDecl& function) {
  Kernel kernel;
  llvm::raw_string_ostream name(kernel.name);
  clang::PrintingPolicy style = tree.getPrintingPolicy();
  style.SuppressUnwrittenScope = true;
  function.getNameForDiagnostic(name, style, !function.isExternC());
  const clang::PresumedLoc place = tree.getSourceManager().getPresumedLoc(function.getLocation());
  kernel.place = (llvm::Twine(place.getFilename()) + ":" + llvm::Twine(place.getLine())).str();
  for (const clang::ParmVarDecl* parameter : function.parameters()) {
    kernel.parameters.push_back(describe_parameter(tree, *parameter));
  }
  kernel.text = find_text(tree, function);
  if (const auto* group = function.getAttr<clang::ReqdWorkGroupSizeAttr>()) {
    kernel.required_group = {group->getXDim(), group->getYDim(), group->getZDim()};
  }
  kernel.sees_groups = function.hasAttr<clang::CUDAGlobalAttr>();  // whole blocks always run
  if (const auto* bounds = function.getAttr<clang::CUDALaunchBoundsAttr>()) {
    kernel.max_group_size = bounds->getMaxThreads()->EvaluateKnownConstInt(tree).getZExtValue();
  }
  return kernel;
}

/// Overloads are told apart by their parameters, as in "scale(float*, int)".
void name_overloads(std::vector<FoundKernel>& kernels) {
  std::map<std::string, int> uses;
  for (const FoundKernel& found : kernels) {
    ++uses[found.kernel.name];
  }
  for (auto& [kernel, symbol] : kernels) {
    llvm::ItaniumPartialDemangler parts;
    if (uses[kernel.name] > 1 && !parts.partialDemangle(symbol.c_str())) {
      const std::unique_ptr<char, void (*)(void*)> list(
          parts.getFunctionParameters(nullptr, nullptr), std::free);
      kernel.name += list.get();
    }
  }
}

/// Each kernel, with the name that the request gives it, if any.
using KernelNames = llvm::MapVector<const clang::FunctionDecl*, std::vector<std::string>>;

std::vector<std::string>* add_if_kernel(const clang::Decl* declared, KernelNames& kernels) {
  const auto* function = llvm::dyn_cast_or_null<clang::FunctionDecl>(declared);
  function = function != nullptr ? function->getDefinition() : nullptr;
  const bool is_kernel = function != nullptr && (function->hasAttr<clang::OpenCLKernelAttr>() ||
                                                 function->hasAttr<clang::CUDAGlobalAttr>());
  return is_kernel ? &kernels[function] : nullptr;
}

void collect(const clang::DeclContext& scope, const Request& request, KernelNames& kernels) {
  for (const clang::Decl* declared : scope.decls()) {
    if (llvm::isa<clang::NamespaceDecl, clang::LinkageSpecDecl>(declared)) {
      collect(*llvm::cast<clang::DeclContext>(declared), request, kernels);
    } else if (const auto* pattern = llvm::dyn_cast<clang::FunctionTemplateDecl>(declared)) {
      for (const clang::FunctionDecl* instance : pattern->specializations()) {
        add_if_kernel(instance, kernels);
      }
    } else if (const auto* variable = llvm::dyn_cast<clang::VarDecl>(declared)) {
      llvm::StringRef name = variable->getIdentifier() != nullptr ? variable->getName() : "";
      std::size_t index = 0;
      if (name.consume_front(instance_prefix) && !name.getAsInteger(10, index) &&
          index < request.instances.size()) {
        const auto* address = llvm::dyn_cast<clang::UnaryOperator>(variable->getInit());
        const auto* target =
            address ? llvm::dyn_cast<clang::DeclRefExpr>(address->getSubExpr()) : nullptr;
        if (auto* names = add_if_kernel(target ? target->getDecl() : nullptr, kernels)) {
          names->push_back(request.instances[index]);
        }
      }
    } else {
      add_if_kernel(declared, kernels);
    }
  }
}

void collect_variables(const clang::DeclContext& scope, std::vector<const clang::VarDecl*>& found) {
  for (const clang::Decl* declared : scope.decls()) {
    const auto* variable = llvm::dyn_cast<clang::VarDecl>(declared);
    if (llvm::isa<clang::NamespaceDecl, clang::LinkageSpecDecl>(declared)) {
      collect_variables(*llvm::cast<clang::DeclContext>(declared), found);
    } else if (variable != nullptr && variable == variable->getDefinition() &&
               (variable->hasAttr<clang::CUDAConstantAttr>() ||
                variable->hasAttr<clang::CUDADeviceAttr>()) &&
               !variable->hasAttr<clang::CUDASharedAttr>() &&
               !variable->getType().isConstant(variable->getASTContext())) {
      found.push_back(variable);
    }
  }
}

}  // namespace

std::vector<FoundVariable> find_variables(clang::ASTContext& tree) {
  std::vector<const clang::VarDecl*> variables;
  collect_variables(*tree.getTranslationUnitDecl(), variables);
  clang::ASTNameGenerator symbols(tree);
  clang::PrintingPolicy style = tree.getPrintingPolicy();
  style.SuppressUnwrittenScope = true;
  std::vector<FoundVariable> found;
  for (const clang::VarDecl* variable : variables) {
    Parameter parameter;
    llvm::raw_string_ostream name(parameter.name);
    variable->getNameForDiagnostic(name, style, true);
    parameter.kind = Parameter::Kind::buffer;
    parameter.is_const = variable->hasAttr<clang::CUDAConstantAttr>();
    parameter.variable_bytes = tree.getTypeSizeInChars(variable->getType()).getQuantity();
    describe_type(tree, tree.getBaseElementType(variable->getType()), parameter);
    if (!llvm::StringRef(parameter.name).starts_with(instance_prefix)) {
      const auto* made = llvm::dyn_cast_or_null<clang::CXXConstructExpr>(variable->getInit());
      const bool by_default =
          made != nullptr && made->getNumArgs() == 0 && !made->isListInitialization();
      found.push_back({parameter, symbols.getName(variable), !variable->hasInit() || by_default});
    }
  }
  return found;
}

std::vector<FoundKernel> find_kernels(clang::ASTContext& tree, const Request& request) {
  KernelNames kernels;
  collect(*tree.getTranslationUnitDecl(), request, kernels);
  clang::ASTNameGenerator symbols(tree);
  std::vector<FoundKernel> found;
  for (auto& [function, names] : kernels) {
    FoundKernel next{describe_kernel(tree, *function), symbols.getName(function)};
    if (names.empty()) {
      names.push_back(next.kernel.name);
    }
    for (const std::string& name : names) {
      next.kernel.name = name;
      found.push_back(next);
    }
  }
  name_overloads(found);
  return found;
}

}  // namespace ceria::compiler
