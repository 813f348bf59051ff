set(check -P ${CMAKE_CURRENT_SOURCE_DIR}/check_includes.cmake)
add_test(NAME Rooms.IncludesPointOneWay COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} ${check})

# The check itself, on a tree of one file with one include.
function(expect_refused name file header)
  set(root ${CMAKE_CURRENT_BINARY_DIR}/${name})
  file(CONFIGURE OUTPUT ${root}/${file} CONTENT "#include ${header}\n")
  add_test(NAME Rooms.Refuses${name} COMMAND ${CMAKE_COMMAND} -DROOT=${root} ${check})
  set_tests_properties(Rooms.Refuses${name} PROPERTIES PASS_REGULAR_EXPRESSION "${file} includes")
endfunction()

expect_refused(GpuInCpu Cpu/workers.cpp \"Gpu/device.hpp\")
expect_refused(TbbInTaskManager TaskManager/task/node.hpp <oneapi/tbb/task_group.h>)
expect_refused(OpenClInPublicHeader TaskManager/include/ceria/task.hpp <CL/cl.h>)
expect_refused(BackEndInScheduler Gpu/scheduler.cpp \"cuda/driver.hpp\")
expect_refused(RelativePath Gpu/opencl/device.cpp \"../../Cpu/workers.hpp\")
expect_refused(InternalsInExample examples/twice/main.cpp \"TaskManager/core.hpp\")
