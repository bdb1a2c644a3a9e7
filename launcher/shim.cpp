#include <unistd.h>

#include "launcher/commands.h"
#include "plan/program.h"
#include "probes/host.h"
#include "run/launch.h"
#include "support/files.h"
#include "support/store.h"

namespace hive {
namespace {

// Every line that we add to a shell's start-up file ends with this, so that it can be found again.
constexpr std::string_view shim_line_mark = "# Added by `hive-launch shim install`.";

struct StartupFile {
  Path path;
  // A file that is missing is created only for a shell that the operator uses.
  bool is_wanted;
};

std::vector<StartupFile> startup_files(const Environment& env) {
  const UserFolders folders = user_folders(env);
  const Path shell = Path(lookup(env, "SHELL").value_or("bash")).filename();
  const Path fish = folders.config.parent_path() / "fish";
  // A login shell reads .bashrc first, and may then put ~/.local/bin in front of the shims again.
  return {{folders.home / ".bashrc", shell == "bash"},
          {folders.home / ".profile", true},
          {folders.home / ".bash_profile", false},
          {folders.home / ".bash_login", false},
          {Path(lookup(env, "ZDOTDIR").value_or(folders.home)) / ".zshrc", shell == "zsh"},
          {fish / "config.fish", shell == "fish"}};
}

std::string path_line(const Path& file) {
  // With no home folder given, the path is relative to it.
  const char* command =
      file.extension() == ".fish" ? R"(set -gx PATH "$HOME/{}" $PATH)" : R"(export PATH="$HOME/{}:$PATH")";
  return text("{} {}\n", replace_all(command, "{}", shim_folder({}).native()), shim_line_mark);
}

// The file may be a link into a repository of dotfiles, which stays a link. One that cannot be written is
// named.
void rewrite_startup_file(const Path& path, const std::string& content, std::string_view by_hand) {
  const Path real = real_path(path).value_or(path);
  struct stat info {};
  const mode_t mode = ::stat(real.c_str(), &info) == 0 ? info.st_mode & 0777 : 0644;
  try {
    if ((mode & S_IWUSR) == 0) fail(Status::usage, "{} is read-only", path);
    std::error_code reported_by_the_write;
    std::filesystem::create_directories(real.parent_path(), reported_by_the_write);
    replace_file(real, content, mode);
    say(text("changed {}", path));
  } catch (const Error& error) {
    say(text("{}. By hand, {}", error.what(), by_hand));
  }
}

void put_shims_on_path(const Environment& env) {
  for (const auto& [path, is_wanted] : startup_files(env)) {
    const auto old = read_file(path);
    if (old ? mentions(*old, shim_line_mark) : !is_wanted) continue;
    const std::string start = old.value_or("");
    const std::string line = path_line(path);
    rewrite_startup_file(path,
                         text("{}{}{}", start, start.empty() || start.ends_with('\n') ? "" : "\n", line),
                         text("add this line at its end: {}", trim(line)));
  }
}

void take_shims_off_path(const Environment& env) {
  for (const StartupFile& file : startup_files(env)) {
    const std::string old = read_file(file.path).value_or("");
    const std::string content = replace_all(old, path_line(file.path), "");
    if (content != old) rewrite_startup_file(file.path, content, "remove the line that names hive-launch");
  }
}

std::string shim_script(const Request& request, const Backend& backend, Mode mode) {
  Strings words{request.launcher, "run", backend.name, mode_names.name(mode)};
  if (request.policy.config_file) append(words, Strings{"--config", *request.policy.config_file});
  if (request.policy.matrix_file) append(words, Strings{"--matrix", *request.policy.matrix_file});
  return text("#!/bin/sh\n# `hive-launch shim remove` deletes this file.\nexec {} -- \"$@\"\n",
              shell_line(words));
}

Path shim_of(const Request& request, const Backend& backend) {
  return shim_folder(user_folders(request.env)) / Path(backend.binary).filename();
}

// Without names, these are the backends whose CLI is installed. Of two that share a CLI, the first gets the
// shim.
std::vector<const Backend*> backends_to_shim(const Strings& names, const Matrix& matrix,
                                             const Request& request) {
  Host host(request.own_env, ProbeCache::Use::read_only);
  std::vector<const Backend*> chosen;
  for (const auto& name : names.empty() ? matrix.names() : names) {
    const Backend& backend = matrix.at(name);
    const auto same = std::ranges::find(chosen, backend.binary, &Backend::binary);
    if (same == chosen.end() && (!names.empty() || find_cli(host, backend, request.env)))
      chosen.push_back(&backend);
    else if (!names.empty() && (*same)->name != name)
      fail(Status::usage, "{} and {} both run {}; name only one of them", (*same)->name, name,
           backend.binary);
  }
  if (chosen.empty())
    fail(Status::usage, "none of the backends' CLIs is on PATH; install one, or name one of {}",
         join(matrix.names(), ", "));
  return chosen;
}

int install_shims(const Arguments& arguments) {
  const Request request = base_request(arguments);
  const Matrix matrix = load_matrix(request.policy.matrix_file);
  const Mode mode = mode_names.parse(arguments.value("mode").value_or("jail"));
  const std::vector<const Backend*> backends = backends_to_shim(arguments.operands, matrix, request);
  const Path folder = shim_folder(user_folders(request.env));
  make_private_folder(folder);
  for (const Backend* backend : backends) {
    const Path shim = shim_of(request, *backend);
    replace_file(shim, shim_script(request, *backend, mode), 0755);
    print(printable(shim.native()) + "\n");
  }
  put_shims_on_path(request.env);
  say(text("the shims work in new shells; for this one, run: export PATH={}:\"$PATH\"",
           shell_quote(folder.native())));
  return 0;
}

int remove_shims(const Arguments& arguments) {
  const Request request = base_request(arguments);
  const Matrix matrix = load_matrix(request.policy.matrix_file);
  const Path folder = shim_folder(user_folders(request.env));
  Paths shims;
  for (const auto& name : arguments.operands.empty() ? matrix.names() : arguments.operands)
    append_unique(shims, shim_of(request, matrix.at(name)));
  for (const Path& shim : shims) {
    if (::unlink(shim.c_str()) == 0)
      print(printable(shim.native()) + "\n");
    else if (errno != ENOENT)
      fail_to_write(shim);
  }
  if (!names_in(folder).empty()) return 0;
  ::rmdir(folder.c_str());
  take_shims_off_path(request.env);
  return 0;
}

}  // namespace

std::vector<Subcommand> shim_commands() {
  return {{.name = "shim install",
           .usage = "[BACKEND...] [OPTIONS]",
           .summary = "make the CLIs start confined when you type their names",
           .max_operands = SIZE_MAX,
           .flags = {{"mode", "MODE", "jail (default), container, auto or local"}, config_flag, matrix_flag},
           .run = install_shims},
          {.name = "shim remove",
           .usage = "[BACKEND...] [OPTIONS]",
           .summary = "undo `shim install`",
           .max_operands = SIZE_MAX,
           .flags = {matrix_flag},
           .run = remove_shims}};
}

}  // namespace hive
