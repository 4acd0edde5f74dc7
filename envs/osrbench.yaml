# For `snakemake --sdm conda`. Jobs import the osrbench package from the checkout.
channels:
  - conda-forge
dependencies:
  - python >=3.13 # resolves to the newest version for which conda-forge builds pytorch
  - pytorch >=2.11
  - filelock
  - jinja2
  - matplotlib-base
  - numpy >=2.2
  - pandas
  - pillow >=10.1
  - pooch
  - pydantic >=2
  - pyyaml
  - safetensors
  - scikit-learn
  - scipy
  - tabulate
  - tqdm
