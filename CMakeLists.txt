cmake_minimum_required(VERSION 3.22)
project(hive-launch VERSION 0.1.0 LANGUAGES C CXX)

option(HIVE_TESTS "Build the unit tests" OFF)
option(HIVE_SANITIZE "Build with ASan, UBSan and coverage for libFuzzer, which needs Clang" OFF)
option(HIVE_UNITY "Compile each layer as one unit" ON)
option(HIVE_WERROR "Treat warnings as errors" OFF)
set(HIVE_MATRIX ${PROJECT_SOURCE_DIR}/backends.conf CACHE FILEPATH "The matrix to build in")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/Dependencies.cmake)
include(cmake/ShellGrammar.cmake)
include(cmake/Layers.cmake)
include(cmake/Embed.cmake)
include(cmake/EmbedFiles.cmake)
include(cmake/Console.cmake)

hive_layer(support src/support USES hive::fmt hive::yaml nlohmann_json::nlohmann_json Boost::headers)
# toml++ is slow to compile, and no other source needs it.
set_source_files_properties(src/support/settings.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
hive_layer(matrix src/matrix USES hive_support)
# This source needs the built-in matrix. The tool that generates the matrix links the rest of the layer, so this
# source must stay out of the layer's unit.
set_source_files_properties(src/matrix/load.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
hive_embed(builtin_matrix SOURCES src/matrix/main.cpp USES hive_matrix INPUT ${HIVE_MATRIX})
hive_layer(ipc src/ipc USES hive_support)
hive_layer(net src/net USES hive_support)
hive_layer(policy src/policy USES hive_net)
# The same goes for Boost's XML parser.
set_source_files_properties(src/policy/maven_settings.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
hive_layer(plan src/plan USES hive_matrix hive_builtin_matrix hive_policy hive_ipc)
hive_layer(probes probes USES hive_plan Threads::Threads)
hive_layer(workspace src/workspace USES hive_probes)
hive_layer(home src/home USES hive_plan)
hive_layer(credentials src/credentials USES hive_plan Threads::Threads)
hive_layer(push src/push USES hive_probes)
hive_layer(checkpoint src/checkpoint USES hive_push hive::crypto)
hive_layer(proxy src/proxy USES hive_push hive_credentials OpenSSL::SSL Threads::Threads)
hive_layer(command_filter src/command_filter USES hive_support hive_shell_grammar)
hive_embed(filters SOURCES src/boundary/jail/main.cpp src/boundary/jail/filter.cpp USES hive_plan hive::seccomp)
target_include_directories(embed-filters PRIVATE ${PROJECT_BINARY_DIR}/layers/boundary)
hive_layer(boundary src/boundary USES hive_probes hive_filters hive::seccomp Threads::Threads)
hive_layer(run src/run USES hive_boundary hive_workspace hive_home hive_credentials hive_checkpoint)
hive_layer(sandbox src/sandbox USES hive_run)
hive_layer(verify src/verify USES hive_probes Threads::Threads)
hive_layer(mcp src/mcp USES hive_sandbox hive_command_filter)
hive_layer(kick src/kick USES hive_push hive_run)
hive_embed_files(openapi openapi_file docs/openapi.json)
hive_layer(api src/api USES hive_console hive_openapi hive_sandbox hive_kick hive::zlib)
# OpenSSL's newer interface for hashes loads providers, which a static program cannot do.
target_compile_definitions(hive_api PRIVATE OPENSSL_SUPPRESS_DEPRECATED)
hive_layer(helper src/helper USES hive_ipc LibArchive::LibArchive CURL::libcurl OpenSSL::Crypto)
hive_layer(launcher launcher USES hive_api hive_mcp hive_kick hive_verify Boost::program_options)

# The launcher is static, because that halves its start and lets it be mounted into any image as init.
add_executable(hive-launch launcher/main.cpp)
target_link_libraries(hive-launch PRIVATE hive_launcher hive_options)
if(NOT HIVE_SANITIZE)
  target_link_options(hive-launch PRIVATE -static)
endif()

# The proxy needs TLS and name lookups, and therefore the system's libraries. It is started when first needed.
add_executable(hive-launch-proxy src/proxy/main.cpp)
target_link_libraries(hive-launch-proxy PRIVATE hive_proxy hive_options)

# The helper handles ZIP files and GitHub's API. It is a separate program, because its libraries would make the
# proxy slower to start.
add_executable(hive-launch-helper src/helper/main.cpp)
target_link_libraries(hive-launch-helper PRIVATE hive_helper hive_options)

# The end-to-end tests use this program to make one system call fail.
add_executable(fail-call EXCLUDE_FROM_ALL tests/e2e/fail_call.cpp)

if(HIVE_TESTS)
  enable_testing()
  add_subdirectory(tests)
else()
  include(cmake/Packaging.cmake)
endif()
