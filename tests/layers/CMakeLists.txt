# The inner layers, each by itself: no test here makes a TaskManager.
ceria_add_test(layers_test
  admission_test.cpp coherence_test.cpp edges_test.cpp history_test.cpp loans_test.cpp
  placement_test.cpp region_test.cpp)
