#include "Gpu/opencl/driver_report.hpp"

#include "Gpu/opencl/platforms.hpp"
#include "TaskManager/base/process.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>

namespace ceria::detail {
namespace opencl {
namespace {

namespace fs = std::filesystem;

struct InstalledDriver {
  std::string title;
  std::string library;  ///< empty if its ICD file names none
};

InstalledDriver read_icd_file(const fs::path& file) {
  std::string library;
  std::getline(std::ifstream(file), library);
  return {file.string(), tidy(library)};
}

std::vector<InstalledDriver> drivers_in(const fs::path& folder) {
  std::vector<InstalledDriver> drivers;
  std::error_code absent;
  for (const fs::path& file : fs::directory_iterator(folder, absent)) {
    if (file.extension() == ".icd") {
      drivers.push_back(read_icd_file(file));
    }
  }
  std::ranges::sort(drivers, {}, &InstalledDriver::title);
  return drivers;
}

fs::path vendors_folder() {
  const std::string folder = environment_variable("OPENCL_VENDOR_PATH");
  return folder.empty() ? "/etc/OpenCL/vendors" : folder;
}

bool has_library(const std::vector<InstalledDriver>& drivers, const std::string& library) {
  return std::ranges::count(drivers, library, &InstalledDriver::library) != 0;
}

/// Those that count unless `OCL_ICD_VENDORS` is set.
std::vector<InstalledDriver> system_drivers() {
  std::vector<InstalledDriver> drivers = drivers_in(vendors_folder());
  if (!has_library(drivers, nvidia_driver) &&
      dlopen(nvidia_driver, RTLD_LAZY | RTLD_LOCAL) != nullptr) {
    drivers.push_back({"NVIDIA's OpenCL driver", nvidia_driver});
  }
  return drivers;
}

/// The loader takes a folder, an ICD file or a library.
std::vector<InstalledDriver> chosen_drivers(const fs::path& choice) {
  if (std::error_code absent; is_directory(choice, absent)) {
    return drivers_in(choice);
  }
  if (choice.extension() != ".icd") {
    return {{"OCL_ICD_VENDORS", choice}};
  }
  std::error_code absent;
  const fs::path among_vendors = vendors_folder() / choice;
  return {read_icd_file(exists(among_vendors, absent) ? among_vendors : choice)};
}

/// A process has one library of each name, so a driver gets those that Ceria has loaded already.
std::string advice_on_loading(const std::string& error) {
  const std::string cure = " Put the folder of the driver's own first in LD_LIBRARY_PATH.";
  if (error.find("' not found (required by") != std::string::npos) {
    return "It needs a newer version of that library than this program has loaded." + cure;
  }
  void* tbb = dlopen("libtbb.so.12", RTLD_LAZY | RTLD_NOLOAD);
  const link_map* file = nullptr;
  if (error.find("undefined symbol: _ZN3tbb") != std::string::npos && tbb != nullptr &&
      dlinfo(tbb, RTLD_DI_LINKMAP, &file) == 0) {
    return text("It needs a newer oneTBB than ", file->l_name, ", which this program has loaded.",
                cure);
  }
  return "Install the driver again, or remove its ICD file.";
}

std::string why_pocl_has_none() {
  const std::string own = environment_variable("POCL_CACHE_DIR");
  const std::string caches = environment_variable("XDG_CACHE_HOME");
  const std::string home = environment_variable("HOME");
  const std::string folder = !own.empty()      ? own
                             : !caches.empty() ? caches + "/pocl"
                             : !home.empty()   ? home + "/.cache/pocl"
                                               : "/tmp/pocl";
  std::error_code error;
  fs::create_directories(folder, error);  // as PoCL has just tried
  if (!error && access(folder.c_str(), W_OK) != 0) {
    error.assign(errno, std::generic_category());
  }
  if (error) {
    return text("It cannot write its cache in ", folder, " (", error.message(),
                "). Set POCL_CACHE_DIR to a folder that you may write.");
  }
  const std::string devices = environment_variable("POCL_DEVICES");
  return devices.empty() ? "Run this with POCL_DEBUG=all to see why."
                         : text("POCL_DEVICES is \"", devices, "\"; unset it.");
}

/// A GPU's file that is there, but not for this user; empty if there is none.
std::string forbidden_gpu_file() {
  std::vector<std::string> files{"/dev/kfd"};
  std::error_code absent;
  for (const fs::path& file : fs::directory_iterator("/dev/dri", absent)) {
    if (file.filename().string().starts_with("renderD")) {
      files.push_back(file);
    }
  }
  const auto found = std::ranges::find_if(files, [](const std::string& file) {
    return access(file.c_str(), R_OK | W_OK) != 0 && errno == EACCES;
  });
  return found != files.end() ? *found : "";
}

constexpr const char* advice_for_nvidia =
    "Check that nvidia-smi lists the card, and that CUDA_VISIBLE_DEVICES does not hide it.";

std::string why_no_device(const std::string& platform) {
  if (platform == pocl_platform) {
    return why_pocl_has_none();
  }
  if (platform.starts_with("NVIDIA")) {
    return advice_for_nvidia;
  }
  if (platform == "rusticl" && environment_variable("RUSTICL_ENABLE").empty()) {
    return "Set RUSTICL_ENABLE to the Mesa drivers that it may use, such as radeonsi or iris.";
  }
  const std::string file = forbidden_gpu_file();
  return file.empty() ? "It finds no hardware that it supports."
                      : text("You may not open ", file, "; join that file's group.");
}

void explain_platform(const std::string& title, const cl::Platform& platform,
                      std::vector<std::string>& report) {
  const std::string name = tidy(platform.getInfo<CL_PLATFORM_NAME>());
  std::vector<cl::Device> devices;
  platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
  if (devices.empty()) {
    report.push_back(text(title, ": ", name, " has no device. ", why_no_device(name)));
  }
  for (const cl::Device& device : devices) {
    if (const std::string why = why_unusable(device); !why.empty()) {
      report.push_back(text(title, ": ", tidy(device.getInfo<CL_DEVICE_NAME>()), " of ", name,
                            " is left out: ", why, "."));
    }
  }
}

void explain_driver(const InstalledDriver& driver, std::vector<std::string>& report) {
  const auto& [title, file] = driver;
  if (file.empty()) {
    report.push_back(text(title, " cannot be read, or names no library."));
    return;
  }
  void* library = dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) {
    const std::string error = dlerror();  // NOLINT(concurrency-mt-unsafe): each thread has its own
    report.push_back(
        text(title, ": the driver does not load (", error, "). ", advice_on_loading(error)));
    return;
  }
  const std::vector<cl::Platform> platforms = platforms_of_driver(library);
  if (platforms.empty()) {
    report.push_back(text(title, ": ", file, " has no platform. ",
                          file == nvidia_driver ? advice_for_nvidia : why_no_device("")));
  }
  for (const cl::Platform& platform : platforms) {
    explain_platform(title, platform, report);
  }
}

}  // namespace
}  // namespace opencl

std::vector<std::string> explain_opencl_drivers() {
  using opencl::InstalledDriver;
  const std::string choice = environment_variable("OCL_ICD_VENDORS");
  const std::vector<InstalledDriver> installed = opencl::system_drivers();
  const std::vector<InstalledDriver> used =
      choice.empty() ? installed : opencl::chosen_drivers(choice);
  std::vector<std::string> report;
  for (const InstalledDriver& driver : used) {
    opencl::explain_driver(driver, report);
  }
  for (const InstalledDriver& driver : installed) {
    if (!opencl::has_library(used, driver.library)) {
      report.push_back(text(driver.title, " is left out, as OCL_ICD_VENDORS is ", choice,
                            ". Unset that to use it."));
    }
  }
  return report;
}

}  // namespace ceria::detail
