#include "plan/setup_files.h"

#include <array>

#include "plan/operator_files.h"
#include "policy/secrets.h"
#include "support/files.h"

namespace hive {
namespace {

constexpr std::string_view path_separators = " \t\r\n\"'`;|&()<>=,";
constexpr std::array script_extensions{".sh", ".bash", ".zsh", ".py", ".js",  ".mjs", ".cjs",
                                       ".ts", ".rb",   ".pl",  ".jq", ".awk", ".lua"};

// Splits a command into words without their quotes. A quoted text may be a path with spaces or another
// command, so it is returned both whole and split.
Strings words_of_command(std::string_view command) {
  Strings words{std::string(command), ""};
  char quote = 0;
  for (const char character : command) {
    if (character == quote || (quote == 0 && (character == '"' || character == '\''))) {
      quote = quote == 0 ? character : '\0';
    } else if (quote == 0 && path_separators.find(character) != std::string_view::npos) {
      words.emplace_back();
    } else {
      words.back() += character;
    }
  }
  for (const auto& word : Strings(words.begin() + 1, words.end())) {
    for (const auto& part : split(word, ' ')) append_unique(words, part);
  }
  return words;
}

}  // namespace

SetupFiles::SetupFiles(Draft& draft)
    : draft_(draft), spec_(draft.plan.setup), resolver_(spec_.limits, draft.machine) {
  places_ = {{draft.folders.home, ""}, {spec_.limits.home, ""}};
  for (const MovedPaths* moved : {&draft.common().moved_by, &draft.backend().moved_by}) {
    for (const auto& entry : *moved) places_.emplace(operators_path(draft, entry.first), entry.first);
  }
}

void SetupFiles::copy(const Path& place) {
  spec_.copies[place] = operators_path(draft_, place);
}

void SetupFiles::copy_instructions(const Path& place) {
  copy(place);
  const Path path = spec_.copies[place];
  // The copying names a source that it refuses.
  if (!draft_.machine.exists(path)) return;
  if (const SetupSource source = resolver_.resolve(path); source.refusal.empty())
    follow_imports(path, source.real, true, 0);
}

void SetupFiles::show_parent_instructions(const Path& name) {
  for (const Path& start : {draft_.workspace, draft_.plan.command.cwd}) {
    for (Path folder = start; folder.has_relative_path();) {
      folder = folder.parent_path();
      const Path path = folder / name;
      // In the home folder, such a path is in the CLI's own folder, which is copied.
      if (folder == spec_.limits.home && name.has_parent_path()) continue;
      if (!draft_.machine.exists(path)) continue;
      const auto real = permitted(path, {});
      if (!real) continue;
      bring(path, *real, false);
      follow_imports(path, *real, false, 0);
    }
  }
}

void SetupFiles::follow_imports(const Path& path, const Path& real, bool is_copy, int depth) {
  const auto facts = draft_.machine.inspect(real);
  if (!facts || facts->is_folder || !imported_.insert(path).second) return;
  const std::string content = draft_.machine.read(real);
  std::string rewritten = content;
  for (const auto& spelling : depth < max_import_depth ? imports_in(content) : Strings{}) {
    const auto rooted = expand(spelling);
    const Path target = rooted.value_or(tidy(path.parent_path() / spelling));
    // Beside a linked file, an import may exist only where the link leads.
    const Path found = rooted || draft_.machine.exists(target) ? target : real.parent_path() / spelling;
    const auto imported = draft_.machine.inspect(found);
    const auto source = imported && !imported->is_folder ? permitted(found, real) : std::nullopt;
    if (!source) continue;
    const bool as_copy = (is_copy || spelling.starts_with('~')) && place_of(target) &&
                         !(is_copy && rooted && is_visible(target));
    bring(target, *source, as_copy);
    if (is_copy && rooted)
      rewritten = replace_all(rewritten, text("@{}", spelling), text("@{}", rewrite(spelling)));
    follow_imports(target, *source, as_copy, depth + 1);
  }
  if (const auto place = place_of(path); place && rewritten != content) {
    spec_.copies.erase(*place);
    spec_.texts[*place] = stage(*place, rewritten);
  }
}

Strings SetupFiles::bring_scripts(const std::string& command, const Path& named_in,
                                  bool only_from_cli_folder) {
  Strings missing;
  for (const auto& word : words_of_command(command)) {
    const auto path = expand(word);
    const auto facts = path ? draft_.machine.inspect(*path) : std::nullopt;
    if (!path || !facts || is_copied(*path) || is_visible(*path)) continue;
    // A container has a system of its own, and every boundary has its own /tmp and /dev.
    const Path top = "/" / *path->relative_path().begin();
    const auto place = place_of(*path);
    if (!place && (contains(draft_.common().jail.system, top.native()) || !path->has_relative_path() ||
                   contains(Paths{"/dev", "/proc"}, top) || *path == "/tmp"))
      continue;
    const bool may_bring = !only_from_cli_folder || (place && is_within_any(*place, draft_.backend().state));
    if (!may_bring || !is_script(*facts)) {
      append_unique(missing, path->native());
    } else if (const auto real = permitted(*path, named_in)) {
      bring(*path, *real, place.has_value());
    }
  }
  return missing;
}

// A command may also name a file that it reads a token from, so only programs are brought.
bool SetupFiles::is_script(const FileFacts& facts) {
  if (facts.is_folder) return false;
  if (facts.is_program) return true;
  const std::string name = replace_all(facts.real.stem(), ".", "_");
  return contains(script_extensions, facts.real.extension().native()) && !is_credential_name(name) &&
         !name.ends_with("env");
}

void SetupFiles::bring_named(const std::string& spelling, const Path& folder, const Path& named_in) {
  const auto rooted = expand(spelling);
  const Path path = rooted.value_or(tidy(folder / spelling));
  if (spelling.empty() || !draft_.machine.exists(path) || is_copied(path) || (rooted && is_visible(path)))
    return;
  if (const auto real = permitted(path, named_in)) bring(path, *real, place_of(path).has_value());
}

void SetupFiles::bring(const Path& path, const Path& real, bool as_copy) {
  if (const auto place = place_of(path); as_copy && place) {
    if (!is_copied(path) && !spec_.texts.contains(*place)) spec_.copies[*place] = real;
  } else if (!is_within_any(path, spec_.limits.write_roots) &&
             !is_within_any(path, spec_.limits.read_roots)) {
    append_unique(draft_.extra_mounts, Mount{Mount::Kind::read, path, real});
  }
}

std::optional<Path> SetupFiles::permitted(const Path& path, const std::optional<Path>& named_in) {
  SetupSource source = resolver_.resolve(path, named_in);
  const auto is_below = [&](const Path& secret) { return is_within(secret, source.real); };
  if (source.refusal.empty() && std::ranges::any_of(spec_.limits.forbidden, is_below))
    source.refusal = "it holds token files; name a narrower folder";
  if (source.refusal.empty()) return source.real;
  append_unique(draft_.plan.warnings, text("{} stays outside, because {}", path, source.refusal));
  return std::nullopt;
}

std::optional<Path> SetupFiles::expand(const std::string& word) const {
  for (const std::string_view home : {"~/", "$HOME/", "${HOME}/"}) {
    if (word.starts_with(home)) return tidy(draft_.folders.home / word.substr(home.size()));
  }
  return word.starts_with('/') ? std::optional(tidy(word)) : std::nullopt;
}

std::optional<Path> SetupFiles::place_of(const Path& path) const {
  std::optional<Path> place;
  // The map has a folder before the paths in it, so the most specific entry wins.
  for (const auto& [outside, usual] : places_) {
    if (is_within(path, outside)) place = tidy(usual / path.lexically_relative(outside));
  }
  return place == Path(".") ? std::nullopt : place;
}

bool SetupFiles::is_copied(const Path& path) const {
  const auto place = place_of(path);
  return place &&
         std::ranges::any_of(spec_.copies, [&](const auto& entry) { return is_within(*place, entry.first); });
}

bool SetupFiles::is_visible(const Path& path) {
  if (is_within_any(path, spec_.limits.write_roots) || is_within_any(path, spec_.limits.read_roots))
    return true;
  if (!draft_.plan.jail) return false;
  if (!shown_) shown_ = view_of_host(draft_).shown;
  const Path& home = spec_.limits.home;
  const auto shows = [&](const Path& inner) {
    return std::ranges::any_of(*shown_, [&](const Path& shown) {
      return is_within(inner, shown) && is_within(inner, home) == is_within(shown, home);
    });
  };
  const Path in_real_folder = resolved(draft_.machine, path.parent_path()) / path.filename();
  return shows(in_real_folder) && shows(resolved(draft_.machine, path));
}

std::string SetupFiles::inside_spelling(const Path& path) {
  const auto place = place_of(path);
  const bool stays = is_within_any(path, spec_.limits.write_roots) || (!is_copied(path) && is_visible(path));
  return !place || stays ? path : draft_.home_inside / *place;
}

std::string SetupFiles::rewrite(const std::string& value) {
  Strings starts{"~/", "$HOME/", "${HOME}/"};
  if (draft_.home_inside == draft_.folders.home) starts.clear();
  for (const auto& [outside, usual] : places_) {
    if (tidy(draft_.home_inside / usual) != outside) starts.push_back(outside.native() + "/");
  }
  std::string result;
  for (size_t at = 0; at < value.size();) {
    const std::string_view rest = std::string_view(value).substr(at);
    const bool starts_word =
        at == 0 || mentions(path_separators, value.substr(at - 1, 1)) || value[at - 1] == ':';
    const auto start = std::ranges::find_if(starts, [&](const auto& one) { return rest.starts_with(one); });
    if (!starts_word || start == starts.end()) {
      result += value[at++];
      continue;
    }
    const std::string word(rest.substr(0, rest.find_first_of(path_separators, start->size())));
    const Path path = expand(word).value_or(word);
    const std::string inside = inside_spelling(path);
    // `~` already means the agent's home, so it changes only for what is not there.
    const bool is_right = word.starts_with('/') ? inside == path.native() : inside != path.native();
    result += is_right ? word : inside + (word.ends_with('/') ? "/" : "");
    at += word.size();
  }
  return result;
}

Path SetupFiles::stage(const Path& place, std::string content) {
  Path path = draft_.plan.home.value().sync_folder / text("setup-{}", digest(place.native()));
  draft_.plan.files[path] = {std::move(content)};
  return path;
}

}  // namespace hive
