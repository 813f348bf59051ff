set(check -P ${CMAKE_CURRENT_SOURCE_DIR}/check_includes.cmake)
add_test(NAME Rooms.IncludesPointOneWay COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} ${check})

# The check itself, on a tree of a few files with one include each: <file> <header> ...
function(expect_complaint name complaint)
  set(root ${CMAKE_CURRENT_BINARY_DIR}/${name})
  set(includes ${ARGN})
  while(includes)
    list(POP_FRONT includes file header)
    file(CONFIGURE OUTPUT ${root}/${file} CONTENT "#include ${header}\n")
  endwhile()
  add_test(NAME Rooms.Refuses${name} COMMAND ${CMAKE_COMMAND} -DROOT=${root} ${check})
  set_tests_properties(Rooms.Refuses${name} PROPERTIES PASS_REGULAR_EXPRESSION "${complaint}")
endfunction()

# A reason may follow.
function(expect_refused name file header)
  expect_complaint(${name} "${file} includes .*${ARGN}" ${file} ${header})
endfunction()

expect_refused(GpuInCpu Cpu/workers.cpp \"Gpu/device.hpp\")
expect_refused(TbbInTaskManager TaskManager/node/node.hpp <oneapi/tbb/task_group.h>)
expect_refused(OpenClInPublicHeader TaskManager/include/ceria/task.hpp <CL/cl.h>)
expect_refused(BackEndInScheduler Gpu/scheduler.cpp \"cuda/driver.hpp\")
expect_refused(RelativePath Gpu/opencl/device.cpp \"../../Cpu/workers.hpp\")
expect_refused(LlvmInClient Compiler/client/messages.cpp <llvm/IR/Module.h>)
expect_refused(InternalsInAlgorithms TaskManager/algorithms/sort.cpp \"TaskManager/api/core.hpp\")
expect_refused(InternalsInExample examples/twice/main.cpp \"TaskManager/api/core.hpp\")

expect_refused(HigherLayer TaskManager/order/order.hpp \"TaskManager/data/data.hpp\"
  "data lies above order")
expect_refused(HigherLayerByRelativePath TaskManager/base/text.cpp \"../node/node.hpp\"
  "node lies above base")
expect_refused(HistoryInCoherence TaskManager/coherence/directory.hpp
  \"TaskManager/history/history.hpp\" "must not know each other")
expect_refused(KernelInCost TaskManager/cost/cost_model.cpp \"TaskManager/kernel/source.hpp\"
  "must not know each other")
expect_refused(NodeInGpu Gpu/issuer.cpp \"TaskManager/node/node.hpp\" "device interface")
expect_refused(OrderInBackEnd Gpu/cuda/memory.cpp \"TaskManager/order/order.hpp\" "device interface")
expect_refused(NodeInDeviceInterface TaskManager/device/work.hpp \"TaskManager/node/node.hpp\"
  "device interface")
expect_complaint(FolderOutsideTheLayers "is in no layer" TaskManager/misc/odds.cpp <vector>)

expect_complaint(CycleInLayer "a cycle: TaskManager/run/a includes TaskManager/run/b includes"
  TaskManager/run/a.cpp \"TaskManager/run/b.hpp\" TaskManager/run/b.hpp \"TaskManager/run/a.hpp\")
expect_complaint(CycleInCpu "a cycle: Cpu/a includes Cpu/b includes Cpu/c includes Cpu/a"
  Cpu/a.hpp \"Cpu/b.hpp\" Cpu/b.cpp \"Cpu/c.hpp\" Cpu/c.cpp \"a.hpp\")
expect_complaint(CycleInBackEnd "a cycle: Gpu/cuda/a includes Gpu/cuda/b includes"
  Gpu/cuda/a.cpp \"Gpu/cuda/b.hpp\" Gpu/cuda/b.cpp \"Gpu/cuda/a.hpp\")
