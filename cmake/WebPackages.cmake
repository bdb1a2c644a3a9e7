# cmake -DFOLDER=DIR [-DOMIT=dev] -P cmake/WebPackages.cmake
# Installs the packages of web/package-lock.json in DIR, unless they are there. The source tree gets no node_modules.
cmake_minimum_required(VERSION 3.22)
set(web ${CMAKE_CURRENT_LIST_DIR}/../web)

# Several builds may share the folder, and run at once.
file(LOCK ${FOLDER} DIRECTORY)
file(SHA256 ${web}/package-lock.json checksum)
set(stamp ${FOLDER}/node_modules/.installed-${checksum})
if(EXISTS ${stamp})
  return()
endif()

find_program(npm npm REQUIRED)
foreach(file package.json package-lock.json)
  file(COPY_FILE ${web}/${file} ${FOLDER}/${file})
endforeach()
if(OMIT)
  set(selection --omit=${OMIT})
else()
  set(selection --include=dev)
endif()
# npm gets a cache of its own, so that a build writes nothing in the user's home folder.
execute_process(
  COMMAND ${npm} ci ${selection} --ignore-scripts --no-audit --no-fund --no-update-notifier --loglevel=error --cache ${FOLDER}/cache
  WORKING_DIRECTORY ${FOLDER} OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
file(REMOVE_RECURSE ${FOLDER}/cache)
file(TOUCH ${stamp})
