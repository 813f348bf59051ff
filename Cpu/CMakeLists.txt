ceria_add_room(ceria_cpu . USES TBB::tbb Hwloc::hwloc)
