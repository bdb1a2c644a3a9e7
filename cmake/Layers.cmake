add_library(hive_options INTERFACE)
target_compile_options(hive_options INTERFACE
  -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers
  -fstack-protector-strong -ffunction-sections -fdata-sections
  $<$<BOOL:${HIVE_WERROR}>:-Werror>
  # GCC 12 wrongly warns of overlapping copies in plain std::string concatenation (bug 105329).
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
target_compile_definitions(hive_options INTERFACE _GLIBCXX_ASSERTIONS HIVE_VERSION="${PROJECT_VERSION}")
target_link_options(hive_options INTERFACE LINKER:--gc-sections)
if(HIVE_SANITIZE)
  target_compile_options(hive_options INTERFACE -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all)
  target_link_options(hive_options INTERFACE -fsanitize=address,undefined)
endif()

# Defines the library hive_NAME from every source in FOLDER except main.cpp. Only the layers that use it can
# include its headers, as "NAME/...", so an include against the direction of the layers fails the build.
function(hive_layer name folder)
  cmake_parse_arguments(PARSE_ARGV 2 layer "" "" USES)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  set(headers ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${headers})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${headers}/${name} SYMBOLIC)
  add_library(hive_${name} STATIC ${sources})
  # A layer compiles in a third of the time as one unit. In return, even the names in anonymous namespaces must
  # be unique within a layer. scripts/check-non-unity makes sure that each source still compiles by itself.
  set_target_properties(hive_${name} PROPERTIES UNITY_BUILD ${HIVE_UNITY} UNITY_BUILD_BATCH_SIZE 0)
  target_include_directories(hive_${name} PUBLIC ${headers})
  target_link_libraries(hive_${name} PUBLIC ${layer_USES} PRIVATE hive_options)
endfunction()
