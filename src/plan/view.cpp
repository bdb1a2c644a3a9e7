#include <set>

#include "plan/draft.h"
#include "plan/program.h"
#include "support/files.h"

namespace hive {
namespace {

// Two hops are needed because a link on PATH can lead to a virtual environment, whose own links lead to an
// interpreter.
constexpr int package_hops = 2;

class ViewBuilder {
 public:
  explicit ViewBuilder(Draft& draft)
      : draft_(draft),
        machine_(draft.machine),
        rules_(draft.common().jail),
        home_(reach(draft.folders.home).value_or("/")) {}

  HostView build() && {
    for (const auto& folder : rules_.system) {
      if (const auto real = machine_.exists(folder) ? reach(folder) : std::nullopt) add(*real);
    }
    system_ = view_.shown;
    for (const Path& root : draft_.plan.read_roots) add(root);
    remember_spellings();
    if (draft_.profile().runs_exec_server) show_installed_clis();
    if (draft_.profile().shares_toolchains) show_toolchains();
    for (const auto& name : rules_.path_variables) {
      if (const auto value = lookup(draft_.plan.command.env, name); value && value->starts_with('/'))
        show(*value);
    }
    Paths entries = search_path(draft_.plan.command.env);
    for (const Path& entry : entries) show_path_entry(entry);
    show_cli();
    append(entries, Paths{"/usr/bin", "/usr/sbin", "/usr/local/bin", "/usr/local/sbin", "/bin", "/sbin"});
    find_denied_programs(entries);
    return std::move(view_);
  }

 private:
  // Resolves a path and records its symlinks. Returns nothing if the path enters a write root, because an
  // agent may have chosen where the links there lead, and all of a write root is visible anyway.
  std::optional<Path> reach(const Path& path, int hops_left = max_symlink_hops) {
    if (!path.has_relative_path()) return "/";
    if (const auto known = reached_.find(path); known != reached_.end()) return known->second;
    const auto parent = reach(path.parent_path(), hops_left);
    if (!parent) return std::nullopt;
    std::optional<Path> real = tidy(*parent / path.filename());
    if (contains(draft_.plan.write_roots, *real) || hops_left == 0) {
      real.reset();
    } else if (const auto target = machine_.read_link(*real)) {
      view_.symlinks.emplace(*real, *target);
      real = reach(*parent / *target, hops_left - 1);
    }
    reached_.emplace(path, real);
    return real;
  }

  void add(const Path& real) {
    // What lies in the home folder needs a mount of its own, even if the home lies in a system folder.
    const auto covers = [&](const Path& shown) {
      return is_within(real, shown) && is_within(real, home_) == is_within(shown, home_);
    };
    if (is_within_any(real, draft_.plan.write_roots) || std::ranges::any_of(view_.shown, covers)) return;
    view_.shown.push_back(real);
  }

  std::optional<Path> show(const Path& path) {
    auto real = machine_.exists(path) ? reach(path) : std::nullopt;
    if (!real || is_within(home_, *real) || contains(Paths{"/tmp", "/var/tmp", "/run"}, *real))
      return std::nullopt;
    add(*real);
    return real;
  }

  [[nodiscard]] bool is_system(const Path& real) const {
    return is_within_any(real, system_) && !is_within(real, home_);
  }

  // Another command, such as an editor's adapter, may bring its own copy of the CLI.
  void show_cli() {
    const Request& request = draft_.request;
    if (request.backend == nullptr) return;
    const auto program = request.runs_other_command
                             ? find_cli(machine_, *request.backend, draft_.plan.command.env)
                             : installed_program(draft_);
    if (const auto real = program ? reach(*program) : std::nullopt) show_package_of(*real, package_hops);
  }

  void remember_spellings() {
    const Policy& policy = draft_.policy();
    Paths spellings{policy.workspace, policy.start_folder.value_or("/")};
    append(spellings, policy.write);
    append(spellings, policy.read);
    for (const Path& spelling : spellings) reach(spelling);
  }

  // An agent may be attached to a named sandbox at any time, and nothing can be mounted then. So every
  // installed CLI is shown from the start.
  void show_installed_clis() {
    for (const Backend& backend : draft_.request.matrix->backends) {
      const auto found = find_cli(machine_, backend, draft_.request.env);
      for (const Path& program : found ? Paths{*found, found->parent_path() / "node"} : Paths{}) {
        if (const auto real = machine_.exists(program) ? reach(program) : std::nullopt)
          show_package_of(*real, package_hops);
      }
    }
  }

  void show_toolchains() {
    for (const Toolchain& toolchain : rules_.toolchains) {
      const auto moved = lookup(draft_.request.env, toolchain.variable);
      const Path folder =
          moved && moved->starts_with('/') ? tidy(*moved) : draft_.folders.home / toolchain.folder;
      if (!machine_.exists(folder)) continue;
      view_.toolchain_homes[toolchain.variable] = folder;
      for (const auto& part : toolchain.parts) show(tidy(folder / part));
    }
  }

  // Only parts of a prefix are shown, because credentials often lie beside the programs.
  void show_prefix(const Path& prefix) {
    if (prefix == "/" || is_system(prefix)) return;
    for (const auto& part : rules_.prefix) show(prefix / part);
    for (const auto& [sign, parts] : rules_.prefixes) {
      if (!machine_.exists(prefix / sign)) continue;
      for (const auto& part : parts) show(prefix / part);
    }
  }

  void follow_links_in(const Path& folder, int hops_left) {
    // The distribution's own links are skipped. They lead nowhere outside the system, and there are thousands
    // of them.
    if (hops_left == 0 || folder.parent_path() == "/usr" || folder.parent_path() == "/") return;
    if (!followed_.insert(folder).second) return;
    for (const Path& link : machine_.links_in(folder)) {
      if (const auto target = reach(link)) show_package_of(*target, hops_left - 1);
    }
  }

  void show_path_entry(const Path& entry) {
    const auto real = show(entry);
    if (!real) return;
    for (const Path& spelling : {entry, *real}) {
      if (spelling.filename() == "bin") show_prefix(spelling.parent_path());
    }
    follow_links_in(*real, package_hops);
  }

  void show_package_of(const Path& program, int hops_left) {
    if (is_system(program) && !machine_.exists(program.parent_path().parent_path() / "pyvenv.cfg")) return;
    if (!machine_.inspect(program).value_or(FileFacts{}).is_program) return;
    Path modules;
    for (const Path& name : program) {
      modules /= name;
      // The outermost node_modules is shown, since a package's dependencies lie beside it.
      if (name == "node_modules") return (void)show(modules);
    }
    const Path folder = program.parent_path();
    if (folder.filename() == "bin") {
      show_prefix(folder.parent_path());
      follow_links_in(folder, hops_left);
    }
    // An application that was unpacked in one of these places needs its whole folder. A link into any other
    // project shows only that one file.
    for (const char* place : {".local/share", ".local/opt", ".local/lib", "opt"}) {
      if (folder != home_ / place && is_within(folder, home_ / place)) show(folder);
    }
    show(program);
  }

  void find_denied_programs(const Paths& entries) {
    Paths folders;
    for (const Path& entry : entries) {
      if (const auto real = machine_.exists(entry) ? reach(entry) : std::nullopt)
        append_unique(folders, *real);
    }
    for (const Path& folder : folders) {
      if (!is_within_any(folder, view_.shown)) continue;
      for (const auto& name : draft_.variables["denied_commands"]) {
        const Path program = folder / name;
        if (!machine_.exists(program)) continue;
        append_unique(view_.denied_programs, program);
        // The target of a link is denied too, unless it is a program with many names, such as busybox.
        const auto real = reach(program);
        if (real && mentions(real->filename().native(), name) && is_within_any(*real, view_.shown)) {
          append_unique(view_.denied_programs, *real);
        }
      }
    }
  }

  Draft& draft_;
  Machine& machine_;
  const JailView& rules_;
  HostView view_;
  std::map<std::string, std::optional<Path>> reached_;
  std::set<std::string> followed_;
  Paths system_;
  Path home_;
};

}  // namespace

HostView view_of_host(Draft& draft) {
  return ViewBuilder(draft).build();
}

}  // namespace hive
