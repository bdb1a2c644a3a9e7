# Defines hive_console, which holds the browser console: web/, bundled by esbuild. Only the build needs Node.js.
set(HIVE_CONSOLE_PACKAGES ${PROJECT_BINARY_DIR}/console-packages CACHE PATH "Where the console's npm packages are installed")
find_program(HIVE_NODE NAMES node nodejs REQUIRED)

set(web ${PROJECT_SOURCE_DIR}/web)
set(bundle ${PROJECT_BINARY_DIR}/console)
file(GLOB_RECURSE web_sources CONFIGURE_DEPENDS ${web}/src/*)
add_custom_command(
  OUTPUT ${bundle}/console.js ${bundle}/console.css
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${HIVE_CONSOLE_PACKAGES} -DOMIT=dev -P ${CMAKE_CURRENT_LIST_DIR}/WebPackages.cmake
  COMMAND ${HIVE_NODE} ${web}/bundle.mjs ${HIVE_CONSOLE_PACKAGES} ${bundle}
  DEPENDS ${web_sources} ${web}/bundle.mjs ${web}/package-lock.json ${web}/tsconfig.json
  COMMENT "Bundling the console"
  VERBATIM)

hive_embed_files(console
  console_page ${web}/index.html
  console_icon ${web}/icon.svg
  console_script ${bundle}/console.js
  console_styles ${bundle}/console.css)
