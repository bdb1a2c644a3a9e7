#include "policy/git_settings.h"

#include <utility>
#include "policy/secrets.h"
#include "support/units.h"

namespace hive {
namespace {

// In these keys, `*` stands for any subsection. An entry that ends in a dot matches every name in its
// section.
constexpr std::string_view harmless_keys =
    "core.repositoryformatversion core.filemode core.bare core.logallrefupdates core.ignorecase "
    "core.symlinks "
    "core.precomposeunicode core.autocrlf core.eol core.safecrlf core.quotepath core.abbrev core.whitespace "
    "core.sparsecheckout core.sparsecheckoutcone core.commitgraph core.untrackedcache core.compression "
    "core.longpaths extensions.objectformat extensions.refstorage extensions.worktreeconfig "
    "extensions.relativeworktrees index.sparse index.version user.name user.email author.name author.email "
    "committer.name committer.email init.defaultbranch "
    "branch.*.remote branch.*.pushremote branch.*.merge branch.*.rebase branch.*.description "
    "branch.*.vscode-merge-base branch.*.gh-merge-base branch.autosetupmerge branch.autosetuprebase "
    "branch.sort "
    "remote.*.url remote.*.pushurl remote.*.fetch remote.*.push remote.*.tagopt remote.*.prune "
    "remote.*.mirror remote.*.followremotehead remote.*.prunetags remote.*.skipfetchall "
    "branch.*.github-pr-owner-number "
    "remote.*.promisor remote.*.partialclonefilter remote.*.gh-resolved remote.pushdefault "
    "submodule.*.url submodule.*.active submodule.*.branch submodule.*.update submodule.*.ignore "
    "submodule.*.shallow submodule.active "
    "pull.rebase pull.ff push.default push.autosetupremote push.followtags fetch.prune fetch.prunetags "
    "merge.ff merge.conflictstyle rebase.autosquash rebase.autostash rebase.updaterefs rerere.enabled "
    "diff.algorithm diff.renames commit.gpgsign commit.verbose tag.gpgsign tag.sort log.date log.decorate "
    "status.short status.branch gc.auto gc.autodetach maintenance.auto "
    "lfs.repositoryformatversion lfs.*.access lfs.*.locksverify color. color.*. advice.";

struct KeyParts {
  std::string section;
  std::optional<std::string> subsection;
  std::string name;
};

KeyParts parts_of(const std::string& key) {
  const size_t first = key.find('.');
  const size_t last = key.rfind('.');
  KeyParts parts{key.substr(0, first), {}, key.substr(last + 1)};
  if (first != last) parts.subsection = key.substr(first + 1, last - first - 1);
  return parts;
}

// A URL such as ext::COMMAND names a program, and so does one with an unknown scheme. A leading dash would be
// read as an option.
bool is_plain_location(std::string_view url) {
  if (url.starts_with('-') || mentions(url.substr(0, url.find_first_of("/[")), "::")) return false;
  const size_t scheme_end = url.find("://");
  return scheme_end == std::string_view::npos ||
         contains(Strings{"https", "http", "ssh", "git", "file"}, url.substr(0, scheme_end));
}

std::string in_quotes(const std::string& value) {
  return "\"" + replace_all(replace_all(replace_all(value, "\\", "\\\\"), "\"", "\\\""), "\n", "\\n") + "\"";
}

}  // namespace

bool names_location(const GitSetting& setting) {
  return contains(Strings{"url", "pushurl", "remote", "pushremote", "pushdefault"},
                  parts_of(setting.key).name);
}

bool is_harmless(const GitSetting& setting) {
  static const Strings allowed = split(harmless_keys, ' ');
  const auto [section, subsection, name] = parts_of(setting.key);
  const std::string prefix = section + (subsection ? ".*." : ".");
  if (!contains(allowed, prefix + name) && !contains(allowed, prefix)) return false;
  const std::string value = setting.value.value_or("");
  if (names_location(setting)) return is_plain_location(value);
  return name != "update" || contains(Strings{"checkout", "rebase", "merge", "none"}, value);
}

bool can_run_code(const GitSetting& setting) {
  // In these sections, all that is not known to be harmless counts.
  static const Strings sections = split(
      "annex browser bundle core credential diff difftool extensions fsmonitor gc gpg guitool help hook http "
      "imap include "
      "includeif init instaweb interactive lfs maintenance man merge mergetool pager protocol receive remote "
      "filter "
      "sendemail sequence ssh submodule svn-remote tar trailer uploadpack url web",
      ' ');
  static const Strings endings = split(
      "command cmd program helper path hook tool editor pager driver proxy url uri dir options twohead "
      "octopus",
      ' ');
  static const Strings inert = split(
      "core.commentchar core.trustctime core.fscache core.preloadindex diff.colormoved "
      "diff.mnemonicprefix diff.noprefix diff.context gpg.format merge.log merge.renames",
      ' ');
  static const Strings plain_commands =
      split("add branch checkout commit diff log restore show stash status switch tag", ' ');
  if (is_harmless(setting) || contains(inert, setting.key)) return false;
  const KeyParts parts = parts_of(setting.key);
  if (parts.section == "alias") {
    const Strings words = split(setting.value.value_or(""), ' ');
    return words.empty() || !contains(plain_commands, words[0]) ||
           mentions(setting.value.value_or(""), "--ou");
  }
  return names_location(setting) || contains(sections, parts.section) ||
         std::ranges::any_of(endings,
                             [&](const std::string& ending) { return parts.name.ends_with(ending); });
}

bool may_go_inside(const GitSetting& setting) {
  static const Strings sections{"credential", "http", "https",  "include",     "includeif", "sendemail",
                                "gpg",        "imap", "github", "maintenance", "safe",      "trace2"};
  static const Strings keys{"user.signingkey", "core.sshcommand", "core.askpass",     "core.fsmonitor",
                            "core.gitproxy",   "push.gpgsign",    "log.showsignature"};
  const auto [section, subsection, name] = parts_of(setting.key);
  if (contains(sections, section) || contains(keys, setting.key) || contains(signing_keys, setting.key))
    return false;
  // No SSH key goes inside, so a rewrite to SSH would only break what works over HTTPS.
  if (section == "url" && !subsection.value_or("").starts_with("http")) return false;
  return !is_secret(name, setting.value.value_or("")) && !is_secret("", subsection.value_or(""));
}

std::optional<std::string> last_git_value(const GitSettings& settings, std::string_view key) {
  std::optional<std::string> value;
  for (const GitSetting& setting : settings) {
    if (setting.key == key) value = setting.value.value_or("true");
  }
  return value;
}

GitSettings parse_git_listing(std::string_view listing) {
  GitSettings settings;
  for (const auto& record : split(listing, '\0')) {
    const size_t line_end = record.find('\n');
    settings.push_back({record.substr(0, line_end), {}});
    if (line_end != std::string::npos) settings.back().value = record.substr(line_end + 1);
  }
  return settings;
}

std::string show_git_config(const GitSettings& settings) {
  std::string content;
  std::string last_header;
  for (const GitSetting& setting : settings) {
    const auto [section, subsection, name] = parts_of(setting.key);
    const std::string header = text("[{}{}]\n", section, subsection ? " " + in_quotes(*subsection) : "");
    if (header != std::exchange(last_header, header)) content += header;
    content += "\t" + name;
    if (const auto& value = setting.value)
      content += " = " + (shell_quote(*value) == *value ? *value : in_quotes(*value));
    content += "\n";
  }
  return content;
}

void add_git_setting(Environment& env, const std::string& key, const std::string& value) {
  const auto index = parse_whole(lookup(env, "GIT_CONFIG_COUNT").value_or("0"), 0, 1000);
  env[text("GIT_CONFIG_KEY_{}", index)] = key;
  env[text("GIT_CONFIG_VALUE_{}", index)] = value;
  env["GIT_CONFIG_COUNT"] = text("{}", index + 1);
}

}  // namespace hive
