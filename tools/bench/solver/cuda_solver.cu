#include "solver/cuda_solver.hpp"

#include <map>

#include "solver/cg_kernels.cuh"
#include "solver/cuda_support.cuh"

namespace bench::solver {

struct CudaSolver::State {
  explicit State(const cg::Matrix& matrix)
      : rows(static_cast<unsigned>(matrix.rows())),
        starts(matrix.starts),
        columns(matrix.columns),
        values(matrix.values) {
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    check(cudaMallocHost(&fetched, sizeof(CgState)));
  }

  ~State() {
    for (const auto& entry : graphs) {
      cudaGraphExecDestroy(entry.second);
    }
    cudaFreeHost(fetched);
    cudaStreamDestroy(stream);
  }

  void enqueue(std::size_t iterations) {
    const unsigned blocks = (rows + cg::lanes - 1) / cg::lanes;
    double* const rz_rr = dots.data;
    double* const pap = dots.data + 2;
    for (std::size_t iteration = 0; iteration < iterations; ++iteration) {
      check(cudaMemsetAsync(dots.data, 0, 3 * sizeof(double), stream));
      multiply<<<blocks, cg::lanes, 0, stream>>>(rows, starts.data, columns.data, values.data,
                                                 p.data, ap.data, pap);
      advance<<<blocks, cg::lanes, 0, stream>>>(rows, state.data, pap, p.data, ap.data, scale.data,
                                                x.data, r.data, rz_rr);
      judge<<<1, 1, 0, stream>>>(state.data, pap, rz_rr);
      turn<<<blocks, cg::lanes, 0, stream>>>(rows, state.data, scale.data, r.data, p.data);
    }
    check(cudaGetLastError());
  }

  CgState fetch() {
    check(cudaMemcpyAsync(fetched, state.data, sizeof(CgState), cudaMemcpyDeviceToHost, stream));
    check(cudaStreamSynchronize(stream));
    return *fetched;
  }

  const unsigned rows;
  DeviceArray<std::uint32_t> starts, columns;
  DeviceArray<double> values, x{rows}, r{rows}, p{rows}, scale{rows}, ap{rows}, dots{3};
  DeviceArray<CgState> state{1};
  CgState* fetched = nullptr;
  cudaStream_t stream = nullptr;
  std::map<std::size_t, cudaGraphExec_t> graphs;
};

CudaSolver::CudaSolver(int device, const cg::Matrix& matrix) {
  check(cudaSetDevice(device));
  state_ = std::make_unique<State>(matrix);
}

CudaSolver::~CudaSolver() = default;

void CudaSolver::start(const cg::Variables& first) {
  state_->x.set(first.x);
  state_->r.set(first.r);
  state_->p.set(first.p);
  state_->scale.set(first.scale);
  state_->state.set(first.state);
  check(cudaDeviceSynchronize());
}

CgState CudaSolver::loop(std::size_t iterations) {
  state_->enqueue(iterations);
  return state_->fetch();
}

CgState CudaSolver::graph(std::size_t iterations) {
  cudaGraphExec_t& executable = state_->graphs[iterations];
  if (executable == nullptr) {
    cudaGraph_t captured = nullptr;
    check(cudaStreamBeginCapture(state_->stream, cudaStreamCaptureModeThreadLocal));
    state_->enqueue(iterations);
    check(cudaStreamEndCapture(state_->stream, &captured));
    check(cudaGraphInstantiate(&executable, captured));
    check(cudaGraphDestroy(captured));
  }
  check(cudaGraphLaunch(executable, state_->stream));
  return state_->fetch();
}

std::vector<double> CudaSolver::x() const {
  std::vector<double> x(state_->rows);
  check(cudaMemcpy(x.data(), state_->x.data, x.size() * sizeof(double), cudaMemcpyDeviceToHost));
  return x;
}

}  // namespace bench::solver
