#include "tools/ceria/trace_file.hpp"

#include "TaskManager/base/utf8.hpp"

#include "TaskManager/base/text.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <memory>
#include <optional>
#include <unordered_map>

namespace ceria::tool {
namespace {

namespace format = detail::trace;

/// Takes a trace from the parser one event at a time: as a tree it would need gigabytes.
class TraceReader final : public nlohmann::json_sax<nlohmann::json> {
 public:
  TraceReader(std::string path, std::FILE* file) : path_(std::move(path)), file_(file) {}

  TraceFile read() {
    nlohmann::json::sax_parse(file_, this);
    if (!recognized_) {
      refuse_as_foreign();
    }
    std::int64_t first = INT64_MAX;
    trace_.for_each(
        [&](const auto&, const TraceFile::Slice& s) { first = std::min(first, s.begin); });
    for (auto& [group, processor] : trace_.processors) {
      processor.device = group >= format::first_device_group;
      for (auto& [index, row] : processor.rows) {
        for (TraceFile::Slice& slice : row.slices) {
          slice.begin -= first;
          slice.end -= first;
          trace_.length = std::max(trace_.length, slice.end);
        }
        std::sort(row.slices.begin(), row.slices.end(), [](const auto& a, const auto& b) {
          return a.begin != b.begin ? a.begin < b.begin : a.end > b.end;
        });
      }
    }
    return std::move(trace_);
  }

  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool number_integer(number_integer_t value) override { return take(static_cast<double>(value)); }
  bool number_unsigned(number_unsigned_t value) override {
    return take(static_cast<double>(value));
  }
  bool number_float(double value, const string_t& /*text*/) override { return take(value); }

  bool string(string_t& value) override {
    if (Field* field = current_field()) {
      field->text = value;
    }
    return true;
  }

  bool key(string_t& name) override {
    if (depth_ == 1) {
      section_ = name;
    } else if (depth_ == item_depth) {
      key_ = name;
    } else if (depth_ == item_depth + 1) {
      inner_key_ = key_ + "." + name;
    }
    return true;
  }

  bool start_object(std::size_t /*size*/) override { return descend(); }
  bool start_array(std::size_t /*size*/) override { return descend(); }

  bool end_object() override {
    if (depth_-- == item_depth && section_ == "traceEvents") {
      take_event();
    }
    return true;
  }

  bool end_array() override {
    if (depth_-- == item_depth && section_ == "dependencies") {
      if (pair_.size() != 2) {
        refuse_as_damaged("a dependency is not a pair of tasks");
      }
      trace_.dependencies.push_back({pair_[0], pair_[1]});
    }
    return true;
  }

  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    if (std::ferror(file_) != 0) {
      refuse("cannot be read: " + std::generic_category().message(errno));
    }
    if (!recognized_) {
      refuse_as_foreign();
    }
    refuse_as_damaged(std::feof(file_) != 0 ? "it is cut short"
                                            : detail::text("bad JSON at byte ", position));
  }

 private:
  struct Field {
    std::string text;
    std::optional<double> number;
  };

  /// Inside an event, or a dependency.
  static constexpr std::size_t item_depth = 3;

  [[noreturn]] void refuse(const std::string& why) const {
    throw std::runtime_error(detail::printable(path_) + ": " + why);
  }
  [[noreturn]] void refuse_as_foreign() const {
    refuse("not a Ceria trace; run a program with CERIA_TRACE=FILE to get one");
  }
  [[noreturn]] void refuse_as_damaged(const std::string& why) const {
    refuse("the trace is damaged: " + why);
  }

  bool descend() {
    if (++depth_ == item_depth) {
      fields_.clear();
      pair_.clear();
    }
    return true;
  }

  Field* current_field() {
    if (section_ != "traceEvents" || depth_ < item_depth || depth_ > item_depth + 1) {
      return nullptr;
    }
    return &fields_[depth_ == item_depth ? key_ : inner_key_];
  }

  bool take(double value) {
    if (Field* field = current_field()) {
      field->number = value;
    } else if (section_ == "dependencies" && depth_ == item_depth) {
      pair_.push_back(checked(value, "dependency"));
    }
    return true;
  }

  std::uint64_t checked(std::optional<double> value, const std::string& what) const {
    if (!value || *value < 0 || *value > 1e18) {
      refuse_as_damaged("a value of " + what + " is missing or out of range");
    }
    return static_cast<std::uint64_t>(std::llround(*value));
  }
  std::uint64_t number(const char* name) { return checked(fields_[name].number, name); }
  std::int64_t time(const char* name) {
    return static_cast<std::int64_t>(checked(fields_[name].number.value_or(-1) * 1000, name));
  }

  void take_header() {
    if (fields_["args.format"].text != format::format_name) {
      return;
    }
    if (const std::uint64_t version = number("args.version"); version > format::format_version) {
      refuse(detail::text("the trace has format version ", version, ", but this ceria reads up to ",
                          format::format_version, "; use a newer ceria"));
    }
    recognized_ = true;
    trace_.dropped = number("args.dropped");
  }

  TraceFile::Row& row() { return trace_.processors[number("pid")].rows[number("tid")]; }

  void take_event() {
    const std::string& phase = fields_["ph"].text;
    const std::string& name = fields_["name"].text;
    if (!recognized_) {
      take_header();
      if (!recognized_) {
        refuse_as_foreign();
      }
    } else if (phase == "M" && name == "process_name") {
      trace_.processors[number("pid")].name = detail::printable(fields_["args.name"].text);
    } else if (phase == "M" && name == "thread_name") {
      row().name = detail::printable(fields_["args.name"].text);
    } else if (phase == "X") {
      for (const Category category :
           {Category::task, Category::upload, Category::download, Category::copy}) {
        if (fields_["cat"].text == name_of(category)) {
          take_slice(category, name);
        }
      }
    }
  }

  void take_slice(Category category, const std::string& name) {
    const auto [known, fresh] = name_indices_.try_emplace(name, trace_.names.size());
    if (fresh) {
      trace_.names.push_back(detail::printable(name));
    }
    const std::int64_t begin = time("ts");
    TraceFile::Slice slice{begin, begin + time("dur"), category, known->second};
    if (category == Category::task) {
      slice.task = number("args.task");
      slice.launches = fields_.contains("args.launches") ? number("args.launches") : 0;
      trace_.estimated += fields_.contains("args.estimated") ? 1 : 0;
    } else {
      slice.bytes = number("args.bytes");
    }
    row().slices.push_back(slice);
  }

  const std::string path_;
  std::FILE* const file_;
  TraceFile trace_;
  bool recognized_ = false;
  std::size_t depth_ = 0;
  std::string section_;
  std::string key_;
  std::string inner_key_;
  std::map<std::string, Field> fields_;
  std::vector<std::uint64_t> pair_;
  std::unordered_map<std::string, std::size_t> name_indices_;
};

}  // namespace

TraceFile read_trace(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"),
                                                             std::fclose);
  if (!file) {
    const int cause = errno;
    throw std::system_error(cause, std::generic_category(),
                            detail::printable(path) + ": cannot be read");
  }
  return TraceReader(path, file.get()).read();
}

}  // namespace ceria::tool
