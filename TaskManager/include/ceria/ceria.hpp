#pragma once

#include <ceria/access.hpp>
#include <ceria/algorithms.hpp>
#include <ceria/buffer.hpp>
#include <ceria/completion.hpp>
#include <ceria/config.hpp>
#include <ceria/device_info.hpp>
#include <ceria/error.hpp>
#include <ceria/graph.hpp>
#include <ceria/kernel.hpp>
#include <ceria/param.hpp>
#include <ceria/range.hpp>
#include <ceria/stats.hpp>
#include <ceria/task.hpp>
#include <ceria/task_builder.hpp>
#include <ceria/task_manager.hpp>
#include <ceria/this_task.hpp>
