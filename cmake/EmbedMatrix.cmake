# Compiles backends.conf in. A matrix that is not valid fails the build.
add_executable(embed-matrix src/matrix/main.cpp)
target_link_libraries(embed-matrix PRIVATE hive_matrix hive_options)
add_custom_command(
  OUTPUT builtin_matrix.cpp
  COMMAND embed-matrix ${PROJECT_SOURCE_DIR}/backends.conf builtin_matrix.cpp
  DEPENDS embed-matrix ${PROJECT_SOURCE_DIR}/backends.conf)
add_library(hive_builtin_matrix STATIC builtin_matrix.cpp)
