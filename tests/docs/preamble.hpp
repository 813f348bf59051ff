// What the code in the docs may use without declaring it.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <ceria/ceria.hpp>
#include <ceria/cuda.hpp>
#include <ceria/opencl.hpp>
#if DOCS_WITH_MPI
#include <ceria/mpi.hpp>
#endif

#include <cstdint>
#include <iostream>
#include <span>
#include <stdexcept>
#include <thread>
#include <vector>

// A fragment declares what it shows, whether or not it goes on to use it.
#pragma GCC diagnostic ignored "-Wshadow"
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wshadow=local"
#pragma GCC diagnostic ignored "-Wshadow=compatible-local"
#endif
#pragma GCC diagnostic ignored "-Wunused-but-set-variable"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wunused-variable"
// Programs are compiled inside namespaces, where `main` has no implied `return 0`.
#pragma GCC diagnostic error "-Wreturn-type"

namespace given {

extern ceria::TaskManager manager;
extern ceria::Buffer<float> a, b, x, y;
extern ceria::Kernel saxpy, scale, step, twice;
extern ceria::Task task;
extern std::vector<float> values;
extern std::vector<std::int32_t> days, cents;
extern int argc, n, count, width, height;
extern char** argv;
void set_up(std::span<float>, std::size_t);
void measure(std::span<const float>, std::span<double>);

// The toolkit need not be installed, so these stand for its declarations.
using cudaStream_t = CUstream_st*;
using cublasHandle_t = struct cublasContext*;
int cublasCreate(cublasHandle_t*);
int cublasDestroy(cublasHandle_t);
int cublasSetStream(cublasHandle_t, cudaStream_t);
int cublasSaxpy(cublasHandle_t, int, const float*, const float*, int, float*, int);
void produce(float*);
extern float* pointer;
extern cudaStream_t stream;

}  // namespace given

/// Runs the program that starts at `place`.
inline bool fails(const char* place, int (*program)()) {
  std::cout << "running " << place << std::endl;
  const int status = program();
  if (status != 0) {
    std::cout << place << " returned " << status << '\n';
  }
  return status != 0;
}
