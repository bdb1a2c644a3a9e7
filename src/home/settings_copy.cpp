#include "home/settings_copy.h"

#include "support/json.h"
#include "support/settings.h"

namespace hive {
namespace {

// Some CLIs keep their history in the same file as their settings.
constexpr size_t max_shared_settings_size = size_t{64} << 20;
// The TOML parser recurses for each dot of a key.
constexpr std::ptrdiff_t max_toml_dots = 2000;

// Returns nothing unless the agent's file holds valid settings.
std::optional<Json> read_agents_settings(const Folder& folder, const Path& place, size_t limit) {
  const auto content = folder.read(place.filename(), limit);
  if (!content) return std::nullopt;
  if (place.extension() != ".toml") {
    Json settings = parse_json(*content);
    return settings.is_object() ? std::optional(std::move(settings)) : std::nullopt;
  }
  const auto is_deep = [](const std::string& line) { return std::ranges::count(line, '.') > max_toml_dots; };
  if (std::ranges::any_of(split(*content, '\n'), is_deep)) return std::nullopt;
  try {
    return parse_settings(*content, place);
  } catch (const Error&) {
    return std::nullopt;
  }
}

// The agent may have put something other than an object on the way.
void set_part(Json& settings, const Json::json_pointer& pointer, const Json& value) {
  if (pointer.empty()) return (void)(settings = value);
  const Json::json_pointer parent = pointer.parent_pointer();
  if (!settings.contains(parent) || !settings.at(parent).is_object())
    set_part(settings, parent, Json::object());
  settings.at(parent)[pointer.back()] = value;
}

// The note lists the parts that we have set. Only those are removed when the operator no longer has them.
void copy_some_keys(AgentHome& home, const Folder& folder, const Path& place, const Strings& keys,
                    const Json& wanted) {
  const auto old = read_agents_settings(folder, place, max_shared_settings_size);
  if (!old) home.clear(folder, place);
  Json settings = old.value_or(Json::object());
  Strings ours = unpack(home.note(place));
  bool has_changed = false;
  bool replaces_users_own = false;
  for (const auto& key : keys) {
    const Json::json_pointer pointer(key);
    const bool is_there = settings.contains(pointer);
    if (wanted.contains(pointer)) {
      const Json& value = wanted.at(pointer);
      // Unlike ==, a diff ignores the order of keys, which a CLI may have changed.
      if (!is_there || !Json::diff(value, settings.at(pointer)).empty()) {
        replaces_users_own |= is_there && !contains(ours, key) && settings.at(pointer).is_object() &&
                              !settings.at(pointer).empty();
        set_part(settings, pointer, value);
        has_changed = true;
      }
      append_unique(ours, key);
    } else if (std::erase(ours, key) > 0 && is_there && settings.at(pointer.parent_pointer()).is_object()) {
      settings.at(pointer.parent_pointer()).erase(pointer.back());
      has_changed = true;
    }
  }
  home.note(place) = pack(ours);
  if (replaces_users_own) home.clear(folder, place);
  if (has_changed) folder.replace(place.filename(), show_settings(settings, place), 0600);
}

// Returns the entries that the CLI has added under the `remembered` keys, such as a folder that the user has
// trusted inside. `last` is what the previous launch put there.
Json remembered_answers(const Json& inside, const Json& last, const Strings& remembered) {
  constexpr size_t max_answers = 1000;
  Json answers = Json::object();
  for (const auto& key : remembered) {
    if (!inside.contains(key) || !inside[key].is_object()) continue;
    for (const auto& entry : inside[key].items()) {
      if (last.contains(key) && last[key].contains(entry.key())) continue;
      if (answers[key].size() < max_answers) answers[key][entry.key()] = entry.value();
    }
  }
  return answers;
}

}  // namespace

void copy_settings(const Plan& plan, AgentHome& home, const Path& place, const SettingsCopy& copy) {
  const bool has_content = !copy.content.empty();
  const auto folder = home.folder(place.parent_path(), has_content);
  if (!folder) return;
  const Json wanted = has_content ? parse_json(plan.files.at(copy.content).text) : Json::object();
  if (!copy.keys.empty()) return copy_some_keys(home, *folder, place, copy.keys, wanted);

  Json settings = wanted;
  if (!copy.remembered.empty()) {
    const Json inside = read_agents_settings(*folder, place, max_file_size).value_or(Json::object());
    const Json answers = remembered_answers(inside, parse_json(home.note(place)), copy.remembered);
    home.note(place) = show_json(wanted, -1);
    // A file that holds only answers is the CLI's own, and outranks nothing.
    if (!has_content && !answers.empty() && answers == inside) return;
    if (!has_content) home.clear_unless_stored(*folder, place);
    if (!has_content && (answers.empty() || folder->status(place.filename()))) return;
    settings = answers;
    settings.merge_patch(wanted);
  } else if (!has_content) {
    return home.clear_unless_stored(*folder, place);
  }
  const std::string content = show_settings(settings, place);
  const std::string version = digest(content);
  if (!home.is_current(*folder, place, version)) home.write(*folder, place, version, content, 0600);
}

}  // namespace hive
