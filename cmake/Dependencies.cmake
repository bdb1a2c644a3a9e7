set(Boost_USE_STATIC_LIBS ON)
find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS program_options)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(CURL REQUIRED)
find_package(LibArchive REQUIRED)
find_package(Threads REQUIRED)
find_path(HIVE_TOML_HEADERS toml++/toml.h REQUIRED)

# Defines hive::NAME for a static library, because the library's own CMake package offers only the shared one.
function(hive_static_library name archive)
  find_library(HIVE_${name}_ARCHIVE ${archive} REQUIRED)
  add_library(hive::${name} STATIC IMPORTED)
  set_target_properties(hive::${name} PROPERTIES IMPORTED_LOCATION ${HIVE_${name}_ARCHIVE})
endfunction()

hive_static_library(yaml libyaml-cpp.a)
hive_static_library(crypto libcrypto.a)
hive_static_library(seccomp libseccomp.a)
hive_static_library(zlib libz.a)

# Debian ships no static fmt, so we use only its headers, and src/support/text.cpp compiles the rest.
find_path(HIVE_FMT_HEADERS fmt/core.h REQUIRED)
add_library(hive::fmt INTERFACE IMPORTED)
target_include_directories(hive::fmt INTERFACE ${HIVE_FMT_HEADERS})
