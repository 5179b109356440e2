# What ./dev installs where apt cannot be used.
name: fabricsim
channels:
  - conda-forge
  - nodefaults
dependencies:
  - binutils
  - c-compiler
  - cxx-compiler
  - cmake
  - ninja
  - catch2
  - fmt
  - hdf5=*=nompi*
  - libboost-devel
  - libprotobuf # with protoc
  - nlohmann_json
  - openmpi
  - pugixml
  - nlopt
  - tomlplusplus
  - zlib
  - python>=3.11
  - h5py
  - jinja2
  - matplotlib-base
  - pandas
  - scipy
  - ipykernel
  - nbclient
  - notebook
  - git
  - pip
  - pytest
  - setuptools
  - time
  - clang-format-19
  - clang-tools=19
  - mypy
  - ruff
