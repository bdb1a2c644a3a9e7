#include "run/servers.h"

#include <sys/socket.h>
#include <unistd.h>

#include "net/server_ports.h"
#include "net/sockets.h"
#include "plan/plan.h"
#include "plan/server_tokens.h"
#include "plan/why.h"
#include "run/control_client.h"
#include "support/store.h"

namespace hive {
namespace {

constexpr std::chrono::seconds rules_timeout{3};

struct TokenFile {
  Path real;
  struct stat info {};
};

bool is_open_to_others(const TokenFile& file) {
  for (Path folder = file.real; folder.has_relative_path();) {
    folder = folder.parent_path();
    struct stat info {};
    if (::stat(folder.c_str(), &info) == 0 && (info.st_mode & S_IXOTH) == 0) return false;
  }
  return (file.info.st_mode & (S_IROTH | S_IWOTH)) != 0;
}

void refuse_unsafe_token_file(const TokenFile& file, const UserFolders& folders) {
  if (is_open_to_others(file))
    say(text("WARNING: every user of this machine can open the token file; run `chmod 600 {}`",
             shell_quote(file.real.native())));
  if (file.info.st_nlink > 1)
    fail(Status::refused, "{} has a hard link, which cannot be hidden from agents; use a copy of it",
         file.real);
  // These appear under other paths inside, where hiding does not find them.
  for (const Path& folder : {folders.state / "homes", folders.state / "sandboxes",
                             folders.state / "snapshots", folders.state / "kicks", folders.cache}) {
    if (is_within(file.real, real_path(folder).value_or(folder)))
      fail(Status::refused, "{} lies among the agents' own files; move it to {}", file.real, folders.config);
  }
}

// The path as it was given is kept too, so that launches protect the symlinks in it.
void remember_token_file(const Path& given, const Path& real, const UserFolders& folders) {
  const Path record = server_tokens_record(folders);
  const Fd lock = lock_folder(record.parent_path());
  Paths files{real};
  if (!is_within_any(given, {"/dev", "/proc"})) append_unique(files, given);
  if (parse_json(show_json(files)) != Json(files))
    fail(Status::usage, "the path of the token file is not UTF-8; rename it");
  for (const Json& earlier : field_of(load_record(record).value_or(Json()), "/files")) {
    // A file in a folder that cannot be searched is not known to be gone.
    const Path file = text_at(earlier, "");
    if (::access(file.c_str(), F_OK) == 0 || errno != ENOENT) append_unique(files, file);
  }
  store_record(record, {{"files", files}});
}

// A run that does not answer is described by the first line of its log, which has the rules too.
AccessRules access_of_run(const Json& run, const UserFolders& folders) {
  const auto client =
      run.contains("stopped") ? std::nullopt : ControlClient::connect(folders, text_at(run, "/run"));
  const Json rules =
      (client ? client->ask({{"request", "rules"}}, rules_timeout) : std::nullopt).value_or(run);
  return rules.contains("access") ? parse_rules_for_why(rules).access : AccessRules{};
}

bool run_can_read(const Json& run, const AccessRules& access, const TokenFile& file) {
  const Paths write_roots = run.value("write_roots", Paths{});
  if (access.confinement == confinement_names.name(Confinement::jail_reduced) &&
      is_within_any(file.real, write_roots))
    return true;
  Paths roots = write_roots;
  append(roots, access.readable);
  for (const auto& copy : access.copies) roots.push_back(copy.first);
  // The mount that covers a file goes away when the file is replaced.
  const bool is_unchanged = file.info.st_ctime <= run.value("time", std::int64_t{0});
  return std::ranges::any_of(roots, [&](const Path& root) {
    const auto hides_it = [&](const Path& own) {
      const Path hidden = real_path(own).value_or(own);
      return hidden != root && is_within(hidden, root) && is_within(file.real, hidden) &&
             (hidden != file.real || is_unchanged);
    };
    return is_within(file.real, root) && std::ranges::none_of(access.own_paths, hides_it);
  });
}

void refuse_token_that_a_run_sees(const TokenFile& file, const UserFolders& folders) {
  for (const Json& run : runs_under_way(folders)) {
    if (run.value("attached", false)) continue;
    const std::string sandbox = text_at(run, "/sandbox");
    const std::string name = sandbox.empty() ? "the run " + text_at(run, "/run") : "the sandbox " + sandbox;
    const AccessRules access = access_of_run(run, folders);
    if (run_can_read(run, access, file))
      fail(Status::refused, "{} is under way and can read {}; end it first, or keep a new token in {}", name,
           file.real, folders.config);
    if (!contains(Strings{"jail", "jail-reduced", "container"}, access.confinement))
      say(text("WARNING: {} is in local mode, which may not keep it from the server and {}", name,
               file.real));
  }
}

// A proxy looks for the mark after it has connected. So one that did not find it is waiting here by now.
void drop_waiting_connections(const Fd& listener) {
  for (int count = 0; count <= SOMAXCONN && wait_readable({listener.get()}, Clock::now()); ++count)
    Fd(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)).reset();
}

}  // namespace

Fd register_server(const Fd& listener, const std::optional<Path>& token_file) {
  Fd mark = mark_server_port(local_port(listener.get()));
  drop_waiting_connections(listener);
  TokenFile file{token_file ? real_path(*token_file).value_or("") : ""};
  // A token that came through a pipe leaves nothing to hide.
  if (!token_file || ::stat(file.real.c_str(), &file.info) < 0 || !S_ISREG(file.info.st_mode)) return mark;
  const UserFolders folders = user_folders(current_environment());
  refuse_unsafe_token_file(file, folders);
  // This comes first, so that a run which starts during the check hides the file.
  remember_token_file(*token_file, file.real, folders);
  refuse_token_that_a_run_sees(file, folders);
  return mark;
}

}  // namespace hive
