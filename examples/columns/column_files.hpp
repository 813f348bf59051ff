#pragma once

#include "examples/columns/query.hpp"

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace columns {

/// A range query of raw little-endian column files, read from what the command line says.
class FileQuery {
 public:
  /// `where` holds "FILE:LEAST:MOST", and `of` the files to aggregate. `types` has one type for all
  /// of those, or one for each in that order. Throws what is wrong with them or with a file.
  FileQuery(const std::vector<std::string>& where, const std::vector<std::string>& of,
            const std::vector<std::string>& types);

  /// One for each file, however often it is named.
  [[nodiscard]] std::vector<Plain> plain() const;
  [[nodiscard]] std::vector<std::string> names() const;

  /// Counts the matching rows, and finds the sum, minimum and maximum of each file of `of`.
  [[nodiscard]] Query query(const std::vector<Column>& columns) const;

  /// The same result from the plain values, one row at a time.
  [[nodiscard]] Result scan(bool list_rows) const;

 private:
  struct File {
    std::string name;
    std::string type;
    Role role;
    std::variant<std::vector<std::int32_t>, std::vector<std::uint32_t>, std::vector<std::int64_t>,
                 std::vector<std::uint64_t>>
        values{};
  };

  std::size_t add_file(const std::string& name, const std::string& type, Role role);

  std::vector<File> files_;
  std::size_t rows_ = 0;
  std::vector<std::pair<std::size_t, Bounds>> where_;
  std::vector<std::size_t> of_;
};

}  // namespace columns
