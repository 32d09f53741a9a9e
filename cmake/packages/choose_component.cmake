# cpack reads this once for each generator.
list(GET CPACK_INSTALL_CMAKE_PROJECTS 0 build)
set(CPACK_INSTALL_CMAKE_PROJECTS ${build} pertoken ALL /)
if(CPACK_GENERATOR STREQUAL "DEB")
    list(APPEND CPACK_INSTALL_CMAKE_PROJECTS ${build} pertoken debian /)
else()
    list(APPEND CPACK_INSTALL_CMAKE_PROJECTS ${build} pertoken carried /)
endif()
