# Defines hive_shell_grammar, which is tree-sitter-bash from the system, or else from its makers' npm package. We
# pin a version with ABI 14, because that is the newest ABI that Debian 12's parser can load.
hive_static_library(tree_sitter libtree-sitter.a)
find_library(HIVE_SYSTEM_GRAMMAR libtree-sitter-bash.a)
if(HIVE_SYSTEM_GRAMMAR)
  add_library(hive_shell_grammar INTERFACE)
  target_link_libraries(hive_shell_grammar INTERFACE ${HIVE_SYSTEM_GRAMMAR} hive::tree_sitter)
  return()
endif()

set(folder ${PROJECT_BINARY_DIR}/tree-sitter-bash)
if(NOT EXISTS ${folder}/package/src/scanner.c)
  find_program(HIVE_NPM npm REQUIRED)
  file(MAKE_DIRECTORY ${folder})
  # npm gets a cache of its own, so that a build writes nothing in the user's home folder.
  execute_process(COMMAND ${HIVE_NPM} pack --silent --cache ${folder}/cache tree-sitter-bash@0.23.3
    WORKING_DIRECTORY ${folder} OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
  file(SHA256 ${folder}/tree-sitter-bash-0.23.3.tgz checksum)
  if(NOT checksum STREQUAL "10f4d67f56e07bc6cc34c49afb34e232269c1e0a19933880dfdb5dd738a8fc7d")
    message(FATAL_ERROR "tree-sitter-bash from npm has the wrong checksum; check your npm registry")
  endif()
  file(ARCHIVE_EXTRACT INPUT ${folder}/tree-sitter-bash-0.23.3.tgz DESTINATION ${folder} PATTERNS package/src)
endif()
add_library(hive_shell_grammar STATIC ${folder}/package/src/parser.c ${folder}/package/src/scanner.c)
target_include_directories(hive_shell_grammar PRIVATE ${folder}/package/src)
target_link_libraries(hive_shell_grammar PUBLIC hive::tree_sitter)
