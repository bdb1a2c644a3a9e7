#include "probes/host.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <thread>

#include "probes/ask.h"
#include "probes/cgroups.h"
#include "probes/engine.h"
#include "probes/file_search.h"
#include "probes/git.h"
#include "probes/marker.h"
#include "probes/namespaces.h"
#include "probes/programs.h"
#include "probes/remotes.h"
#include "probes/systemd.h"
#include "support/files.h"
#include "support/store.h"

namespace hive {

Host::Host(Environment env, ProbeCache::Use use, Manner manner)
    : env_(std::move(env)), cache_(user_folders(env_).state / "probes", use), manner_(manner) {}

Account Host::account() {
  return {::geteuid(), ::getegid()};
}

std::optional<FileFacts> Host::inspect(const Path& path) {
  struct stat info {};
  if (!is_found(::stat(path.c_str(), &info), path)) return std::nullopt;
  return FileFacts{real_path(path).value_or(path),
                   S_ISDIR(info.st_mode),
                   {info.st_uid, info.st_gid},
                   S_ISREG(info.st_mode) && (info.st_mode & 0111) != 0,
                   S_ISREG(info.st_mode) && std::cmp_less_equal(info.st_size, max_file_size)};
}

std::optional<Path> Host::find_program(std::string_view name, const Environment& env) {
  return hive::find_program(name, env);
}

FlagSupport Host::accepts(const Path& program, const Strings& args) {
  Strings argv{program};
  append(argv, args);
  const std::string question = file_identity(program) + shell_line(argv);
  if (cache_.recall(question)) return FlagSupport::accepted;
  const Captured answer = ask_untrusted(argv, env_);
  if (!answer.status) return FlagSupport::no_answer;
  // A rejection is not cached, because it may come from a passing fault.
  if (!answer.ok()) return FlagSupport::rejected;
  cache_.remember(question, "accepted");
  return FlagSupport::accepted;
}

Answer Host::device(const Path& path) {
  const Fd opened(::open(path.c_str(), O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK));
  if (opened) return {};
  return Answer::no(text("cannot open {} ({})", path, errno_text()),
                    "have an administrator load its module and open it to users");
}

Answer Host::user_namespaces() {
  if (!user_namespaces_) user_namespaces_ = probe_user_namespaces(env_);
  return *user_namespaces_;
}

Answer Host::contributor_marker() {
  return probe_contributor_marker();
}

std::optional<Repository> Host::repository(const Path& folder) {
  return probe_repository(folder, env_);
}

Paths Host::inner_git_folders(const Path& folder, size_t limit) {
  return search_git_folders(folder, limit);
}

std::optional<Paths> Host::untracked(const Path& top, const Path& except) {
  return probe_untracked(top, except, env_);
}

Paths Host::used_by_git(const Path& git_folder, const Path& top) {
  return probe_used_by_git(git_folder, top);
}

std::vector<NamedRemote> Host::remotes(const Path& git_folder, const Path& top) {
  return probe_remotes(git_folder, top, user_folders(env_).state);
}

GitPreferences Host::git_preferences(const Path& workspace) {
  return probe_git_preferences(workspace, env_, cache_);
}

Paths Host::known_to_git(const Path& folder, const Paths& paths) {
  return probe_known_to_git(folder, paths, env_);
}

Paths Host::find_files(const Path& folder, const Strings& globs, size_t limit) {
  return search_files(folder, globs, limit);
}

Engine Host::engine(const std::string& name) {
  const auto [known, is_new] = engines_.try_emplace(name);
  if (is_new) known->second = probe_engine(name, env_, cache_, manner_ == Manner::hopeful);
  return known->second;
}

ImageState Host::image(const Engine& engine, const std::string& name, const std::string& backend,
                       const std::string& program) {
  const std::string question =
      text("{}image {} for {}", engine_identity(engine.program, env_), name, backend + " " + program);
  if (manner_ == Manner::hopeful && cache_.recall(question) == "ready") return ImageState::ready;
  const auto [known, is_new] = images_.try_emplace(engine.program.native() + name);
  if (is_new) known->second = probe_image_backends(engine, name, env_);
  const std::optional<std::string>& listed = known->second;
  ImageState state = ImageState::missing;
  if (listed) {
    const bool has_it =
        backend.empty() ||
        (listed->empty() ? program.empty() || !image_lacks_program(engine, name, program, env_)
                         : contains(split(*listed, ' '), backend));
    state = has_it ? ImageState::ready : ImageState::lacks_backend;
  }
  cache_.remember(question, state == ImageState::ready ? "ready" : "");
  return state;
}

Answer Host::jail_namespaces() {
  if (!jail_namespaces_) jail_namespaces_ = manner_ == Manner::hopeful ? Answer{} : probe_jail_namespaces();
  return *jail_namespaces_;
}

int Host::landlock_abi() {
  constexpr unsigned ask_for_version = 1;
  static const long abi = [] {
    const long answer = ::syscall(SYS_landlock_create_ruleset, nullptr, 0, ask_for_version);
    return answer < 0 && contains(std::array{ENOSYS, EOPNOTSUPP, EPERM}, errno)
               ? 0
               : check(answer, "ask for Landlock's version");
  }();
  return static_cast<int>(abi);
}

CgroupFacts Host::cgroup(std::string_view controller) {
  if (!own_cgroups_) own_cgroups_ = read("/proc/self/cgroup");
  CgroupFacts facts = probe_cgroup(*own_cgroups_, controller, find_manager(env_));
  if (manner_ == Manner::hopeful || !facts.home || !facts.home->scope) return facts;
  if (!scopes_work_) scopes_work_ = try_scope(*facts.home->scope);
  if (*scopes_work_) return facts;
  facts = probe_cgroup(*own_cgroups_, controller, std::nullopt);
  facts.obstacle = *scopes_work_;
  return facts;
}

MachineSize Host::size() {
  const auto ask = [](int name) {
    return static_cast<std::uint64_t>(check(::sysconf(name), "ask for the machine's size"));
  };
  return {ask(_SC_PHYS_PAGES) * ask(_SC_PAGESIZE), std::max(1U, std::thread::hardware_concurrency())};
}

ProgramNeeds Host::needs_of(const Path& program, const Path& home) {
  return probe_program_needs(program, home);
}

bool Host::can_write(const Path& path) {
  const int result = ::faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS);
  return (result == 0 || errno != EROFS) && is_found(result, path);
}

bool Host::exists(const Path& path) {
  return is_found(::faccessat(AT_FDCWD, path.c_str(), F_OK, AT_EACCESS), path);
}

std::optional<Path> Host::read_link(const Path& path) {
  std::array<char, PATH_MAX> target;
  const ssize_t size = ::readlink(path.c_str(), target.data(), target.size());
  if (!is_found(size, path)) return std::nullopt;
  return Path(std::string(target.data(), size));
}

Paths Host::links_in(const Path& folder) {
  Paths links;
  std::error_code error;
  std::filesystem::directory_iterator entry(folder, error);
  for (; !error && entry != end(entry); entry.increment(error)) {
    if (std::error_code gone; entry->is_symlink(gone)) links.push_back(entry->path());
  }
  errno = error.value();
  is_found(error ? -1 : 0, folder);
  return links;
}

std::string Host::read(const Path& file) {
  // Some CLIs keep their history in the same file as their settings.
  constexpr size_t max_size = size_t{64} << 20;
  return read_file(file, max_size).value_or("");
}

bool Host::is_wrapper(const Path& program) {
  const Fd file(::open(program.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  const std::string start = file ? read_some(file.get()) : "";
  if (!start.starts_with("#!")) return false;
  return std::ranges::any_of(split(start, '\n'), [](const std::string& line) {
    const bool names_us = mentions(line, "hive-launch") && mentions(line, " run ");
    return !trim(line).starts_with('#') && (names_us || mentions(line, "contribute-hive"));
  });
}

Strings Host::list(const Path& folder) {
  return names_in(folder);
}

}  // namespace hive
