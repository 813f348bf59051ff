#include "TaskManager/kernel/name_headers.hpp"

#include "TaskManager/base/text.hpp"
#include "TaskManager/kernel/compiled_kernel.hpp"

namespace ceria::detail {

BuildRequest with_named_headers(BuildRequest request,
                                const std::function<HeaderNames(const BuildRequest&)>& ask) {
  // A header may define the macro that names the next, so each round may settle just one more.
  constexpr int most_rounds = 64;
  const std::shared_ptr<const Source> open = request.source;
  if (!open->with_headers) {
    return request;
  }
  HeaderNames known;
  for (int round = 0; round <= most_rounds; ++round) {
    request.source = std::make_shared<const Source>(open->with_headers(known));
    HeaderNames found = ask(request);
    if (!found.why_none.empty()) {
      known.why_none = found.why_none;
      request.source = std::make_shared<const Source>(open->with_headers(known));
      return request;
    }
    if (found.by_site == known.by_site) {
      return request;
    }
    known = std::move(found);
  }
  throw Error(ErrorCode::limit_exceeded,
              text(open->name, " has a chain of more than ", most_rounds,
                   " headers that macros name; name some of them directly"));
}

BuildRequest with_named_headers(BuildRequest request, ProgramCache* worker_programs) {
  return with_named_headers(std::move(request), [&](const BuildRequest& asking) -> HeaderNames {
    if (worker_programs == nullptr) {
      return {.by_site = {}, .why_none = no_compiler};
    }
    try {
      return worker_programs->get(asking)->headers;
    } catch (const Error& error) {
      return {.by_site = {}, .why_none = error.what()};
    }
  });
}

}  // namespace ceria::detail
