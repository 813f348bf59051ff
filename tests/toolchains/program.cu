// Uses the public templates, since a compiler warns of much in them only then.

#include <ceria/ceria.hpp>
#include <ceria/cuda.hpp>

#include <span>
#include <vector>

__global__ void twice(float* values) { values[threadIdx.x] *= 2; }

float use_the_interface(ceria::TaskManager& manager, std::vector<float>& values) {
  const ceria::Buffer<float> wrapped = manager.wrap(values);
  const auto total = manager.allocate<float>(1);
  const auto count = manager.allocate<std::uint32_t>(1);
  const ceria::Param<int> step(1);

  ceria::Kernel kernel = manager.register_task("twice.cu", "twice", {.defines = {{"SIZE", 32}}});
  kernel.add([](ceria::Block block, std::span<float> some, int) { some[block.begin[0]] *= 2; });
  manager.create_task(kernel).group_size(32).iterate(values.size(), split(inout(wrapped)), step);
  manager.iterate(kernel, ceria::Range{4, 8}, wrapped, ceria::local<float>(8), 2.5);

  manager.spawn([] {}).wait();
  manager.spawn([](std::span<const float> all, std::span<float> sum) { sum[0] += all[0]; },
                in(wrapped.slice(0, 1)), reduce(total, ceria::sum));
  manager.spawn(ceria::cuda_call([](ceria::CudaContext& context, float* on_device) {
                  twice<<<1, 32, 0, context.stream>>>(on_device);
                }),
                inout(wrapped));
  manager.record([&] { manager.fill(total, 0.F); }).replay(2);
  sort(manager, wrapped);
  exclusive_scan(manager, count, count);
  total.write()[0] = 1;
  return total.read()[0];
}
