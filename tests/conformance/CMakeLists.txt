ceria_add_test(conformance_test conformance_test.cpp)
ceria_embed_kernels(conformance_test FILES conformance.cl conformance.cu groups.cl groups.cu)
target_link_libraries(conformance_test PRIVATE ceria_fake_device)
