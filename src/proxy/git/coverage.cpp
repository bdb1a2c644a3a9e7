#include "proxy/git/coverage.h"

#include "support/glob.h"
#include "support/json.h"
#include "support/store.h"

namespace hive {
namespace {

constexpr size_t max_remembered_pushes = 20'000;
constexpr size_t max_relatives = 3;

Path record_for(const GitSpec& spec, const std::string& repository) {
  return spec.record / (digest(repository) + ".json");
}

Json load_repository(const GitSpec& spec, const std::string& repository) {
  return load_record(record_for(spec, repository)).value_or(Json{{"repository", repository}});
}

}  // namespace

Coverage::Coverage(const GitSpec& spec) : spec_(spec) {
  for (const GitRemote& remote : spec.remotes)
    remotes_.emplace_back(GitLocation::parse(remote.url).value(),
                          remote.may_push ? spec.access : GitAccess::read);
  for (const auto& pattern : spec.patterns) patterns_.push_back(parse_repository_pattern(pattern));
}

GitAccess Coverage::granted_access(const std::string& repository) const {
  GitAccess access = GitAccess::none;
  for (const auto& [location, granted] : remotes_) {
    if (location.repository() == repository) access = std::max(access, granted);
  }
  const auto matches = [&](const GitLocation& pattern) {
    return matches_glob(pattern.repository(), repository);
  };
  return std::ranges::any_of(patterns_, matches) ? spec_.access : access;
}

std::optional<std::string> Coverage::parent_of(const std::string& repository) const {
  const std::string parent = text_at(load_repository(spec_, repository), "/fork_of");
  return parent.empty() ? std::nullopt : std::optional(parent);
}

// A fork is covered for as long as its parent is.
GitAccess Coverage::access_to(const std::string& repository) const {
  const GitAccess granted = granted_access(repository);
  const auto parent = granted == spec_.access ? std::nullopt : parent_of(repository);
  return parent ? std::max(granted, granted_access(*parent)) : granted;
}

std::optional<std::string> Coverage::denial(const std::string& repository, GitAccess wanted) const {
  const GitAccess access = access_to(repository);
  if (access >= wanted) return std::nullopt;
  if (access != GitAccess::none && wanted > spec_.access)
    return "this run has only --git read; the operator can run `hive-launch allow --git push`";
  return text("--git does not cover {0}; start again with {1}--git-repo {0}", repository,
              wanted > spec_.access ? "--git push " : "");
}

bool Coverage::covers_owner_of(const std::string& repository) const {
  const auto has_its_owner = [&](const std::string& other) {
    return Path(other).parent_path() == Path(repository).parent_path();
  };
  const auto is_its_owners_fork = [&](const std::string& name) {
    const std::string fork = name.ends_with(".json")
                                 ? text_at(load_record(spec_.record / name).value_or(Json()), "/repository")
                                 : "";
    return has_its_owner(fork) && access_to(fork) != GitAccess::none;
  };
  return access_to(repository) != GitAccess::none ||
         std::ranges::any_of(remotes_,
                             [&](const auto& remote) { return has_its_owner(remote.first.repository()); }) ||
         std::ranges::any_of(names_in(spec_.record), is_its_owners_fork);
}

GitLocation Coverage::ssh_location(const GitLocation& asked) const {
  std::vector<GitLocation> known = patterns_;
  for (const auto& remote : remotes_) known.push_back(remote.first);
  // Git hosts tell users apart by their keys, and know them all by this name.
  GitLocation location{
      GitLocation::Transport::ssh, "git", {asked.destination.host}, join(split(asked.path, '/'), "/")};
  for (const GitLocation& own : known) {
    if (own.transport != GitLocation::Transport::ssh ||
        lower(own.destination.host) != lower(asked.destination.host))
      continue;
    if (own.repository() == asked.repository() && !mentions(own.path, "*")) return own;
    location.login = own.login;
    location.destination = own.destination;
    location.path = (own.path.starts_with('/') ? "/" : "") + join(split(asked.path, '/'), "/");
  }
  return location;
}

std::vector<GitLocation> Coverage::relatives_of(const GitLocation& location) const {
  std::vector<GitLocation> relatives;
  if (const auto parent = parent_of(location.repository());
      parent && granted_access(*parent) != GitAccess::none) {
    relatives.push_back(location);
    relatives.back().path =
        parent->substr(parent->find('/') + (location.path.starts_with('/') ? 0 : 1)) + ".git";
  }
  // A fork keeps its parent's name.
  const auto is_relative = [&](const std::string& other) {
    return other != location.repository() &&
           Path(other).filename() == Path(location.repository()).filename() &&
           std::ranges::find(relatives, other, &GitLocation::repository) == relatives.end();
  };
  for (const auto& [remote, access] : remotes_) {
    if (relatives.size() < max_relatives && is_relative(remote.repository())) relatives.push_back(remote);
  }
  return relatives;
}

void Coverage::add_fork(const std::string& fork, const std::string& parent) {
  const Fd lock = lock_folder(spec_.record);
  Json record = load_repository(spec_, fork);
  record["fork_of"] = parent;
  store_record(record_for(spec_, fork), record);
}

std::set<std::string> Coverage::pushed(const std::string& repository) const {
  return load_repository(spec_, repository).value("pushed", std::set<std::string>{});
}

void Coverage::set_pushed(const std::string& repository, const Strings& names, bool were_pushed) {
  const Fd lock = lock_folder(spec_.record);
  Json record = load_repository(spec_, repository);
  Strings pushed = record.value("pushed", Strings{});
  std::erase_if(pushed, [changed = std::set(names.begin(), names.end())](const std::string& name) {
    return changed.contains(name);
  });
  if (were_pushed) append(pushed, names);
  if (pushed.size() > max_remembered_pushes)
    pushed.erase(pushed.begin(), pushed.end() - max_remembered_pushes);
  record["pushed"] = pushed;
  store_record(record_for(spec_, repository), record);
}

}  // namespace hive
