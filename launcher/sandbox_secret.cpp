#include <unistd.h>

#include "launcher/commands.h"
#include "sandbox/host/kept_secrets.h"
#include "support/files.h"

namespace hive {
namespace {

SecretGrant named_secret(const Arguments& arguments) {
  return SecretGrant::parse(arguments.operand(1, "a secret, as NAME@HOST"));
}

// The value is never an argument, which other users and the shell's history could see.
int set_secret(const Arguments& arguments) {
  const Environment env = current_environment();
  const Recipe recipe = read_recipe(load_config(arguments.flags, env, current_folder(env)),
                                    arguments.operand(0, "an environment"));
  const SecretGrant grant = named_secret(arguments);
  std::string value(::isatty(STDIN_FILENO) != 0 ? "" : trim(read_all(STDIN_FILENO, max_file_size)));
  if (value.empty()) value = lookup(env, grant.name).value_or("");
  if (value.empty() || printable(value) != value)
    fail(Status::usage, "give the value as one line of standard input, or in the variable {}", grant.name);
  keep_secret(recipe.name, grant.spelling, value);
  if (!contains(recipe.policy["secrets"].as_texts(), grant.spelling))
    say(text("it is kept, but not used until you add it to environments.{}.policy.secrets", recipe.name));
  return 0;
}

int remove_secret(const Arguments& arguments) {
  const std::string& environment = arguments.operand(0, "an environment");
  const std::string spelling = named_secret(arguments).spelling;
  if (!kept_secrets(environment).contains(spelling))
    fail(Status::usage, "{0} keeps no {1}; `hive-launch sandbox secret ls {0}` lists its secrets",
         environment, spelling);
  keep_secret(environment, spelling, std::nullopt);
  return 0;
}

int list_secrets(const Arguments& arguments) {
  for (const auto& secret : kept_secrets(arguments.operand(0, "an environment"))) print(secret.first + "\n");
  return 0;
}

}  // namespace

std::vector<Subcommand> sandbox_secret_commands() {
  return {
      {"sandbox secret set",
       "ENVIRONMENT NAME@HOST",
       "keep a secret for it, from standard input or the variable",
       2,
       false,
       {config_flag},
       set_secret},
      {"sandbox secret rm", "ENVIRONMENT NAME@HOST", "forget one", 2, false, {config_flag}, remove_secret},
      {"sandbox secret ls",
       "ENVIRONMENT",
       "list the names of its secrets",
       1,
       false,
       {config_flag},
       list_secrets}};
}

}  // namespace hive
