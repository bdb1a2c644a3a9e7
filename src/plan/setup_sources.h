#pragma once

#include <optional>
#include <set>
#include <string>

#include "plan/plan.h"

namespace hive {

struct Draft;

// This is where a path in the operator's set-up really leads.
struct SetupSource {
  Path real;
  // If this is not empty, the path must not be copied. It gives the reason, and the fix if there is one.
  std::string refusal;
};

// Follows the links and imports in the operator's set-up. An agent that could write a folder may have planted
// any link or import in it, so those may lead only to what that agent could read anyway.
class SourceResolver {
 public:
  SourceResolver(const SourceLimits& limits, Machine& machine);

  // `named_in` is the real path of the file that names `path`, if there is one.
  SetupSource resolve(const Path& path, const std::optional<Path>& named_in = {});
  // Does the same for a settings file, which is forbidden only as the target of another path.
  SetupSource resolve_settings(const Path& path);
  // The folders above `real` must have been checked already.
  [[nodiscard]] bool is_forbidden(const std::string& real) const { return forbidden_.contains(real); }

 private:
  SetupSource judge(const Path& real, const Paths& pointers, const Paths& forbidden);
  Path follow(const Path& path, Paths& links);
  std::optional<Path> writable_folder_above(const Path& real);

  const SourceLimits& limits_;
  Machine& machine_;
  std::set<std::string> forbidden_;
};

// Returns the limits for this launch. No secret path and no kernel file may be copied.
SourceLimits source_limits(Draft& draft);

inline constexpr int max_import_depth = 5;
// Returns the paths in `@PATH`. As in the CLIs, code in backticks imports nothing.
Strings imports_in(std::string_view content);

// Returns the folder that has a file for each folder that an agent was ever allowed to write.
Path write_root_records(const Plan& plan);
Path write_root_record(const Path& records, const Path& root);

}  // namespace hive
