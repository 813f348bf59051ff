#include "examples/columns/column_files.hpp"

#include "examples/columns/tallies.hpp"
#include "examples/common/input_file.hpp"

#include <algorithm>
#include <charconv>
#include <stdexcept>
#include <string_view>

namespace columns {
namespace {

/// An end of a range, or `open` if it is left out.
Int parse_end(std::string_view text, Int open, const std::string& whole) {
  if (text.empty()) {
    return open;
  }
  const std::string_view digits = text.substr(text[0] == '-' || text[0] == '+' ? 1 : 0);
  std::uint64_t magnitude = 0;
  const char* end = digits.data() + digits.size();
  const auto [rest, error] = std::from_chars(digits.data(), end, magnitude);
  if (error != std::errc{} || rest != end) {
    throw std::invalid_argument("--where " + whole + ": \"" + std::string(text) +
                                "\" is not a whole number of at most 64 bits");
  }
  return text[0] == '-' ? -Int{magnitude} : Int{magnitude};
}

/// Reads from the right, since a file's name may have colons too.
std::pair<std::string, Bounds> parse_range(const std::string& text) {
  const std::size_t second = text.rfind(':');
  const std::size_t first = text.substr(0, second).rfind(':');
  if (first == std::string::npos || first == 0) {
    throw std::invalid_argument("--where " + text + ": expected FILE:LEAST:MOST");
  }
  constexpr Int far = Int{1} << 64U;
  const Bounds range{parse_end(text.substr(first + 1, second - first - 1), -far, text),
                     parse_end(text.substr(second + 1), far, text)};
  if (range.least > range.most) {
    throw std::invalid_argument("--where " + text + ": the least value comes first");
  }
  return {text.substr(0, first), range};
}

}  // namespace

FileQuery::FileQuery(const std::vector<std::string>& where, const std::vector<std::string>& of,
                     const std::vector<std::string>& types) {
  const std::size_t named = where.size() + of.size();
  if (named == 0) {
    throw std::invalid_argument("a range query needs --where or --of");
  }
  if (types.size() != 1 && types.size() != named) {
    throw std::invalid_argument(
        "give one --type (i32, u32, i64 or u64) for all files, or one for "
        "each of the " +
        std::to_string(named) + " that are named");
  }
  for (std::size_t i = 0; i < named; ++i) {
    const std::string& type = types[i % types.size()];
    if (i < where.size()) {
      const auto [name, range] = parse_range(where[i]);
      where_.emplace_back(add_file(name, type, Role::filter), range);
    } else {
      of_.push_back(add_file(of[i - where.size()], type, Role::value));
    }
  }
}

std::size_t FileQuery::add_file(const std::string& name, const std::string& type, Role role) {
  const auto known = std::ranges::find_if(
      files_, [&](const File& file) { return file.name == name && file.type == type; });
  if (known != files_.end()) {
    return known - files_.begin();
  }
  File file{name, type, role};
  if (type == "i32") {
    file.values = examples::read_whole<std::int32_t>(name);
  } else if (type == "u32") {
    file.values = examples::read_whole<std::uint32_t>(name);
  } else if (type == "i64") {
    file.values = examples::read_whole<std::int64_t>(name);
  } else if (type == "u64") {
    file.values = examples::read_whole<std::uint64_t>(name);
  } else {
    throw std::invalid_argument("--type is i32, u32, i64 or u64, not \"" + type + '"');
  }
  const std::size_t rows = std::visit([](const auto& list) { return list.size(); }, file.values);
  if (!files_.empty() && rows != rows_) {
    throw std::invalid_argument(name + " has " + std::to_string(rows) + " rows of " + type +
                                ", but " + files_[0].name + " has " + std::to_string(rows_) +
                                " of " + files_[0].type);
  }
  rows_ = rows;
  files_.push_back(std::move(file));
  return files_.size() - 1;
}

std::vector<Plain> FileQuery::plain() const {
  std::vector<Plain> list(files_.size());
  std::ranges::transform(files_, list.begin(), [](const File& file) {
    return std::visit([&](const auto& values) { return Plain{values, file.role}; }, file.values);
  });
  return list;
}

std::vector<std::string> FileQuery::names() const {
  std::vector<std::string> list(files_.size());
  std::ranges::transform(files_, list.begin(), &File::name);
  return list;
}

Query FileQuery::query(const std::vector<Column>& columns) const {
  Query made;
  for (const auto& [file, range] : where_) {
    made.where.push_back({columns[file], range.least, range.most});
  }
  for (const std::size_t file : of_) {
    const Column& column = columns[file];
    made.aggregates.insert(made.aggregates.end(), {sum(column), min(column), max(column)});
  }
  return made;
}

Result FileQuery::scan(bool list_rows) const {
  Result result;
  for (Row row = 0; row < rows_; ++row) {
    const auto value = [&](std::size_t file) {
      return std::visit([&](const auto& values) { return Int{values[row]}; }, files_[file].values);
    };
    const auto holds = [&](const auto& range) { return range.second.contains(value(range.first)); };
    if (!std::ranges::all_of(where_, holds)) {
      continue;
    }
    if (list_rows) {
      result.rows.push_back(row);
    }
    if (result.groups.empty()) {
      result.groups.push_back({{}, row, 0, std::vector<Int>(3 * of_.size())});
    }
    Result::Group& group = result.groups[0];
    for (std::size_t i = 0; i < group.values.size(); ++i) {
      const Int own = value(of_[i / 3]);
      group.values[i] = group.count == 0 ? own : combine(Fold(i % 3), group.values[i], own);
    }
    ++group.count;
  }
  return result;
}

}  // namespace columns
