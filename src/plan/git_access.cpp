#include "plan/credentials.h"
#include "plan/operator_files.h"
#include "plan/placeholders.h"
#include "policy/git_location.h"
#include "support/files.h"
#include "support/glob.h"

namespace hive {
namespace {

// Applies the longest of the operator's rewrites that fits. `kind` is insteadof or pushinsteadof.
std::optional<std::string> rewritten(const std::string& url, const GitSettings& settings,
                                     const std::string& kind) {
  constexpr std::string_view section = "url.";
  std::optional<std::string> result;
  size_t longest = 0;
  for (const auto& [key, start] : settings) {
    if (!key.starts_with(section) || !key.ends_with("." + kind) || !start || start->size() <= longest ||
        !url.starts_with(*start))
      continue;
    longest = start->size();
    result = key.substr(section.size(), key.size() - section.size() - kind.size() - 1) + url.substr(longest);
  }
  return result;
}

// A submodule's URL may be relative to its parent's.
std::string beside(const std::string& parent, std::string_view url) {
  if (!url.starts_with("../")) return std::string(url);
  std::string base = parent.substr(0, parent.find_last_not_of('/') + 1);
  char separator = '/';
  for (; url.starts_with("../") && base.find_last_of("/:") != std::string::npos; url.remove_prefix(3)) {
    separator = base[base.find_last_of("/:")];
    base.resize(base.find_last_of("/:"));
  }
  return text("{}{}{}", base, separator, url);
}

class AccessPlanner {
 public:
  AccessPlanner(Draft& draft, ProxySpec& proxy)
      : draft_(draft),
        proxy_(proxy),
        policy_(draft.policy().git),
        git_(proxy.git.emplace()),
        settings_(draft.machine.git_preferences(draft.workspace).settings) {}

  void plan() {
    git_ = {.access = policy_.access,
            .patterns = policy_.repositories,
            .app = policy_.app,
            .protected_paths = policy_.protected_paths,
            .fixture_paths = policy_.fixture_paths,
            .record = draft_.folders.state / "pushes" / digest(draft_.policy().workspace.native())};
    if (git_.app && proxy_.agent_can_replace_proxy)
      fail(Status::refused,
           "the agent could replace the program that uses the App's key; install hive-launch outside the "
           "write roots");
    for (const GitSetting& setting : settings_) {
      if (matches_any(setting.key, {"credential.*", "http.*", "ssh.*", "core.sshcommand", "core.askpass"}))
        git_.settings.push_back(setting);
    }
    if (!draft_.profile().has_managed_workspace) add_workspace_remotes();
    for (const auto& pattern : git_.patterns) add_pattern(pattern);
    warn_of_gaps();
    Environment& env = draft_.plan.command.env;
    env["GIT_SSH_COMMAND"] = shell_line(proxy_client_command(draft_, "git-ssh"));
    env["GIT_SSH_VARIANT"] = "ssh";
  }

 private:
  void add_workspace_remotes() {
    const Path top = draft_.enclosing_top.value_or(draft_.workspace);
    if (const auto repository = draft_.machine.repository(top)) add_remotes_of(repository->git_folder, top);
    Paths inner = draft_.machine.inner_git_folders(draft_.workspace, max_searched_folders);
    inner.resize(std::min(inner.size(), max_separate_repositories));
    for (const Path& git_folder : inner)
      add_remotes_of(git_folder, git_folder.filename() == ".git" ? git_folder.parent_path() : Path());
  }

  // Whoever wrote a repository's files chose its submodules, so those are only read.
  void add_remotes_of(const Path& git_folder, const Path& top) {
    const bool is_submodule = mentions(git_folder.native(), "/.git/modules/") && top.empty();
    std::vector<GitLocation> own;
    std::string parent;
    for (const NamedRemote& named : draft_.machine.remotes(git_folder, top)) {
      const bool is_remote = named.kind == NamedRemote::Kind::remote;
      const std::string url = is_remote || parent.empty() ? named.url : beside(parent, named.url);
      const auto location = GitLocation::parse(rewritten(url, settings_, "insteadof").value_or(url));
      if (!location) continue;
      const auto has_same_owner = [&](const GitLocation& other) {
        return Path(other.repository()).parent_path() == Path(location->repository()).parent_path();
      };
      if (!named.doubt.empty()) {
        doubts_.emplace(location->repository(), named.doubt);
      } else if (named.kind != NamedRemote::Kind::listed || std::ranges::any_of(own, has_same_owner)) {
        add_remote(url, is_remote && !is_submodule);
        if (is_remote) own.push_back(*location);
        if (is_remote && parent.empty()) parent = url;
      }
    }
  }

  // Inside, the operator's rewrites to ssh are left out, so those for the covered remotes are put back.
  void add_remote(const std::string& url, bool may_push) {
    for (const char* kind : {"insteadof", "pushinsteadof"}) {
      const auto changed = rewritten(url, settings_, kind);
      const auto location = GitLocation::parse(changed.value_or(url));
      if (!location || contains(seen_, pack({changed.value_or(url), may_push ? "push" : ""}))) continue;
      seen_.push_back(pack({changed.value_or(url), may_push ? "push" : ""}));
      git_.remotes.push_back({changed.value_or(url), may_push});
      const bool is_ssh = location->transport == GitLocation::Transport::ssh;
      if (changed && is_ssh) add_git_setting(draft_.plan.command.env, text("url.{}.{}", *changed, kind), url);
      if (!changed && !is_ssh && mentions(location->login, ":")) {
        append_unique(
            draft_.plan.warnings,
            text(
                "the agent can read the password in your remote's URL for {}; move it to a credential helper",
                location->repository()));
      }
      add_host(*location);
    }
  }

  void add_pattern(const std::string& pattern) {
    GitLocation location = parse_repository_pattern(pattern);
    add_host(location);
    // A credential crosses no network on the way to this machine, so there it needs no TLS.
    if (mentions(pattern, "://") || location.transport != GitLocation::Transport::https ||
        !location.destination.is_loopback())
      return;
    location.transport = GitLocation::Transport::http;
    if (location.destination.port != 443) add_host(location);
  }

  void add_host(const GitLocation& location) {
    const auto url = Url::parse(location.web_origin());
    const std::string host = lower(location.destination.host);
    const bool is_ssh = location.transport == GitLocation::Transport::ssh;
    // An ssh remote on this machine says nothing about its port 443.
    if (!url || (is_ssh && url->destination.is_loopback())) return;
    append_unique(git_.origins, url->origin());
    allow_url(proxy_, url->origin(), "--git");
    if (url->is_secure && url->destination.port == 443 && is_github(host)) add_github(host);
  }

  [[nodiscard]] bool is_github(const std::string& host) const {
    if (host == "github.com" || host == lookup(draft_.request.env, "GH_HOST") ||
        (git_.app && git_.app->host == host))
      return true;
    const auto moved = lookup(draft_.request.env, "GH_CONFIG_DIR");
    const Path folder = moved ? Path(*moved) : operators_path(draft_, ".config/gh");
    return mentions("\n" + draft_.machine.read(folder / "hosts.yml"), text("\n{}:", host));
  }

  void add_github(const std::string& host) {
    const bool is_hosted = host == "github.com" || host.ends_with(".ghe.com");
    const std::string api = is_hosted ? "https://api." + host : text("https://{}/api/v3", host);
    git_.github_apis[host] = api;
    allow_url(proxy_, api, "--git");
    git_.gh_placeholder = placeholder_for("gho_", digest(draft_.plan.run_id + "gh"));
    Environment& env = draft_.plan.command.env;
    env.emplace(is_hosted ? "GH_TOKEN" : "GH_ENTERPRISE_TOKEN", git_.gh_placeholder);
    // With a token in a variable, gh knows of no other host than this one.
    if (host != "github.com" &&
        (git_.github_apis.size() == 1 || host == lookup(draft_.request.env, "GH_HOST")))
      env["GH_HOST"] = host;
  }

  void warn_of_gaps() {
    for (const GitRemote& remote : git_.remotes)
      doubts_.erase(GitLocation::parse(remote.url).value().repository());
    for (const auto& pattern : git_.patterns) {
      std::erase_if(doubts_, [glob = parse_repository_pattern(pattern).repository()](const auto& doubt) {
        return matches_glob(glob, doubt.first);
      });
    }
    Strings names;
    for (const auto& doubt : doubts_) names.push_back(doubt.first);
    if (!names.empty()) {
      draft_.plan.warnings.push_back(
          text("--git does not cover {}, because {}; if you want it, pass --git-repo {}", first_few(names),
               doubts_.begin()->second, shell_quote(names.front())));
    } else if (git_.remotes.empty() && git_.patterns.empty()) {
      draft_.plan.warnings.emplace_back(
          "--git covers nothing, because the workspace has no remote; pass --git-repo HOST/OWNER/NAME");
    }
  }

  Draft& draft_;
  ProxySpec& proxy_;
  const GitPolicy& policy_;
  GitSpec& git_;
  GitSettings settings_;
  Strings seen_;
  // This maps each repository that an agent may have named to the reason for thinking so.
  StringMap doubts_;
};

}  // namespace

void grant_git_access(Draft& draft, ProxySpec& proxy) {
  const GitPolicy& policy = draft.policy().git;
  if (policy.access != GitAccess::none) return AccessPlanner(draft, proxy).plan();
  if (!policy.repositories.empty())
    draft.plan.warnings.emplace_back("--git-repo does nothing by itself; add --git read or --git push");
}

// Git asks a helper only when the server wants a login, and ssh ends with 255 when it could not log in.
GitSettings git_access_hints(const Draft& draft) {
  if (draft.policy().git.access != GitAccess::none) {
    return {
        {"credential.helper",
         "!f() { [ $1 != get ] || echo 'hive-launch: the server refused this; if the repository is not one "
         "of the remotes that the operator made, they can run `hive-launch allow --git-repo "
         "HOST/OWNER/NAME`' >&2; }; f"}};
  }
  const std::string hint =
      "echo 'hive-launch: git credentials stay outside; to use them, the operator starts with --git read or "
      "--git push, or runs `hive-launch allow --git read`' >&2";
  // Only in the full jail can ssh look a name up by itself.
  const std::string tunnel =
      draft.plan.confinement == Confinement::jail
          ? ""
          : text(" -o \"ProxyCommand=hive-launch tunnel ${} -- %h %p\"", run_port_variable);
  // It takes the home folder from the account, which in the reduced jail is the operator's.
  const char* known_hosts = draft.plan.confinement == Confinement::jail_reduced
                                ? R"( -o "UserKnownHostsFile=\"$HOME/.ssh/known_hosts\" ~/.ssh/known_hosts")"
                                : "";
  return {{"credential.helper", text("!f() {{ [ $1 != get ] || {}; }}; f", hint)},
          {"core.sshcommand",
           text("f() {{ ssh{}{} \"$@\" && return; s=$?; case $s in 127 | 255) {}; esac; return $s; }}; f",
                tunnel, known_hosts, hint)},
          {"ssh.variant", "ssh"}};
}

}  // namespace hive
