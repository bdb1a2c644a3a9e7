#include "probes/host.h"

#include <fcntl.h>
#include <unistd.h>

#include "probes/ask.h"
#include "probes/git.h"
#include "probes/marker.h"
#include "probes/namespaces.h"
#include "support/files.h"

namespace hive {

Host::Host(Environment env, ProbeCache::Use use)
    : env_(std::move(env)), cache_(user_folders(env_).state / "probes", use) {}

Account Host::account() {
  return {::geteuid(), ::getegid()};
}

std::optional<FileFacts> Host::inspect(const Path& path) {
  struct stat info {};
  if (::stat(path.c_str(), &info) < 0) return std::nullopt;
  return FileFacts{real_path(path).value_or(path), S_ISDIR(info.st_mode), {info.st_uid, info.st_gid}};
}

std::optional<Path> Host::find_program(std::string_view name, const Environment& env) {
  return hive::find_program(name, env);
}

FlagSupport Host::accepts(const Path& program, const Strings& args) {
  Strings argv{program};
  append(argv, args);
  const std::string question = file_identity(program) + shell_line(argv);
  if (cache_.recall(question)) return FlagSupport::accepted;
  const Captured answer = ask_stranger(argv, env_);
  if (!answer.status) return FlagSupport::no_answer;
  // A no is not kept: it may come from a passing fault, and must not outlast it.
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

std::string Host::git_ignores() {
  return probe_git_ignores(env_);
}

}  // namespace hive
