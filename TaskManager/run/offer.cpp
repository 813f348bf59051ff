#include "TaskManager/run/offer.hpp"

#include "TaskManager/coherence/storage.hpp"
#include "TaskManager/run/host_loop.hpp"

namespace ceria::detail {
namespace {

double reuse_of(const Demand& task, const DataAccess& access) {
  return static_cast<double>(std::min<std::size_t>(access.reuse * task.rounds, tuning::most_reuse));
}

/// Adds the transfers that one buffer needs for a device.
void locate_on_device(const Demand& task, const DataAccess& access, Accelerator& device,
                      Offer& offer) {
  const Directory::Whereabouts bytes = task.directory.locate(span_of(access), &device);
  const double reuse = reuse_of(task, access);
  const bool staged = !access.storage->pins.pinned_for(span_of(access), device);
  const auto cross = [&](std::size_t size, const Rate& rate) {
    const auto amount = static_cast<double>(size);
    const double staging = staged ? amount / device.link.staging.get() : 0;
    const double direct = amount / rate.get();
    offer.staging += staging / reuse;
    // Copying overlaps sending, but for the first stage buffer.
    const double first = std::min(1.0, tuning::stage_bytes / std::max(amount, 1.0));
    offer.latency += size != 0 ? tuning::transfer_latency / reuse : 0;
    return std::max(staging, direct) + first * std::min(staging, direct);
  };
  offer.overwritten += writes(access) ? bytes.here : 0;
  offer.present += bytes.here;
  offer.absent += bytes.at_home + bytes.elsewhere;
  if (needs_contents(access)) {
    const std::size_t from_home = access.storage->pristine() ? 0 : bytes.at_home;
    const double time = cross(from_home + 2 * bytes.elsewhere, device.link.up);
    offer.up += time / reuse;
    offer.moves += time;
  }
  if (writes(access) && !access.storage->foreign) {
    offer.down += cross(bytes_of(access), device.link.down) / reuse;
  }
}

Offer locate_device(const Demand& task, Accelerator& device) {
  Offer offer{.processor = device.index + 1};
  double reuse = 1;
  for (const DataAccess& access : task.accesses) {
    if (is_data(access)) {
      locate_on_device(task, access, device, offer);
      reuse = std::max(reuse, reuse_of(task, access));
    }
  }
  const bool in_graph = task.replayed && device.info().api == Api::cuda;
  const bool comes_home = task.work.reduces && !(task.replayed ? can_combine(task.work, device)
                                                               : task.combines_on(device));
  offer.latency += (in_graph ? tuning::graph_launch_cost : tuning::launch_cost) +
                   tuning::device_round_trip / (comes_home ? 1 : reuse);
  offer.wait = static_cast<double>(device.backlog.load(std::memory_order_relaxed));
  offer.pipelined = task.work.split && offer.absent >= 4 * tuning::smallest_piece;
  return offer;
}

Offer locate_cpu(const Demand& task) {
  Offer offer;
  double rate = tuning::link_rate;
  for (const auto& device : task.processors.accelerators) {
    rate = std::min({rate, device->link.down.get(), device->link.staging.get()});
  }
  for (const DataAccess& access : task.accesses) {
    if (!is_data(access)) {
      continue;
    }
    const Directory::Whereabouts bytes = task.directory.locate(span_of(access), nullptr);
    offer.present += bytes.here;
    offer.absent += bytes.elsewhere;
    if (needs_contents(access) && bytes.elsewhere != 0) {
      const double time = tuning::device_round_trip + static_cast<double>(bytes.elsewhere) / rate;
      offer.up += time / reuse_of(task, access);
      offer.moves += time;
    }
  }
  offer.unpaid = offer.moves - offer.up;
  return offer;
}

}  // namespace

double Offer::work(double time) const {
  const double in_turn = up + time + down;
  const double slowest = std::max({up, time, down, staging});
  return pipelined ? slowest + (in_turn - slowest) / 8 : in_turn;
}

bool can_combine(const Work& work, const Accelerator& device) {
  const auto needs_doubles = [](const Argument& argument) {
    return argument.role == Role::reduce && argument.type->scalar == Scalar::f64;
  };
  // A kernel proves that the device has a compiler, which a native call does without.
  return work.combinable && work.variant(device.index)->kernel != nullptr &&
         (device.info().doubles || std::ranges::none_of(work.arguments, needs_doubles));
}

bool Demand::combines_on(const Accelerator& device) const {
  const auto elsewhere = [&](const DataAccess& access) {
    return access.role == Role::reduce &&
           directory.locate(span_of(access), &device).here != bytes_of(access);
  };
  return window == whole_window(work) && can_combine(work, device) &&
         std::ranges::none_of(accesses, elsewhere);
}

double Demand::size() const {
  std::size_t size = range_of(work, window).count();
  for (const DataAccess& access : work.range.count() == 1 ? accesses : DataAccesses()) {
    size += bytes_of(access);
  }
  return static_cast<double>(size);
}

Offers Demand::locate() const {
  Offers offers;
  if (work.on_cpu) {
    offers.push_back(locate_cpu(*this));
  }
  devices.for_each([&](std::size_t index) {
    Accelerator& device = *processors.accelerators[index];
    if (device.lost) {
      return;
    }
    const Offer offer = locate_device(*this, device);
    Offer* twin = std::find_if(offers.begin(), offers.end(), [&](const Offer& other) {
      return device.twin != nullptr && other.processor == device.twin->index + 1;
    });
    if (twin == offers.end()) {
      offers.push_back(offer);
    } else if (offer.present > twin->present ||
               (offer.present == twin->present && device.info().api == Api::cuda)) {
      *twin = offer;
    }
  });
  // What the CPU overwrites, a device may need again.
  for (const Offer& offer : offers) {
    if (work.on_cpu && offer.overwritten != 0) {
      offers[0].unpaid +=
          tuning::device_round_trip + static_cast<double>(offer.overwritten) / tuning::link_rate;
    }
  }
  // An input that is only on a device may still be in the making there, and nobody starts sooner.
  const Offer* holder =
      std::max_element(offers.begin(), offers.end(),
                       [](const Offer& a, const Offer& b) { return a.moves > b.moves; });
  const bool on_device_only = !offers.empty() && holder->processor != cpu_processor &&
                              std::ranges::any_of(accesses, [&](const DataAccess& a) {
                                return is_data(a) && needs_contents(a) &&
                                       directory.locate(span_of(a), nullptr).elsewhere != 0;
                              });
  for (Offer& offer : offers) {
    offer.wait = on_device_only ? std::max(offer.wait, holder->wait) : offer.wait;
  }
  return offers;
}

void Demand::price(const KernelCost& cost, Offers& offers) const {
  const double amount = size();
  const auto cores = static_cast<double>(workers);
  const auto is_gpu = [&](const Offer& offer) {
    return offer.processor != cpu_processor &&
           processors.devices[offer.processor - 1].type != DeviceType::cpu;
  };
  for (Offer& offer : offers) {
    const KernelCost::Estimate estimate =
        cost.estimate(offer.processor, amount, offer.up + offer.down);
    offer.measured = estimate.time != 0;
    offer.known = estimate.known;
    offer.on_trial = estimate.on_trial;
    // Before any sample, a guess at the time for an index decides who is tried first.
    offer.compute = offer.measured ? estimate.time : amount * (is_gpu(offer) ? 0.02 : 2);
    offer.floor = estimate.floor;
    offer.late = offer.moves > 0 && offer.moves == offer.up ? cost.lateness(offer.processor) : 0;
    offer.busy = tuning::launch_cost + std::max(offer.compute, offer.moves);
    if (offer.processor == cpu_processor) {
      const auto width = static_cast<double>(HostLoop::width(work, window, workers));
      offer.late = std::min(cost.lateness(cpu_processor), offer.unpaid);
      offer.busy = offer.compute;
      offer.compute /= width;
      offer.floor /= width;

      const auto queued =
          static_cast<double>(processors.cpu_backlog.load(std::memory_order_relaxed));
      offer.wait = std::max(offer.wait, (queued - (cores - width) * offer.compute) / cores);
    }
  }
  // A device relieves busy workers of nothing if staging for it takes them as long as the task.
  for (Offer& offer : offers) {
    if (offers[0].processor == cpu_processor && offers[0].known &&
        2 * offer.staging * cores > offers[0].busy) {
      offer.wait = std::max(offer.wait, offers[0].wait);
    }
  }
  // A loop that fills a GPU is not worth trying on the CPU in the hope that it computes faster.
  const bool fills_gpu = work.range.count() >= 1 << 18 && !work.split;
  for (const Offer& offer : offers) {
    if (fills_gpu && is_gpu(offer) && offer.known && offers[0].processor == cpu_processor) {
      offers[0].floor = std::max(offers[0].floor, offer.compute);
    }
  }
}

const Offer* best_measured(const Offers& offers) {
  // Whoever has the data keeps it unless another is clearly better.
  const auto rank = [](const Offer& offer) {
    return offer.moves == 0 ? 0.85 * offer.finish() : offer.finish() + tuning::launch_cost;
  };
  const Offer* best = nullptr;
  for (const Offer& offer : offers) {
    if (offer.measured && (best == nullptr || rank(offer) < rank(*best))) {
      best = &offer;
    }
  }
  return best;
}

double fading(const Offers& offers) {
  const Offer* best = best_measured(offers);
  return best != nullptr ? std::min(best->work() / (500 * tuning::millisecond), 1.0 / 16) : 0;
}

bool worth_trying(const Offer& offer, const Offer* best) {
  return !offer.known &&
         (best == nullptr || &offer == best || offer.earliest_finish() < best->finish());
}

}  // namespace ceria::detail
