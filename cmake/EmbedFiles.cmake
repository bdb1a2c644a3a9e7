# hive_embed_files(NAME FUNCTION FILE [FUNCTION FILE]...) defines the library hive_NAME. Its header "embedded/NAME.h"
# declares `std::string_view hive::embedded::FUNCTION()` for each file, which returns the file's bytes.
function(hive_embed_files name)
  set(header "#pragma once\n\n#include <string_view>\n\nnamespace hive::embedded {\n\n")
  set(source "#include \"embedded/${name}.h\"\n")
  set(files)
  while(ARGN)
    list(POP_FRONT ARGN function file)
    cmake_path(ABSOLUTE_PATH file)
    list(APPEND files ${file})
    set(symbol hive_embedded_${function})
    string(APPEND header "std::string_view ${function}();\n")
    string(APPEND source "
asm(R\"asm(
  .pushsection .rodata.${symbol}, \"a\"
${symbol}_begin:
  .incbin \"${file}\"
${symbol}_end:
  .popsection
)asm\");
extern \"C\" [[gnu::visibility(\"hidden\")]] const char ${symbol}_begin[], ${symbol}_end[];
std::string_view hive::embedded::${function}() { return {${symbol}_begin, ${symbol}_end}; }
")
  endwhile()
  string(APPEND header "\n}  // namespace hive::embedded\n")

  set(headers ${PROJECT_BINARY_DIR}/layers/${name})
  file(CONFIGURE OUTPUT ${headers}/embedded/${name}.h CONTENT "${header}" @ONLY)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/${name}.cpp CONTENT "${source}" @ONLY)
  set_source_files_properties(${PROJECT_BINARY_DIR}/${name}.cpp PROPERTIES OBJECT_DEPENDS "${files}")
  add_library(hive_${name} STATIC ${PROJECT_BINARY_DIR}/${name}.cpp)
  target_include_directories(hive_${name} PUBLIC ${headers})
endfunction()
