#pragma once

#include "plan/plan.h"

namespace hive {

// A machine on which everything works until a test says otherwise.
struct FakeMachine : Machine {
  Answer namespaces;
  Answer marker = Answer::no("no marker");
  Answer devices;
  FlagSupport flags = FlagSupport::accepted;
  Strings missing_programs;
  Paths folders{"/", "/tmp", "/home", "/home/u", "/home/u/ws", "/home/u/start"};
  int namespace_probes = 0;

  Account account() override { return {1000, 1000}; }
  std::optional<FileFacts> inspect(const Path& path) override {
    if (!contains(folders, path)) return std::nullopt;
    return FileFacts{path, true, account()};
  }
  std::optional<Path> find_program(std::string_view name, const Environment& /*env*/) override {
    if (contains(missing_programs, name)) return std::nullopt;
    return Path("/usr/bin") / name;
  }
  FlagSupport accepts(const Path& /*program*/, const Strings& /*args*/) override { return flags; }
  Answer device(const Path& /*path*/) override { return devices; }
  Answer user_namespaces() override {
    ++namespace_probes;
    return namespaces;
  }
  Answer contributor_marker() override { return marker; }
  std::optional<Repository> repository(const Path& /*folder*/) override { return std::nullopt; }
  std::string git_ignores() override { return "*.mine"; }
};

inline Request request_for(std::string_view backend, Mode mode, Environment env = {}) {
  static const Matrix matrix = load_matrix({});
  env.merge(
      Environment{{"HOME", "/home/u"}, {"PATH", "/usr/bin"}, {"HIVE_LITELLM_ENDPOINT", "https://llm.test"}});
  Request request{.matrix = &matrix, .backend = &matrix.at(backend), .mode = mode, .env = std::move(env)};
  request.policy.workspace = "/home/u/ws";
  return request;
}

}  // namespace hive
