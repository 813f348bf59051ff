ceria_add_test(algorithms_test boards_test.cpp compact_test.cpp errors_test.cpp placement_test.cpp
  replay_test.cpp scan_test.cpp sort_test.cpp)
target_compile_definitions(algorithms_test PRIVATE HAS_COMPILER=$<TARGET_EXISTS:ceria-compiler>
  ALGORITHMS_FOLDER="${PROJECT_SOURCE_DIR}/TaskManager/algorithms")
if(TARGET ceria-compiler)
  target_sources(algorithms_test PRIVATE proofs_test.cpp)
endif()
