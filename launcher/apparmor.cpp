#include <unistd.h>

#include "launcher/commands.h"
#include "support/files.h"

namespace hive {
namespace {

constexpr std::chrono::minutes parser_timeout{2};

// This spelling keeps every byte of a path from being read as a pattern or a variable.
std::string as_apparmor_path(const std::string& path) {
  std::string spelled;
  for (const unsigned char byte : path) {
    const bool is_plain =
        std::isalnum(byte) != 0 || mentions("/._- ", std::string(1, static_cast<char>(byte)));
    spelled += is_plain ? std::string(1, static_cast<char>(byte)) : text("\\x{:02x}", byte);
  }
  return spelled;
}

// The profile of one executable. Each copy of the launcher has its own.
class AppArmorProfile {
 public:
  AppArmorProfile()
      : program_(real_path("/proc/self/exe").value()),
        name_("hive-launch-" + digest(program_.native()).substr(0, 8)) {}

  [[nodiscard]] std::string content() const {
    // Parser 3 knows no `userns` rule. It comes with kernels that need none.
    const bool knows_namespaces = !mentions(parse({"--version"}).out, "version 3.");
    return text(
        "# This lets hive-launch create user namespaces. Its jail denies them to the agent.\nabi "
        "<abi/{}.0>,\n\nprofile {} \"{}\" flags=(unconfined) {{\n{}}}\n",
        knows_namespaces ? 4 : 3, name_, as_apparmor_path(program_), knows_namespaces ? "  userns,\n" : "");
  }

  void install() const {
    require_root("install");
    // A profile that does not load must not stay, or AppArmor's service would fail at the next boot.
    const std::string profile = content();
    if (const Captured loaded = parse({"--replace", "--skip-cache"}, profile); !loaded.ok())
      fail(Status::boundary_failed,
           "AppArmor did not take the profile: {}; `aa-enabled` tells whether it is on", loaded.complaint());
    replace_file(file(), profile, 0644);
    print(printable(text("loaded {} for {}", file(), program_)) + "\n");
    if (!is_only_roots())
      say("WARNING: whoever can replace that file can create user namespaces too; to rule that out, install "
          "the launcher under /usr/local");
  }

  void remove() const {
    require_root("remove");
    if (!read_file(file())) fail(Status::usage, "there is no {}, so nothing was removed", file());
    if (const Captured removed = parse({"--remove", file()}); !removed.ok())
      say("it was not loaded: " + removed.complaint());
    check(::unlink(file().c_str()), "remove {}", file());
    print(text("removed {}\n", file()));
  }

 private:
  [[nodiscard]] Path file() const { return Path("/etc/apparmor.d") / name_; }

  static Captured parse(const Strings& words, std::string_view input = {}) {
    Environment env = current_environment();
    env["PATH"] += ":/usr/sbin:/sbin";
    Command command{{"apparmor_parser"}, env};
    if (!find_program(command.argv[0], env))
      fail(Status::not_found,
           "apparmor_parser is missing, so AppArmor is not what restricts you; see `hive-launch doctor`");
    append(command.argv, words);
    return capture(command, parser_timeout, input);
  }

  void require_root(std::string_view action) const {
    if (::geteuid() != 0)
      fail(Status::refused, "this needs root; run `sudo {} apparmor {}`", shell_quote(program_.native()),
           action);
  }

  [[nodiscard]] bool is_only_roots() const {
    for (Path path = program_; path.has_relative_path(); path = path.parent_path()) {
      struct stat info {};
      if (::stat(path.c_str(), &info) < 0 || info.st_uid != 0 || (info.st_mode & (S_IWGRP | S_IWOTH)) != 0)
        return false;
    }
    return true;
  }

  Path program_;
  std::string name_;
};

int install_profile(const Arguments& /*arguments*/) {
  AppArmorProfile().install();
  return 0;
}

int remove_profile(const Arguments& /*arguments*/) {
  AppArmorProfile().remove();
  return 0;
}

int show_profile(const Arguments& /*arguments*/) {
  print(AppArmorProfile().content());
  return 0;
}

}  // namespace

std::vector<Subcommand> apparmor_commands() {
  return {{.name = "apparmor install",
           .summary = "give this executable the full jail where AppArmor restricts user namespaces",
           .run = install_profile},
          {.name = "apparmor remove", .summary = "unload and delete that profile", .run = remove_profile},
          {.name = "apparmor show", .summary = "print that profile", .run = show_profile}};
}

}  // namespace hive
