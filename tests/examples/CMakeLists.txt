if(NOT CERIA_BUILD_PROGRAMS)
  return()
endif()
find_package(hwy REQUIRED)
find_package(PNG REQUIRED)

ceria_add_test(example_tests conjugate_gradients_test.cpp memory_test.cpp picture_test.cpp
  program_test.cpp simulation_test.cpp word_count_test.cpp)
target_compile_definitions(example_tests PRIVATE HAS_COMPILER=$<TARGET_EXISTS:ceria-compiler>)
# Linked privately, so that their flags do not spoil the shared precompiled header.
target_link_libraries(example_tests PRIVATE $<LINK_ONLY:ceria_example_common> $<LINK_ONLY:PNG::PNG>
  $<TARGET_OBJECTS:word_count_work> $<LINK_ONLY:hwy::hwy>)
add_dependencies(example_tests twice multiply word_count fft mandelbrot heat nbody
  conjugate_gradients implicit_heat particles)
foreach(optional IN ITEMS cholesky columns many_task)
  if(TARGET ${optional})
    add_dependencies(example_tests ${optional})
  endif()
endforeach()
