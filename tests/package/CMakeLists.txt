# ./run builds this program against each kind of package. As a target here, it is linted too.
add_library(package_consumer OBJECT EXCLUDE_FROM_ALL consumer/twice.cpp)
ceria_set_warnings(package_consumer)
target_link_libraries(package_consumer PRIVATE Ceria::ceria)
