// Data through a device and back, in chunks: Ceria beside a hand-written OpenCL pipeline.

#include <ceria/ceria.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "harness/bench.hpp"
#include "harness/opencl.hpp"
#include "harness/parallel.hpp"
#include "scramble_cl.hpp"

namespace {

using Word = std::uint32_t;
constexpr std::size_t mebibyte = std::size_t{1} << 20;

/// The sizes and the kernel's arguments. Each run has its own `term`, so stale output is wrong.
struct Job {
  std::size_t count;
  std::size_t chunk;
  Word rounds = 1;
  Word term = 1;
  static constexpr Word factor = 1664525;

  [[nodiscard]] std::size_t bytes() const { return count * sizeof(Word); }
  [[nodiscard]] std::size_t chunk_bytes() const { return chunk * sizeof(Word); }
  static Word input(std::size_t index) { return static_cast<Word>(index) * 2654435761U; }

  void fill(Word* from) const {
    bench::generate(std::span(from, count), [](std::size_t i) { return input(i); });
  }

  void verify(const Word* to) {
    Word all_factors = 1;
    Word all_terms = 0;
    for (Word round = 0; round < rounds; ++round) {
      all_factors *= factor;
      all_terms = all_terms * factor + term;
    }
    bench::require_each(
        count, [=](std::size_t i) { return to[i] == input(i) * all_factors + all_terms; },
        "the output differs from the host's");
    term += 2;
  }
};

/// Upload, kernel and download of each chunk, on eight queues in turn.
class Pipeline {
 public:
  Pipeline(const bench::OpenCl& opencl, Job& job)
      : job_(job), kernel_(opencl.program(bench::scramble_cl), "scramble") {
    for (Lane& lane : lanes_) {
      lane = {opencl.queue(), opencl.buffer(job.chunk_bytes()), opencl.buffer(job.chunk_bytes())};
    }
  }

  bench::Contender contender(const Word* from, Word* to) {
    return {.run = [this, from, to] { run(from, to); }, .verify = [this, to] { job_.verify(to); }};
  }

  /// Sets the job's rounds so that a chunk's kernel takes as long as its upload from `pinned`.
  /// Returns the kernel's measured time over the upload's.
  double balance(const Word* pinned) {
    const Lane& lane = lanes_.front();
    const auto time_of = [&](const auto& enqueue) {
      std::vector<double> times(3);
      for (double& time : times) {
        time = bench::seconds([&] {
          for (int i = 0; i < 16; ++i) {
            enqueue();
          }
          lane.queue.finish();
        });
      }
      return bench::median(times);
    };
    const double transfer = time_of([&] { upload(lane, pinned); });
    const auto share = [&] { return time_of([&] { launch(lane); }) / transfer; };
    for (int attempt = 0; attempt < 8; ++attempt) {
      job_.rounds = static_cast<Word>(std::clamp(job_.rounds / share() + 1, 1.0, 1e6));
    }
    return share();
  }

 private:
  struct Lane {
    cl::CommandQueue queue;
    cl::Buffer from;
    cl::Buffer to;
  };

  void upload(const Lane& lane, const Word* from) const {
    lane.queue.enqueueWriteBuffer(lane.from, CL_FALSE, 0, job_.chunk_bytes(), from);
  }

  void launch(const Lane& lane) {
    kernel_.setArg(0, lane.from);
    kernel_.setArg(1, lane.to);
    kernel_.setArg(2, Job::factor);
    kernel_.setArg(3, job_.term);
    kernel_.setArg(4, job_.rounds);
    lane.queue.enqueueNDRangeKernel(kernel_, cl::NullRange, job_.chunk);
  }

  void run(const Word* from, Word* to) {
    for (std::size_t at = 0; at < job_.count; at += job_.chunk) {
      const Lane& lane = lanes_[at / job_.chunk % lanes_.size()];
      upload(lane, from + at);
      launch(lane);
      lane.queue.enqueueReadBuffer(lane.to, CL_FALSE, 0, job_.chunk_bytes(), to + at);
      lane.queue.flush();
    }
    for (const Lane& lane : lanes_) {
      lane.queue.finish();
    }
  }

  Job& job_;
  cl::Kernel kernel_;
  std::array<Lane, 8> lanes_;
};

/// The same as one task for each chunk.
class Tasks {
 public:
  Tasks(const ceria::DeviceInfo& device, int stages, Job& job)
      : job_(job),
        manager_({.devices = device.id, .stages = stages}),
        kernel_(manager_.register_source(bench::scramble_cl, "scramble")) {}

  bench::Contender on_allocated_buffers() {
    const auto from = manager_.allocate<Word>(job_.count);
    const auto to = manager_.allocate<Word>(job_.count);
    job_.fill(from.write().data());
    return on_buffers(from, to);
  }

  bench::Contender on_vectors(const std::vector<Word>& from, std::vector<Word>& to) {
    return {.run =
                [&] {
                  submit(manager_.wrap(from), manager_.wrap(to));
                  manager_.wait();
                },
            .verify = [&] { verify(to.data()); }};
  }

  /// The vectors stay lent from one run to the next.
  bench::Contender on_lent_vectors(std::vector<Word>& from, std::vector<Word>& to) {
    return on_buffers(manager_.borrow(from), manager_.borrow(to));
  }

  [[nodiscard]] double stage_memory() const {
    return static_cast<double>(manager_.stats().stage_memory);
  }

 private:
  bench::Contender on_buffers(const ceria::Buffer<Word>& from, const ceria::Buffer<Word>& to) {
    // A view for writing drops the device's copy, so that each run starts on the host.
    return {.prepare = [from] { (void)from.write(); },
            .run =
                [this, from, to] {
                  submit(from, to);
                  (void)to.read();
                },
            .verify = [this, to] { verify(to.read().data()); }};
  }

  void submit(const ceria::Buffer<const Word>& from, const ceria::Buffer<Word>& to) {
    for (std::size_t at = 0; at < job_.count; at += job_.chunk) {
      manager_.create_task(kernel_)
          .on(ceria::Target::device)
          .iterate(job_.chunk, in(from.slice(at, job_.chunk)), out(to.slice(at, job_.chunk)),
                   Job::factor, job_.term, job_.rounds);
    }
  }

  void verify(const Word* to) {
    job_.verify(to);
    const ceria::Stats now = manager_.stats();
    bench::require(now.bytes_uploaded >= before_.bytes_uploaded + job_.bytes() &&
                       now.bytes_downloaded >= before_.bytes_downloaded + job_.bytes(),
                   "not all of the data crossed to the device and back");
    before_ = now;
  }

  Job& job_;
  ceria::TaskManager manager_;
  ceria::Kernel kernel_;
  ceria::Counters before_;
};

Job make_job(const bench::Session& session) {
  return {session.size(1024 * mebibyte, 8 * mebibyte) / sizeof(Word),
          session.size(8 * mebibyte, mebibyte / 4) / sizeof(Word)};
}

void from_allocated_buffers(bench::Session& session) {
  const ceria::DeviceInfo device = session.device(ceria::Api::opencl);
  Job job = make_job(session);
  const bench::OpenCl opencl(device);
  const bench::Pinned from(opencl, job.bytes());
  const bench::Pinned to(opencl, job.bytes());
  job.fill(from.as<Word>().data());
  Pipeline pipeline(opencl, job);
  Tasks tasks(device, 8, job);
  const auto times =
      session.medians({tasks.on_allocated_buffers(),
                       pipeline.contender(from.as<Word>().data(), to.as<Word>().data())});
  session.report({.ceria = times[0],
                  .baseline_name = "hand-written pinned OpenCL pipeline, 8 queues",
                  .baseline = times[1],
                  .bar = bench::at_most(1.15)});
}

void from_vectors(bench::Session& session) {
  const ceria::DeviceInfo device = session.device(ceria::Api::opencl);
  Job job = make_job(session);
  std::vector<Word> from = bench::zeros<Word>(job.count);
  std::vector<Word> to = bench::zeros<Word>(job.count);
  job.fill(from.data());
  Pipeline pipeline(bench::OpenCl(device), job);
  Tasks tasks(device, 8, job);
  const auto times = session.medians(
      {tasks.on_vectors(from, to), pipeline.contender(from.data(), to.data())}, {.runs = 3});
  session.report({.ceria = times[0],
                  .baseline_name = "OpenCL pipeline left to the driver, 8 queues",
                  .baseline = times[1],
                  .bar = bench::faster_by(3)});
  session.report({.detail = "pinned stage buffers",
                  .ceria = tasks.stage_memory(),
                  .baseline_name = "limit",
                  .baseline = 256 * mebibyte,
                  .bar = bench::at_most(1),
                  .unit = "B"});
}

void cores_for_vectors(bench::Session& session) {
  Job job = make_job(session);
  std::vector<Word> from = bench::zeros<Word>(job.count);
  std::vector<Word> to = bench::zeros<Word>(job.count);
  job.fill(from.data());
  Tasks tasks(session.device(ceria::Api::cuda), 8, job);
  const auto report = [&](const std::string& detail, const bench::Contender& contender,
                          double most) {
    const double time = session.medians({contender}, {.warm_ups = 3})[0];
    session.report({.detail = detail,
                    .ceria = bench::cores_kept_busy(contender),
                    .baseline_name = "limit",
                    .baseline = most,
                    .bar = bench::at_most(1),
                    .unit = "cores",
                    .note = "a run takes " + std::to_string(std::lround(time * 1e3)) + " ms"});
  };
  report("wrapped anew", tasks.on_vectors(from, to), 8);
  report("lent throughout", tasks.on_lent_vectors(from, to), 2);
}

void with_equal_compute(bench::Session& session) {
  const ceria::DeviceInfo device = session.device(ceria::Api::opencl);
  Job job = make_job(session);
  const bench::OpenCl opencl(device);
  const bench::Pinned chunk(opencl, job.chunk_bytes());
  const double share = Pipeline(opencl, job).balance(chunk.as<Word>().data());
  Tasks eight(device, 8, job);
  Tasks one(device, 1, job);
  const auto times = session.medians({eight.on_allocated_buffers(), one.on_allocated_buffers()});
  session.report({.ceria = times[0],
                  .baseline_name = "Ceria with 1 stage",
                  .baseline = times[1],
                  .bar = bench::faster_by(2),
                  .note = "a chunk's kernel takes " + std::to_string(std::lround(100 * share)) +
                          "% of the time of its upload"});
}

void run_stream(bench::Session& session) {
  session.work("1 GiB in and out, allocated buffers", [&] { from_allocated_buffers(session); });
  session.work("1 GiB in and out, std::vector", [&] { from_vectors(session); });
  session.work("cores kept busy by 1 GiB of std::vector", [&] { cores_for_vectors(session); });
  session.work("transfer and compute of equal length, 8 stages",
               [&] { with_equal_compute(session); });
}

const bench::Suite stream_suite{"stream", "data through a device and back", run_stream};

}  // namespace
