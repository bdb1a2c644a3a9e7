#include "policy/git_config_edit.h"

#include <vector>

namespace hive {
namespace {

GitChanges by_key(const GitSettings& settings) {
  GitChanges values;
  for (const GitSetting& setting : settings) values[setting.key].push_back(setting);
  return values;
}

std::string section_of(const std::string& key) {
  return key.substr(0, key.rfind('.'));
}

// A piece is a heading, a comment, a blank line, or one setting with its continued lines.
struct ConfigPiece {
  std::string text;
  std::string key;
  bool is_heading = false;
};

// Git lists the settings in the order of the file, which tells each line's key without a second parser.
std::vector<ConfigPiece> pieces_of(std::string_view content, const GitSettings& settings) {
  std::vector<ConfigPiece> pieces;
  size_t next = 0;
  for (bool goes_on = false; !content.empty();) {
    const std::string_view line = content.substr(0, std::min(content.find('\n'), content.size() - 1) + 1);
    content.remove_prefix(line.size());
    const std::string_view words = trim(line.substr(line.starts_with("\xef\xbb\xbf") ? 3 : 0));
    if (!goes_on) {
      const bool is_setting =
          !words.empty() && !mentions("[#;", words.substr(0, 1)) && next < settings.size();
      pieces.push_back({"", is_setting ? settings[next++].key : "", words.starts_with('[')});
    }
    pieces.back().text += line;
    if (!line.ends_with('\n')) pieces.back().text += '\n';
    goes_on = !pieces.back().key.empty() && words.ends_with('\\');
  }
  return pieces;
}

std::string lines_for(const GitSettings& values) {
  const std::string with_heading = show_git_config(values);
  return with_heading.substr(with_heading.find('\n') + 1);
}

}  // namespace

GitChanges changes_between(const GitSettings& before, const GitSettings& after) {
  GitChanges changes = by_key(after);
  for (const auto& [key, values] : by_key(before)) {
    if (changes[key] == values) changes.erase(key);
  }
  return changes;
}

GitSettings with_changes(GitSettings settings, const GitChanges& changes) {
  std::erase_if(settings, [&](const GitSetting& setting) { return changes.contains(setting.key); });
  for (const auto& entry : changes) append(settings, entry.second);
  return settings;
}

std::string edit_git_config(const std::string& content, const GitSettings& settings,
                            const GitChanges& changes) {
  std::vector<ConfigPiece> pieces = pieces_of(content, settings);
  GitChanges left = changes;
  std::map<std::string, ConfigPiece*> last_in_section;
  for (ConfigPiece& piece : pieces) {
    if (!piece.key.empty()) last_in_section[section_of(piece.key)] = &piece;
    if (!changes.contains(piece.key)) continue;
    const auto change = left.extract(piece.key);
    piece.text = change ? lines_for(change.mapped()) : "";
  }
  GitSettings in_new_sections;
  for (const auto& [key, values] : left) {
    const auto last = last_in_section.find(section_of(key));
    if (last == last_in_section.end()) {
      append(in_new_sections, values);
    } else {
      last->second->text += lines_for(values);
    }
  }
  std::string edited;
  for (auto piece = pieces.begin(); piece != pieces.end(); ++piece) {
    const auto end =
        std::find_if(piece + 1, pieces.end(), [](const ConfigPiece& later) { return !later.text.empty(); });
    // As git does, this drops a heading that has lost all its lines.
    const bool is_emptied = piece->is_heading && end != piece + 1 &&
                            (end == pieces.end() || end->is_heading) && trim(piece->text).ends_with(']');
    if (!is_emptied) edited += piece->text;
  }
  return edited + show_git_config(in_new_sections);
}

}  // namespace hive
