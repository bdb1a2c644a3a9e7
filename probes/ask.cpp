#include "probes/ask.h"

#include "support/files.h"

namespace hive {
namespace {

constexpr std::chrono::seconds answer_timeout{15};

}  // namespace

Captured ask(const Strings& argv, const Environment& env) {
  const TempFolder empty(temp_folder(env));
  return capture({argv, env, empty.path()}, answer_timeout);
}

Captured ask_untrusted(const Strings& argv, const Environment& env) {
  const TempFolder home(temp_folder(env));
  Environment bare{
      {"HOME", home.path()}, {"TMPDIR", home.path()}, {"PATH", join(to_strings(search_path(env)), ":")}};
  // Version managers' shims find the real program through these, or through the real home folder.
  const Path real_home = user_folders(env).home;
  for (const auto& [name, folder] : Environment{
           {"VOLTA_HOME", ".volta"}, {"ASDF_DATA_DIR", ".asdf"}, {"MISE_DATA_DIR", ".local/share/mise"}}) {
    bare[name] = lookup(env, name).value_or(real_home / folder);
  }
  return capture({argv, bare, home.path()}, answer_timeout);
}

Answer attempt(const std::function<void()>& steps, int namespaces) {
  try {
    Pipe reason = make_pipe();
    Child child = fork_child(
        [&] {
          try {
            steps();
            return 0;
          } catch (const Error& error) {
            write_all(reason.write.get(), error.what());
            return 1;
          }
        },
        namespaces);
    reason.write.reset();
    const std::string said = read_all(reason.read.get(), 4096);
    const int status = child.wait();
    if (status == 0) return {};
    return Answer::no(said.empty() ? text("the probe ended with status {}", status) : said);
  } catch (const Error& error) {
    return Answer::no(error.what());
  }
}

}  // namespace hive
