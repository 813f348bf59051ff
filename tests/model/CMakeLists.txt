find_path(RAPIDCHECK_INCLUDE_DIR rapidcheck.h REQUIRED)
find_library(RAPIDCHECK_LIBRARY rapidcheck REQUIRED)

# Long runs spend their time here, so it is optimised, unlike the tests.
add_library(ceria_model STATIC contents.cpp generator.cpp interpreter.cpp ledger.cpp program.cpp regions.cpp
            rig.cpp runner.cpp)
ceria_set_warnings(ceria_model)
target_compile_options(ceria_model PRIVATE -O1)
target_link_libraries(ceria_model PUBLIC ceria_fake_device)

ceria_add_test(model_test model_test.cpp)
target_include_directories(model_test SYSTEM PRIVATE ${RAPIDCHECK_INCLUDE_DIR})
target_link_libraries(model_test PRIVATE ceria_model ${RAPIDCHECK_LIBRARY})
ceria_embed_kernels(model_test FILES steps.cl steps.cu)
