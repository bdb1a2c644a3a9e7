#include "policy/project.h"

#include <unistd.h>

#include "policy/options.h"
#include "support/files.h"
#include "support/units.h"

namespace hive {
namespace {

constexpr size_t max_project_policy_size = size_t{64} << 10;

Path trust_record(const ProjectPolicy& project, const UserFolders& folders) {
  return folders.state / "trusted" / digest(project.config.file.native());
}

// The whole content is stored, so that trust does not rest on a short hash.
std::string trusted_text(const ProjectPolicy& project) {
  return pack({project.config.file, project.content});
}

// Sorts what a project wants into restrictions, which it applies, and grants, which it only lists.
class ProjectJudge {
 public:
  ProjectJudge(const ProjectPolicy& project, Policy& policy)
      : folder_(project.config.file.parent_path()), policy_(policy), wanted_(policy) {
    read_policy_section(project.config, policy_section_in(project.config.root), wanted_);
  }

  Strings judge() && {
    judge_files();
    judge_variables();
    judge_network();
    judge_credentials();
    judge_limits();
    policy_.denied_commands = wanted_.denied_commands;
    if (wanted_.setup != policy_.setup) grant(text("use the set-up '{}'", setup_names.name(wanted_.setup)));
    if (wanted_.checkpoint != policy_.checkpoint) grant("run with other settings for checkpoints");
    if (wanted_.briefs_agent != policy_.briefs_agent || wanted_.notifies != policy_.notifies)
      grant("run with other settings for its briefing and your notifications");
    judge_security();
    return std::move(grants_);
  }

 private:
  void grant(const std::string& line) { grants_.push_back(printable(line)); }

  template <typename Item, typename Describe>
  void grant_new(const std::vector<Item>& wanted, const std::vector<Item>& present,
                 const Describe& describe) {
    for (size_t index = present.size(); index < wanted.size(); ++index) describe(wanted[index]);
  }

  void judge_files() {
    policy_.hide = wanted_.hide;
    policy_.protect = wanted_.protect;
    if (wanted_.git_settings != policy_.git_settings)
      grant(text("have {} git settings", git_settings_names.name(wanted_.git_settings)));
    const auto real = [](const Path& path) { return real_path(path).value_or(path); };
    grant_new(wanted_.write, policy_.write, [&](const Path& path) { grant(text("write {}", real(path))); });
    // Inside the project, this only takes away the right to write.
    grant_new(wanted_.read, policy_.read, [&](const Path& path) {
      if (!is_within(real(path), folder_)) return grant(text("read {}", real(path)));
      policy_.read_only.push_back(path);
    });
  }

  void judge_variables() {
    grant_new(wanted_.env_pass, policy_.env_pass,
              [&](const std::string& name) { grant("read your variable " + name); });
    for (const auto& [name, value] : wanted_.env_set) {
      const auto present = policy_.env_set.find(name);
      if (present == policy_.env_set.end() || present->second != value)
        grant(text("run with {}={}", name, value));
    }
  }

  void judge_network() {
    const NetworkPolicy& wanted = wanted_.network;
    NetworkPolicy& network = policy_.network;
    network.deny = wanted.deny;
    if (wanted.mode.value <= network.mode.value) {
      network.mode = wanted.mode;
    } else {
      grant(text("use the network mode '{}'", network_mode_names.name(wanted.mode.value)));
    }
    grant_new(wanted.allow, network.allow, [&](const HostRule& rule) { grant("reach " + rule.spelling); });
    grant_new(wanted.host_ports, network.host_ports,
              [&](Port port) { grant(text("reach port {} of this machine", port)); });
    grant_new(wanted.publish, network.publish, [&](Port port) { grant(text("publish port {}", port)); });
  }

  void judge_credentials() {
    if (wanted_.git.access <= policy_.git.access) {
      policy_.git.access = wanted_.git.access;
    } else {
      grant(text("{} with your git credentials", git_access_names.name(wanted_.git.access)));
    }
    grant_new(wanted_.git.repositories, policy_.git.repositories,
              [&](const std::string& pattern) { grant("use your git credentials for " + pattern); });
    grant_new(wanted_.secrets, policy_.secrets, [&](const SecretGrant& secret) {
      grant(text("send your {} to {}", secret.name, secret.urls.at(0)));
    });
    if (!wanted_.uses_registry_logins) policy_.uses_registry_logins = false;
    if (wanted_.uses_registry_logins != policy_.uses_registry_logins) grant("read your private registries");
    if (wanted_.logins.value == LoginPlace::outside) policy_.logins = wanted_.logins;
    if (wanted_.logins.value != policy_.logins.value) grant("read your logins");
  }

  // A limit of zero is none at all.
  template <typename Value>
  void judge_limit(Choice<Value> Limits::*limit, std::string_view name, const std::string& amount) {
    const Choice<Value> wanted = wanted_.limits.*limit;
    const Choice<Value> present = policy_.limits.*limit;
    if (wanted.value == present.value && wanted.asked == present.asked) return;
    if (present.value == 0 || (wanted.value != 0 && wanted.value <= present.value)) {
      policy_.limits.*limit = policy_.container.limits.*limit = wanted;
    } else {
      grant(text("have the {} limit {}", name, wanted.value == 0 ? "none" : amount));
    }
  }

  void judge_limits() {
    judge_limit(&Limits::memory, "memory", show_size(wanted_.limits.memory.value));
    judge_limit(&Limits::cpus, "CPU", text("{}", wanted_.limits.cpus.value));
    judge_limit(&Limits::pids, "process", text("{}", wanted_.limits.pids.value));
    if (!policy_.timeout || (wanted_.timeout && wanted_.timeout <= policy_.timeout)) {
      policy_.timeout = wanted_.timeout;
    } else {
      grant(text("have the time limit {}", wanted_.timeout ? show_duration(*wanted_.timeout) : "none"));
    }
  }

  void judge_security() {
    const auto judge_one = [&](bool Security::*measure, std::string_view name) {
      if (wanted_.security.*measure) policy_.security.*measure = true;
      if (policy_.security.*measure != wanted_.security.*measure) grant(text("run without {}", name));
    };
    judge_one(&Security::drop_capabilities, "drop_capabilities");
    judge_one(&Security::no_new_privileges, "no_new_privileges");
    judge_one(&Security::read_only_root, "read_only_root");
    judge_one(&Security::run_as_non_root, "run_as_non_root");
    if (const auto account = wanted_.security.account; account && account != policy_.security.account)
      grant(text("run as uid {} and gid {}", account->uid, account->gid));
  }

  Path folder_;
  Policy& policy_;
  Policy wanted_;
  Strings grants_;
};

}  // namespace

std::vector<ProjectPolicy> find_project_policies(const Path& workspace, const Path& home) {
  Paths candidates;
  size_t in_repository = 1;
  // An agent can add a `.git` or a policy to its own folder, so neither ends the search.
  for (Path folder = real_path(workspace).value_or(workspace); !is_within(home, folder);
       folder = folder.parent_path()) {
    candidates.insert(candidates.begin(), folder);
    if (::access((folder / ".git").c_str(), F_OK) == 0) in_repository = candidates.size();
  }
  std::vector<ProjectPolicy> projects;
  for (size_t index = candidates.size() - std::min(in_repository, candidates.size());
       index < candidates.size(); ++index) {
    const auto folder = Folder::open(candidates[index]);
    if (!folder || !folder->status(project_policy_name)) continue;
    const Path file = candidates[index] / project_policy_name;
    auto content = folder->read(project_policy_name, max_project_policy_size);
    if (!content) {
      fail(Status::usage, "{} must be a readable file of at most {} KiB, and not a link; replace it", file,
           max_project_policy_size >> 10);
    }
    projects.push_back({{file, home, parse_yaml(*content, file)}, std::move(*content)});
  }
  return projects;
}

Strings project_grants(const ProjectPolicy& project, const Policy& policy) {
  Policy unused = policy;
  return ProjectJudge(project, unused).judge();
}

void follow_project_policy(const ProjectPolicy& project, bool trusted, Policy& policy) {
  const Strings grants = ProjectJudge(project, policy).judge();
  // Otherwise the agent could lift the restrictions for its next run.
  policy.read_only.push_back(project.config.file);
  if (grants.empty()) return;
  if (trusted) {
    const Paths granted = policy.read;
    read_policy_section(project.config, policy_section_in(project.config.root), policy);
    // These were never shown as grants, so they must not become any.
    std::erase_if(policy.read, [&](const Path& path) {
      return contains(policy.read_only, path) && !contains(granted, path);
    });
    return;
  }
  policy.warnings.push_back(
      text("{} would let the agent {}; that stays off until you run `hive-launch trust`", project.config.file,
           first_few(grants)));
}

bool is_trusted(const ProjectPolicy& project, const UserFolders& folders) {
  return read_file(trust_record(project, folders)) == trusted_text(project);
}

void record_trust(const ProjectPolicy& project, const UserFolders& folders) {
  make_private_folder(trust_record(project, folders).parent_path());
  replace_file(trust_record(project, folders), trusted_text(project));
}

}  // namespace hive
