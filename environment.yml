# conda env create -f environment.yml, from the root of the repository. Binder reads this file too.
name: ehr-ensembles
channels:
  - conda-forge
dependencies:
  - python>=3.11,<3.14
  - backports.zstd
  - gensim>=4.4
  - jupyter-book>=1.0.4,<2
  - jupyterlab
  - jupytext
  - lightgbm
  - make
  - numba
  - openpyxl
  - pandas>=3
  - papermill
  - pip
  - pooch
  - psutil
  - pyarrow
  - pydantic
  - pyreadstat>=1.3
  - pytorch-cpu>=2.4,<2.14
  - scikit-learn>=1.8
  - seaborn
  - tqdm
  - pip:
      # conda-forge's build fails on import beside current statsmodels.
      - scikit-posthocs>=0.11
      - -e .
