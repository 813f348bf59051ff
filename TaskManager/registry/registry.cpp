#include "TaskManager/registry/registry.hpp"

#include "TaskManager/base/garbage.hpp"
#include "TaskManager/base/parallel.hpp"
#include "TaskManager/base/text.hpp"

namespace ceria::detail {

KernelFamily::KernelFamily(Workshop workshop, std::string title, Recipe recipe,
                           KernelOptions options)
    : manager(workshop.manager.shared_from_this()),
      name(std::move(title)),
      workshop_(workshop),
      options_(std::move(options)),
      recipe_(std::move(recipe)) {}

std::shared_ptr<const Implementations> KernelFamily::build(
    Recipe recipe, const Recipe& own, const std::vector<Define>& defines) const {
  for (const Side side : {Side::cpu, Side::opencl, Side::cuda}) {
    if (own[side].host) {
      recipe[side] = own[side];
    }
  }
  recipe.for_all_devices = own.for_all_devices;
  return build_implementations(workshop_.processors, workshop_.costs, name, recipe, defines);
}

Kernel KernelFamily::member(const std::vector<Define>& defines) {
  const std::string key = define_lines(defines);
  while (true) {
    std::unique_lock lock(mutex_);
    if (const auto found = members_.find(key); found != members_.end()) {
      std::shared_ptr<void> owner = found->second.handles.lock();
      owner = owner ? owner : std::make_shared<std::shared_ptr<KernelFamily>>(shared_from_this());
      found->second.handles = owner;
      return Kernel({owner, &found->second});
    }
    const Recipe recipe = recipe_;
    const std::uint64_t version = version_;
    lock.unlock();
    auto built = build(recipe, {}, defines);
    std::vector<Define> copy = defines;
    const Guard no_change(changing_);
    const Guard again(mutex_);
    if (version == version_ && !members_.contains(key)) {
      if (members_.size() >= prune_at_ + 256) {
        std::erase_if(members_, [](const auto& entry) {
          const auto is_own = [](const Recipe::Part& part) { return part.host != nullptr; };
          return entry.second.handles.expired() &&
                 std::ranges::none_of(entry.second.own.parts, is_own);
        });
        prune_at_ = 2 * members_.size();
      }
      KernelState& state = members_[key];
      state.family = this;
      state.defines = std::move(copy);
      *state.current.lock() = std::move(built);
    }
  }
}

void KernelFamily::rebuild(const Recipe& recipe) {
  std::vector<KernelState*> members;
  for (auto& [key, state] : members_) {
    members.push_back(&state);
  }
  std::vector<std::shared_ptr<const Implementations>> built(members.size());
  in_parallel(members.size(), [&](std::size_t index) {
    built[index] = build(recipe, members[index]->own, members[index]->defines);
  });
  Recipe copy = recipe;
  const Guard lock(mutex_);
  std::swap(recipe_, copy);
  ++version_;
  for (std::size_t index = 0; index < members.size(); ++index) {
    members[index]->current.lock()->swap(built[index]);
  }
}

void KernelFamily::add(SourceEntry entry) {
  KernelOptions& options = entry.options;
  options.defines.insert(options.defines.begin(), options_.defines.begin(), options_.defines.end());
  options.include_dirs.insert(options.include_dirs.end(), options_.include_dirs.begin(),
                              options_.include_dirs.end());
  options.unchecked |= options_.unchecked;
  options.needs.insert(options.needs.begin(), options_.needs.begin(), options_.needs.end());
  entry.load();
  const Side side = side_of(entry.source->api);
  const Guard lock(changing_);
  Recipe recipe = recipe_;
  recipe[side] = {std::move(entry), nullptr};
  rebuild(recipe);
}

void KernelFamily::add(KernelState& member, HostImplementation implementation) {
  const Side side = implementation.side;
  Recipe recipe;
  Recipe::Part before;  // the program's function ends without the lock
  const Guard lock(changing_);
  recipe = recipe_;
  Recipe::Part& part = (member.defines.empty() ? recipe : member.own)[side];
  before = std::exchange(part, {std::nullopt, make_host_function(std::move(implementation))});
  try {
    rebuild(recipe);
  } catch (...) {
    part = std::move(before);
    throw;
  }
}

void KernelFamily::reload() {
  const Guard lock(changing_);
  Recipe recipe = recipe_;
  for (Recipe::Part& part : recipe.parts) {
    if (part.source) {
      part.source->load();
    }
  }
  rebuild(recipe);
}

void KernelFamily::add_all_devices(KernelState& member) {
  const Guard lock(changing_);
  if (Recipe own = member.own; !std::exchange(own.for_all_devices, true)) {
    auto built = build(recipe_, own, member.defines);
    member.own.for_all_devices = true;
    member.current.lock()->swap(built);
  }
}

std::shared_ptr<const Implementations> KernelFamily::with_symbols(
    const KernelState& member, const Implementations& current,
    std::span<const std::string_view> symbols) {
  std::vector<std::string> names(symbols.begin(), symbols.end());
  if (const auto known = current.with_symbols.lock(); known->contains(names)) {
    return known->at(names);
  }
  std::unique_lock lock(changing_);
  Recipe recipe = recipe_;
  const Recipe own = member.own;
  lock.unlock();
  if (!recipe[Side::cuda].source) {
    throw Error(ErrorCode::invalid_argument,
                text(name, " has no CUDA file, whose variable symbol(\"", names.front(),
                     "\", ...) could name; pass the buffer for a parameter"));
  }
  for (const std::string& symbol : names) {
    if (std::ranges::count(names, symbol) > 1) {
      throw Error(ErrorCode::invalid_argument,
                  text(name, ": the symbol ", symbol, " is given twice"));
    }
  }
  recipe.symbols = names;
  auto built = build(std::move(recipe), own, member.defines);
  return current.with_symbols.lock()->try_emplace(std::move(names), std::move(built)).first->second;
}

void KernelFamily::close() {
  recipe_ = {};
  for (auto& [key, state] : members_) {
    state.own = {};
    state.current.lock()->reset();
  }
}

Kernel Registry::compile(SourceEntry entry) {
  workshop_.manager.check_usable();
  entry.load();
  Recipe recipe;
  recipe[side_of(entry.source->api)].source = entry;
  return std::make_shared<KernelFamily>(workshop_, entry.entry, std::move(recipe), entry.options)
      ->member({});
}

Kernel Registry::keep(Kernel kernel) {
  Kernel replaced = kernel;
  {
    const auto kernels = kernels_.lock();
    if (kernels->all.size() >= kernels->prune_at) {
      std::erase_if(kernels->all, [](const auto& family) { return family.expired(); });
      kernels->prune_at = 2 * kernels->all.size() + 64;
    }
    kernels->all.push_back(family_of(kernel).weak_from_this());
    std::swap(kernels->latest[kernel.name()], replaced);
  }
  replaced = {};
  collect_garbage();
  return kernel;
}

Kernel Registry::create(SourceEntry entry) { return keep(compile(std::move(entry))); }

Kernel Registry::create(std::string_view name, HostImplementation implementation) {
  workshop_.manager.check_usable();
  Recipe recipe;
  const Side side = implementation.side;
  recipe[side].host = make_host_function(std::move(implementation));
  return keep(std::make_shared<KernelFamily>(workshop_, std::string(name), recipe, KernelOptions{})
                  ->member({}));
}

std::vector<Kernel> Registry::create(const std::vector<KernelFile>& files) {
  std::vector<Kernel> kernels(files.size());
  in_parallel(files.size(), [&](std::size_t index) {
    const KernelFile& file = files[index];
    kernels[index] = compile({file.file, std::nullopt, file.entry, file.options});
  });
  std::ranges::for_each(kernels, [&](const Kernel& kernel) { keep(kernel); });
  return kernels;
}

Kernel Registry::find(std::string_view name) {
  constexpr std::size_t most_named = 32;
  const auto kernels = kernels_.lock();
  if (const auto found = kernels->latest.find(name); found != kernels->latest.end()) {
    return found->second;
  }
  std::vector<std::string> names;
  for (auto next = kernels->latest.begin();
       next != kernels->latest.end() && names.size() <= most_named; ++next) {
    names.push_back(names.size() < most_named ? next->first : "and more");
  }
  throw Error(ErrorCode::not_found, text("no task is registered as \"", name, "\"; there ",
                                         names.empty() ? "is none" : "are " + comma_list(names)));
}

void Registry::close() {
  const Kernels all = std::exchange(*kernels_.lock(), {});
  for (const auto& weak : all.all) {
    if (const auto family = weak.lock()) {
      family->close();
    }
  }
}

KernelFamily& family_of(const Kernel& kernel) {
  if (!kernel) {
    throw Error(ErrorCode::invalid_state, "this Kernel is empty; get one from register_task");
  }
  return *kernel.state()->family;
}

std::shared_ptr<const Implementations> implementations_of(
    const Kernel& kernel, const Context& manager, bool for_all_devices,
    std::span<const std::string_view> symbols) {
  if (family_of(kernel).manager.get() != &manager) {
    throw Error(ErrorCode::invalid_argument,
                kernel.name() + " is registered with another TaskManager");
  }
  std::shared_ptr<const Implementations> current = *kernel.state()->current.lock();
  if (for_all_devices && current && current->lacks_devices) [[unlikely]] {
    family_of(kernel).add_all_devices(*kernel.state());
    current = *kernel.state()->current.lock();
  }
  if (!current) [[unlikely]] {
    Context::throw_stopped();
  }
  if (!current->undefined.empty()) [[unlikely]] {
    throw Error(
        ErrorCode::invalid_argument,
        text(current->name, " needs a value for ", comma_list(current->undefined),
             "; submit the kernel that with({{\"", current->undefined[0], "\", ...}}) returns"));
  }
  return symbols.empty() ? std::move(current)
                         : family_of(kernel).with_symbols(*kernel.state(), *current, symbols);
}

}  // namespace ceria::detail
