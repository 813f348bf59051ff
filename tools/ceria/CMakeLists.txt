file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(ceria_tool ${sources})
ceria_set_warnings(ceria_tool)
set_target_properties(ceria_tool PROPERTIES OUTPUT_NAME ceria)
target_compile_definitions(ceria_tool PRIVATE CERIA_VERSION="${PROJECT_VERSION}")
# The tool's two header libraries are slow to optimise, and only reading a trace is hot.
target_compile_options(ceria_tool PRIVATE -O0)
set_source_files_properties(trace_file.cpp PROPERTIES COMPILE_OPTIONS -O1)

find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
target_link_libraries(ceria_tool PRIVATE ceria_internal CLI11::CLI11 nlohmann_json::nlohmann_json)
install(TARGETS ceria_tool)
