// The module `ceria._mpi`, which ceria/_mpi.pyi describes. Its calls are operations for a session.

#include "python/src/config.hpp"
#include "python/src/operation.hpp"
#include "python/src/park.hpp"

#include <nanobind/stl/tuple.h>

#include <ceria/detail/interpreter.hpp>
#include <ceria/mpi.hpp>

#include <array>
#include <memory>

namespace ceria::python {
namespace {

using Operands = std::span<const Operand>;
using Ranks = std::shared_ptr<mpi::Communicator>;
using PartFields = std::tuple<std::size_t, std::size_t, std::size_t, std::size_t, std::size_t>;

/// Calls `visit` with the operand as a buffer of its numbers, or else of bytes.
template <class Visit>
Task with_buffer(const Operand& operand, Visit visit) {
  Task task;
  const auto try_each = [&]<class... T>(T...) {
    return ((operand.type->scalar == detail::scalar_of<T>() &&
             (task = visit(operand.bytes.as<T>()), true)) ||
            ...);
  };
  if (!try_each(std::int8_t{}, std::uint8_t{}, std::int16_t{}, std::uint16_t{}, std::int32_t{},
                std::uint32_t{}, std::int64_t{}, std::uint64_t{}, float{}, double{})) {
    task = visit(operand.bytes);
  }
  return task;
}

/// A communicator that is opened and closed on request, since both are collective.
class CommunicatorHandle {
 public:
  nb::capsule open(MPI_Fint ranks) {
    return pack([this, ranks](TaskManager& manager, Operands /*none*/) {
      opened_ = std::make_shared<mpi::Communicator>(manager, MPI_Comm_f2c(ranks));
      return Task();
    });
  }

  void close() {
    Ranks last = std::move(opened_);
    const Unlocked unlocked;
    last.reset();
  }

  [[nodiscard]] const Ranks& get() const {
    if (!opened_) {
      throw Error(ErrorCode::invalid_state, "the Communicator is closed");
    }
    return opened_;
  }

  /// `submit(Communicator&, Buffer<T>)` returns a `Task`.
  template <class Submit>
  [[nodiscard]] nb::capsule message(Submit submit) const {
    return pack([weak = std::weak_ptr(get()), submit](TaskManager& /*manager*/, Operands one) {
      const Ranks ranks = weak.lock();
      if (!ranks) {
        throw Error(ErrorCode::invalid_state, "the Communicator is closed");
      }
      const detail::Interruptible never(nullptr);  // other ranks count on all of its messages
      return with_buffer(one[0],
                         [&](const auto& buffer) { return submit(*ranks, buffer, one[0]); });
    });
  }

 private:
  Ranks opened_;
};

nb::capsule send(const CommunicatorHandle& self, int to, int tag) {
  return self.message([=](mpi::Communicator& ranks, const auto& buffer, const Operand&) {
    return ranks.send(buffer, to, tag);
  });
}

nb::capsule receive(const CommunicatorHandle& self, int from, int tag) {
  return self.message([=](mpi::Communicator& ranks, const auto& buffer, const Operand&) {
    return ranks.receive(buffer, from, tag);
  });
}

nb::capsule all_reduce(const CommunicatorHandle& self, const std::string& name) {
  const Reduction how = name == "sum" ? sum : name == "minimum" ? minimum : maximum;
  return self.message(
      [=]<class T>(mpi::Communicator& ranks, const Buffer<T>& buffer, const Operand&) -> Task {
        if constexpr (std::is_arithmetic_v<T>) {
          return ranks.all_reduce(buffer, how);
        } else {
          throw Error(ErrorCode::invalid_argument,
                      "all_reduce takes integers, float32 or float64; see buffer.as_()");
        }
      });
}

nb::capsule exchange_halos(const CommunicatorHandle& self, const PartFields& fields) {
  return self.message(
      [=]<class T>(mpi::Communicator& ranks, const Buffer<T>& buffer, const Operand& operand) {
        const auto [first, rows, front, back, stride] = fields;
        ranks.exchange_halos(buffer,
                             {first, rows, front, back, stride * operand.type->size / sizeof(T)});
        return Task();
      });
}

PartFields distribute(const CommunicatorHandle& self, std::int64_t rows, std::int64_t stride,
                      std::int64_t halo, bool periodic, int owner) {
  const mpi::Part part = self.get()->distribute(rows, {stride, halo, periodic}, owner);
  return {part.first, part.rows, part.front, part.back, part.stride};
}

nb::dict share_node(MPI_Fint ranks, const nb::dict& keywords) {
  Config config = config_from(keywords);
  {
    const Unlocked unlocked;
    config = mpi::share_node(MPI_Comm_f2c(ranks), config);
  }
  return keywords_from(config);
}

std::string library_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int size = 0;
  MPI_Get_library_version(text.data(), &size);
  return text.data();
}

}  // namespace
}  // namespace ceria::python

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro's own signature
NB_MODULE(_mpi, module) {
  using namespace ceria::python;
  module.def("share_node", share_node).def("library_version", library_version);
  nb::class_<CommunicatorHandle>(module, "Communicator")
      .def(nb::init<>())
      .def("open", &CommunicatorHandle::open)
      .def("close", &CommunicatorHandle::close)
      .def("send", ceria::python::send)
      .def("receive", receive)
      .def("all_reduce", all_reduce)
      .def("exchange_halos", exchange_halos)
      .def("distribute", distribute);
}
