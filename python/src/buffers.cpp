// Regions and views, as `ceria.Buffer` uses them.

#include "python/src/bindings.hpp"
#include "python/src/dlpack.hpp"
#include "python/src/errors.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

namespace ceria::python {
namespace {

/// An open view. If the memory was at home before, it is again afterwards.
class OpenView {
 public:
  OpenView(const Region& region, bool write)
      : use_(std::in_place, region.memory, write ? Memory::Access::write : Memory::Access::read) {
    Loans& loans = region.memory->loans();
    const std::uint64_t serial = loans.serial();
    const Bytes bytes = region.bytes();
    waiting([&] { view_.emplace(bytes, write); });
    try {
      loans.hand_back_unheld(serial);
      array_ = array_of(region, detail::BufferAccess::data(bytes), region.count, write);
    } catch (...) {
      close();
      throw;
    }
  }
  OpenView(const OpenView&) = delete;
  OpenView& operator=(const OpenView&) = delete;
  ~OpenView() { close(); }

  [[nodiscard]] const nb::object& array() const { return array_; }

  void close() {
    if (const nb::object array = std::move(array_)) {
      PyArray_CLEARFLAGS(as_ndarray(array), NPY_ARRAY_WRITEABLE);
    }
    const std::optional<Memory::Use> use = std::exchange(use_, std::nullopt);
    if (use) {
      const Unlocked unlocked;
      view_.reset();
    }
  }

 private:
  std::optional<Memory::Use> use_;
  std::optional<detail::ThreadView> view_;
  nb::object array_;
};

/// The base of `ceria.View`. Like a graph's, its block begins and ends in native code, where
/// Ctrl-C cannot leave it open.
class ViewHandle {
 public:
  ViewHandle(Region region, bool write) : region_(std::move(region)), write_(write) {}

  [[nodiscard]] bool is_open() const { return open_ != nullptr; }

  nb::object open() {
    if (is_open()) {
      throw Error(ErrorCode::invalid_state, "the view is open already; ask for another");
    }
    auto opened = std::make_unique<OpenView>(region_, write_);
    nb::object array = opened->array();
    open_ = std::move(opened);
    return array;
  }

  void close() { open_.reset(); }

 private:
  const Region region_;
  const bool write_;
  std::unique_ptr<OpenView> open_;
};

Region wrap(const Session& session, nb::handle array) {
  session.loans->call([] {});
  Region region = session.region_of(array);
  region.is_array = false;
  if (region.memory->kind() != Memory::Kind::allocated && !region.hold) {
    region.hold = std::make_shared<Memory::Hold>(region.memory);
  }
  Memory::Use(region.memory, Memory::Access::read).keep();
  return region;
}

void prefetch(const Region& region) {
  const Memory::Use use(region.memory, Memory::Access::none);
  const Bytes bytes = region.bytes();
  waiting([&] { bytes.prefetch(); });
}

}  // namespace

void release_region(const Region& region) {
  Memory& memory = *region.memory;
  const std::uint64_t serial = memory.loans().serial();
  std::exception_ptr failure;
  {
    const Memory::Use use(region.memory, Memory::Access::none);
    const Bytes bytes = region.bytes();
    failure = failure_of([&] { waiting([&] { bytes.release(); }); });
  }
  memory.await_moves();
  memory.hand_back_when_idle();
  memory.loans().hand_back_unheld(serial);
  if (failure) {
    std::rethrow_exception(failure);
  }
}

void bind_buffers(nb::module_& module, nb::class_<Session>& session) {
  const nb::class_<ArrayBase> base(module, "ArrayBase", "Keeps the memory of an array alive.");
  nb::class_<ViewHandle>(module, "View")
      .def(nb::init<const Region&, bool>())
      .def_prop_ro("_is_open", &ViewHandle::is_open)
      .def("__enter__", &ViewHandle::open)
      .def("__exit__", [](ViewHandle& self, const nb::args& /*exception*/) { self.close(); });
  nb::class_<Region>(module, "Region")
      .def_ro("count", &Region::count)
      .def_ro("dtype", &Region::dtype)
      .def_ro("writable", &Region::writable)
      .def_rw("is_written", &Region::is_written)
      .def_prop_ro("shape", [](const Region& self) { return nb::tuple(nb::cast(self.shape)); })
      .def_prop_ro("can_move", [](const Region& self) { return self.memory->can_move(); })
      .def_prop_ro("on_device",
                   [](const Region& self) -> std::optional<std::pair<int, nb::object>> {
                     const auto& place = self.memory->on_device();
                     return place ? std::optional(std::pair(place->index, place->producer))
                                  : std::nullopt;
                   })
      .def("part", &Region::part)
      .def("prefetch", prefetch)
      .def("release", release_region)
      .def("export", export_region, nb::arg().none());
  session.def("wrap", wrap, nb::arg().none())
      .def("allocate", [](const Session& self, Shape shape, nb::handle dtype, bool scratch) {
        return allocate_region(*self.loans, dtype, std::move(shape),
                               scratch ? Usage::scratch : Usage::shared);
      });
}

}  // namespace ceria::python
