#include "harness/bench.hpp"
#include "launch_kernels_cl.hpp"
#include "peers.hpp"

#define CL_TARGET_OPENCL_VERSION 120
#include <sched.h>
#include <starpu.h>

#include <cstdlib>

namespace bench::launch {
namespace {

/// StarPU with one OpenCL worker and nothing else.
class StarPuRuntime {
 public:
  explicit StarPuRuntime(const ceria::DeviceInfo& device) {
    setenv("STARPU_SILENT", "1", 0);
    if (device.type == ceria::DeviceType::cpu) {
      setenv("STARPU_OPENCL_ON_CPUS", "1", 0);
    }
    starpu_conf settings;
    starpu_conf_init(&settings);
    settings.ncpus = 0;
    settings.ncuda = 0;
    settings.nopencl = 1;
    settings.catch_signals = 0;
    // Its calibration binds the calling thread, which later threads would inherit.
    cpu_set_t cores;
    sched_getaffinity(0, sizeof cores, &cores);
    const int status = starpu_init(&settings);
    sched_setaffinity(0, sizeof cores, &cores);
    if (status != 0) {
      throw Missing("StarPU finds no OpenCL device");
    }
  }
  StarPuRuntime(const StarPuRuntime&) = delete;
  StarPuRuntime& operator=(const StarPuRuntime&) = delete;
  ~StarPuRuntime() { starpu_shutdown(); }
};

/// Asynchronous codelets, and one kernel object for all of them.
class StarPu final : public Chain {
 public:
  StarPu(const ceria::DeviceInfo& device, int length) : runtime_(device), length_(length) {
    int worker = 0;
    if (starpu_worker_get_ids_by_type(STARPU_OPENCL_WORKER, &worker, 1) != 1) {
      throw Missing("StarPU finds no OpenCL device");
    }
    if (starpu_opencl_load_opencl_from_string(launch_kernels_cl, &program_, nullptr) != 0 ||
        starpu_opencl_load_kernel(&kernel_, &queue_, &program_, "increment",
                                  starpu_worker_get_devid(worker)) != CL_SUCCESS) {
      throw std::runtime_error("StarPU cannot build the kernel");
    }
    starpu_codelet_init(&codelet_);
    codelet_.opencl_funcs[0] = enqueue;
    codelet_.opencl_flags[0] = STARPU_OPENCL_ASYNC;
    codelet_.nbuffers = 1;
    codelet_.modes[0] = STARPU_RW;
    starpu_vector_data_register(&handle_, STARPU_MAIN_RAM,
                                reinterpret_cast<uintptr_t>(home_.data()), counter_count,
                                sizeof(unsigned));
  }

  ~StarPu() override {
    starpu_data_unregister(handle_);
    starpu_opencl_release_kernel(kernel_);
    starpu_opencl_unload_opencl(&program_);
  }

  void run() override {
    for (int i = 0; i < length_; ++i) {
      starpu_task* task = starpu_task_create();
      task->cl = &codelet_;
      task->cl_arg = kernel_;
      task->handles[0] = handle_;
      if (starpu_task_submit(task) != 0) {
        throw std::runtime_error("StarPU refuses the task");
      }
    }
    starpu_task_wait_for_all();
  }

  std::vector<unsigned> counters() override {
    starpu_data_acquire(handle_, STARPU_R);
    std::vector<unsigned> values = home_;
    starpu_data_release(handle_);
    return values;
  }

 private:
  static void enqueue(void** buffers, void* argument) {
    auto* const kernel = static_cast<cl_kernel>(argument);
    auto* const memory = reinterpret_cast<cl_mem>(STARPU_VECTOR_GET_DEV_HANDLE(buffers[0]));
    const std::size_t items = counter_count;
    cl_command_queue queue = nullptr;
    starpu_opencl_get_current_queue(&queue);
    clSetKernelArg(kernel, 0, sizeof(cl_mem), &memory);
    clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &items, &items, 0, nullptr, nullptr);
  }

  StarPuRuntime runtime_;
  int length_;
  std::vector<unsigned> home_ = std::vector<unsigned>(counter_count);
  starpu_opencl_program program_{};
  cl_kernel kernel_ = nullptr;
  cl_command_queue queue_ = nullptr;
  starpu_codelet codelet_{};
  starpu_data_handle_t handle_ = nullptr;
};

}  // namespace

ChainPtr starpu_chain(const ceria::DeviceInfo& device, int length) {
  return std::make_unique<StarPu>(device, length);
}

}  // namespace bench::launch
