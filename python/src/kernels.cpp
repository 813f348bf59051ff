// Registering kernels, and adding to them.

#include "python/src/kernels.hpp"

#include "python/src/bindings.hpp"
#include "python/src/host_call.hpp"
#include "python/src/options.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

namespace ceria::python {
namespace {

using Path = std::filesystem::path;
using Texts = std::vector<std::string>;
using DefineTexts = std::vector<std::pair<std::string, std::string>>;

std::vector<Define> defines_from(const DefineTexts& given) {
  std::vector<Define> defines;
  for (const auto& [name, value] : given) {
    defines.emplace_back(name, value);
  }
  return defines;
}

void make_options(KernelOptions* self, const DefineTexts& defines, std::vector<Path> include_dirs,
                  Texts options, const std::optional<std::string>& api, Texts needs,
                  bool unchecked) {
  new (self)
      KernelOptions{defines_from(defines),
                    std::move(include_dirs),
                    std::move(options),
                    api ? std::optional(*api == "cuda" ? Api::cuda : Api::opencl) : std::nullopt,
                    std::move(needs),
                    unchecked};
}

void make_cfunc(CfuncHandle* self, std::string name, std::uintptr_t address,
                const std::vector<std::tuple<bool, nb::object, std::string>>& given) {
  std::vector<Cfunc::Parameter> parameters;
  parameters.reserve(given.size());
  for (const auto& [is_pointer, dtype, text] : given) {
    parameters.push_back({is_pointer, dtype.is_none() ? nullptr : &type_of_dtype(dtype), text});
  }
  new (self) CfuncHandle{std::make_shared<Cfunc>(std::move(name), address, std::move(parameters))};
}

void note_host_body(const KernelHandle& kernel, nb::handle body) {
  using Host = KernelHandle::Host;
  *kernel.host =
      std::max(*kernel.host, nb::isinstance<CfuncHandle>(body) ? Host::cfunc : Host::function);
}

/// `make(TaskManager&)` gives a `Kernel`.
template <class Make>
KernelHandle make_kernel(const Session& session, Make make) {
  KernelHandle handle;
  session.loans->call([&] { handle.kernel = make(session.loans->manager()); });
  return handle;
}

std::vector<KernelHandle> register_files(
    const Session& session,
    const std::vector<std::tuple<Path, std::string, KernelOptions>>& given) {
  std::vector<KernelFile> files;
  files.reserve(given.size());
  for (const auto& [file, entry, options] : given) {
    files.push_back({file, entry, options});
  }
  std::vector<KernelHandle> handles;
  session.loans->call([&] {
    for (Kernel& kernel : session.loans->manager().register_tasks(files)) {
      handles.push_back({std::move(kernel)});
    }
  });
  return handles;
}

}  // namespace

void bind_kernels(nb::module_& module, nb::class_<Session>& session) {
  using Text = const std::string&;
  using Options = const KernelOptions&;
  const nb::call_guard<Unlocked> unlocked;

  module.def("float_literal", [](double value, bool single) {
    return single ? detail::literal(static_cast<float>(value)) : detail::literal(value);
  });
  module.def("integer_literal", [](long long value) { return detail::literal(value); });
  module.def("integer_literal", [](unsigned long long value) { return detail::literal(value); });
  nb::class_<KernelOptions>(module, "KernelOptions")
      .def("__init__", make_options, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(),
           nb::arg());
  nb::class_<CfuncHandle>(module, "Cfunc").def("__init__", make_cfunc);
  nb::class_<KernelHandle>(module, "Kernel")
      .def_prop_ro("name", [](const KernelHandle& self) { return self.kernel.name(); })
      .def(
          "add_file",
          [](KernelHandle& self, const Path& file, Text entry, Options options) {
            self.kernel.add(file, entry, options);
          },
          unlocked)
      .def(
          "add_source",
          [](KernelHandle& self, Text text, Text entry, Options options) {
            self.kernel.add_source(text, entry, options);
          },
          unlocked)
      .def("add_function",
           [](KernelHandle& self, const Session& owner, nb::handle body) {
             note_host_body(self, body);
             detail::HostImplementation implementation = HostCall::implementation_of(body, owner);
             waiting([&] { self.kernel.add(std::move(implementation)); });
           })
      .def(
          "with_defines",
          [](const KernelHandle& self, const DefineTexts& defines) {
            return KernelHandle{self.kernel.with(defines_from(defines)), self.host};
          },
          unlocked)
      .def("max_group_size",
           [](const KernelHandle& self, nb::handle target) {
             detail::TaskOptions options;
             set_place(options, target);
             const Unlocked building;
             return self.kernel.max_group_size(options.target);
           })
      .def(
          "reload", [](KernelHandle& self) { self.kernel.reload(); }, unlocked);

  session.def("register_files", register_files)
      .def("register_source",
           [](const Session& self, Text text, Text entry, Options options) {
             return make_kernel(self, [&](TaskManager& manager) {
               return manager.register_source(text, entry, options);
             });
           })
      .def("register_function",
           [](const Session& self, Text name, nb::handle body) {
             detail::HostImplementation implementation = HostCall::implementation_of(body, self);
             KernelHandle handle = make_kernel(self, [&](TaskManager& manager) {
               return manager.register_task(name, std::move(implementation));
             });
             note_host_body(handle, body);
             return handle;
           })
      .def("find_task", [](const Session& self, Text name) {
        return make_kernel(self, [&](TaskManager& manager) { return manager.find_task(name); });
      });
}

}  // namespace ceria::python
