# Builds the tool embed-NAME, runs it to write a C++ source, and compiles that into the library hive_NAME. Work
# that is done this way during the build need not be repeated at every start.
function(hive_embed name)
  cmake_parse_arguments(PARSE_ARGV 1 tool "" "" "SOURCES;USES;INPUT")
  add_executable(embed-${name} ${tool_SOURCES})
  target_link_libraries(embed-${name} PRIVATE ${tool_USES} hive_options)
  add_custom_command(
    OUTPUT ${name}.cpp
    COMMAND embed-${name} ${tool_INPUT} ${name}.cpp
    DEPENDS embed-${name} ${tool_INPUT})
  add_library(hive_${name} STATIC ${name}.cpp)
endfunction()
