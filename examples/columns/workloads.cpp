#include "examples/columns/workloads.hpp"

#include "examples/columns/plain_scan.hpp"

namespace columns {
namespace {

using Table = std::map<Field, Column>;
using enum Field;

Between between(const Column& column, parameters::Range range) {
  return {column, range.least, range.most};
}

Query q6(const Table& items) {
  return {.where = {between(items.at(shipdate), parameters::q6_shipdate),
                    between(items.at(discount), parameters::q6_discount),
                    between(items.at(quantity), parameters::q6_quantity)},
          .aggregates = {sum(items.at(price) * items.at(discount))}};
}

Query q1(const Table& items) {
  const Expression discounted = items.at(price) * (100 - items.at(discount));
  return {.where = {between(items.at(shipdate), parameters::q1_shipdate)},
          .group_by = {items.at(returnflag), items.at(linestatus)},
          .aggregates = {sum(items.at(quantity)), sum(items.at(price)), sum(discounted),
                         sum(discounted * (100 + items.at(tax))), sum(items.at(discount))}};
}

Query q14(const Table& items) {
  return {.where = {between(items.at(shipdate), parameters::q14_shipdate)},
          .group_by = {through(items.at(partkey), items.at(parttype))},
          .aggregates = {sum(items.at(price) * (100 - items.at(discount)))}};
}

Query box(const Table& points) {
  return {.where = {between(points.at(longitude), parameters::box_longitude),
                    between(points.at(latitude), parameters::box_latitude)}};
}

}  // namespace

Lines lines_of(const Result& result) {
  Lines lines;
  for (const Result::Group& group : result.groups) {
    std::vector<Int>& line = lines.emplace_back(group.key);
    line.push_back(group.count);
    line.insert(line.end(), group.values.begin(), group.values.end());
  }
  return lines;
}

std::vector<Plain> Workload::plain(SampleData& data) const {
  std::vector<Plain> list;
  list.reserve(fields.size());
  for (const auto& [field, role] : fields) {
    list.push_back({data[field], role});
  }
  return list;
}

Query Workload::prepare(ceria::TaskManager& manager, SampleData& data,
                        const std::vector<unsigned>& widths) const {
  Table table;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    table.emplace(fields[i].first, Column(manager, data[fields[i].first], widths.at(i)));
  }
  return query(table);
}

const std::vector<Workload>& workloads() {
  using enum Role;
  static const std::vector<Workload> all{
      {"q6",
       "count,revenue",
       {{shipdate, filter}, {discount, filter}, {quantity, filter}, {price, value}},
       q6,
       scan_q6},
      {"q1",
       "returnflag,linestatus,count,quantity,price,discounted,charge,discount",
       {{shipdate, filter},
        {returnflag, filter},
        {linestatus, filter},
        {quantity, value},
        {price, value},
        {discount, value},
        {tax, value}},
       q1,
       scan_q1},
      {"q14",
       "parttype,count,revenue",
       {{shipdate, filter}, {partkey, key}, {parttype, filter}, {price, value}, {discount, value}},
       q14,
       scan_q14},
      {"box", "count", {{longitude, filter}, {latitude, filter}}, box, scan_box}};
  return all;
}

}  // namespace columns
