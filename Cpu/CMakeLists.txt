ceria_add_room(ceria_cpu . USES TBB::tbb Hwloc::hwloc)
if(TBB_VERSION VERSION_LESS 2021.6)
  # There, task_group::defer is a preview, for which the ordinary library will do.
  target_compile_definitions(ceria_cpu PRIVATE TBB_PREVIEW_TASK_GROUP_EXTENSIONS=1)
endif()
