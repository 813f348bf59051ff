#include "Compiler/machine.hpp"
#include "Compiler/pipeline.hpp"

#include <llvm/Config/llvm-config.h>
#include <llvm/Support/ErrorHandling.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>
#include <iterator>
#include <mutex>

namespace {

using ceria::compiler::Result;

/// The status says only whether a result was written.
[[noreturn]] void answer(const Result& result) {
  std::cout << encode(result) << std::flush;
  shutdown(STDOUT_FILENO, SHUT_WR);  // a caller that has forked may hold a copy of this end
  std::_Exit(std::cout ? 0 : 1);
}

/// Other threads may still be at work on the kernels, or come here too.
[[noreturn]] void answer_without_code(const Result& so_far, Result::Status status,
                                      std::string reason) {
  static std::mutex first;
  first.lock();
  Result result;
  result.status = status;
  result.reason = std::move(reason);
  std::tie(result.language, result.log, result.files, result.absent, result.headers, result.ir) =
      std::tie(so_far.language, so_far.log, so_far.files, so_far.absent, so_far.headers, so_far.ir);
  answer(result);
}

void on_llvm_error(void* result, const char* reason, bool /*wants_report*/) {
  answer_without_code(*static_cast<Result*>(result), Result::Status::not_taken,
                      std::string("LLVM cannot compile the file: ") + reason);
}

void lower_limit(decltype(RLIMIT_CPU) resource, rlim_t most) {
  rlimit limit{};
  getrlimit(resource, &limit);
  limit.rlim_cur = std::min(limit.rlim_cur, most);
  setrlimit(resource, &limit);
}

/// A file may be endless to compile, as one whose macros double sixty times is.
void limit_resources(const ceria::compiler::Request& request) {
  lower_limit(RLIMIT_CPU, std::max(request.most_seconds, 1));
  lower_limit(RLIMIT_DATA, rlim_t{4} << 30U);
  lower_limit(RLIMIT_CORE, 0);
}

}  // namespace

int main(int argc, char** argv) {
  using namespace ceria::compiler;
  if (argc == 2 && std::string_view(argv[1]) == "--version") {
    std::cout << "ceria-compiler " CERIA_VERSION ", format " << format_version
              << ", LLVM " LLVM_VERSION_STRING "\n";
    return 0;
  }
  if (argc != 1) {
    std::cerr << "usage: ceria-compiler [--version] < REQUEST > RESULT\n"
                 R"(A request is JSON, such as {"file": "heat.cl", "cpu_level": 3}.)"
              << '\n';
    return 2;
  }

  Result result;
  start_llvm();
  llvm::install_fatal_error_handler(on_llvm_error, &result);
  try {
    const Request request =
        decode_request(std::string(std::istreambuf_iterator<char>(std::cin), {}));
    limit_resources(request);
    compile(request, result);
  } catch (const NotTaken& refusal) {
    answer_without_code(result, Result::Status::not_taken, refusal.what());
  } catch (const std::bad_alloc&) {
    std::abort();  // a result would be kept, though another run may have more memory
  } catch (const std::exception& error) {
    answer_without_code(result, Result::Status::failed, error.what());
  }
  result.status = Result::Status::compiled;
  answer(result);
}
