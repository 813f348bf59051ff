// A tree as OpenCL C or CUDA.
#include "tests/facts/syntax.hpp"

#include <bit>
#include <sstream>

namespace ceria::generated {
namespace {

class Printer {
 public:
  explicit Printer(const Tree& tree) : tree_(tree) {}

  std::string kernel() {
    for (std::size_t index = 0; index < tree_.buffers; ++index) {
      if (const Tree::Pointer& pointer = tree_.pointers[index]; pointer.fields > 1) {
        out_ << "typedef struct { " << name_of(pointer.type) << " f0";
        for (unsigned field = 1; field < pointer.fields; ++field) {
          out_ << ", f" << field;
        }
        out_ << "; } " << element_of(pointer) << ";\n";
      }
    }
    out_ << (tree_.is_cuda ? "extern \"C\" __global__" : "kernel") << " void " << tree_.name << "(";
    for (std::size_t index = 0; index < tree_.buffers; ++index) {
      out_ << (index == 0 ? "" : ", ") << declare_pointer(index);
    }
    for (std::size_t index = 0; index < tree_.scalars.size(); ++index) {
      out_ << ", " << name_of(tree_.variables[index]) << " v" << index;
    }
    out_ << ") {\n  uint sum = " << query(Op::global_id, 0) << " + 64 * "
         << query(Op::global_id, tree_.dimensions - 1) << ";\n";
    // C++ lets no `goto` pass a declaration.
    for (std::size_t index = tree_.scalars.size(); index < tree_.variables.size(); ++index) {
      out_ << "  " << name_of(tree_.variables[index]) << " v" << index << " = 0;\n";
    }
    for (std::size_t index = tree_.buffers; index < tree_.pointers.size(); ++index) {
      out_ << "  " << declare_pointer(index) << ";\n";
    }
    write(tree_.body);
    out_ << "}\n";
    return out_.str();
  }

 private:
  using Op = Expression::Op;
  using Kind = Statement::Kind;

  [[nodiscard]] std::string name_of(Integer type) const {
    if (type.bits == 8 && tree_.is_cuda) {
      return type.is_signed ? "signed char" : "unsigned char";
    }
    return std::string(type.is_signed ? "" : "u") +
           std::array{"char", "short", "int", "long"}.at(std::countr_zero(type.bits / 8));
  }

  [[nodiscard]] std::string element_of(const Tree::Pointer& pointer) const {
    return pointer.fields == 1 ? name_of(pointer.type)
                               : tree_.name + "_" + std::to_string(&pointer - &tree_.pointers[0]);
  }

  [[nodiscard]] std::string declare_pointer(std::size_t index) const {
    const Tree::Pointer& pointer = tree_.pointers[index];
    return std::string(tree_.is_cuda ? "" : "global ") + (pointer.is_const ? "const " : "") +
           element_of(pointer) + "* p" + std::to_string(index);
  }

  [[nodiscard]] std::string query(Op op, std::int64_t dimension) const {
    const auto index = static_cast<std::size_t>(op) - static_cast<std::size_t>(Op::global_id);
    if (!tree_.is_cuda) {
      return std::array{"get_global_id(", "get_global_size(", "get_local_id(",
                        "get_group_id(",  "get_local_size(",  "get_num_groups("}
                 .at(index) +
             std::to_string(dimension) + ")";
    }
    std::string found = std::array{"(blockIdx.# * blockDim.# + threadIdx.#)",
                                   "(gridDim.# * blockDim.#)",
                                   "threadIdx.#",
                                   "blockIdx.#",
                                   "blockDim.#",
                                   "gridDim.#"}
                            .at(index);
    for (char& letter : found) {
      letter = letter == '#' ? "xyz"[dimension] : letter;
    }
    return found;
  }

  [[nodiscard]] std::string text(const Expression& e) const {
    const auto of = [&](std::size_t index) { return text(e.of[index]); };
    const std::string converted = "(" + name_of(e.type) + ")";
    switch (e.op) {
      case Op::constant:
        if (e.value >= 0 && e.value <= INT32_MAX) {
          return (e.type == int_type ? "" : converted) + std::to_string(e.value);
        }
        return converted + std::to_string(static_cast<std::uint64_t>(e.value)) + "UL";
      case Op::variable:
        return "v" + std::to_string(e.value);
      case Op::cast:
        return converted + of(0);
      case Op::negation:
        return "!" + of(0);
      case Op::choice:
        return "(" + of(0) + " ? " + of(1) + " : " + of(2) + ")";
      case Op::min:
      case Op::max:
        return (e.op == Op::min ? "min(" : "max(") + of(0) + ", " + of(1) + ")";
      case Op::clamp:
        return tree_.is_cuda ? "min(max(" + of(0) + ", " + of(1) + "), " + of(2) + ")"
                             : "clamp(" + of(0) + ", " + of(1) + ", " + of(2) + ")";
      case Op::precedes:
      case Op::differs:
        return "p" + std::to_string(e.value) + (e.op == Op::precedes ? " < p" : " != p") +
               std::to_string(e.value + 1);
      case Op::abs:
        return e.type.is_signed ? converted + "abs(" + of(0) + ")" : of(0);
      default:
        break;
    }
    if (e.op < Op::cast) {
      return query(e.op, e.value);
    }
    static constexpr std::array signs{"+", "-", "*",  "/", "%",  "<<", ">>", "&",  "|",
                                      "^", "<", "<=", ">", ">=", "==", "!=", "&&", "||"};
    const std::string both = "(" + of(0) + " " +
                             signs.at(static_cast<int>(e.op) - static_cast<int>(Op::add)) + " " +
                             of(1) + ")";
    return tree_.is_cuda && e.op >= Op::less ? "(int)" + both : both;
  }

  /// An assignment, without its semicolon.
  [[nodiscard]] std::string change(const Statement& s) const {
    return s.kind == Kind::assign ? "v" + std::to_string(s.target) + " = " + text(s.value)
                                  : "p" + std::to_string(s.target) + " = p" +
                                        std::to_string(s.source) + " + " + text(s.value);
  }

  [[nodiscard]] std::string vector_access(const Statement& s) const {
    const std::string lanes = std::to_string(s.lanes);
    const std::string lane_type = name_of(tree_.pointers[s.source].type);
    const std::string place = text(s.value) + ", p" + std::to_string(s.source) + ");";
    if (s.kind == Kind::store) {
      return "vstore" + lanes + "((" + lane_type + lanes + ")((" + lane_type + ")sum), " + place;
    }
    std::string all = "{ " + lane_type + lanes + " t = vload" + lanes + "(" + place;
    for (unsigned lane = 0; lane < s.lanes; ++lane) {
      all += " sum = sum * 31 + (uint)t.s" + std::to_string(lane) + ";";
    }
    return all + " }";
  }

  [[nodiscard]] std::string access(const Statement& s) const {
    if (s.lanes > 1) {
      return vector_access(s);
    }
    const std::string place =
        "p" + std::to_string(s.source) + "[" + text(s.value) + "]" +
        (tree_.pointers[s.source].fields > 1 ? ".f" + std::to_string(s.field) : "");
    const std::string variable = "v" + std::to_string(s.target);
    switch (s.kind) {
      case Kind::load:
        return "sum = sum * 31 + (uint)" + place + ";";
      case Kind::look_up:
        return variable + " = " + place + "; sum = sum * 31 + (uint)" + variable + ";";
      case Kind::store:
        return place + " = sum;";
      default:
        return (tree_.is_cuda ? "atomicAdd(&" : "atomic_add(&") + place + ", sum);";
    }
  }

  void line(const std::string& words) { out_ << std::string(2 * depth_, ' ') << words << '\n'; }

  void write(const Statements& all) {
    ++depth_;
    for (const Statement& statement : all) {
      write(statement);
    }
    --depth_;
  }

  void write_loop(const Statement& s) {
    const std::string label = "label" + std::to_string(s.target);
    if (s.kind == Kind::for_loop) {
      std::string steps;
      for (const Statement& step : s.other) {
        steps += (steps.empty() ? "" : ", ") + change(step);
      }
      line("for (; " + text(s.value) + "; " + steps + ") {");
      write(s.body);
      line("}");
      return;
    }
    if (s.kind == Kind::side_entry) {
      line("if (" + text(s.second) + ") goto " + label + ";");
    }
    line(s.kind == Kind::do_loop ? "do {" : "while (" + text(s.value) + ") {");
    write(s.body);
    if (s.kind == Kind::side_entry) {
      line(label + ":");
    }
    write(s.other);
    line(s.kind == Kind::do_loop ? "} while (" + text(s.value) + ");" : "}");
  }

  void write(const Statement& s) {
    if (s.kind <= Kind::atomic_add) {
      line(s.kind <= Kind::point ? change(s) + ";" : access(s));
    } else if (s.kind == Kind::branch) {
      line("if (" + text(s.value) + ") {");
      write(s.body);
      if (!s.other.empty()) {
        line("} else {");
        write(s.other);
      }
      line("}");
    } else if (s.kind == Kind::select) {
      line("switch (" + text(s.value) + ") {");
      for (std::size_t index = 0; index < s.body.size(); ++index) {
        line("case " + std::to_string(index) + ":;");
        write(s.body[index].body);
      }
      line("default:;");
      write(s.other);
      line("}");
    } else if (s.kind <= Kind::side_entry) {
      write_loop(s);
    } else if (s.kind == Kind::block) {
      write(s.body);
      line("label" + std::to_string(s.target) + ":;");
    } else if (s.kind == Kind::jump) {
      line("goto label" + std::to_string(s.target) + ";");
    } else {
      line(s.kind == Kind::leave ? "break;" : s.kind == Kind::next_turn ? "continue;" : "return;");
    }
  }

  const Tree& tree_;
  std::ostringstream out_;
  std::size_t depth_ = 0;
};

}  // namespace

std::string print(const Tree& tree) { return Printer(tree).kernel(); }

}  // namespace ceria::generated
