# What the Python package puts in its environment, beside the bin/mpirun and lib/libmpi.so of PyPI's Open MPI.

set(libraries lib/flowverify)
set_target_properties(flowverify-dist PROPERTIES INSTALL_RPATH "$ORIGIN/../${libraries};$ORIGIN/../lib")
# MPI's own options for the linker would have the program look in pip's temporary folder first.
set_target_properties(MPI::MPI_C MPI::MPI_CXX PROPERTIES INTERFACE_LINK_OPTIONS "")
# An RPATH, unlike a RUNPATH, also serves the libraries' own needs, and wins over an MPI in LD_LIBRARY_PATH.
# HDF5 names libraries for features that the program does not use, and --as-needed drops those.
target_link_options(flowverify-dist PRIVATE LINKER:--disable-new-dtags,--as-needed)

install(TARGETS flowverify-dist RUNTIME_DEPENDENCY_SET needed DESTINATION ${SKBUILD_DATA_DIR}/bin COMPONENT pip)
# The manylinux standard promises all of these but MPI on every system.
install(RUNTIME_DEPENDENCY_SET needed DESTINATION ${SKBUILD_DATA_DIR}/${libraries} COMPONENT pip
        PRE_EXCLUDE_REGEXES "^ld-" "^lib(mpi|c|m|dl|rt|pthread|gcc_s|stdc\\+\\+|z)\\.so")
install(DIRECTORY configs DESTINATION ${SKBUILD_DATA_DIR}/${CMAKE_INSTALL_DATADIR}/flowverify COMPONENT pip
        PATTERN __pycache__ EXCLUDE)
