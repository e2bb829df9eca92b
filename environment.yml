name: pide
channels:
  - conda-forge
dependencies:
  - python=3.12
  - fenics-dolfinx=0.11
  - mpich
  - mpi4py
  - petsc4py
  - libblas=*=*openblas  # the default pick is four times slower on small matrices
  - numpy>=2,<3
  - scipy>=1.15,<2
  - numba>=0.61
  - pandas>=2.2
  - matplotlib-base>=3.9
  - pydantic>=2.8,<3
  - typer>=0.15
  - rich>=13
  - threadpoolctl>=3.5
  - h5py
  - pyarrow-core>=18
  - libparquet  # for pyarrow to read Parquet
  - python-calamine
  - tomli-w
  - loky>=3.4
  - cloudpickle
  - lazy-loader>=0.4
  - jinja2>=3.1
  - biopython>=1.85
  - pip
  # For development only.
  - setuptools>=77
  - pytest
  - pytest-xdist
  - hypothesis
  - meshio>=5.3
  - mpmath
  - openpyxl
  - ruff
  - mypy
