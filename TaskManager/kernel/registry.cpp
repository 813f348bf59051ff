#include "TaskManager/kernel/registry.hpp"

#include "TaskManager/core.hpp"
#include "TaskManager/support/text.hpp"

namespace ceria::detail {

Kernel handle_to(KernelState& state) {
  return Kernel({state.family->core.shared_from_this(), &state});
}

KernelFamily::KernelFamily(Core& owner, std::string title, Recipe recipe, KernelOptions options)
    : core(owner),
      name(std::move(title)),
      options_(std::move(options)),
      recipe_(std::move(recipe)) {
  base_ = &member({});
}

std::unique_ptr<Implementations> KernelFamily::build(const Recipe& recipe,
                                                     const KernelState& member) const {
  Recipe merged = recipe;
  for (const Side side : {Side::cpu, Side::opencl, Side::cuda}) {
    if (member.own[side].host) {
      merged[side] = member.own[side];
    }
  }
  return build_implementations(core, name, merged, member.defines);
}

KernelState& KernelFamily::member(const std::vector<Define>& defines) {
  const std::string key = define_lines(defines);
  std::unique_lock lock(mutex_);
  while (true) {
    if (const auto found = members_.find(key); found != members_.end()) {
      return found->second;
    }
    const Recipe recipe = recipe_;
    const std::uint64_t version = version_;
    lock.unlock();
    auto built = build_implementations(core, name, recipe, defines);
    const std::lock_guard no_change(changing_);
    lock.lock();
    if (version == version_ && !members_.contains(key)) {
      KernelState& state = members_[key];
      state.family = this;
      state.defines = defines;
      state.current = built_.emplace_back(std::move(built)).get();
    }
  }
}

void KernelFamily::rebuild(const Recipe& recipe) {
  std::vector<KernelState*> members;
  for (auto& [key, state] : members_) {
    members.push_back(&state);
  }
  std::vector<std::unique_ptr<Implementations>> built(members.size());
  in_parallel(members.size(),
              [&](std::size_t index) { built[index] = build(recipe, *members[index]); });
  const std::lock_guard lock(mutex_);
  recipe_ = recipe;
  ++version_;
  for (std::size_t index = 0; index < members.size(); ++index) {
    members[index]->current = built_.emplace_back(std::move(built[index])).get();
  }
}

void KernelFamily::add(SourceEntry entry) {
  KernelOptions& options = entry.options;
  options.defines.insert(options.defines.begin(), options_.defines.begin(), options_.defines.end());
  options.include_dirs.insert(options.include_dirs.end(), options_.include_dirs.begin(),
                              options_.include_dirs.end());
  options.needs.insert(options.needs.begin(), options_.needs.begin(), options_.needs.end());
  entry.load();
  const Side side = side_of(entry.source->api);
  const std::lock_guard lock(changing_);
  Recipe recipe = recipe_;
  recipe[side] = {std::move(entry), nullptr};
  rebuild(recipe);
}

void KernelFamily::add(KernelState& member, HostImplementation implementation) {
  const Side side = implementation.side;
  const std::lock_guard lock(changing_);
  Recipe recipe = recipe_;
  Recipe::Part& part = (&member == base_ ? recipe : member.own)[side];
  Recipe::Part before =
      std::exchange(part, {std::nullopt, make_host_function(std::move(implementation))});
  try {
    rebuild(recipe);
  } catch (...) {
    part = std::move(before);
    throw;
  }
}

void KernelFamily::reload() {
  const std::lock_guard lock(changing_);
  Recipe recipe = recipe_;
  for (Recipe::Part& part : recipe.parts) {
    if (part.source) {
      part.source->load();
    }
  }
  rebuild(recipe);
}

void KernelFamily::close() {
  built_.clear();
  recipe_ = {};
  for (auto& [key, state] : members_) {
    state.own = {};
  }
}

std::unique_ptr<KernelFamily> Registry::compile(SourceEntry entry) {
  core_.check_usable();
  entry.load();
  Recipe recipe;
  recipe[side_of(entry.source->api)].source = entry;
  return std::make_unique<KernelFamily>(core_, entry.entry, std::move(recipe), entry.options);
}

Kernel Registry::keep(std::unique_ptr<KernelFamily> family) {
  const std::lock_guard lock(mutex_);
  return handle_to(families_.emplace_back(std::move(family))->base());
}

Kernel Registry::create(SourceEntry entry) { return keep(compile(std::move(entry))); }

Kernel Registry::create(std::string_view name, HostImplementation implementation) {
  core_.check_usable();
  Recipe recipe;
  const Side side = implementation.side;
  recipe[side].host = make_host_function(std::move(implementation));
  return keep(std::make_unique<KernelFamily>(core_, std::string(name), recipe, KernelOptions{}));
}

std::vector<Kernel> Registry::create(const std::vector<KernelFile>& files) {
  std::vector<std::unique_ptr<KernelFamily>> families(files.size());
  in_parallel(files.size(), [&](std::size_t index) {
    const KernelFile& file = files[index];
    families[index] = compile({file.file, std::nullopt, file.entry, file.options});
  });
  std::vector<Kernel> kernels;
  kernels.reserve(families.size());
  for (auto& family : families) {
    kernels.push_back(keep(std::move(family)));
  }
  return kernels;
}

Kernel Registry::find(std::string_view name) {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> names;
  for (auto family = families_.rbegin(); family != families_.rend(); ++family) {
    if ((*family)->name == name) {
      return handle_to((*family)->base());
    }
  }
  for (const auto& family : families_) {
    names.push_back(family->name);
  }
  throw Error(ErrorCode::not_found, text("no task is registered as \"", name, "\"; there ",
                                         names.empty() ? "is none" : "are " + comma_list(names)));
}

void Registry::close() {
  for (const auto& family : families_) {
    family->close();
  }
}

}  // namespace ceria::detail
