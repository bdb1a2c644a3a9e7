#pragma once

#include <optional>
#include <set>
#include <string>

#include "plan/draft.h"
#include "plan/setup_sources.h"

namespace hive {

// Decides how the files that the operator's set-up names get inside, and what their paths are there.
class SetupFiles {
 public:
  explicit SetupFiles(Draft& draft);

  // Plans a copy of what the operator has at `place` in the home folder.
  void copy(const Path& place);
  // Does the same for instructions, and brings along what they import.
  void copy_instructions(const Path& place);
  // Shows, read-only, the instructions of this name in the folders above the workspace.
  void show_parent_instructions(const Path& name);

  // Brings the scripts that a shell command names. Returns what it names that will be missing inside.
  // `named_in` is the real path of the settings file.
  Strings bring_scripts(const std::string& command, const Path& named_in, bool only_from_cli_folder);
  // Brings a file or folder that a setting names. A relative path starts at `folder`.
  void bring_named(const std::string& spelling, const Path& folder, const Path& named_in);

  // Replaces each path in a text by the path of the same file inside.
  std::string rewrite(const std::string& value);
  // Tells whether the agent finds the host's own file at this path.
  bool is_visible(const Path& path);
  SourceResolver& resolver() { return resolver_; }
  // Stores content for the agent's file at `place` among the plan's files, and returns its path there.
  Path stage(const Path& place, std::string content);

 private:
  [[nodiscard]] std::optional<Path> place_of(const Path& path) const;
  [[nodiscard]] bool is_copied(const Path& path) const;
  [[nodiscard]] std::optional<Path> expand(const std::string& word) const;
  std::optional<Path> permitted(const Path& path, const std::optional<Path>& named_in);
  bool is_script(const FileFacts& facts);
  void bring(const Path& path, const Path& real, bool as_copy);
  void follow_imports(const Path& path, const Path& real, bool is_copy, int depth);
  std::string inside_spelling(const Path& path);

  Draft& draft_;
  SetupSpec& spec_;
  SourceResolver resolver_;
  // This maps the folders that the operator has moved, and the home folder, to their places in the home.
  std::map<Path, Path> places_;
  std::optional<Paths> shown_;
  std::set<Path> imported_;
};

}  // namespace hive
