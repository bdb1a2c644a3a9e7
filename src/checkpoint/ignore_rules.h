#pragma once

#include <memory>
#include <optional>

#include "support/files.h"

namespace hive {

// Says what git ignores and tracks in one folder and below it. Paths are absolute.
class IgnoreRules {
 public:
  // Outside any repository, only the usual names for installed packages are ignored.
  IgnoreRules() = default;
  // Returns the rules for a folder, given those for its parent. `global` holds the operator's own patterns.
  [[nodiscard]] IgnoreRules entering(const Folder& folder, const std::string& path, bool has_dot_git,
                                     bool has_list, const std::string& global) const;

  [[nodiscard]] bool ignores(const std::string& path, bool is_folder) const;
  // For a folder, this tells whether any file in it is tracked. If the index is damaged, everything is.
  [[nodiscard]] bool tracks(const std::string& path) const;

 private:
  struct Pattern {
    std::string glob;
    bool is_negated = false;
    bool is_for_folders = false;
    bool has_slash = false;
    bool is_plain = false;
  };
  // The patterns of one file. A later pattern outranks an earlier one, and an inner list an outer one.
  struct List {
    size_t prefix_size;
    std::vector<Pattern> patterns;
    std::shared_ptr<const List> outer;
  };
  struct Repository {
    std::string top;
    std::optional<Path> git_folder;
    // The index is read only when something large is ignored.
    bool is_read = false;
    std::optional<Strings> tracked;
  };

  void add_list(const std::string& folder, std::string_view content);

  std::shared_ptr<const List> list_;
  std::shared_ptr<Repository> repository_;
};

// Whatever its size, an ignored folder with such a name holds only what can be installed again.
bool is_package_folder(std::string_view name);

}  // namespace hive
