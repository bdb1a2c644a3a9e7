#include <set>

#include "plan/draft.h"
#include "plan/program.h"
#include "support/files.h"

namespace hive {
namespace {

// Two hops are needed because a link on PATH can lead to a virtual environment, whose own links lead to an
// interpreter.
constexpr int package_hops = 2;
// No more programs and libraries than this are read at a launch.
constexpr size_t max_inspected = 2000;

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
    show_what_variables_name();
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
      view_.toolchain_homes.merge(
          render_env(toolchain.env, {{"workspace", {inside_path(draft_, draft_.workspace)}}}));
    }
    show_version_files();
  }

  void show_version_files() {
    if (view_.toolchain_homes.empty()) return;
    Paths folders{home_};
    for (Path folder = draft_.workspace.parent_path(); !is_within(home_, folder);
         folder = folder.parent_path())
      folders.push_back(folder);
    for (const Path& folder : folders) {
      for (const auto& name : rules_.version_files) {
        // An agent in the folder above may have left a link there.
        const auto facts = machine_.inspect(folder / name);
        if (!facts || !facts->is_small_file || (folder != home_ && facts->real != folder / name) ||
            !show(folder / name))
          continue;
        if (folder == home_) view_.version_files[name] = machine_.read(facts->real);
      }
    }
  }

  void show_what_variables_name() {
    const Environment& env = draft_.plan.command.env;
    for (const auto& name : rules_.prefix_variables) {
      if (const Path prefix = lookup(env, name).value_or(""); prefix.is_absolute())
        show_path_entry(tidy(prefix / "bin"));
    }
    for (const auto& name : rules_.library_variables) {
      for (const Path folder : split(lookup(env, name).value_or(""), ':')) {
        if (folder.is_absolute()) show_libraries_in(tidy(folder));
      }
    }
  }

  // Any other folder may be a project's, so only its libraries are shown.
  void show_libraries_in(const Path& folder) {
    const auto place = machine_.exists(folder) ? reach(folder) : std::nullopt;
    if (!place || is_system(*place)) return;
    if (contains(Paths{"lib", "lib32", "lib64"}, place->filename())) show(folder);
    for (const auto& name : machine_.list(folder)) {
      if (!name.ends_with(".so") && !mentions(name, ".so.")) continue;
      const auto real = reach(folder / name);
      if (real && mentions(real->filename().native(), ".so")) show_library(*real);
    }
  }

  void show_library(const Path& library) {
    if (const auto real = show(library)) show_needs_of(*real, 0);
  }

  // A prefix that is recognised is shown with all that its programs need, and may have thousands of them.
  void show_needs_of(const Path& program, int hops_left) {
    if (is_system(program) || is_within_any(program, whole_prefixes_) || inspected_.size() >= max_inspected ||
        !inspected_.insert(program).second)
      return;
    const ProgramNeeds needs = machine_.needs_of(program, draft_.folders.home);
    for (const Path& library : needs.libraries) show_library(library);
    for (const Path& other : hops_left > 0 ? needs.programs : Paths{}) {
      if (const auto real = machine_.exists(other) ? reach(other) : std::nullopt)
        show_package_of(*real, hops_left - 1);
    }
  }

  // ~/.local/share holds each program's data and tokens. Elsewhere such a folder is part of the installation.
  void show_shared_data(const Path& prefix) {
    const Path share = resolved(machine_, prefix / "share");
    const Path moved = lookup(draft_.request.env, "XDG_DATA_HOME").value_or("/");
    if (is_within(home_, share.parent_path()) || share == resolved(machine_, home_ / ".local/share") ||
        share == resolved(machine_, moved))
      return;
    const Strings folders = machine_.list(prefix / "share");
    const Strings programs = folders.empty() ? Strings{} : machine_.list(prefix / "bin");
    for (const auto& folder : folders) {
      if (std::ranges::binary_search(programs, folder) ||
          std::ranges::binary_search(programs, folder.substr(0, folder.find('-'))))
        show_part(prefix, Path("share") / folder);
    }
  }

  // An earlier agent may have written the prefix, so a link must not lead out of it.
  void show_part(const Path& prefix, const Path& part) {
    const auto facts = machine_.inspect(prefix / part);
    if (!facts || (!is_within(facts->real, resolved(machine_, prefix)) && !is_system(facts->real))) return;
    if (facts->is_folder || !contains(Paths{"settings.xml", "history"}, part.filename()) ||
        !has_logins(machine_.read(facts->real)))
      return (void)show(prefix / part);
    draft_.plan.reminders.push_back(
        text("{} may hold a login, so it stays outside; --read shows it", prefix / part));
  }

  // The file that Maven ships has examples of logins in its comments.
  static bool has_logins(std::string content) {
    for (size_t start = 0; (start = content.find("<!--", start)) != std::string::npos;)
      content.erase(start, std::min(content.find("-->", start), content.size()) - start);
    return std::ranges::any_of(std::array{"<server>", "<password>", "@", "/t/"},
                               [&](const char* sign) { return mentions(content, sign); });
  }

  // Only parts of a prefix are shown, because credentials often lie beside the programs.
  void show_prefix(const Path& prefix) {
    if (prefix == "/" || is_system(prefix) || !prefixes_.insert(prefix).second) return;
    for (const auto& part : rules_.prefix) show_part(prefix, part);
    for (const auto& [sign, parts] : rules_.prefixes) {
      if (!machine_.exists(prefix / sign)) continue;
      for (const auto& part : parts) show_part(prefix, part);
      if (contains(parts, "share")) whole_prefixes_.push_back(resolved(machine_, prefix));
    }
    show_shared_data(prefix);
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
    if (is_system(*real) || is_within_any(*real, whole_prefixes_)) return;
    for (const auto& name : machine_.list(*real)) {
      if (!machine_.read_link(*real / name)) show_needs_of(*real / name, package_hops);
    }
  }

  void show_package_of(const Path& program, int hops_left) {
    if (is_within_any(program, whole_prefixes_) && is_within_any(program, view_.shown)) return;
    if (is_system(program) && !machine_.exists(program.parent_path().parent_path() / "pyvenv.cfg")) return;
    if (!machine_.inspect(program).value_or(FileFacts{}).is_program) return;
    show_needs_of(program, hops_left);
    Path modules;
    for (const Path& name : program) {
      modules /= name;
      // The outermost node_modules is shown, since a package's dependencies lie beside it.
      if (name != "node_modules") continue;
      // Bun finds packages by listing the folder above, and gives up on a manifest that it cannot read.
      const Path above = modules.parent_path();
      if (!show(modules) || is_within(home_, above)) return;
      show_part(above, "package.json");
      append_unique(view_.listed, above);
      return;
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
  std::set<std::string> prefixes_;
  std::set<std::string> inspected_;
  Paths whole_prefixes_;
  Paths system_;
  Path home_;
};

}  // namespace

HostView view_of_host(Draft& draft) {
  return ViewBuilder(draft).build();
}

}  // namespace hive
