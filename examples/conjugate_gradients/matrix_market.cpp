#include "examples/conjugate_gradients/matrix_market.hpp"

#include "examples/common/input_file.hpp"
#include "examples/common/memory.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <stdexcept>
#include <string_view>

namespace cg {
namespace {

using std::to_string;

/// Rows and entries are counted in 32 bits, also after mirroring and rounding up.
constexpr std::size_t largest_count = INT32_MAX;

/// All that matters is ASCII, which UTF-16 becomes without its zero bytes.
std::vector<char> read_text(const std::string& file) {
  std::vector<char> text = examples::read_whole<char>(file);
  const std::string_view start(text.data(), text.size());
  if (start.starts_with("\x1F\x8B")) {
    throw std::runtime_error(file + " is compressed; unpack it, or pipe it to /dev/stdin");
  }
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) {
    text.erase(text.begin(), text.begin() + 2);
    std::erase(text, '\0');
  } else if (start.starts_with("\xEF\xBB\xBF")) {
    text.erase(text.begin(), text.begin() + 3);
  }
  for (char& letter : text) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return text;
}

/// The words of a file's lines, in lower case.
class Lines {
 public:
  explicit Lines(const std::string& file) : file_(file), text_(read_text(file)) {}

  /// Goes to the next line that has words. False at the end.
  bool next() {
    constexpr const char* blanks = " \t\f\v\x1A";
    for (words.clear(); words.empty() && !rest_.empty(); ++number_) {
      std::string_view line = rest_.substr(0, rest_.find_first_of("\r\n"));
      rest_.remove_prefix(line.size());
      rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(rest_.size(), 1));
      for (std::size_t at = 0; (at = line.find_first_not_of(blanks)) != std::string_view::npos;) {
        words.push_back(line.substr(at, line.find_first_of(blanks, at) - at));
        line.remove_prefix(at + words.back().size());
      }
    }
    return !words.empty();
  }

  /// The same, without comments.
  bool next_data() {
    while (next()) {
      words.erase(std::ranges::find_if(words, [](auto word) { return word[0] == '%'; }),
                  words.end());
      if (!words.empty()) {
        return true;
      }
    }
    return false;
  }

  [[nodiscard]] std::size_t bytes_left() const { return rest_.size(); }

  [[noreturn]] void refuse(const std::string& why) const {
    throw std::runtime_error(file_ + ':' + to_string(std::max<std::size_t>(number_, 1)) + ": " +
                             why);
  }

  /// Also takes Fortran's 1.5D+03.
  [[nodiscard]] double real(std::size_t index) const {
    std::string word(words[index]);
    std::ranges::replace(word, 'd', 'e');
    char* end = nullptr;
    const double value = std::strtod(word.c_str(), &end);
    if (end != word.c_str() + word.size() || !std::isfinite(value) ||
        word.find('x') != std::string::npos) {
      refuse("expected a finite number, not " + quoted(index));
    }
    return value;
  }

  /// Also takes 3.000e+00, as programs write who save a table of doubles.
  [[nodiscard]] std::size_t whole(std::size_t index, const char* what, std::size_t least,
                                  std::size_t most) const {
    const double value = real(index);
    if (value < static_cast<double>(least) || value > static_cast<double>(most) ||
        value != std::floor(value)) {
      refuse(std::string(what) + " must be a whole number from " + to_string(least) + " to " +
             to_string(most) + ", not " + quoted(index));
    }
    return static_cast<std::size_t>(value);
  }

  [[nodiscard]] std::string quoted(std::size_t index) const {
    std::string word(words[index].substr(0, 40));
    std::ranges::replace_if(
        word, [](char letter) { return letter < ' ' || letter > '~'; }, '?');
    return '"' + word + '"';
  }

  std::vector<std::string_view> words;

 private:
  const std::string file_;
  const std::vector<char> text_;
  std::string_view rest_{text_.data(), text_.size()};
  std::size_t number_ = 0;
};

struct Table {
  bool dense = false;
  bool symmetric = false;
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::vector<Entry> entries;  ///< as listed
};

Table read_banner(Lines& lines) {
  const std::vector<std::string_view>& words = lines.words;
  if (!lines.next() || words.size() < 5 || !words[0].ends_with("%matrixmarket")) {
    lines.refuse("expected a first line like %%MatrixMarket matrix coordinate real symmetric");
  }
  const auto expect = [&](std::size_t index, const std::string& one, const std::string& other) {
    if (words[index] != one && words[index] != other) {
      lines.refuse("only \"" + one + "\" or \"" + other + "\" will do here, not " +
                   lines.quoted(index));
    }
    return words[index] == other;
  };
  if (words[3] != "double") {
    expect(3, "real", "integer");
  }
  Table table;
  table.dense = expect(2, "coordinate", "array");
  table.symmetric = expect(4, "general", "symmetric");
  return table;
}

/// Returns the number of entries that follow.
std::size_t read_sizes(Lines& lines, Table& table) {
  if (!lines.next_data() || lines.words.size() != (table.dense ? 2 : 3)) {
    lines.refuse(table.dense ? "expected the numbers of rows and columns"
                             : "expected the numbers of rows, columns and entries");
  }
  table.rows = lines.whole(0, "the number of rows", 1, largest_count);
  table.columns = lines.whole(1, "the number of columns", 1, largest_count);
  if (table.symmetric && table.rows != table.columns) {
    lines.refuse("a symmetric matrix has as many rows as columns");
  }
  if (!table.dense) {
    return lines.whole(2, "the number of entries", 0, largest_count);
  }
  return table.symmetric ? table.rows * (table.rows + 1) / 2 : table.rows * table.columns;
}

Table read_table(const std::string& file) {
  Lines lines(file);
  Table table = read_banner(lines);
  const std::size_t count = read_sizes(lines, table);
  // A file may announce more than it has room for, at two bytes for each word.
  const std::size_t room = std::min(count, lines.bytes_left() / (table.dense ? 2 : 6) + 1);
  examples::require_memory("reading " + file, room, sizeof(Entry));
  table.entries.reserve(room);
  Entry next{};  // an array goes down each column, from the diagonal if it is symmetric
  while (lines.next_data()) {
    if (table.entries.size() == count) {
      lines.refuse("there are more entries than the " + to_string(count) + " announced");
    }
    if (lines.words.size() != (table.dense ? 1 : 3)) {
      lines.refuse(table.dense ? "expected one value" : "expected a row, a column and a value");
    }
    if (!table.dense) {
      next.row = static_cast<std::uint32_t>(lines.whole(0, "a row", 1, table.rows) - 1);
      next.column = static_cast<std::uint32_t>(lines.whole(1, "a column", 1, table.columns) - 1);
    }
    table.entries.push_back({next.row, next.column, lines.real(lines.words.size() - 1)});
    if (++next.row == table.rows) {
      ++next.column;
      next.row = table.symmetric ? next.column : 0;
    }
  }
  if (table.entries.size() < count) {
    lines.refuse("the file ends after " + to_string(table.entries.size()) + " of its " +
                 to_string(count) + " entries");
  }
  std::erase_if(table.entries, [](const Entry& entry) { return entry.value == 0; });
  return table;
}

std::string shape_text(const std::string& file, const Table& table) {
  return file + " is " + to_string(table.rows) + " by " + to_string(table.columns);
}

}  // namespace

Matrix read_matrix(const std::string& file) {
  Table table = read_table(file);
  std::vector<Entry>& entries = table.entries;
  if (table.rows != table.columns) {
    throw std::runtime_error(shape_text(file, table) + ", but the matrix must be square");
  }
  if (entries.size() < table.rows) {
    throw std::runtime_error(shape_text(file, table) + " with " + to_string(entries.size()) +
                             " entries, so a row is empty and it is not positive definite");
  }
  // Sorting and the compressed rows each take less than a copy. Mirroring takes two more.
  examples::require_memory("assembling " + file, entries.size(),
                           table.symmetric ? 4 * sizeof(Entry) : sizeof(Entry));
  if (table.symmetric) {
    entries.reserve(2 * entries.size());
    const Matrix listed = assemble(table.rows, entries);
    for (std::size_t index = entries.size(); index-- > 0;) {
      const auto [row, column, value] = entries[index];
      if (row != column && listed.at(column, row) != 0) {
        throw std::runtime_error(file + " lists entry (" + to_string(row + 1) + ", " +
                                 to_string(column + 1) +
                                 ") and its mirror image; call it \"general\", not \"symmetric\"");
      }
      if (row != column) {
        entries.push_back({column, row, value});
      }
    }
  }
  return assemble(table.rows, std::move(entries));
}

std::vector<double> read_vector(const std::string& file, std::size_t size) {
  const Table table = read_table(file);
  if (std::min(table.rows, table.columns) != 1 || table.rows * table.columns != size) {
    throw std::runtime_error(shape_text(file, table) + ", but the matrix needs one column of " +
                             to_string(size));
  }
  std::vector<double> vector(size);
  for (const Entry& entry : table.entries) {
    vector[entry.row + entry.column] += entry.value;
  }
  return vector;
}

std::string vector_text(std::span<const double> vector) {
  std::string text =
      "%%MatrixMarket matrix array real general\n" + to_string(vector.size()) + " 1\n";
  std::array<char, 32> digits{};
  for (const double value : vector) {
    text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr) += '\n';
  }
  return text;
}

}  // namespace cg
