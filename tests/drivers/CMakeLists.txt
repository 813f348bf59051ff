ceria_add_test(drivers_test cards_test.cpp host_memory_test.cpp limits_test.cpp listing_test.cpp)
target_link_libraries(drivers_test PRIVATE ceria_fake_device)
if(TARGET ceria_tool)
  add_dependencies(drivers_test ceria_tool)
endif()

# Ceria knows a driver's signal handlers by the name of its file, so this one has Intel's.
add_library(made_up_driver MODULE made_up_driver.cpp)
set_target_properties(made_up_driver PROPERTIES OUTPUT_NAME intelocl)
target_include_directories(made_up_driver SYSTEM PRIVATE ${OpenCL_INCLUDE_DIRS})
add_library(newer_tbb_driver MODULE newer_tbb_driver.cpp)
target_link_options(newer_tbb_driver PRIVATE LINKER:-z,now)
foreach(driver IN ITEMS made_up_driver newer_tbb_driver)
  ceria_set_warnings(${driver})
  set_target_properties(${driver} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/made-up)
  add_dependencies(drivers_test ${driver})
endforeach()
