#include "home/setup.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <set>

#include "home/agent_home.h"
#include "home/settings_copy.h"
#include "plan/setup_secrets.h"
#include "plan/setup_sources.h"
#include "support/json.h"
#include "support/store.h"

namespace hive {
namespace {

constexpr size_t max_setup_entries = 100'000;
constexpr size_t max_setup_file_size = size_t{64} << 20;
constexpr size_t max_setup_size = size_t{2} << 30;
constexpr size_t max_setup_depth = 32;
constexpr std::array secret_file_names{".env",   ".env.local", ".npmrc",
                                       ".netrc", ".pypirc",    ".git-credentials"};

// This is a file or folder of the operator's. Its path is real, and `parent` was opened without following a
// link, so no link that is made meanwhile can redirect the copying.
struct SourceEntry {
  const Folder& parent;
  std::string name;
  std::string path;
};

class SetupCopier {
 public:
  SetupCopier(const Plan& plan, Machine& machine, AgentHome& home)
      : plan_(plan), spec_(plan.setup), machine_(machine), home_(home), resolver_(spec_.limits, machine) {
    for (const auto& entry : spec_.settings) written_.insert(entry.first);
    for (const auto& entry : spec_.texts) written_.insert(entry.first);
  }

  void copy_all() {
    for (const Path& place : spec_.removed) {
      const auto parent =
          home_.has_copies_in(place) ? std::nullopt : home_.folder(place.parent_path(), false);
      if (parent) home_.clear(*parent, place);
    }
    for (const auto& [place, source] : spec_.copies) {
      const bool exists = machine_.exists(source);
      const auto parent = home_.folder(place.parent_path(), exists);
      if (parent && !(exists && copy_resolved(source, *parent, place))) remove_extra(*parent, place, 0);
    }
    for (const auto& [place, staged] : spec_.texts) {
      const Folder parent = home_.folder(place.parent_path(), true).value();
      const std::string& content = plan_.files.at(staged).text;
      if (!home_.is_current(parent, place, digest(content)))
        home_.write(parent, place, digest(content), content, 0644);
    }
    for (const auto& [place, copy] : spec_.settings) copy_settings(plan_, home_, place, copy);
    // What is left came from an import or a hook that the operator no longer has.
    for (const auto& place : home_.copied_places()) {
      if (written_.contains(place)) continue;
      if (const auto parent = home_.folder(Path(place).parent_path(), false)) home_.clear(*parent, place);
      home_.forget(place);
    }
  }

 private:
  static bool leave_out(const std::string& path, const std::string& reason) {
    say(text("{} stays outside, because {}", path, reason));
    return false;
  }

  // This and the next three return whether there now is a copy at `place`.
  bool copy_resolved(const Path& path, const Folder& target, const std::string& place) {
    // A link that leads nowhere does nothing outside either.
    if (!machine_.exists(path)) return false;
    const SetupSource source = resolver_.resolve(path);
    if (!source.refusal.empty()) return leave_out(path, source.refusal);
    if (contains(open_folders_, source.real.native())) return false;
    const auto parent = Folder::at("/").child(source.real.parent_path().relative_path());
    return parent && copy_entry({*parent, source.real.filename(), source.real}, target, place, false);
  }

  bool copy_entry(const SourceEntry& source, const Folder& target, const std::string& place,
                  bool may_be_link) {
    if (++entries_ > max_setup_entries || size_ > max_setup_size) {
      fail(Status::boundary_failed,
           "your set-up is over the limit of {} files or {} GiB, at {}; trim it, or pass --setup none",
           max_setup_entries, max_setup_size >> 30, source.path);
    }
    const auto info = source.parent.status(source.name);
    if (!info) return false;
    if (S_ISLNK(info->st_mode)) return may_be_link && copy_resolved(source.path, target, place);
    if (resolver_.is_forbidden(source.path) || contains(secret_file_names, source.name))
      return leave_out(source.path, "it may hold secrets; pass the variables that are needed with --env");
    if (S_ISDIR(info->st_mode)) return copy_folder(source, target, place);
    return S_ISREG(info->st_mode) && copy_file(source, *info, target, place);
  }

  bool copy_folder(const SourceEntry& source, const Folder& target, const std::string& place) {
    if (open_folders_.size() == max_setup_depth)
      return leave_out(source.path, text("it lies over {} folders deep; move it up", max_setup_depth));
    const auto from = source.parent.child(source.name);
    if (!from) return false;
    const Folder to = home_.child(target, place, true).value();
    open_folders_.push_back(source.path);
    std::set<std::string> copied;
    for (const auto& entry : from->entries()) {
      const std::string inner = text("{}/{}", place, entry.name);
      // A clone's history is large, and its config may hold a token.
      if (entry.name == ".git" || is_planned_apart(inner)) continue;
      if (copy_entry({*from, entry.name, text("{}/{}", source.path, entry.name)}, to, inner, true))
        copied.insert(entry.name);
    }
    open_folders_.pop_back();
    for (const auto& entry : to.entries()) {
      if (!copied.contains(entry.name)) remove_extra(to, text("{}/{}", place, entry.name), 0);
    }
    return true;
  }

  bool copy_file(const SourceEntry& source, const struct stat& info, const Folder& target,
                 const std::string& place) {
    if (std::cmp_greater(info.st_size, max_setup_file_size))
      return leave_out(source.path, text("it is over {} MiB; shorten it", max_setup_file_size >> 20));
    size_ += static_cast<size_t>(info.st_size);
    const std::string version = file_version(info);
    const bool is_current = home_.is_current(target, place, version);
    const bool names_servers = contains(spec_.server_files, source.name);
    if (!is_current || names_servers) {
      auto content = source.parent.read(source.name, max_setup_file_size);
      if (!content) return leave_out(source.path, "it cannot be read; correct its permissions");
      if (names_servers) content = without_secrets(source.path, *content);
      if (!is_current) home_.write(target, place, version, *content, (info.st_mode & 0755) | 0600);
    }
    written_.insert(place);
    return true;
  }

  static std::string without_secrets(const std::string& path, const std::string& content) {
    Json settings = parse_json(content);
    Strings places;
    for (const RemovedSecret& secret : remove_secrets(settings, {}))
      places.push_back(secret.pointer.substr(1));
    if (places.empty()) return content;
    say(
        text("in {}, the secret in {} stays outside (have it read from a variable, and pass that "
             "with --env)",
             path, join(places, ", ")));
    return show_json(settings);
  }

  [[nodiscard]] bool is_planned_apart(const std::string& place) const {
    const auto is_it = [&](const auto& entry) { return entry.first.native() == place; };
    return std::ranges::any_of(spec_.settings, is_it) || std::ranges::any_of(spec_.texts, is_it);
  }

  // Removes what is at `place`, which the operator does not have.
  void remove_extra(const Folder& parent, const std::string& place, size_t depth) {
    const auto info = parent.status(Path(place).filename());
    if (!info || is_planned_apart(place)) return;
    const auto is_below = [&](const Path& kept) { return is_within(kept, place); };
    const bool is_mixed = home_.has_copies_in(place) || std::ranges::any_of(spec_.kept, is_below);
    if (S_ISDIR(info->st_mode) && is_mixed && depth <= max_setup_depth) {
      if (!home_.has_copies_in(place) && is_within_any(place, spec_.kept)) return;
      const Folder folder = home_.child(parent, place, true).value();
      for (const auto& entry : folder.entries())
        remove_extra(folder, text("{}/{}", place, entry.name), depth + 1);
      ::unlinkat(parent.fd(), Path(place).filename().c_str(), AT_REMOVEDIR);
    } else if (home_.is_copy(place) || !is_within_any(place, spec_.kept)) {
      home_.clear_unless_stored(parent, place);
    }
  }

  const Plan& plan_;
  const SetupSpec& spec_;
  Machine& machine_;
  AgentHome& home_;
  SourceResolver resolver_;
  // These places hold what this launch wants there.
  std::set<std::string> written_;
  // These are the operator's folders that are being copied, outermost first.
  Strings open_folders_;
  size_t entries_ = 0;
  size_t size_ = 0;
};

}  // namespace

void copy_setup(const Plan& plan, Machine& machine) {
  // All runs of one backend share its home.
  const Fd lock = lock_folder(plan.home.value().sync_folder);
  AgentHome home(plan.home.value(), plan.setup.is_empty);
  try {
    SetupCopier(plan, machine, home).copy_all();
  } catch (const Error&) {
    home.finish();
    throw;
  }
  home.finish();
}

void name_changed_setup(const Plan& plan) {
  const Fd lock = lock_folder(plan.home.value().sync_folder);
  Strings changed = AgentHome(plan.home.value(), true).changed_copies();
  // The CLI itself writes these.
  std::erase_if(changed, [&](const std::string& place) {
    const auto settings = plan.setup.settings.find(place);
    return is_within_any(place, plan.setup.kept) ||
           (settings != plan.setup.settings.end() && !settings->second.remembered.empty());
  });
  if (changed.empty()) return;
  say(
      text("the agent changed its copy of {} in {}; your own set-up is as it was, and replaces that at the "
           "next launch",
           first_few(changed), plan.home.value().folder));
}

void record_write_roots(const Plan& plan) {
  const Path records = write_root_records(plan);
  for (const Path& root : plan.repositories.work_folders) {
    const Path record = write_root_record(records, root);
    // No set-up lies in a workspace that the launcher made.
    if (is_within(root, records.parent_path()) || ::access(record.c_str(), F_OK) == 0) continue;
    make_private_folder(records);
    write_file(record, root.native() + "\n");
  }
}

}  // namespace hive
