#pragma once

namespace ceria::test {

/// A trace of format version 1, which every later `ceria report` must open. Never change it.
inline constexpr const char* trace_version_1 = R"json({"traceEvents":[
{"ph":"M","name":"ceria","pid":1,"tid":100000,"args":{"format":"ceria-trace","version":1,"dropped":0}},
{"ph":"M","name":"process_name","pid":1,"tid":100000,"args":{"name":"CPU"}},
{"ph":"M","name":"process_name","pid":3,"tid":300000,"args":{"name":"cuda:0 (Card)"}},
{"ph":"M","name":"thread_name","pid":1,"tid":100000,"args":{"name":"worker 0"}},
{"ph":"M","name":"thread_name","pid":1,"tid":100001,"args":{"name":"worker 1"}},
{"ph":"M","name":"thread_name","pid":3,"tid":300000,"args":{"name":"queue 0"}},
{"ph":"M","name":"thread_name","pid":3,"tid":300001,"args":{"name":"uploads"}},
{"ph":"M","name":"thread_name","pid":3,"tid":300002,"args":{"name":"downloads"}},
{"ph":"X","cat":"task","name":"make","pid":1,"tid":100000,"ts":500.000,"dur":2000.000,"args":{"task":1}},
{"ph":"X","cat":"task","name":"make","pid":1,"tid":100001,"ts":500.000,"dur":1000.000,"args":{"task":1}},
{"ph":"X","cat":"task","name":"aside","pid":1,"tid":100001,"ts":1500.000,"dur":3000.000,"args":{"task":2}},
{"ph":"X","cat":"upload","name":"upload","pid":3,"tid":300001,"ts":2500.000,"dur":2000.000,"args":{"bytes":4194304}},
{"ph":"X","cat":"task","name":"step","pid":3,"tid":300000,"ts":3500.000,"dur":5000.000,"args":{"task":4,"launches":10}},
{"ph":"X","cat":"download","name":"download","pid":3,"tid":300002,"ts":8500.000,"dur":2000.000,"args":{"bytes":1048576}},
{"ph":"s","cat":"order","name":"after","id":1,"pid":1,"tid":100000,"ts":2499.999},
{"ph":"f","bp":"e","cat":"order","name":"after","id":1,"pid":3,"tid":300000,"ts":3500.001}
],
"displayTimeUnit":"ns",
"dependencies":[
[1,3],
[3,4]
]}
)json";

}  // namespace ceria::test
