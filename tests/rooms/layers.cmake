# The rules for the layers of TaskManager. Their order is that of TaskManager/CMakeLists.txt.
file(READ ${CMAKE_CURRENT_LIST_DIR}/../../TaskManager/CMakeLists.txt text)
if(NOT text MATCHES "ceria_add_room\\(ceria_task_manager([^)]*)\\)")
  message(FATAL_ERROR "TaskManager/CMakeLists.txt does not list the layers of ceria_task_manager")
endif()
string(REGEX MATCHALL "[a-z_]+" layers "${CMAKE_MATCH_1}")

# These lie side by side, so that each can be understood and tested without the others.
set(independent_layers kernel history coherence cost)

# All that Gpu may see. These include only each other, or Gpu would see the rest through them.
list(FIND layers device last)
math(EXPR count "${last} + 1")
list(SUBLIST layers 0 ${count} device_interface)
list(REMOVE_ITEM device_interface node history)

function(layer_of path result)
  string(REGEX REPLACE "^TaskManager/([^/]*).*" "\\1" layer ${path})
  set(${result} ${layer} PARENT_SCOPE)
endfunction()

function(check_has_layer file room)
  layer_of(${file} layer)
  if(room STREQUAL "TaskManager" AND NOT layer IN_LIST layers)
    message(SEND_ERROR " ${file} is in no layer; list its folder in TaskManager/CMakeLists.txt")
  endif()
endfunction()

# `header` lies in one of the layers.
function(check_layers file room header)
  layer_of(${file} own)
  layer_of(${header} used)
  list(FIND layers ${own} own_index)
  list(FIND layers ${used} used_index)
  if(room STREQUAL "TaskManager" AND used_index GREATER own_index)
    set(reason "${used} lies above ${own}")
  elseif(own IN_LIST independent_layers AND used IN_LIST independent_layers
         AND NOT own STREQUAL used)
    set(reason "${own} and ${used} must not know each other")
  elseif((room MATCHES "^(Gpu|Compiler)" OR own IN_LIST device_interface) AND NOT used IN_LIST device_interface)
    set(reason "${used} is no part of the device interface")
  else()
    return()
  endif()
  message(SEND_ERROR " ${file} includes ${header}, but ${reason}")
endfunction()
