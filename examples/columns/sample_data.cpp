#include "examples/columns/sample_data.hpp"

namespace columns {
namespace {

/// TPC-H has 6 million line items for 200,000 parts.
constexpr std::size_t items_for_part = 30;

/// One row's values, by the rules of the TPC-H specification. Unlike there, a line
/// item has an order date of its own, so neighbouring rows are not alike.
class Item {
 public:
  Item(std::uint64_t row, std::int32_t parts) : row_(row), parts_(parts) {}

  [[nodiscard]] std::int32_t operator[](Field field) const {
    switch (field) {
      case Field::shipdate:
        return shipdate();
      case Field::quantity:
        return quantity();
      case Field::price:
        return quantity() * retail_price(part() + 1);
      case Field::discount:
        return draw(4, 0, 10);
      case Field::tax:
        return draw(5, 0, 8);
      case Field::returnflag:
        return shipdate() + draw(6, 1, 30) <= today ? 2 * draw(7, 0, 1) : 1;
      case Field::linestatus:
        return shipdate() > today ? 1 : 0;
      case Field::partkey:
        return part();
      case Field::parttype:
        return draw(8, 0, part_types - 1);
      case Field::longitude:
        return draw(9, -1'800'000'000, 1'800'000'000);
      case Field::latitude:
        break;
    }
    return draw(10, -900'000'000, 900'000'000);
  }

 private:
  static constexpr std::int32_t today = date(1995, 6, 17);
  static constexpr std::int32_t first_order = date(1992, 1, 1);
  static constexpr std::int32_t last_order = date(1998, 12, 31) - 151;

  static std::int32_t retail_price(std::int32_t key) {
    return 90000 + key / 10 % 20001 + 100 * (key % 1000);
  }

  /// The row's random number of this `stream`, from `least` to `most`.
  [[nodiscard]] std::int32_t draw(unsigned stream, std::int64_t least, std::int64_t most) const {
    std::uint64_t bits = (row_ * 16 + stream + 1) * 0x9e3779b97f4a7c15U;
    for (int round = 0; round < 2; ++round) {
      bits = (bits ^ bits >> 32U) * 0xd6e8feb86659fd93U;
    }
    const auto choices = static_cast<std::uint64_t>(most - least + 1);
    return static_cast<std::int32_t>(least + (Int{bits} * choices >> 64U));
  }

  [[nodiscard]] std::int32_t shipdate() const {
    return draw(0, first_order, last_order) + draw(1, 1, 121);
  }
  [[nodiscard]] std::int32_t quantity() const { return draw(2, 1, 50); }
  [[nodiscard]] std::int32_t part() const { return draw(3, 0, parts_ - 1); }

  std::uint64_t row_;
  std::int32_t parts_;
};

}  // namespace

std::span<const std::int32_t> SampleData::operator[](Field field) {
  if (!made_.contains(field)) {
    const auto parts = static_cast<std::int32_t>(divide_up(rows_, items_for_part));
    const auto column = manager_.allocate<std::int32_t>(field == Field::parttype ? parts : rows_,
                                                        ceria::Usage::scratch);
    const auto generate = [field, parts](ceria::Block block, std::span<std::int32_t> values) {
      for (std::size_t row = block.begin[0]; row < block.end[0]; ++row) {
        values[row] = Item(row, parts)[field];
      }
    };
    manager_.create_task(generate).name("generate").iterate(column.size(), discard(column));
    made_[field] = column.read();
  }
  return made_[field];
}

}  // namespace columns
