# The C++ side of bench.py, which is no suite of ceria-bench.
add_executable(time_heat time_heat.cpp)
ceria_set_warnings(time_heat)
target_link_libraries(time_heat PRIVATE implicit_heat_work Ceria::ceria)
