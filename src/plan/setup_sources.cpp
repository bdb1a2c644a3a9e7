#include "plan/setup_sources.h"

#include "plan/draft.h"
#include "plan/secret_paths.h"
#include "support/files.h"

namespace hive {

SourceResolver::SourceResolver(const SourceLimits& limits, Machine& machine)
    : limits_(limits), machine_(machine), forbidden_(limits.forbidden.begin(), limits.forbidden.end()) {}

SetupSource SourceResolver::resolve(const Path& path, const std::optional<Path>& named_in) {
  Paths pointers;
  const Path real = follow(path, pointers);
  if (named_in) pointers.push_back(*named_in);
  return judge(real, pointers, limits_.forbidden);
}

SetupSource SourceResolver::resolve_settings(const Path& path) {
  Paths links;
  const Path real = follow(path, links);
  Paths forbidden = limits_.forbidden;
  // The list has the file once for being a settings file, and again if it is someone's token file.
  if (const auto own = std::ranges::find(forbidden, real); own != forbidden.end()) forbidden.erase(own);
  return judge(real, links, forbidden);
}

// `pointers` are the links and the importing file that led to `real`.
SetupSource SourceResolver::judge(const Path& real, const Paths& pointers, const Paths& forbidden) {
  if (std::cmp_greater_equal(pointers.size(), max_symlink_hops))
    return {real, "its links form a loop; mend them"};
  if (is_within(limits_.home, real)) return {real, "it leads to your whole home folder; link to less"};
  if (is_within_any(real, forbidden))
    return {real, text("it leads to {}, which may hold secrets; keep it elsewhere", real)};
  if (is_within_any(real, limits_.write_roots) || is_within_any(real, limits_.read_roots)) return {real, {}};
  for (const Path& pointer : pointers) {
    const auto folder = writable_folder_above(pointer);
    if (!folder || is_within(real, *folder)) continue;
    return {real, text("an agent could write {}, which leads out of {}; if you made it so, pass --read {}",
                       pointer, *folder, shell_quote(real.native()))};
  }
  return {real, {}};
}

// Works like realpath(), and adds the real place of each link on the way to `links`.
Path SourceResolver::follow(const Path& path, Paths& links) {
  if (!path.has_relative_path()) return "/";
  const Path folder = follow(path.parent_path(), links);
  Path real = tidy(folder / path.filename());
  const auto target = std::cmp_less(links.size(), max_symlink_hops) ? machine_.read_link(real) : std::nullopt;
  if (!target) return real;
  links.push_back(real);
  return follow(folder / *target, links);
}

// Of nested folders, the innermost counts, because its agent could read the least.
std::optional<Path> SourceResolver::writable_folder_above(const Path& real) {
  for (Path folder = real.parent_path(); folder.has_relative_path(); folder = folder.parent_path()) {
    if (contains(limits_.write_roots, folder) ||
        machine_.exists(write_root_record(limits_.write_root_records, folder)))
      return folder;
  }
  return std::nullopt;
}

SourceLimits source_limits(Draft& draft) {
  SourceLimits limits{.home = resolved(draft.machine, draft.folders.home),
                      .forbidden = {"/proc", "/sys", "/dev"},
                      .write_roots = draft.plan.write_roots,
                      .read_roots = draft.plan.read_roots,
                      .write_root_records = write_root_records(draft.plan)};
  for (const SecretPath& secret : find_secret_paths(draft)) limits.forbidden.push_back(secret.real);
  return limits;
}

Strings imports_in(std::string_view content) {
  Strings imports;
  bool in_block = false;
  for (const auto& line : split(content, '\n')) {
    if (trim(line).starts_with("```")) in_block = !in_block;
    bool in_span = false;
    for (auto word : split(replace_all(std::string(trim(line)), "\t", " "), ' ')) {
      const bool is_import = !in_block && !in_span && word.size() > 1 && word.starts_with('@');
      in_span = in_span != (std::ranges::count(word, '`') % 2 == 1);
      if (is_import) append_unique(imports, word.substr(1, word.find('#') - 1));
    }
  }
  return imports;
}

Path write_root_records(const Plan& plan) {
  return plan.log_folder.parent_path() / "write-roots";
}

Path write_root_record(const Path& records, const Path& root) {
  return records / digest(root.native());
}

}  // namespace hive
